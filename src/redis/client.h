/* What the client shares with its ways of finding servers. */

#ifndef NGX_AG_REDIS_CLIENT_H
#define NGX_AG_REDIS_CLIENT_H

#include "redis/node.h"


struct ngx_ag_redis_s {
    const ngx_ag_redis_conf_t *conf;
    ngx_ag_redis_observer_pt   observer;
    ngx_ag_redis_node_t       *nodes;

    /* The server of each slot on Cluster; otherwise only the first is used. */
    ngx_ag_redis_node_t **routes;
    ngx_uint_t            nroutes;

    bool        careful;
    ngx_msec_t  started;
    ngx_event_t survey;

    ngx_event_t          tick;
    ngx_ag_redis_node_t *guide;    /* the one that was last asked the way */
    bool                 asking;   /* its answer is awaited */
    bool                 doubtful; /* the routes may be out of date */
    bool                 moved;    /* the last answer has changed them */
    ngx_msec_t           asked;
    time_t               complained;
};


/* client.c */

/* The node of a data server, made if need be.  NULL for a bad address. */
ngx_ag_redis_node_t *ngx_ag_redis_find_node(ngx_ag_redis_t *redis,
                                            ag_str_t host, ngx_int_t port);

/* Logs a server's words, at most once a minute. */
void ngx_ag_redis_complain(ngx_ag_redis_t *redis, const char *what,
                           ag_str_t words);


/* topology.c */

void ngx_ag_redis_topology_start(ngx_ag_redis_t *redis);

/* The routes are in doubt: ask another guide, and soon. */
void ngx_ag_redis_topology_doubt(ngx_ag_redis_t *redis);

#endif /* NGX_AG_REDIS_CLIENT_H */
