#include "redis/node.h"
#include "redis/durable.h"
#include "redis/greeting.h"
#include "redis/reader.h"


/* Milliseconds. */
#define NGX_AG_REDIS_DIAL_TIMEOUT 2000
#define NGX_AG_REDIS_MIN_BACKOFF  50
#define NGX_AG_REDIS_MAX_BACKOFF  1000
#define NGX_AG_REDIS_STEADY       1000 /* up for this long, it has recovered */

/* In quick succession, before it counts as down. */
#define NGX_AG_REDIS_MAX_CUTS 3


static ngx_ag_redis_command_t *
ngx_ag_redis_node_first(ngx_queue_t *queue)
{
    return ngx_queue_empty(queue)
               ? NULL
               : ngx_queue_data(ngx_queue_head(queue), ngx_ag_redis_command_t,
                                link);
}


static void
ngx_ag_redis_node_set_timer(ngx_ag_redis_node_t *node, ngx_msec_int_t delay)
{
    /* Or nginx keeps a timer that is near enough. */
    if (node->timer.timer_set) {
        ngx_del_timer(&node->timer);
    }

    ngx_add_timer(&node->timer, ngx_max(delay, 0));
}


static ngx_msec_int_t
ngx_ag_redis_node_time_left(ngx_ag_redis_node_t *node, ngx_queue_t *queue)
{
    ngx_ag_redis_command_t *first = ngx_ag_redis_node_first(queue);

    if (first == NULL) {
        return NGX_MAX_INT32_VALUE;
    }

    return (ngx_msec_int_t) (first->queued + node->dial.conf->timeout
                             - ngx_current_msec);
}


static void
ngx_ag_redis_node_take(ngx_ag_redis_node_t    *node,
                       ngx_ag_redis_command_t *command)
{
    ngx_queue_remove(&command->link);

    node->foreground -= !command->background;
    node->timer.cancelable = (node->foreground == 0);
}


/* The node accepts nothing meanwhile, so no handler can add to the queue. */
static void
ngx_ag_redis_node_fail_all(ngx_ag_redis_node_t *node, ngx_queue_t *queue)
{
    ngx_ag_redis_command_t *command;

    while ((command = ngx_ag_redis_node_first(queue))) {
        ngx_ag_redis_node_take(node, command);

        if (command->script) {
            ngx_ag_redis_on_event(node, NGX_AG_REDIS_COMMAND_FAILED);
        }

        ngx_ag_redis_command_finish(command, NULL);
    }
}


static void
ngx_ag_redis_node_close(ngx_ag_redis_node_t *node)
{
    node->state = NGX_AG_REDIS_DOWN;
    node->trusted = false;
    node->suspect = false;
    node->overdue = false;
    node->out = NULL;

    ngx_ag_redis_dial_close(&node->dial);

    redisReaderFree(node->reader);
    node->reader = NULL;

    if (node->timer.timer_set) {
        ngx_del_timer(&node->timer);
    }

    if (node->flush.posted) {
        ngx_delete_posted_event(&node->flush);
    }

    ngx_ag_redis_node_fail_all(node, &node->sent);
    ngx_ag_redis_node_fail_all(node, &node->held);
}


static void
ngx_ag_redis_node_log(ngx_ag_redis_node_t *node, ngx_uint_t level,
                      const char *news, const char *cause)
{
    u_char port[sizeof(":65535")] = "";

    if (node->dial.port) {
        ngx_sprintf(port, ":%d%Z", (int) node->dial.port);
    }

    ngx_log_error(level, ngx_cycle->log, 0, "agent guard: Redis at %s%s%s %s%s",
                  node->host, port, node->careful ? ", for records," : "", news,
                  cause);
}


static void
ngx_ag_redis_node_dial(ngx_ag_redis_node_t *node)
{
    node->state = NGX_AG_REDIS_DIALING;
    node->since = ngx_current_msec;

    ngx_ag_redis_node_set_timer(node, 0);
    ngx_ag_redis_dial_start(&node->dial);
}


/* Every failure ends here.  A connection that was merely "cut" opens again. */
static void
ngx_ag_redis_node_fail(ngx_ag_redis_node_t *node, const char *cause, bool cut)
{
    bool       steady;
    ngx_msec_t backoff;

    steady = node->state == NGX_AG_REDIS_UP
             && ngx_current_msec - node->since >= NGX_AG_REDIS_STEADY;

    if (steady) {
        node->failures = 0;
    }

    cut = cut && node->state == NGX_AG_REDIS_UP
          && node->failures < NGX_AG_REDIS_MAX_CUTS;

    if (!cut && !node->reported) {
        ngx_ag_redis_node_log(node, NGX_LOG_ERR, "is down: ", cause);
        node->reported = true;
    }

    ngx_ag_redis_node_close(node);

    backoff = NGX_AG_REDIS_MIN_BACKOFF << ngx_min(node->failures, 8);
    backoff = ngx_min(backoff, NGX_AG_REDIS_MAX_BACKOFF);
    node->failures++;

    if (cut) {
        node->trusted = true;
        ngx_ag_redis_node_dial(node);

    } else {
        ngx_ag_redis_node_set_timer(
            node,
            (ngx_msec_int_t) (backoff / 2 + ngx_random() % (backoff / 2)));
    }

    ngx_ag_redis_on_event(node, NGX_AG_REDIS_ROUTE_CHANGED);
}


static void
ngx_ag_redis_node_timer(ngx_event_t *ev)
{
    ngx_msec_int_t       left;
    ngx_ag_redis_node_t *node = ev->data;

    if (node->state == NGX_AG_REDIS_DOWN) {
        ngx_ag_redis_node_dial(node);
        return;
    }

    left = (node->state == NGX_AG_REDIS_DIALING)
               ? (ngx_msec_int_t) (node->since + NGX_AG_REDIS_DIAL_TIMEOUT
                                   - ngx_current_msec)
               : ngx_ag_redis_node_time_left(node, &node->sent);

    /* The reply may be there, and a busy worker not have come to it yet. */
    node->overdue = (left <= 0 && !node->overdue);

    if (node->overdue) {
        ngx_ag_redis_node_set_timer(node, 1);
        return;
    }

    if (left <= 0) {
        if (node->state == NGX_AG_REDIS_UP && !node->suspect) {
            ngx_ag_redis_on_event(node, NGX_AG_REDIS_SERVER_SILENT);
        }

        ngx_ag_redis_node_fail(node, "timed out", false);
        return;
    }

    /* Opening may go on, but without commands that wait for it. */
    if (ngx_ag_redis_node_time_left(node, &node->held) <= 0) {
        node->trusted = false;
        ngx_ag_redis_node_fail_all(node, &node->held);
    }

    if (node->state != NGX_AG_REDIS_UP || !ngx_queue_empty(&node->sent)) {
        left = ngx_min(left, (ngx_msec_int_t) node->dial.conf->timeout);
        left = ngx_min(left, ngx_ag_redis_node_time_left(node, &node->held));

        ngx_ag_redis_node_set_timer(node, left);
    }
}


static void
ngx_ag_redis_node_write(ngx_ag_redis_node_t    *node,
                        ngx_ag_redis_command_t *command)
{
    ngx_queue_insert_tail(&node->sent, &command->link);

    command->buf.pos = command->buf.start;
    command->buf.flush = 0;
    command->chain.next = NULL;

    if (node->out) {
        node->out_last->next = &command->chain;

    } else {
        node->out = &command->chain;
    }

    node->out_last = &command->chain;

    ngx_post_event(&node->flush, &ngx_posted_events);
}


void
ngx_ag_redis_node_send(ngx_ag_redis_node_t    *node,
                       ngx_ag_redis_command_t *command)
{
    command->queued = ngx_current_msec;

    node->foreground += !command->background;
    node->timer.cancelable = (node->foreground == 0);

    if (node->state == NGX_AG_REDIS_UP) {
        ngx_ag_redis_node_write(node, command);

    } else {
        ngx_queue_insert_tail(&node->held, &command->link);
    }

    if (!node->timer.timer_set) {
        ngx_add_timer(&node->timer, node->dial.conf->timeout);
    }
}


bool
ngx_ag_redis_node_ask(ngx_ag_redis_node_t *node, const ag_str_t *words,
                      size_t count, ngx_ag_redis_handler_pt handler, void *data)
{
    ngx_ag_redis_command_t *command;

    command = ngx_ag_redis_command_create(words, count);
    if (command == NULL) {
        return false;
    }

    command->handler = handler;
    command->data = data;

    ngx_ag_redis_node_send(node, command);

    return true;
}


void
ngx_ag_redis_node_flush(ngx_ag_redis_node_t *node)
{
    ngx_connection_t *c = node->dial.connection;

    if (node->out) {
        node->out_last->buf->flush = 1;

    } else if (node->state < NGX_AG_REDIS_GREETING || !c->buffered) {
        return;
    }

    node->out = c->send_chain(c, node->out, 0);

    if (node->out == NGX_CHAIN_ERROR
        || ngx_handle_write_event(c->write, 0) != NGX_OK)
    {
        ngx_ag_redis_node_fail(node, "the connection was closed", true);
    }
}


static void
ngx_ag_redis_node_probed(void *data, const redisReply *reply)
{
    ngx_ag_redis_node_t *node = data;

    node->suspect = false;
}


void
ngx_ag_redis_node_suspect(ngx_ag_redis_node_t *node)
{
    if (node->state != NGX_AG_REDIS_UP) {
        node->trusted = false;

    } else if (!node->suspect && !node->sentinel) {
        node->suspect = ngx_ag_redis_node_ask(node, ngx_ag_redis_probe,
                                              ag_countof(ngx_ag_redis_probe),
                                              ngx_ag_redis_node_probed, node);
    }
}


void
ngx_ag_redis_node_survey(ngx_ag_redis_node_t *node)
{
    ngx_ag_redis_command_t *command = ngx_ag_redis_command_create_survey();

    if (command) {
        ngx_ag_redis_node_send(node, command);
    }
}


static void
ngx_ag_redis_node_flush_posted(ngx_event_t *ev)
{
    ngx_chain_t            *cl;
    ngx_ag_redis_command_t *command;
    ngx_ag_redis_node_t    *node = ev->data;

    /* The turn may have been long, which is not the server's doing. */
    ngx_time_update();

    for (cl = node->out; cl; cl = cl->next) {
        if (cl->buf->pos == cl->buf->start) {
            command = ngx_queue_data(cl, ngx_ag_redis_command_t, chain);
            command->queued = ngx_current_msec;
        }
    }

    ngx_ag_redis_node_flush(node);
}


static void
ngx_ag_redis_node_writable(ngx_event_t *ev)
{
    ngx_connection_t *c = ev->data;

    ngx_ag_redis_node_flush(c->data);
}


static void
ngx_ag_redis_node_greeted(ngx_ag_redis_node_t *node)
{
    ngx_ag_redis_command_t *command;

    node->state = NGX_AG_REDIS_UP;
    node->trusted = false;
    node->since = ngx_current_msec;

    ngx_ag_redis_node_log(node, node->reported ? NGX_LOG_WARN : NGX_LOG_INFO,
                          "is up", "");
    node->reported = false;

    while ((command = ngx_ag_redis_node_first(&node->held))) {
        ngx_queue_remove(&command->link);
        ngx_ag_redis_node_write(node, command);
    }

    ngx_ag_redis_on_event(node, NGX_AG_REDIS_ROUTE_CHANGED);
}


/* These say that the server, and not the command, is at fault. */
static bool
ngx_ag_redis_error_is_fatal(ag_str_t error)
{
    ag_str_t kind;

    /* Redis 6 puts it behind "ERR Error running script". */
    if (memmem(error.data, error.len, "READONLY ", sizeof("READONLY ") - 1)) {
        return true;
    }

    kind = ag_str_cut(&error, ' ');

    return ag_str_equal(kind, ag_literal("LOADING"))
           || ag_str_equal(kind, ag_literal("MASTERDOWN"))
           || ag_str_equal(kind, ag_literal("BUSY"))
           || ag_str_equal(kind, ag_literal("NOAUTH"));
}


/* False, with the cause, when the connection must go. */
static bool
ngx_ag_redis_node_answer(ngx_ag_redis_node_t *node, const redisReply *reply,
                         ag_error_t *error)
{
    bool                    failed, greeting, last;
    ngx_ag_redis_command_t *command;

    command = ngx_ag_redis_node_first(&node->sent);

    if (command == NULL || command->buf.pos != command->buf.last) {
        return ag_error_set(error, "it has answered what was not asked");
    }

    failed = (reply->type == REDIS_REPLY_ERROR);
    greeting = (node->state == NGX_AG_REDIS_GREETING);
    last = (&command->link == ngx_queue_last(&node->sent));

    /* A Sentinel may want no password though its primary does. */
    if (failed
        && (greeting ? (last || !node->sentinel)
                     : ngx_ag_redis_error_is_fatal(ngx_ag_redis_text(reply))))
    {
        /* After a comma, Redis may quote the arguments: a password, say. */
        return ag_error_set(error, "%.*s", (int) strcspn(reply->str, ","),
                            reply->str);
    }

    if (command->survey && !ngx_ag_redis_durable_read(node, reply, error)) {
        return false;
    }

    if (greeting && last && !ngx_ag_redis_greeting_is_answered(reply)) {
        return ag_error_set(error, "it does not answer as Redis does");
    }

    ngx_ag_redis_node_take(node, command);

    if (failed && command->script) {
        ngx_ag_redis_on_error(node, command, ngx_ag_redis_text(reply));

    } else {
        ngx_ag_redis_durable_finish(node, command, reply);
    }

    if (greeting && last) {
        ngx_ag_redis_node_greeted(node);
    }

    return true;
}


static void
ngx_ag_redis_node_readable(ngx_event_t *ev)
{
    bool                 sound;
    void                *reply;
    ag_error_t           error;
    const char          *end;
    ngx_connection_t    *c = ev->data;
    ngx_ag_redis_node_t *node = c->data;

    end = c->close ? "nginx is shutting down"
                   : ngx_ag_redis_reader_fill(node->reader, c);

    for (sound = true; sound; freeReplyObject(reply)) {
        if (redisReaderGetReply(node->reader, &reply) != REDIS_OK) {
            sound = ag_error_set(&error, "it does not speak Redis's protocol");
            break;
        }

        if (reply == NULL) {
            break;
        }

        sound = ngx_ag_redis_node_answer(node, reply, &error);
    }

    if (!sound || end) {
        ngx_ag_redis_node_fail(node, sound ? end : error.text, sound);
    }
}


static void
ngx_ag_redis_node_dialed(ngx_ag_redis_dial_t *dial, const char *error)
{
    size_t                  i, count;
    ngx_connection_t       *c = dial->connection;
    ngx_ag_redis_node_t    *node = (ngx_ag_redis_node_t *) dial;
    ngx_ag_redis_command_t *greeting[NGX_AG_REDIS_MAX_GREETING];

    if (error) {
        ngx_ag_redis_node_fail(node, error, false);
        return;
    }

    node->reader = ngx_ag_redis_reader_create();
    count = node->reader ? ngx_ag_redis_greeting_create(
                dial->conf, node->url, node->sentinel, node->careful, greeting)
                         : 0;

    if (count == 0) {
        ngx_ag_redis_node_fail(node, "out of memory", false);
        return;
    }

    node->state = NGX_AG_REDIS_GREETING;

    c->read->handler = ngx_ag_redis_node_readable;
    c->write->handler = ngx_ag_redis_node_writable;

    for (i = 0; i < count; i++) {
        greeting[i]->queued = ngx_current_msec;
        ngx_ag_redis_node_write(node, greeting[i]);
    }

    /* The event that ended the dial may have been for bytes, or a close. */
    ngx_post_event(c->read, &ngx_posted_events);
}


ngx_ag_redis_node_t *
ngx_ag_redis_node_create(ngx_ag_redis_t *redis, const ngx_ag_redis_conf_t *conf,
                         ag_str_t host, in_port_t port)
{
    ngx_ag_redis_node_t *node;

    node =
        ngx_calloc(sizeof(ngx_ag_redis_node_t) + host.len + 1, ngx_cycle->log);
    if (node == NULL) {
        return NULL;
    }

    ngx_memcpy(node->host, host.data, host.len);

    node->id = ngx_crc32_short((u_char *) node->host, host.len) + port;
    node->redis = redis;
    node->trusted = true;

    node->dial.conf = conf;
    node->dial.host = node->host;
    node->dial.port = port;
    node->dial.done = ngx_ag_redis_node_dialed;

    ngx_queue_init(&node->held);
    ngx_queue_init(&node->sent);
    ngx_queue_init(&node->confirming);

    node->timer.handler = ngx_ag_redis_node_timer;
    node->timer.data = node;
    node->timer.log = ngx_cycle->log;
    node->timer.cancelable = 1;

    node->flush.handler = ngx_ag_redis_node_flush_posted;
    node->flush.data = node;
    node->flush.log = ngx_cycle->log;

    ngx_ag_redis_node_dial(node);

    return node;
}


void
ngx_ag_redis_node_destroy(ngx_ag_redis_node_t *node)
{
    ngx_ag_redis_node_close(node);
    ngx_free(node);
}
