/* What nginx's own error messages say of a request that has a log. */

#include "http/headers.h"
#include "http/log/log.h"
#include "http/log/module.h"


/*
 * The longest segment of the path that a cookie or a credential repeats.  It
 * stands in for the session, since a variable must not be evaluated here.
 */
static ag_str_t
ngx_http_ag_log_credential_in(ngx_http_request_t *r)
{
    ag_str_t              rest, segment, longest = ag_string("");
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk = ngx_http_ag_headers(&r->headers_in.headers);

    while ((h = ngx_http_ag_headers_next(&walk))) {
        if (!ngx_http_ag_header_is_credential(ngx_http_ag_header_name(h))) {
            continue;
        }

        rest = ngx_http_ag_str(r->unparsed_uri);
        rest = ag_str_cut(&rest, '?');

        while (rest.len) {
            segment = ag_str_cut(&rest, '/');

            if (segment.len > ngx_max(longest.len, AG_REDACT_MIN_KNOWN - 1)
                && ag_str_contains(ngx_http_ag_str(h->value), segment))
            {
                longest = segment;
            }
        }
    }

    return longest;
}


/* In nginx's own form, on which fail2ban and its like rely. */
static u_char *
ngx_http_ag_log_error_context(ngx_http_request_t *r, ngx_http_request_t *sr,
                              u_char *buf, size_t len)
{
    u_char                      *last = buf + len;
    ag_str_t                     target = ngx_http_ag_str(r->unparsed_uri);
    ag_buffer_t                  path;
    ngx_http_upstream_t         *u = sr->upstream;
    ngx_http_core_srv_conf_t    *cscf;
    ngx_http_ag_log_main_conf_t *lmcf;

    cscf = ngx_http_get_module_srv_conf(r, ngx_http_core_module);
    lmcf = ngx_http_get_module_main_conf(r, ngx_http_ag_log_module);

    buf = ngx_slprintf(buf, last, ", server: %V, request: \"%V ",
                       &cscf->server_name, &r->method_name);

    /* One that has failed never grows, and takes only what fits. */
    path = (ag_buffer_t){ .data = buf, .size = last - buf, .failed = true };

    ag_redact_url_part(&lmcf->redactor, &path, ag_str_cut(&target, '?'), false,
                       ngx_http_ag_log_credential_in(r));

    buf = ngx_slprintf(buf + path.len, last, " %V\"", &r->http_protocol);

    if (u && u->peer.name) {
        buf = ngx_slprintf(buf, last, ", upstream: \"%V%V\"", &u->schema,
                           u->peer.name);
    }

    if (r->headers_in.host) {
        buf = ngx_slprintf(buf, last, ", host: \"%V\"",
                           &r->headers_in.host->value);
    }

    return buf;
}


ngx_int_t
ngx_http_ag_log_hush(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_log_srv_conf_t *scf;

    scf = ngx_http_get_module_srv_conf(rq->r, ngx_http_ag_log_module);

    if (scf->logged) {
        rq->r->log_handler = ngx_http_ag_log_error_context;
    }

    return NGX_OK;
}
