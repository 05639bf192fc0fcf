#include "http/request.h"
#include "http/selector_conf.h"

#include <sodium.h>


#define NGX_HTTP_AG_ID_SIZE     16
#define NGX_HTTP_AG_IDS_AT_ONCE 256


/* Marks the state among the pool's cleanups, which a redirect does not wipe. */
static void
ngx_http_ag_request_mark(void *data)
{
}


ag_hot ngx_http_ag_request_t *
ngx_http_ag_request_find(ngx_http_request_t *r)
{
    ngx_pool_cleanup_t    *cln;
    ngx_http_ag_request_t *rq;

    r = r->main;
    rq = ngx_http_get_module_ctx(r, ngx_http_agent_guard_module);

    if (rq || !(r->internal || r->filter_finalize)) {
        return rq;
    }

    for (cln = r->pool->cleanup; cln; cln = cln->next) {
        if (cln->handler == ngx_http_ag_request_mark) {
            ngx_http_set_ctx(r, cln->data, ngx_http_agent_guard_module);
            return cln->data;
        }
    }

    return NULL;
}


static ngx_int_t
ngx_http_ag_request_path(ngx_http_request_t *r, ag_str_t *path)
{
    u_char *p;
    size_t  i, len;

    *path = ngx_http_ag_str(r->uri);

    if (!r->complex_uri && !r->quoted_uri) {
        return NGX_OK;
    }

    /* Or "merge_slashes off" would let "//admin" past a rule for "/admin". */

    p = ngx_pnalloc(r->pool, path->len);
    if (p == NULL) {
        return NGX_ERROR;
    }

    for (i = 0, len = 0; i < path->len; i++) {
        if (path->data[i] != '/' || len == 0 || p[len - 1] != '/') {
            p[len++] = path->data[i];
        }
    }

    *path = ag_str(p, len);

    return NGX_OK;
}


ag_hot ngx_http_ag_request_t *
ngx_http_ag_request_get(ngx_http_request_t *r)
{
    ngx_pool_cleanup_t      *cln;
    ngx_http_ag_request_t   *rq;
    ngx_http_ag_main_conf_t *mcf;

    rq = ngx_http_ag_request_find(r);
    if (rq) {
        return rq;
    }

    cln = ngx_pool_cleanup_add(r->pool, sizeof(ngx_http_ag_request_t));
    if (cln == NULL) {
        return NULL;
    }

    rq = cln->data;
    mcf = ngx_http_get_module_main_conf(r, ngx_http_agent_guard_module);

    *rq = (ngx_http_ag_request_t){ .r = r, .needs = mcf->needs };

    if (ngx_http_ag_request_path(r, &rq->subject.path) != NGX_OK) {
        return NULL;
    }

    rq->subject.target = ngx_http_ag_str(r->unparsed_uri);
    rq->subject.method = ngx_http_ag_str(r->method_name);
    rq->subject.write = !(r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))
                        && ag_method_is_write(rq->subject.method);
    rq->subject.readings = &rq->readings;
    rq->readings.pool = ngx_http_ag_pool(r->pool);
    rq->subject.holds = ngx_http_ag_condition_holds;
    rq->subject.data = r;

    cln->handler = ngx_http_ag_request_mark;
    ngx_http_set_ctx(r, rq, ngx_http_agent_guard_module);

    return rq;
}


bool
ngx_http_ag_request_lost_method(const ngx_http_ag_request_t *rq)
{
    return rq->subject.write && rq->r->method == NGX_HTTP_GET;
}


/* How much of the arguments comes before the client's, from a "rewrite". */
static size_t
ngx_http_ag_own_args(ag_str_t args, ag_str_t query)
{
    ag_str_t rest;

    for (rest = args; rest.len; (void) ag_str_cut(&rest, '&')) {
        if (ag_str_starts(rest, query)
            && (rest.len == query.len || rest.data[query.len] == '&'))
        {
            return rest.len == args.len ? 0 : args.len - rest.len - 1;
        }
    }

    return args.len;
}


void
ngx_http_ag_request_drop_query(ngx_http_request_t *r)
{
    ag_str_t                   rest;
    ngx_uint_t                 i;
    ngx_http_core_main_conf_t *cmcf;

    rest = ngx_http_ag_str(r->unparsed_uri);
    r->unparsed_uri.len = ag_str_cut(&rest, '?').len;

    if (rest.len == 0) {
        return;
    }

    r->args.len =
        ngx_http_ag_own_args(ngx_http_ag_str(r->args), ag_str_cut(&rest, '#'));

    /* nginx keeps $request_uri once it has been read. */
    cmcf = ngx_http_get_module_main_conf(r, ngx_http_core_module);

    for (i = 0; i < cmcf->variables.nelts; i++) {
        if (r->variables[i].data == r->unparsed_uri.data
            && r->variables[i].len > r->unparsed_uri.len)
        {
            r->variables[i].len = r->unparsed_uri.len;
        }
    }
}


/* nginx asks OpenSSL for each id, which costs half as much as a log record. */
ag_str_t
ngx_http_ag_request_id(ngx_http_request_t *r)
{
    u_char                    *text;
    ngx_http_ag_main_conf_t   *mcf;
    ngx_http_variable_value_t *v;

    static size_t left;
    static u_char ids[NGX_HTTP_AG_IDS_AT_ONCE][NGX_HTTP_AG_ID_SIZE];

    mcf = ngx_http_get_module_main_conf(r, ngx_http_agent_guard_module);
    v = &r->variables[mcf->request_id];

    if (v->valid) {
        return ag_str(v->data, v->len);
    }

    /* The pool is gone by the time that its cleanups run. */
    text = r->pool ? ngx_pnalloc(r->pool, 2 * sizeof(ids[0])) : NULL;
    if (text == NULL) {
        return ag_literal("");
    }

    if (left == 0) {
        randombytes_buf(ids, sizeof(ids));
        left = NGX_HTTP_AG_IDS_AT_ONCE;
    }

    ngx_hex_dump(text, ids[--left], sizeof(ids[0]));

    *v = (ngx_http_variable_value_t){ .len = 2 * sizeof(ids[0]),
                                      .valid = 1,
                                      .data = text };

    return ag_str(v->data, v->len);
}


static u_char *
ngx_http_ag_error_context(ngx_log_t *log, u_char *buf, size_t len)
{
    ngx_http_request_t       *r = log->data;
    ag_str_t                  id = ngx_http_ag_request_id(r);
    ngx_http_core_srv_conf_t *cscf;

    cscf = ngx_http_get_module_srv_conf(r, ngx_http_core_module);

    return ngx_snprintf(buf, len, ", client: %V, server: %V, request_id: %*s",
                        &r->connection->addr_text, &cscf->server_name,
                        ngx_http_ag_fmt(id));
}


ngx_log_t *
ngx_http_ag_error_log(ngx_http_request_t *r)
{
    static ngx_log_t log;

    log = *r->connection->log;
    log.handler = ngx_http_ag_error_context;
    log.data = r;

    return &log;
}
