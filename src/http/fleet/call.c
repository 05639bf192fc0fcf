/* A Redis call on behalf of a request, which may end before the reply comes. */

#include "http/fleet/fleet.h"


typedef struct {
    ngx_ag_redis_handler_pt handler;
    void                   *data;
    ngx_pool_cleanup_t     *cleanup; /* NULL once the request is gone */
} ngx_http_ag_errand_t;


static void
ngx_http_ag_errand_abandon(void *data)
{
    ngx_http_ag_errand_t *errand = data;

    errand->cleanup = NULL;
}


static void
ngx_http_ag_errand_done(void *data, const redisReply *reply)
{
    ngx_http_ag_errand_t errand = *(ngx_http_ag_errand_t *) data;

    ngx_free(data);

    if (errand.cleanup) {
        errand.cleanup->handler = NULL;
        errand.handler(errand.data, reply);
    }
}


ngx_int_t
ngx_http_ag_fleet_call(ngx_http_ag_request_t *rq, ngx_ag_redis_t *redis,
                       const ngx_ag_redis_call_t *call)
{
    ngx_pool_cleanup_t   *cln;
    ngx_ag_redis_call_t   own = *call;
    ngx_http_ag_errand_t *errand;

    cln = ngx_pool_cleanup_add(rq->r->pool, 0);
    errand = ngx_alloc(sizeof(ngx_http_ag_errand_t), rq->r->connection->log);

    own.handler = ngx_http_ag_errand_done;
    own.data = errand;

    if (!cln || !errand || ngx_ag_redis_call(redis, &own) != NGX_OK) {
        ngx_free(errand);
        return NGX_DECLINED;
    }

    *errand = (ngx_http_ag_errand_t){ call->handler, call->data, cln };

    cln->handler = ngx_http_ag_errand_abandon;
    cln->data = errand;

    return NGX_OK;
}
