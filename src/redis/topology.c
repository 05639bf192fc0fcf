/* Asks Sentinel where the primary is, or a Cluster who has which slots. */

#include "redis/client.h"


/*
 * Milliseconds.  After a planned failover the old primary still takes writes.
 */
#define NGX_AG_REDIS_TICK         250
#define NGX_AG_REDIS_CLUSTER_POLL 2000


static bool
ngx_ag_redis_is_array(const redisReply *reply, size_t least)
{
    return reply->type == REDIS_REPLY_ARRAY && reply->elements >= least;
}


/* [host, port] */
static bool
ngx_ag_redis_read_primary(ngx_ag_redis_t *redis, const redisReply *reply)
{
    ag_str_t             port;
    ngx_ag_redis_node_t *node;

    if (reply->type == REDIS_REPLY_NIL) {
        ngx_ag_redis_complain(redis, "a Sentinel knows no primary named ",
                              redis->conf->sentinel);
    }

    if (!ngx_ag_redis_is_array(reply, 2)) {
        return false;
    }

    port = ngx_ag_redis_text(reply->element[1]);
    node = ngx_ag_redis_find_node(redis, ngx_ag_redis_text(reply->element[0]),
                                  ngx_atoi((u_char *) port.data, port.len));

    if (node && node != redis->routes[0]) {
        redis->routes[0] = node;
        redis->moved = true;
    }

    return node != NULL;
}


/* [first, last, [host, port, ...], replicas...] */
static bool
ngx_ag_redis_read_range(ngx_ag_redis_t *redis, const redisReply *range)
{
    ag_str_t             host;
    long long            slot, last;
    const redisReply    *primary;
    ngx_ag_redis_node_t *node;

    if (!ngx_ag_redis_is_array(range, 3)
        || !ngx_ag_redis_is_array(range->element[2], 2))
    {
        return false;
    }

    slot = range->element[0]->integer;
    last = range->element[1]->integer;

    if (slot < 0 || slot > last || last >= AG_REDIS_SLOTS) {
        return false;
    }

    primary = range->element[2];
    host = ngx_ag_redis_text(primary->element[0]);

    node = ngx_ag_redis_find_node(redis,
                                  host.len ? host : ag_cstr(redis->guide->host),
                                  (ngx_int_t) primary->element[1]->integer);

    if (node == NULL) {
        return false;
    }

    for (/* void */; slot <= last; slot++) {
        redis->moved |= (redis->routes[slot] != node);
        redis->routes[slot] = node;
    }

    return true;
}


static bool
ngx_ag_redis_read_slots(ngx_ag_redis_t *redis, const redisReply *reply)
{
    size_t i;

    if (!ngx_ag_redis_is_array(reply, 1)) {
        return false;
    }

    for (i = 0; i < reply->elements; i++) {
        if (!ngx_ag_redis_read_range(redis, reply->element[i])) {
            return false;
        }
    }

    return true;
}


static void
ngx_ag_redis_topology_answered(void *data, const redisReply *reply)
{
    bool            understood;
    ngx_ag_redis_t *redis = data;

    redis->asking = false;
    redis->moved = false;

    if (reply == NULL) {
        redis->doubtful = true;
        return;
    }

    if (reply->type == REDIS_REPLY_ERROR) {
        ngx_ag_redis_complain(redis,
                              redis->conf->cluster
                                  ? "\"agent_redis ... cluster\" is told: "
                                  : "\"agent_redis ... sentinel=\" is told: ",
                              ngx_ag_redis_text(reply));
    }

    understood = redis->conf->cluster ? ngx_ag_redis_read_slots(redis, reply)
                                      : ngx_ag_redis_read_primary(redis, reply);

    redis->doubtful = !understood || !ngx_ag_redis_is_up(redis);

    if (redis->moved || !understood) {
        redis->observer(NGX_AG_REDIS_ROUTE_CHANGED, 0);
    }
}


static bool
ngx_ag_redis_can_guide(const ngx_ag_redis_t      *redis,
                       const ngx_ag_redis_node_t *node)
{
    return node && node->state == NGX_AG_REDIS_UP
           && (redis->conf->cluster || node->sentinel);
}


/* The guide that led us wrong may be the one that is cut off from the rest. */
static ngx_ag_redis_node_t *
ngx_ag_redis_choose_guide(ngx_ag_redis_t *redis)
{
    ngx_ag_redis_node_t *node;

    node = redis->guide;

    if (node && redis->doubtful) {
        node = node->next;
    }

    while (node && !ngx_ag_redis_can_guide(redis, node)) {
        node = node->next;
    }

    if (node == NULL) {
        node = redis->nodes;

        while (node && !ngx_ag_redis_can_guide(redis, node)) {
            node = node->next;
        }
    }

    return node;
}


static void
ngx_ag_redis_topology_ask(ngx_ag_redis_t *redis)
{
    const ag_str_t slots[] = { ag_string("CLUSTER"), ag_string("SLOTS") };
    const ag_str_t primary[] = { ag_string("SENTINEL"),
                                 ag_string("get-master-addr-by-name"),
                                 redis->conf->sentinel };

    bool cluster = redis->conf->cluster;

    redis->guide = ngx_ag_redis_choose_guide(redis);

    if (redis->guide) {
        redis->asked = ngx_current_msec;
        redis->asking = ngx_ag_redis_node_ask(
            redis->guide, cluster ? slots : primary,
            cluster ? ag_countof(slots) : ag_countof(primary),
            ngx_ag_redis_topology_answered, redis);
    }
}


/* Drops the servers that were discovered, and to which no route leads now. */
static void
ngx_ag_redis_topology_sweep(ngx_ag_redis_t *redis)
{
    ngx_uint_t           i;
    ngx_ag_redis_node_t *node, **link;

    for (node = redis->nodes; node; node = node->next) {
        node->needed = (node->url || node->foreground);
    }

    for (i = 0; i < redis->nroutes; i++) {
        if (redis->routes[i]) {
            redis->routes[i]->needed = true;
        }
    }

    for (link = &redis->nodes; (node = *link); /* void */) {
        if (node->needed) {
            link = &node->next;

        } else {
            *link = node->next;
            redis->guide = (redis->guide == node) ? NULL : redis->guide;
            ngx_ag_redis_node_destroy(node);
        }
    }
}


static void
ngx_ag_redis_topology_tick(ngx_event_t *ev)
{
    ngx_ag_redis_t *redis = ev->data;

    if (!redis->asking
        && (redis->doubtful || !redis->conf->cluster
            || ngx_current_msec - redis->asked >= NGX_AG_REDIS_CLUSTER_POLL))
    {
        ngx_ag_redis_topology_sweep(redis);
        ngx_ag_redis_topology_ask(redis);
    }

    ngx_add_timer(ev, NGX_AG_REDIS_TICK);
}


void
ngx_ag_redis_topology_start(ngx_ag_redis_t *redis)
{
    redis->doubtful = true;

    redis->tick.handler = ngx_ag_redis_topology_tick;
    redis->tick.data = redis;
    redis->tick.log = ngx_cycle->log;
    redis->tick.cancelable = 1;

    ngx_add_timer(&redis->tick, NGX_AG_REDIS_TICK);
}


void
ngx_ag_redis_topology_doubt(ngx_ag_redis_t *redis)
{
    redis->doubtful = true;
    ngx_post_event(&redis->tick, &ngx_posted_events);
}
