/* A command on its way, in the form in which it is written. */

#ifndef NGX_AG_REDIS_COMMAND_H
#define NGX_AG_REDIS_COMMAND_H

#include "redis/redis.h"


typedef struct {
    ngx_queue_t link;
    ngx_chain_t chain;
    ngx_buf_t   buf;
    ngx_msec_t  queued;

    ngx_ag_redis_handler_pt handler;
    void                   *data;

    ngx_ag_redis_script_t *script; /* NULL for the client's own commands */
    ngx_uint_t             retries;
    bool                   asking; /* it follows an ASK */
    bool                   background;
    bool                   confirm;
    bool                   survey; /* it is INFO */
} ngx_ag_redis_command_t;


/* One of the client's own, in the background.  NULL without memory. */
ngx_ag_redis_command_t *ngx_ag_redis_command_create(const ag_str_t *words,
                                                    size_t          count);

ngx_ag_redis_command_t *ngx_ag_redis_command_create_survey(void);

ngx_ag_redis_command_t *ngx_ag_redis_command_from_call(
    const ngx_ag_redis_call_t *call);

/* Calls its handler, and frees it. */
void ngx_ag_redis_command_finish(ngx_ag_redis_command_t *command,
                                 const redisReply       *reply);

void ngx_ag_redis_command_free(ngx_ag_redis_command_t *command);

#endif /* NGX_AG_REDIS_COMMAND_H */
