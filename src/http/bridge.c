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


bool
ngx_http_ag_warning_due(time_t *last)
{
    if (ngx_time() - *last < NGX_HTTP_AG_WARNING_INTERVAL) {
        return false;
    }

    *last = ngx_time();

    return true;
}
