/* When a worker is missed, one other looks through Redis for its claims. */

#include "http/idempotency/unknown.h"
#include "redis/servers.h"


/* Milliseconds. */
#define NGX_HTTP_AG_ROLL_CALL_EVERY 1000
#define NGX_HTTP_AG_SWEEP_PAUSE     5

static struct {
    ngx_event_t timer;
    bool        running;
    ngx_uint_t  server;
    u_char      cursor[NGX_INT64_LEN + 1];
} ngx_http_ag_sweep;

static const u_char ngx_http_ag_sweep_lua[] = {
#include "http/idempotency/sweep.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_sweep_script =
    ngx_http_ag_script(ngx_http_ag_sweep_lua);


static void
ngx_http_ag_sweep_schedule(void)
{
    ngx_event_t *timer = &ngx_http_ag_sweep.timer;

    ngx_add_timer(timer, ngx_http_ag_sweep.running
                             ? NGX_HTTP_AG_SWEEP_PAUSE
                             : NGX_HTTP_AG_ROLL_CALL_EVERY);
}


static void
ngx_http_ag_sweep_end(bool whole)
{
    if (!whole) {
        ngx_http_ag_roll_default();
    }

    ngx_http_ag_roll_leave();

    ngx_http_ag_sweep.running = false;
    ngx_http_ag_sweep_schedule();
}


static void
ngx_http_ag_sweep_examine(const redisReply *found)
{
    ag_str_t    key;
    int64_t     left;
    ag_record_t record;

    if (found->elements != 3) {
        return;
    }

    key = ngx_ag_redis_text(found->element[0]);
    left = found->element[2]->integer;

    if (key.len >= NGX_HTTP_AG_OUTCOME_ID_LEN + ngx_strlen("1:")
        && ag_record_read(ngx_ag_redis_text(found->element[1]), &record)
        && (record.state == AG_RECORD_UNKNOWN
            || ag_record_is_silent(&record, left)))
    {
        ngx_http_ag_unknown_enter(key, &record, left);
    }
}


static void
ngx_http_ag_sweep_stepped(void *data, const redisReply *reply)
{
    size_t   i;
    ag_str_t cursor;

    cursor = (reply && reply->elements) ? ngx_ag_redis_text(reply->element[0])
                                        : ag_literal("");

    if (cursor.len == 0 || cursor.len >= sizeof(ngx_http_ag_sweep.cursor)) {
        ngx_http_ag_sweep_end(false);
        return;
    }

    for (i = 1; i < reply->elements; i++) {
        ngx_http_ag_sweep_examine(reply->element[i]);
    }

    *ngx_cpymem(ngx_http_ag_sweep.cursor, cursor.data, cursor.len) = '\0';
    ngx_http_ag_sweep.server += ag_str_equal(cursor, ag_literal("0"));

    ngx_http_ag_sweep_schedule();
}


static void
ngx_http_ag_sweep_step(void)
{
    u_char   key[NGX_HTTP_AG_FLEET_KEY_SIZE], size[NGX_INT_T_LEN];
    ag_str_t prefix = ngx_http_ag_fleet_plain_key(key, "", ag_literal(""));

    const ag_str_t words[] = {
        ngx_ag_redis_key_for_server(ngx_http_ag_fleet.records,
                                    ngx_http_ag_sweep.server, key, prefix.len),
        prefix,
        ag_cstr((char *) ngx_http_ag_sweep.cursor),
        ag_str(size, ngx_sprintf(size, "%d", AG_RECORD_TRACED_SIZE) - size),
    };

    const ngx_ag_redis_call_t call = { .script = &ngx_http_ag_sweep_script,
                                       .words = words,
                                       .nwords = ag_countof(words),
                                       .nkeys = 1,
                                       .handler = ngx_http_ag_sweep_stepped };

    if (words[0].len == 0) {
        ngx_http_ag_sweep_end(ngx_ag_redis_is_up(ngx_http_ag_fleet.records));

    } else if (ngx_exiting
               || ngx_ag_redis_call(ngx_http_ag_fleet.records, &call) != NGX_OK)
    {
        ngx_http_ag_sweep_end(false);
    }
}


static void
ngx_http_ag_sweep_called(void *data, const redisReply *reply)
{
    if (reply && reply->integer == 1) {
        ngx_log_error(NGX_LOG_NOTICE, ngx_cycle->log, 0,
                      "agent guard: a worker of the fleet has fallen silent; "
                      "searching Redis for outcomes that it has left unknown");

        ngx_http_ag_roll_enter();

        ngx_http_ag_sweep.running = true;
        ngx_http_ag_sweep.server = 0;
        ngx_memcpy(ngx_http_ag_sweep.cursor, "0", sizeof("0"));
    }

    ngx_http_ag_sweep_schedule();
}


static void
ngx_http_ag_sweep_attend(ngx_event_t *ev)
{
    if (ngx_http_ag_sweep.running) {
        ngx_http_ag_sweep_step();

    } else if (ngx_exiting
               || ngx_http_ag_fleet.state != NGX_HTTP_AG_FLEET_JOINED
               || !ngx_ag_redis_is_up(ngx_http_ag_fleet.records)
               || !ngx_http_ag_roll_call(ngx_http_ag_sweep_called))
    {
        ngx_http_ag_sweep_schedule();
    }
}


void
ngx_http_ag_sweep_start(ngx_cycle_t *cycle)
{
    if (ngx_http_ag_fleet.records && ngx_worker == 0) {
        ngx_http_ag_sweep.timer.handler = ngx_http_ag_sweep_attend;
        ngx_http_ag_sweep.timer.data = cycle;
        ngx_http_ag_sweep.timer.log = cycle->log;
        ngx_http_ag_sweep.timer.cancelable = 1;

        ngx_http_ag_sweep_schedule();
    }
}
