#include "http/approval/watch.h"
#include "http/park.h"


/* Milliseconds from one reply to the next question. */
#define NGX_HTTP_AG_WATCH_INTERVAL 40

#define NGX_HTTP_AG_WATCH_BATCH 1000

static struct {
    ngx_rbtree_t      tree; /* by id */
    ngx_rbtree_node_t sentinel;
    ngx_event_t       timer;
    bool              running; /* the timer is set, or a reply is awaited */

    /*
     * Where the question in hand began, and the earliest mark of the watches
     * that have started since it was sent.
     */
    int64_t asked;
    int64_t mark;
} ngx_http_ag_watcher;


static void
ngx_http_ag_watcher_wake(ag_str_t id)
{
    uint32_t             hash;
    ngx_str_t            name = ngx_http_ag_ngx_str(id);
    ngx_http_ag_watch_t *watch;

    hash = ngx_crc32_short(name.data, name.len);

    while ((watch = (ngx_http_ag_watch_t *) ngx_str_rbtree_lookup(
                &ngx_http_ag_watcher.tree, &name, hash)))
    {
        ngx_http_ag_watch_stop(watch);
        ngx_http_ag_wake(&watch->waiter);
    }
}


static void
ngx_http_ag_watcher_heard(void *data, const redisReply *reply)
{
    size_t   i, count = reply ? reply->elements / 2 : 0;
    int64_t  reached = ngx_http_ag_watcher.asked;
    ag_str_t mark;

    for (i = 0; i < count; i++) {
        ngx_http_ag_watcher_wake(ngx_ag_redis_text(reply->element[2 * i]));

        mark = ngx_ag_redis_text(reply->element[2 * i + 1]);
        reached = ngx_atoof((u_char *) mark.data, mark.len);
    }

    ngx_http_ag_watcher.mark = ngx_min(ngx_http_ag_watcher.mark, reached);

    ngx_add_timer(&ngx_http_ag_watcher.timer, count == NGX_HTTP_AG_WATCH_BATCH
                                                  ? 1
                                                  : NGX_HTTP_AG_WATCH_INTERVAL);
}


static void
ngx_http_ag_watcher_ask(ngx_event_t *ev)
{
    ngx_http_ag_docket_command_t command;

    if (ngx_http_ag_watcher.tree.root == &ngx_http_ag_watcher.sentinel) {
        ngx_http_ag_watcher.running = false;
        return;
    }

    ngx_http_ag_watcher.asked = ngx_http_ag_watcher.mark;
    ngx_http_ag_watcher.mark = INT64_MAX;

    ngx_http_ag_docket_get_news(&command, ngx_http_ag_watcher.asked,
                                NGX_HTTP_AG_WATCH_BATCH);

    command.call.handler = ngx_http_ag_watcher_heard;
    command.call.background = true;

    /* Not by the connections for records, which wait for replicas. */
    if (ngx_ag_redis_call(ngx_http_ag_fleet.redis, &command.call) != NGX_OK) {
        ngx_http_ag_watcher_heard(NULL, NULL);
    }
}


static void
ngx_http_ag_watcher_run(void)
{
    ngx_event_t *timer = &ngx_http_ag_watcher.timer;

    ngx_rbtree_init(&ngx_http_ag_watcher.tree, &ngx_http_ag_watcher.sentinel,
                    ngx_str_rbtree_insert_value);

    ngx_http_ag_watcher.running = true;
    ngx_http_ag_watcher.mark = INT64_MAX;

    timer->handler = ngx_http_ag_watcher_ask;
    timer->data = timer; /* the debug log reads it */
    timer->log = ngx_cycle->log;
    timer->cancelable = 1;

    ngx_add_timer(timer, NGX_HTTP_AG_WATCH_INTERVAL);
}


void
ngx_http_ag_watch_start(ngx_http_ag_watch_t              *watch,
                        const ngx_http_ag_docket_entry_t *entry)
{
    ngx_str_node_t *node = &watch->node;

    if (!ngx_http_ag_watcher.running) {
        ngx_http_ag_watcher_run();
    }

    node->str = ngx_http_ag_ngx_str(ngx_http_ag_approval_id_text(&entry->id));
    node->node.key = ngx_crc32_short(node->str.data, node->str.len);

    ngx_rbtree_insert(&ngx_http_ag_watcher.tree, &node->node);
    watch->active = true;

    /* The decision may have come, and been passed over, since the reply. */
    ngx_http_ag_watcher.mark = ngx_min(ngx_http_ag_watcher.mark, entry->mark);
}


void
ngx_http_ag_watch_stop(ngx_http_ag_watch_t *watch)
{
    if (watch->active) {
        ngx_rbtree_delete(&ngx_http_ag_watcher.tree, &watch->node.node);
        watch->active = false;
    }
}
