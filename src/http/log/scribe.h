/* A record that is being written. */

#ifndef NGX_HTTP_AG_SCRIBE_H
#define NGX_HTTP_AG_SCRIBE_H

#include "http/log/module.h"


/* Bytes that are kept of a client's text. */
#define NGX_HTTP_AG_MAX_URL_PART 8192
#define NGX_HTTP_AG_MAX_TEXT     1024

#define NGX_HTTP_AG_MAX_CREDENTIALS 8

typedef struct {
    ngx_http_ag_request_t             *rq;
    ngx_http_request_t                *r;
    const ngx_http_ag_log_main_conf_t *lmcf;
    ag_buffer_t                       *out;
    bool                               outcome;

    ag_str_t id;
    ag_str_t session;
    ag_str_t authorization;
    ag_str_t idempotency_key;

    ag_str_t credentials[NGX_HTTP_AG_MAX_CREDENTIALS];
    size_t   ncredentials;
} ngx_http_ag_scribe_t;


static ngx_inline ag_str_t
ngx_http_ag_clip(ag_str_t text, size_t max)
{
    return ag_str(text.data, ngx_min(text.len, max));
}


static ngx_inline ag_str_t
ngx_http_ag_scribe_variable(const ngx_http_ag_scribe_t *s,
                            ngx_http_ag_log_variable_t  which)
{
    ngx_http_variable_value_t *v;

    v = ngx_http_get_flushed_variable(s->r, s->lmcf->variables[which]);

    return (v && !v->not_found) ? ag_str(v->data, v->len) : ag_literal("");
}


/* findings.c: opens the "agent_guard" object, and adds its members. */
void ngx_http_ag_scribe_own(const ngx_http_ag_scribe_t *s);

#endif /* NGX_HTTP_AG_SCRIBE_H */
