#include "redis/durable.h"
#include "core/redis_info.h"
#include "redis/client.h"


#define NGX_AG_REDIS_SURVEY_INTERVAL 1000

/*
 * When Sentinel promotes a replica of a live primary, that primary just sees it
 * leave.  Until Sentinel has told us, what it takes alone would be lost.
 */
#define NGX_AG_REDIS_PROMOTION_TIME 5000


static void
ngx_ag_redis_durable_note_replicas(ngx_ag_redis_node_t *node, unsigned count)
{
    if (count) {
        node->replica_seen = ngx_current_msec;

    } else if (node->replica_seen == 0) {
        /* One may have left just before this worker began to watch. */
        node->replica_seen = node->redis->started;
    }

    node->replicated = count
                       || (node->dial.conf->sentinel.len
                           && ngx_current_msec - node->replica_seen
                                  <= NGX_AG_REDIS_PROMOTION_TIME);
}


bool
ngx_ag_redis_durable_read(ngx_ag_redis_node_t *node, const redisReply *reply,
                          ag_error_t *error)
{
    ag_redis_info_t info = ag_redis_info_parse(ngx_ag_redis_text(reply));

    if (info.loading) {
        return ag_error_set(error, "it is loading its data");
    }

    ngx_ag_redis_durable_note_replicas(node, info.replicas);

    if (!node->dial.conf->durable
        || (info.append_only && info.eviction.len == 0)) {
        node->forgetful = false;
        return true;
    }

    /* This is news even if the log has the server as down already. */
    if (!node->forgetful) {
        node->forgetful = true;
        node->reported = false;
    }

    return ag_error_set(error,
                        "it can lose records; set%s%s%s there, or accept that "
                        "with durable=off in \"agent_redis\"",
                        info.append_only ? "" : " \"appendonly yes\"",
                        (!info.append_only && info.eviction.len) ? " and" : "",
                        info.eviction.len ? " \"maxmemory-policy noeviction\""
                                          : "");
}


static void
ngx_ag_redis_durable_survey(ngx_event_t *ev)
{
    ngx_ag_redis_t      *redis = ev->data;
    ngx_ag_redis_node_t *node;

    for (node = redis->nodes; node; node = node->next) {
        if (node->state == NGX_AG_REDIS_UP && !node->sentinel) {
            ngx_ag_redis_node_survey(node);
        }
    }

    ngx_add_timer(ev, NGX_AG_REDIS_SURVEY_INTERVAL);
}


void
ngx_ag_redis_durable_watch(ngx_ag_redis_t *redis)
{
    redis->started = ngx_current_msec;

    redis->survey.handler = ngx_ag_redis_durable_survey;
    redis->survey.data = redis;
    redis->survey.log = ngx_cycle->log;
    redis->survey.cancelable = 1;

    ngx_add_timer(&redis->survey, NGX_AG_REDIS_SURVEY_INTERVAL);
}


static void
ngx_ag_redis_durable_conclude(ngx_ag_redis_node_t *node, ngx_queue_t *queue,
                              bool confirmed)
{
    ngx_queue_t *q;

    static const redisReply written = { .type = REDIS_REPLY_INTEGER,
                                        .integer = 1 };

    while (!ngx_queue_empty(queue)) {
        q = ngx_queue_head(queue);
        ngx_queue_remove(q);

        if (!confirmed) {
            ngx_ag_redis_on_event(node, NGX_AG_REDIS_COMMAND_FAILED);
        }

        ngx_ag_redis_command_finish(
            ngx_queue_data(q, ngx_ag_redis_command_t, link),
            confirmed ? &written : NULL);
    }
}


static void
ngx_ag_redis_durable_waited(void *data, const redisReply *reply)
{
    ngx_ag_redis_node_t *node = data;

    bool confirmed =
        (reply && reply->type == REDIS_REPLY_INTEGER && reply->integer > 0);

    if (reply && !confirmed) {
        ngx_ag_redis_complain(
            node->redis, "no replica of Redis has confirmed a write in time ",
            ngx_ag_redis_text(reply));
    }

    ngx_ag_redis_durable_conclude(node, &node->confirming, confirmed);
}


/* WAIT speaks for all that this connection has written before it. */
static void
ngx_ag_redis_durable_wait(ngx_ag_redis_node_t *node)
{
    u_char   text[NGX_INT_T_LEN];
    ag_str_t words[] = { ag_string("WAIT"), ag_string("1"), ag_string("") };

    /* It holds up the commands behind it, which must not time out for that. */
    words[2] = ag_str(
        text, ngx_sprintf(text, "%M", node->dial.conf->timeout / 2 + 1) - text);

    if (!ngx_ag_redis_node_ask(node, words, ag_countof(words),
                               ngx_ag_redis_durable_waited, node))
    {
        ngx_ag_redis_durable_conclude(node, &node->confirming, false);
    }
}


void
ngx_ag_redis_durable_finish(ngx_ag_redis_node_t    *node,
                            ngx_ag_redis_command_t *command,
                            const redisReply       *reply)
{
    bool first;

    if (!command->confirm || !node->replicated
        || reply->type != REDIS_REPLY_INTEGER || reply->integer != 1)
    {
        ngx_ag_redis_command_finish(command, reply);
        return;
    }

    /* Replies come in order, so a WAIT that is under way is behind this too. */
    first = ngx_queue_empty(&node->confirming);
    ngx_queue_insert_tail(&node->confirming, &command->link);

    if (first) {
        ngx_ag_redis_durable_wait(node);
    }
}
