/* One server: a pipelined connection that mends itself. */

#ifndef NGX_AG_REDIS_NODE_H
#define NGX_AG_REDIS_NODE_H

#include "redis/command.h"
#include "redis/dial.h"


typedef struct ngx_ag_redis_node_s ngx_ag_redis_node_t;

typedef enum {
    NGX_AG_REDIS_DOWN = 0,
    NGX_AG_REDIS_DIALING,
    NGX_AG_REDIS_GREETING,
    NGX_AG_REDIS_UP
} ngx_ag_redis_state_t;

struct ngx_ag_redis_node_s {
    ngx_ag_redis_dial_t  dial; /* first, for it is the connection's data */
    ngx_ag_redis_t      *redis;
    ngx_ag_redis_node_t *next;
    ngx_ag_redis_state_t state;

    uint32_t              id;
    const ag_redis_url_t *url; /* of a configured one, which is kept for good */
    bool                  sentinel;
    bool                  needed; /* a mark, while the client sweeps */

    /*
     * It has not let a command wait in vain, so they may wait for it to open.
     */
    bool       trusted;
    bool       reported; /* the log has it as down */
    bool       suspect;  /* it is up, but must first answer a probe */
    bool       overdue;  /* and given one more turn */
    ngx_uint_t failures;
    ngx_msec_t since; /* the dial began, or it came up */

    ngx_queue_t  held; /* until the greeting is over */
    ngx_queue_t  sent;
    ngx_uint_t   foreground; /* commands in the two */
    ngx_chain_t *out;        /* those of "sent" that are still to be written */
    ngx_chain_t *out_last;
    redisReader *reader;

    bool        careful;
    bool        forgetful;
    bool        replicated;
    ngx_msec_t  replica_seen;
    ngx_queue_t confirming; /* answered commands that wait for a replica */

    ngx_event_t timer;
    ngx_event_t flush;

    char host[];
};


/* It begins to connect.  NULL when there is no memory. */
ngx_ag_redis_node_t *ngx_ag_redis_node_create(ngx_ag_redis_t            *redis,
                                              const ngx_ag_redis_conf_t *conf,
                                              ag_str_t host, in_port_t port);

/* Not from a handler of one of its own commands. */
void ngx_ag_redis_node_destroy(ngx_ag_redis_node_t *node);


static ngx_inline bool
ngx_ag_redis_node_accepts(const ngx_ag_redis_node_t *node)
{
    return node
           && (node->state == NGX_AG_REDIS_UP ? !node->suspect : node->trusted);
}


/* To a node that accepts.  Takes the command over. */
void ngx_ag_redis_node_send(ngx_ag_redis_node_t    *node,
                            ngx_ag_redis_command_t *command);

/* Makes and sends one of the client's own.  False when there is no memory. */
bool ngx_ag_redis_node_ask(ngx_ag_redis_node_t *node, const ag_str_t *words,
                           size_t count, ngx_ag_redis_handler_pt handler,
                           void *data);

void ngx_ag_redis_node_flush(ngx_ag_redis_node_t *node);

void ngx_ag_redis_node_suspect(ngx_ag_redis_node_t *node);

/* Asks INFO of one that is up, and takes it down if it can forget. */
void ngx_ag_redis_node_survey(ngx_ag_redis_node_t *node);


/* What a node asks of its client. */

void ngx_ag_redis_on_event(ngx_ag_redis_node_t *node,
                           ngx_ag_redis_event_t event);

/* Takes over a script that was answered with an error, to retry or fail it. */
void ngx_ag_redis_on_error(ngx_ag_redis_node_t    *node,
                           ngx_ag_redis_command_t *command, ag_str_t error);

#endif /* NGX_AG_REDIS_NODE_H */
