/* Tells of an outage of Redis, and of its end, once for the machine. */

#include "http/fleet/fleet.h"
#include "http/notify/module.h"
#include "http/store.h"


/* NULL if there is none. */
static const char *
ngx_http_ag_outage_cause(void)
{
    const ngx_http_ag_fleet_t *fleet = &ngx_http_ag_fleet;

    if (fleet->state == NGX_HTTP_AG_FLEET_FOREIGN) {
        return "secret_mismatch";
    }

    if (fleet->state != NGX_HTTP_AG_FLEET_JOINED
        || !ngx_ag_redis_is_up(fleet->redis))
    {
        return "unreachable";
    }

    return (fleet->records && !ngx_ag_redis_is_up(fleet->records))
               ? "cannot_keep_records"
               : NULL;
}


void
ngx_http_ag_notify_watch_redis(void)
{
    bool                  changed;
    u_char                digits[NGX_INT_T_LEN];
    time_t                seconds;
    const char           *cause;
    ngx_http_ag_outbox_t *outbox = ngx_http_ag_outbox;

    if (ngx_http_ag_fleet.state <= NGX_HTTP_AG_FLEET_ARRIVING) {
        return;
    }

    cause = ngx_http_ag_outage_cause();

    if (cause == NULL && !outbox->redis_away) {
        return;
    }

    ngx_http_ag_store_lock();

    if (cause && !outbox->redis_away) {
        outbox->redis_left = ngx_current_msec;
    }

    seconds = (time_t) (ngx_http_ag_notify_since(outbox->redis_left) / 1000);

    changed = cause ? !outbox->redis_reported
                          && seconds >= ngx_http_ag_notify_conf->outage
                    : outbox->redis_reported;

    outbox->redis_away = (cause != NULL);
    outbox->redis_reported ^= changed;

    ngx_http_ag_store_unlock();

    if (changed) {
        const ag_field_t details[] = {
            { ag_string("cause"), ag_cstr(cause ? cause : "") },
            { ag_string("seconds"),
              ag_str(digits, ngx_sprintf(digits, "%T", seconds) - digits) },
        };

        ngx_http_ag_notify(cause ? NGX_HTTP_AG_NOTIFY_REDIS_DOWN
                                 : NGX_HTTP_AG_NOTIFY_REDIS_UP,
                           details, ag_countof(details));
    }
}
