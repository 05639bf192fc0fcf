/* The one place where the module answers in the application's stead. */

#ifndef NGX_HTTP_AG_REFUSAL_H
#define NGX_HTTP_AG_REFUSAL_H

#include "core/buffer.h"
#include "http/request.h"


#define NGX_HTTP_AG_REFUSAL_HEADERS 3

/* What a step answers when it has refused. */
#define NGX_HTTP_AG_REFUSED NGX_DECLINED

typedef enum {
    NGX_HTTP_AG_BODY_PROBLEM = 0,
    NGX_HTTP_AG_BODY_NGINX, /* nginx's own page for the status */
    NGX_HTTP_AG_BODY_EMPTY,
    NGX_HTTP_AG_BODY_PAGE /* "page", which no "error_page" replaces */
} ngx_http_ag_refusal_body_t;

/* No text in it is a client's, and none needs escaping in JSON or HTML. */
struct ngx_http_ag_refusal_s {
    ngx_uint_t                 status;
    const char                *code;
    const char                *type; /* NULL for about:blank */
    const char                *title;
    const char                *detail;
    ag_str_t                   members; /* more JSON, each after a comma */
    ngx_http_ag_refusal_body_t body;

    /* HTML as it is sent.  The headers have its Content-Security-Policy. */
    ag_str_t page;

    ag_field_t headers[NGX_HTTP_AG_REFUSAL_HEADERS]; /* up to an empty name */
};


/* Ends a step.  The refusal must last as long as the request. */
static ngx_inline ngx_int_t
ngx_http_ag_refuse(ngx_http_ag_request_t       *rq,
                   const ngx_http_ag_refusal_t *refusal)
{
    rq->refusal = refusal;

    return NGX_HTTP_AG_REFUSED;
}


/* Whether the client is answered in HTML rather than JSON. */
bool ngx_http_ag_refusal_is_html(ngx_http_request_t *r);

/* Adds a paragraph with the site's contact, if it has one. */
void ngx_http_ag_refusal_add_contact(ag_buffer_t *out, ag_str_t contact);

/* Answers with rq->refusal.  Gives the code to finalize the request with. */
ngx_int_t ngx_http_ag_refusal_send(ngx_http_ag_request_t *rq);

/* The step that gives a refusal its headers, whoever has made its body. */
ngx_int_t ngx_http_ag_refusal_add_headers(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_REFUSAL_H */
