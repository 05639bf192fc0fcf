/*
 * A worker signs the fleet's roll before its first claim and each second after
 * that, and takes its name off when it has had none for a while.  A name that
 * stays there unsigned is a worker that has died with work in hand.
 */

#include "http/idempotency/unknown.h"

#include <sodium.h>


/* Milliseconds. */
#define NGX_HTTP_AG_ROLL_TICK   100 /* a worker's quit waits for one */
#define NGX_HTTP_AG_SIGN_AFTER  1000
#define NGX_HTTP_AG_LEAVE_AFTER 2000

/* By then even its last claim has fallen silent. */
#define NGX_HTTP_AG_MISSED_AFTER                                               \
    (AG_RECORD_SILENT_AFTER + 2 * NGX_HTTP_AG_SIGN_AFTER)

#define NGX_HTTP_AG_ROLL_NAME_SIZE 8

static struct {
    ngx_event_t tick;
    ngx_uint_t  open;
    ngx_msec_t  busy;
    ngx_msec_t  due; /* the next signing; 0 for at once */
    bool        named;
    u_char      name[NGX_HTTP_AG_ROLL_NAME_SIZE];
} ngx_http_ag_roll;

static const u_char ngx_http_ag_roll_lua[] = {
#include "http/idempotency/roll.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_roll_script =
    ngx_http_ag_script(ngx_http_ag_roll_lua);


static bool
ngx_http_ag_roll_send(const char *action, ngx_ag_redis_handler_pt handler)
{
    u_char key[NGX_HTTP_AG_FLEET_KEY_SIZE];
    u_char lease[NGX_INT_T_LEN], ttl[NGX_TIME_T_LEN];

    const ag_str_t words[] = {
        ngx_http_ag_fleet_plain_key(key, "u1:", ag_literal("workers")),
        ag_cstr(action),
        ag_str(ngx_http_ag_roll.name, sizeof(ngx_http_ag_roll.name)),
        ag_str(lease,
               ngx_sprintf(lease, "%d", NGX_HTTP_AG_MISSED_AFTER) - lease),
        ag_str(ttl, ngx_sprintf(ttl, "%T", ngx_http_ag_fleet_longest_record())
                        - ttl),
    };

    const ngx_ag_redis_call_t call = { .script = &ngx_http_ag_roll_script,
                                       .words = words,
                                       .nwords = ag_countof(words),
                                       .nkeys = 1,
                                       .handler = handler,
                                       .background = true };

    if (!ngx_http_ag_roll.named) {
        ngx_http_ag_roll.named = true;
        randombytes_buf(ngx_http_ag_roll.name, sizeof(ngx_http_ag_roll.name));
    }

    return ngx_http_ag_fleet.records
           && ngx_ag_redis_call(ngx_http_ag_fleet.records, &call) == NGX_OK;
}


static void
ngx_http_ag_roll_sign(void)
{
    if ((ngx_http_ag_roll.due == 0
         || (ngx_msec_int_t) (ngx_current_msec - ngx_http_ag_roll.due) >= 0)
        && ngx_http_ag_roll_send("sign", NULL))
    {
        ngx_http_ag_roll.due = ngx_current_msec + NGX_HTTP_AG_SIGN_AFTER;
    }
}


static void
ngx_http_ag_roll_attend(ngx_event_t *ev)
{
    if (ngx_http_ag_roll.open) {
        ngx_http_ag_roll_sign();

    } else if (ngx_exiting
               || ngx_current_msec - ngx_http_ag_roll.busy
                      >= NGX_HTTP_AG_LEAVE_AFTER)
    {
        ngx_http_ag_roll.due = 0;

        if (ngx_http_ag_roll_send("leave", NULL)) {
            ngx_ag_redis_flush(ngx_http_ag_fleet.records);
        }

        return;
    }

    ngx_add_timer(ev, NGX_HTTP_AG_ROLL_TICK);
}


void
ngx_http_ag_roll_enter(void)
{
    ngx_event_t *tick = &ngx_http_ag_roll.tick;

    ngx_http_ag_roll.open++;
    ngx_http_ag_roll_sign();

    if (!tick->timer_set) {
        tick->handler = ngx_http_ag_roll_attend;
        tick->data = tick; /* the debug log reads it */
        tick->log = ngx_cycle->log;

        ngx_add_timer(tick, NGX_HTTP_AG_ROLL_TICK);
    }
}


void
ngx_http_ag_roll_leave(void)
{
    ngx_http_ag_roll.open--;
    ngx_http_ag_roll.busy = ngx_current_msec;
}


void
ngx_http_ag_roll_default(void)
{
    ngx_http_ag_roll.named = false;
    ngx_http_ag_roll.due = 0;
}


bool
ngx_http_ag_roll_call(ngx_ag_redis_handler_pt handler)
{
    return ngx_http_ag_roll_send("call", handler);
}
