/* For a script that must run on every server that holds data. */

#ifndef NGX_AG_REDIS_SERVERS_H
#define NGX_AG_REDIS_SERVERS_H

#include "redis/redis.h"


/*
 * Appends to the "len" bytes of "key" up to six digits that route it to the
 * nth of those servers, and gives the whole.  Empty when there are no more.
 */
ag_str_t ngx_ag_redis_key_for_server(const ngx_ag_redis_t *redis, ngx_uint_t n,
                                     u_char *key, size_t len);

#endif /* NGX_AG_REDIS_SERVERS_H */
