#include "redis/servers.h"
#include "redis/client.h"


/* Far more than it takes to meet every slot. */
#define NGX_AG_REDIS_MAX_SUFFIX 1000000


static bool
ngx_ag_redis_holds_data(const ngx_ag_redis_t      *redis,
                        const ngx_ag_redis_node_t *node)
{
    ngx_uint_t i;

    for (i = 0; i < redis->nroutes; i++) {
        if (redis->routes[i] == node) {
            return true;
        }
    }

    return false;
}


ag_str_t
ngx_ag_redis_key_for_server(const ngx_ag_redis_t *redis, ngx_uint_t n,
                            u_char *key, size_t len)
{
    ag_str_t                   whole;
    ngx_uint_t                 i;
    const ngx_ag_redis_node_t *node;

    for (node = redis->nodes; node; node = node->next) {
        if (ngx_ag_redis_holds_data(redis, node) && n-- == 0) {
            break;
        }
    }

    for (i = 0; node && i < NGX_AG_REDIS_MAX_SUFFIX; i++) {
        whole = ag_str(key, ngx_sprintf(key + len, "%ui", i) - key);

        if (redis->routes[ag_redis_slot(whole) % redis->nroutes] == node) {
            return whole;
        }
    }

    return ag_literal("");
}
