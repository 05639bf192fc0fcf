/* What a new connection says first: who we are, and a probe. */

#ifndef NGX_AG_REDIS_GREETING_H
#define NGX_AG_REDIS_GREETING_H

#include "redis/command.h"


#define NGX_AG_REDIS_MAX_GREETING 4

/* PING is answered even while writes are paused; a script is not. */
extern const ag_str_t ngx_ag_redis_probe[3];


/*
 * Gives the number of commands, of which the last is the probe, or 0 when
 * there is no memory.  The URL is NULL for a server that was discovered.
 */
size_t ngx_ag_redis_greeting_create(const ngx_ag_redis_conf_t *conf,
                                    const ag_redis_url_t *url, bool sentinel,
                                    bool                     careful,
                                    ngx_ag_redis_command_t **commands);

/* Whether this is the right reply to the probe. */
bool ngx_ag_redis_greeting_is_answered(const redisReply *reply);

#endif /* NGX_AG_REDIS_GREETING_H */
