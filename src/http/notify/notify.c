/* Puts notices into the machine's outbox, at a rate that a person can read. */

#include "core/notice.h"
#include "http/notify/module.h"
#include "http/store.h"


/* For each event apart, so that a flood of one hides no other. */
#define NGX_HTTP_AG_NOTIFY_BURST    10
#define NGX_HTTP_AG_NOTIFY_INTERVAL 10000

#define NGX_HTTP_AG_NOTICE_SIZE 1024

static const struct {
    const char *name;
    const char *sentence;
} ngx_http_ag_notices[NGX_HTTP_AG_NOTIFY_COUNT] = {
    { "approval_pending", "A request is waiting for approval." },
    { "outcome_unknown", "The outcome of a write is unknown; its key is held "
                         "until it is settled." },
    { "lockdown_changed", "The lockdown has changed." },
    { "redis_down", "Redis cannot be used." },
    { "redis_up", "Redis can be used again." },
};


bool
ngx_http_ag_notify_wants(ngx_http_ag_notify_event_t event)
{
    return ngx_http_ag_outbox && (ngx_http_ag_notify_conf->events >> event & 1);
}


static bool
ngx_http_ag_notify_allowed_locked(ngx_http_ag_notify_event_t event)
{
    ngx_msec_t *debt = &ngx_http_ag_outbox->events[event].debt;
    ngx_msec_t *updated = &ngx_http_ag_outbox->events[event].updated;
    ngx_msec_t  passed = ngx_http_ag_notify_since(*updated);

    *updated = *debt ? *updated + passed : ngx_current_msec;
    *debt -= ngx_min(*debt, passed);

    if (*debt > (ngx_msec_t) (NGX_HTTP_AG_NOTIFY_BURST - 1)
                    * NGX_HTTP_AG_NOTIFY_INTERVAL)
    {
        return false;
    }

    *debt += NGX_HTTP_AG_NOTIFY_INTERVAL;

    return true;
}


static bool
ngx_http_ag_outbox_add(ag_str_t body)
{
    char                 *copy = NULL;
    ngx_http_ag_outbox_t *outbox = ngx_http_ag_outbox;

    ngx_http_ag_store_lock();

    if (outbox->added - outbox->removed < NGX_HTTP_AG_OUTBOX_SIZE) {
        copy = ngx_slab_alloc_locked(ngx_http_ag_store->slab, body.len + 1);
    }

    if (copy) {
        *ngx_cpymem(copy, body.data, body.len) = '\0';
        outbox->bodies[outbox->added % NGX_HTTP_AG_OUTBOX_SIZE] = copy;
        outbox->added++;
    }

    ngx_http_ag_store_unlock();

    return copy != NULL;
}


/* If it cannot, the "events" that the notice stands for count as omitted. */
static void
ngx_http_ag_notify_post(ngx_http_ag_notify_event_t event, ngx_uint_t events,
                        ag_notice_t *notice)
{
    bool        added = false;
    ag_pool_t   pool;
    ngx_pool_t *memory;
    ag_buffer_t body;

    notice->machine = ngx_http_ag_str(ngx_cycle->hostname);
    notice->time = ag_str(ngx_cached_http_log_iso8601.data,
                          ngx_cached_http_log_iso8601.len);
    notice->link = ngx_http_ag_notify_conf->console;

    memory = ngx_create_pool(NGX_DEFAULT_POOL_SIZE, ngx_cycle->log);

    if (memory) {
        pool = ngx_http_ag_pool(memory);
        body = ag_buffer_create(&pool, NGX_HTTP_AG_NOTICE_SIZE);

        ag_notice_write(&body, notice);
        added = !body.failed && ngx_http_ag_outbox_add(ag_buffer_text(&body));

        ngx_destroy_pool(memory);
    }

    if (!added) {
        ngx_http_ag_store_lock();
        ngx_http_ag_outbox->events[event].omitted += events;
        ngx_http_ag_store_unlock();
    }

    ngx_http_ag_courier_send();
}


void
ngx_http_ag_notify(ngx_http_ag_notify_event_t event, const ag_field_t *details,
                   size_t count)
{
    bool        allowed;
    ngx_uint_t *omitted;
    ag_notice_t notice = { .event = ngx_http_ag_notices[event].name,
                           .sentence = ngx_http_ag_notices[event].sentence,
                           .details = details,
                           .ndetails = count };

    if (!ngx_http_ag_notify_wants(event)) {
        return;
    }

    omitted = &ngx_http_ag_outbox->events[event].omitted;

    /* The count has the next turn, or a steady flood would keep it back. */

    ngx_http_ag_store_lock();
    allowed = (*omitted == 0 && ngx_http_ag_notify_allowed_locked(event));
    *omitted += !allowed;
    ngx_http_ag_store_unlock();

    if (allowed) {
        ngx_http_ag_notify_post(event, 1, &notice);
    }
}


void
ngx_http_ag_notify_omissions(void)
{
    u_char      digits[NGX_INT_T_LEN];
    ngx_uint_t  event, count, *omitted;
    ag_field_t  details[] = { { .name = ag_string("event") },
                              { .name = ag_string("count") } };
    ag_notice_t notice = { .event = "omitted",
                           .sentence = "There were too many events to tell "
                                       "of each.",
                           .details = details,
                           .ndetails = ag_countof(details) };

    for (event = 0; event < NGX_HTTP_AG_NOTIFY_COUNT; event++) {
        omitted = &ngx_http_ag_outbox->events[event].omitted;

        if (*omitted == 0) {
            continue;
        }

        ngx_http_ag_store_lock();
        count = (*omitted && ngx_http_ag_notify_allowed_locked(event))
                    ? *omitted
                    : 0;
        *omitted -= count;
        ngx_http_ag_store_unlock();

        if (count) {
            details[0].value = ag_cstr(ngx_http_ag_notices[event].name);
            details[1].value =
                ag_str(digits, ngx_sprintf(digits, "%ui", count) - digits);

            ngx_http_ag_notify_post(event, count, &notice);
        }
    }
}
