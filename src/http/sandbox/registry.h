/* The fleet's list of sandboxes, in Redis.  registry.lua has its layout. */

#ifndef NGX_HTTP_AG_SANDBOX_REGISTRY_H
#define NGX_HTTP_AG_SANDBOX_REGISTRY_H

#include "http/fleet/fleet.h"
#include "http/sandbox/owner.h"


#define NGX_HTTP_AG_REGISTRY_KEYS 3
#define NGX_HTTP_AG_REGISTRY_ARGS 8

/* Room for the words of one call. */
typedef struct {
    u_char   keys[NGX_HTTP_AG_REGISTRY_KEYS][NGX_HTTP_AG_FLEET_KEY_SIZE];
    ag_str_t words[NGX_HTTP_AG_REGISTRY_KEYS + NGX_HTTP_AG_REGISTRY_ARGS];
} ngx_http_ag_registry_room_t;


static ngx_inline ag_str_t
ngx_http_ag_registry_number(u_char text[NGX_INT64_LEN], uint64_t number)
{
    return ag_str(text, ngx_sprintf(text, "%uL", number) - text);
}


/* The first argument names one of the script's actions. */
ngx_ag_redis_call_t ngx_http_ag_registry_call(ngx_http_ag_registry_room_t *room,
                                              const ag_str_t              *args,
                                              size_t nargs);

/* The owner's agent and account, sealed.  Empty when there is no memory. */
ag_str_t ngx_http_ag_registry_seal(ngx_pool_t                        *pool,
                                   const ngx_http_ag_sandbox_owner_t *owner);

/* Sets those two; to nothing if the label cannot be opened. */
void ngx_http_ag_registry_open(ngx_pool_t *pool, ag_str_t label,
                               ngx_http_ag_sandbox_owner_t *owner);

#endif /* NGX_HTTP_AG_SANDBOX_REGISTRY_H */
