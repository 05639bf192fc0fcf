#include "http/refusal.h"
#include "core/accept.h"
#include "http/body.h"
#include "http/headers.h"


/* Room for a template below, with its numbers and the request's id. */
#define NGX_HTTP_AG_REFUSAL_FRAME 1024


static u_char *
ngx_http_ag_refusal_json(u_char *p, u_char *last,
                         const ngx_http_ag_refusal_t *refusal,
                         ngx_http_variable_value_t   *id)
{
    return ngx_slprintf(p, last,
                        "{\"type\":\"%s\",\"title\":\"%s\","
                        "\"status\":%ui,\"detail\":\"%s\",\"code\":\"%s\","
                        "\"request_id\":\"%v\"%*s}\n",
                        refusal->type ? refusal->type : "about:blank",
                        refusal->title, refusal->status, refusal->detail,
                        refusal->code, id, ngx_http_ag_fmt(refusal->members));
}


static u_char *
ngx_http_ag_refusal_html(u_char *p, u_char *last,
                         const ngx_http_ag_refusal_t *refusal,
                         ngx_http_variable_value_t   *id)
{
    return ngx_slprintf(
        p, last,
        "<!DOCTYPE html>\n"
        "<html lang=\"en\">\n"
        "<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width\">\n"
        "<meta name=\"color-scheme\" content=\"light dark\">\n"
        "<title>%ui %s</title>\n"
        "<body style=\"font:1rem/1.5 system-ui,sans-serif;max-width:36rem;"
        "margin:15vh auto;padding:0 1rem\">\n"
        "<h1>%s</h1>\n"
        "<p>%s</p>\n"
        "<p>Code: <code>%s</code><br>Request: <code>%v</code></p>\n",
        refusal->status, refusal->title, refusal->title, refusal->detail,
        refusal->code, id);
}


static ngx_int_t
ngx_http_ag_refusal_problem(ngx_http_ag_request_t *rq, ngx_str_t *type,
                            ngx_str_t *body)
{
    u_char                      *p;
    size_t                       size;
    ngx_table_elt_t             *accept;
    ngx_http_request_t          *r = rq->r;
    ngx_http_ag_main_conf_t     *mcf;
    ngx_http_variable_value_t   *id;
    const ngx_http_ag_refusal_t *refusal = rq->refusal;

    mcf = ngx_http_get_module_main_conf(r, ngx_http_agent_guard_module);
    id = ngx_http_get_indexed_variable(r, mcf->request_id);

    size = NGX_HTTP_AG_REFUSAL_FRAME + ngx_strlen(refusal->detail)
           + refusal->members.len;
    body->data = ngx_pnalloc(r->pool, size);

    if (id == NULL || body->data == NULL) {
        return NGX_ERROR;
    }

    accept = ngx_http_ag_header_find(r, ag_literal("accept"));

    if (accept && ag_accept_prefers_html(ngx_http_ag_str(accept->value))) {
        ngx_str_set(type, "text/html");
        p = ngx_http_ag_refusal_html(body->data, body->data + size, refusal,
                                     id);

    } else {
        ngx_str_set(type, "application/problem+json");
        p = ngx_http_ag_refusal_json(body->data, body->data + size, refusal,
                                     id);
    }

    body->len = p - body->data;

    return NGX_OK;
}


static bool
ngx_http_ag_refusal_has_error_page(ngx_http_request_t *r, ngx_uint_t status)
{
    ngx_uint_t                i;
    ngx_http_err_page_t      *pages;
    ngx_http_core_loc_conf_t *clcf;

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    if (r->error_page || clcf->error_pages == NULL) {
        return false;
    }

    pages = clcf->error_pages->elts;

    for (i = 0; i < clcf->error_pages->nelts; i++) {
        if (pages[i].status == (ngx_int_t) status) {
            return true;
        }
    }

    return false;
}


ngx_int_t
ngx_http_ag_refusal_send(ngx_http_ag_request_t *rq)
{
    ngx_str_t                    type = ngx_string("text/plain");
    ngx_http_request_t          *r = rq->r;
    ngx_http_complex_value_t     body = { .value = ngx_null_string };
    const ngx_http_ag_refusal_t *refusal = rq->refusal;

    rq->refused = true;
    rq->answered = true;

    if (ngx_http_ag_refusal_has_error_page(r, refusal->status)) {

        /* A named location would otherwise be sent the refused write. */
        if (r->method != NGX_HTTP_HEAD) {
            r->method = NGX_HTTP_GET;
            r->method_name = ngx_http_core_get_method;
        }

        return ngx_http_ag_body_drop(r) == NGX_OK ? (ngx_int_t) refusal->status
                                                  : NGX_ERROR;
    }

    if (refusal->body == NGX_HTTP_AG_BODY_NGINX) {
        return (ngx_int_t) refusal->status;
    }

    if (refusal->body == NGX_HTTP_AG_BODY_PROBLEM
        && ngx_http_ag_refusal_problem(rq, &type, &body.value) != NGX_OK)
    {
        return NGX_ERROR;
    }

    r->err_status = 0;
    r->expect_tested = 1;
    r->disable_not_modified = 1;

    return ngx_http_send_response(r, refusal->status, &type, &body);
}


ngx_int_t
ngx_http_ag_refusal_add_headers(ngx_http_ag_request_t *rq)
{
    size_t              i;
    const ag_field_t   *h;
    ngx_http_request_t *r = rq->r;

    static const ag_str_t caching[] = {
        ag_string("Cache-Control"),
        ag_string("Expires"),
        ag_string("CDN-Cache-Control"),
        ag_string("Cloudflare-CDN-Cache-Control"),
        ag_string("Surrogate-Control"),
        ag_string("Edge-Control"),
        ag_string("X-Accel-Expires"),
    };

    if (!rq->answered) {
        return NGX_OK;
    }

    for (i = 0; rq->refused && i < NGX_HTTP_AG_REFUSAL_HEADERS; i++) {
        h = &rq->refusal->headers[i];

        if (h->name.len
            && ngx_http_ag_header_add(r, h->name, h->value) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    /* A cache in front must not serve one client's refusal to the next. */
    for (i = 0; i < ag_countof(caching); i++) {
        ngx_http_ag_header_remove(r, caching[i]);
    }

    return ngx_http_ag_header_add(r, ag_literal("Cache-Control"),
                                  ag_literal("no-store"));
}
