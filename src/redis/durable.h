/*
 * For a client whose writes must last: watches whether a server keeps them,
 * and has a replica confirm those that ask for it.
 */

#ifndef NGX_AG_REDIS_DURABLE_H
#define NGX_AG_REDIS_DURABLE_H

#include "redis/node.h"


/*
 * Notes the reply to INFO.  False, with the cure, for a server that can forget.
 */
bool ngx_ag_redis_durable_read(ngx_ag_redis_node_t *node,
                               const redisReply *reply, ag_error_t *error);

/* Asks INFO of a node that is up, every second. */
void ngx_ag_redis_durable_watch(ngx_ag_redis_t *redis);

/* Finishes an answered command, or keeps it until a replica has its write. */
void ngx_ag_redis_durable_finish(ngx_ag_redis_node_t    *node,
                                 ngx_ag_redis_command_t *command,
                                 const redisReply       *reply);

#endif /* NGX_AG_REDIS_DURABLE_H */
