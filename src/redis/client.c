/* Routes scripts to servers, and follows their redirections. */

#include "redis/client.h"
#include "redis/durable.h"


#define NGX_AG_REDIS_MAX_RETRIES        5
#define NGX_AG_REDIS_MAX_NODES          1024
#define NGX_AG_REDIS_COMPLAINT_INTERVAL 60


static ngx_ag_redis_node_t *
ngx_ag_redis_add_node(ngx_ag_redis_t *redis, ag_str_t host, in_port_t port)
{
    ngx_uint_t            count;
    ngx_ag_redis_node_t **link;

    for (link = &redis->nodes, count = 0; *link; link = &(*link)->next) {
        count++;
    }

    if (count < NGX_AG_REDIS_MAX_NODES) {
        *link = ngx_ag_redis_node_create(redis, redis->conf, host, port);
    }

    if (*link) {
        (*link)->careful = redis->careful;
    }

    return *link;
}


ngx_ag_redis_node_t *
ngx_ag_redis_find_node(ngx_ag_redis_t *redis, ag_str_t host, ngx_int_t port)
{
    ngx_ag_redis_node_t *node;

    if (!ag_redis_host_is_sound(host) || port < 1 || port > UINT16_MAX) {
        return NULL;
    }

    for (node = redis->nodes; node; node = node->next) {
        if (node->dial.port == port && !node->sentinel
            && ag_str_equal(ag_cstr(node->host), host))
        {
            return node;
        }
    }

    return ngx_ag_redis_add_node(redis, host, (in_port_t) port);
}


ngx_ag_redis_t *
ngx_ag_redis_create(const ngx_ag_redis_conf_t *conf,
                    ngx_ag_redis_observer_pt observer, bool careful)
{
    ngx_uint_t            i, nroutes;
    ngx_ag_redis_t       *redis;
    ngx_ag_redis_node_t  *node;
    const ag_redis_url_t *urls = conf->urls.elts;

    nroutes = conf->cluster ? AG_REDIS_SLOTS : 1;

    redis = ngx_calloc(sizeof(ngx_ag_redis_t) + nroutes * sizeof(void *),
                       ngx_cycle->log);
    if (redis == NULL) {
        return NULL;
    }

    redis->conf = conf;
    redis->observer = observer;
    redis->careful = careful;
    redis->routes = (ngx_ag_redis_node_t **) (redis + 1);
    redis->nroutes = nroutes;

    for (i = 0; i < conf->urls.nelts; i++) {
        node =
            ngx_ag_redis_add_node(redis, ag_cstr(urls[i].host), urls[i].port);
        if (node == NULL) {
            ngx_ag_redis_destroy(redis);
            return NULL;
        }

        node->url = &urls[i];
        node->sentinel = (conf->sentinel.len != 0);
    }

    if (conf->cluster || conf->sentinel.len) {
        ngx_ag_redis_topology_start(redis);

    } else {
        redis->routes[0] = redis->nodes;
    }

    if (careful) {
        ngx_ag_redis_durable_watch(redis);
    }

    return redis;
}


void
ngx_ag_redis_destroy(ngx_ag_redis_t *redis)
{
    ngx_ag_redis_node_t *node;

    /* The handlers of what fails can then send nothing more. */
    ngx_memzero(redis->routes, redis->nroutes * sizeof(void *));

    while ((node = redis->nodes)) {
        redis->nodes = node->next;
        ngx_ag_redis_node_destroy(node);
    }

    if (redis->survey.timer_set) {
        ngx_del_timer(&redis->survey);
    }

    if (redis->tick.timer_set) {
        ngx_del_timer(&redis->tick);
    }

    if (redis->tick.posted) {
        ngx_delete_posted_event(&redis->tick);
    }

    ngx_free(redis);
}


ngx_int_t
ngx_ag_redis_call(ngx_ag_redis_t *redis, const ngx_ag_redis_call_t *call)
{
    ngx_ag_redis_node_t    *node;
    ngx_ag_redis_command_t *command;

    node =
        redis->routes[redis->conf->cluster ? ag_redis_slot(call->words[0]) : 0];

    if (!ngx_ag_redis_node_accepts(node)) {
        return NGX_DECLINED;
    }

    command = ngx_ag_redis_command_from_call(call);
    if (command == NULL) {
        return NGX_DECLINED;
    }

    ngx_ag_redis_node_send(node, command);

    return NGX_OK;
}


void
ngx_ag_redis_flush(ngx_ag_redis_t *redis)
{
    ngx_ag_redis_node_t *node;

    for (node = redis->nodes; node; node = node->next) {
        ngx_ag_redis_node_flush(node);
    }
}


bool
ngx_ag_redis_is_up(const ngx_ag_redis_t *redis)
{
    ngx_uint_t i;

    for (i = 0; i < redis->nroutes; i++) {
        if (!redis->routes[i] || redis->routes[i]->state != NGX_AG_REDIS_UP) {
            return false;
        }
    }

    return true;
}


bool
ngx_ag_redis_is_arriving(const ngx_ag_redis_t *redis)
{
    const ngx_ag_redis_node_t *node;

    for (node = redis->nodes; node; node = node->next) {
        if (node->trusted) {
            return true;
        }
    }

    return redis->asking || redis->tick.posted;
}


void
ngx_ag_redis_complain(ngx_ag_redis_t *redis, const char *what, ag_str_t words)
{
    ag_error_t error;

    if (ngx_time() - redis->complained >= NGX_AG_REDIS_COMPLAINT_INTERVAL) {
        redis->complained = ngx_time();

        ag_error_set(&error, "%s%.*s", what, (int) words.len, words.data);
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0, "agent guard: %s",
                      error.text);
    }
}


void
ngx_ag_redis_suspect(ngx_ag_redis_t *redis, uint32_t server)
{
    ngx_ag_redis_node_t *node;

    for (node = redis->nodes; node; node = node->next) {
        if (node->id == server) {
            ngx_ag_redis_node_suspect(node);
        }
    }
}


void
ngx_ag_redis_on_event(ngx_ag_redis_node_t *node, ngx_ag_redis_event_t event)
{
    ngx_ag_redis_t *redis = node->redis;

    if (event == NGX_AG_REDIS_ROUTE_CHANGED && redis->tick.handler
        && !ngx_ag_redis_is_up(redis))
    {
        ngx_ag_redis_topology_doubt(redis);
    }

    redis->observer(event, node->id);
}


/* "3999 10.0.0.7:6381"; with no host, the server's own is meant. */
static ngx_ag_redis_node_t *
ngx_ag_redis_redirect(ngx_ag_redis_node_t *from, ag_str_t text, bool lasting)
{
    ag_str_t             word, host;
    ngx_int_t            slot, port;
    const u_char        *colon;
    ngx_ag_redis_node_t *node;

    word = ag_str_cut(&text, ' ');
    slot = ngx_atoi((u_char *) word.data, word.len);
    colon = memrchr(text.data, ':', text.len);

    if (slot == NGX_ERROR || slot >= AG_REDIS_SLOTS || colon == NULL) {
        return NULL;
    }

    host = ag_str(text.data, colon - text.data);
    port = ngx_atoi((u_char *) colon + 1, text.len - host.len - 1);

    node = ngx_ag_redis_find_node(from->redis,
                                  host.len ? host : ag_cstr(from->host), port);
    if (node && lasting) {
        from->redis->routes[slot] = node;
        from->redis->doubtful = true;
    }

    return node;
}


/* Each of these errors says that the script has not run. */
static ngx_ag_redis_node_t *
ngx_ag_redis_prepare_retry(ngx_ag_redis_node_t    *node,
                           ngx_ag_redis_command_t *command, ag_str_t error)
{
    ag_str_t kind;

    const ag_str_t load[] = { ag_string("SCRIPT"), ag_string("LOAD"),
                              command->script->source };

    kind = ag_str_cut(&error, ' ');

    if (ag_str_equal(kind, ag_literal("NOSCRIPT"))) {
        return ngx_ag_redis_node_ask(node, load, ag_countof(load), NULL, NULL)
                   ? node
                   : NULL;
    }

    command->asking = ag_str_equal(kind, ag_literal("ASK"));

    if (node->redis->conf->cluster
        && (command->asking || ag_str_equal(kind, ag_literal("MOVED"))))
    {
        return ngx_ag_redis_redirect(node, error, !command->asking);
    }

    return NULL;
}


void
ngx_ag_redis_on_error(ngx_ag_redis_node_t    *node,
                      ngx_ag_redis_command_t *command, ag_str_t error)
{
    bool                 misplaced;
    ngx_ag_redis_t      *redis = node->redis;
    ngx_ag_redis_node_t *next;

    static const ag_str_t asking[] = { ag_string("ASKING") };

    next = (++command->retries <= NGX_AG_REDIS_MAX_RETRIES)
               ? ngx_ag_redis_prepare_retry(node, command, error)
               : NULL;

    if (ngx_ag_redis_node_accepts(next)
        && (!command->asking
            || ngx_ag_redis_node_ask(next, asking, 1, NULL, NULL)))
    {
        ngx_ag_redis_node_send(next, command);
        return;
    }

    misplaced = !redis->conf->cluster
                && (ag_str_starts(error, ag_literal("MOVED "))
                    || ag_str_starts(error, ag_literal("CROSSSLOT ")));

    ngx_ag_redis_complain(redis,
                          misplaced ? "Redis is a cluster; add \"cluster\" to "
                                      "\"agent_redis\": "
                                    : "Redis has refused a command: ",
                          error);

    redis->doubtful = true;

    ngx_ag_redis_on_event(node, NGX_AG_REDIS_COMMAND_FAILED);
    ngx_ag_redis_command_finish(command, NULL);
}
