#include "http/bridge.h"


#define NGX_HTTP_AG_WARNING_INTERVAL 60


static void *
ngx_http_ag_pool_alloc(void *data, size_t size)
{
    return ngx_palloc(data, size);
}


static bool
ngx_http_ag_pool_defer(void *data, ag_pool_cleanup_pt cleanup, void *object)
{
    ngx_pool_cleanup_t *cln;

    cln = ngx_pool_cleanup_add(data, 0);
    if (cln == NULL) {
        return false;
    }

    cln->handler = cleanup;
    cln->data = object;

    return true;
}


ag_pool_t
ngx_http_ag_pool(ngx_pool_t *pool)
{
    return (ag_pool_t){ ngx_http_ag_pool_alloc, pool, ngx_http_ag_pool_defer };
}


ngx_chain_t *
ngx_http_ag_chain(ngx_pool_t *pool, ag_str_t bytes, bool last)
{
    ngx_buf_t   *b = ngx_calloc_buf(pool);
    ngx_chain_t *cl = ngx_alloc_chain_link(pool);

    if (b == NULL || cl == NULL) {
        return NULL;
    }

    if (bytes.len) {
        b->start = b->pos = (u_char *) bytes.data;
        b->end = b->last = b->pos + bytes.len;
        b->memory = 1;
    }

    b->last_buf = last;
    b->last_in_chain = last;
    b->flush = !last;

    *cl = (ngx_chain_t){ b, NULL };

    return cl;
}


bool
ngx_http_ag_warning_due(time_t *last)
{
    if (ngx_time() - *last < NGX_HTTP_AG_WARNING_INTERVAL) {
        return false;
    }

    *last = ngx_time();

    return true;
}
