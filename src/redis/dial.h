/* Opens a connection to a server: name lookup, TCP or Unix socket, and TLS. */

#ifndef NGX_AG_REDIS_DIAL_H
#define NGX_AG_REDIS_DIAL_H

#include "redis/redis.h"


typedef struct ngx_ag_redis_dial_s   ngx_ag_redis_dial_t;
typedef struct ngx_ag_redis_lookup_s ngx_ag_redis_lookup_t;

struct ngx_ag_redis_dial_s {
    const ngx_ag_redis_conf_t *conf;
    const char                *host; /* a name, an address or a socket's path */
    in_port_t                  port; /* 0 for a socket */

    /*
     * The error is NULL once "connection" is ready.  Never called from start.
     */
    void (*done)(ngx_ag_redis_dial_t *dial, const char *error);

    ngx_connection_t *connection;

    ngx_ag_redis_lookup_t *lookup;
    ngx_uint_t             address; /* which of the name's */
    bool                   more_addresses;
    ngx_event_t            begin;
    ngx_log_t              log;
};


/* A name is looked up anew each time.  The caller keeps the time limit. */
void ngx_ag_redis_dial_start(ngx_ag_redis_dial_t *dial);

/* Closes the connection, or gives up opening it. */
void ngx_ag_redis_dial_close(ngx_ag_redis_dial_t *dial);

#endif /* NGX_AG_REDIS_DIAL_H */
