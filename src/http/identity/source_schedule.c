/* When a source is fetched, and the requests that wait for one. */

#include "core/budget.h"
#include "core/saved_copy.h"
#include "http/identity/source_internal.h"
#include "http/park.h"

#include <sodium.h>
#include <stdatomic.h>


/* Seconds. */
#define NGX_HTTP_AG_MAX_BACKOFF     300
#define NGX_HTTP_AG_MIN_KEYS_AGE    300 /* some directories say "no-store" */
#define NGX_HTTP_AG_DEMAND_INTERVAL 10
#define NGX_HTTP_AG_RETRY_PATIENCE  2

/* Milliseconds. */
#define NGX_HTTP_AG_TICK 1000
#define NGX_HTTP_AG_POLL 10

/* At once, in each worker. */
#define NGX_HTTP_AG_MAX_BACKGROUND  8
#define NGX_HTTP_AG_MAX_DISCOVERIES 16

static ngx_event_t ngx_http_ag_tick;
static time_t      ngx_http_ag_started;

static ngx_event_t       ngx_http_ag_poll;
static ngx_queue_t       ngx_http_ag_waiters;
static ngx_atomic_uint_t ngx_http_ag_waited_generation;
static atomic_bool       ngx_http_ag_anyone_waits;

/* A unit is a fetch of a URL that a client has named. */
static ag_budget_t ngx_http_ag_discovery_budget;


static bool
ngx_http_ag_source_is_leased(const ngx_http_ag_source_t *source)
{
    return source->state.leased_until > ngx_time();
}


bool
ngx_http_ag_source_is_due(const ngx_http_ag_source_t *source)
{
    time_t                            interval;
    const ngx_http_ag_source_state_t *state = &source->state;

    /* A lease that has run out was never ended by its worker. */
    if (state->leased_until) {
        return !ngx_http_ag_source_is_leased(source);
    }

    interval = ngx_http_ag_source_conf->refresh;

    if (state->failures) {

        /* A reload may have mended the cause. */
        if (state->attempted < ngx_http_ag_started) {
            return true;
        }

        interval = ngx_min(interval, NGX_HTTP_AG_MAX_BACKOFF);
        interval =
            ngx_min(interval, (time_t) 1 << ngx_min(state->failures, 16));

    } else if (source->kind == NGX_HTTP_AG_SOURCE_KEYS && state->max_age >= 0) {
        interval = ngx_min(interval,
                           ngx_max(state->max_age, NGX_HTTP_AG_MIN_KEYS_AGE));
    }

    return state->attempted == 0 || ngx_time() - state->attempted >= interval;
}


static bool
ngx_http_ag_source_may_be_demanded(const ngx_http_ag_source_t *source)
{
    return ngx_http_ag_source_conf->fetch
           && !ngx_http_ag_source_is_leased(source)
           && (ngx_http_ag_source_is_due(source)
               || (source->state.failures == 0
                   && ngx_time() - source->state.attempted
                          >= NGX_HTTP_AG_DEMAND_INTERVAL));
}


static void
ngx_http_ag_source_discover_now(ngx_http_ag_source_t *source,
                                ag_address_t          client)
{
    int64_t now = ngx_http_ag_now();

    if (ngx_http_ag_fetches_running(source->origin)
            < NGX_HTTP_AG_MAX_DISCOVERIES
        && ag_budget_allows(&ngx_http_ag_discovery_budget, client, now)
        && ngx_http_ag_fetch_start(source))
    {
        ag_budget_charge(&ngx_http_ag_discovery_budget, client, 1, now);
    }
}


bool
ngx_http_ag_source_demand(ngx_http_ag_source_t *source, ag_address_t client)
{
    if (source->origin == NGX_HTTP_AG_SOURCE_PINNED) {
        return false;
    }

    if (ngx_http_ag_source_may_be_demanded(source)) {
        if (source->origin == NGX_HTTP_AG_SOURCE_DISCOVERED) {
            ngx_http_ag_source_discover_now(source, client);

        } else {
            (void) ngx_http_ag_fetch_start(source);
        }

        ngx_http_ag_source_sync(source);
    }

    /* A directory that keeps timing out must not hold up every request. */
    return ngx_http_ag_source_is_leased(source)
           && (source->state.failures == 0
               || ngx_time() - source->state.attempted
                      < NGX_HTTP_AG_RETRY_PATIENCE);
}


/* Another worker may be the one that fetches, and can signal nothing. */
static void
ngx_http_ag_poll_handler(ngx_event_t *ev)
{
    ngx_atomic_uint_t generation = ngx_http_ag_sources_generation();

    ngx_http_ag_anyone_waits = !ngx_queue_empty(&ngx_http_ag_waiters);

    if (ngx_http_ag_anyone_waits) {
        ngx_add_timer(ev, NGX_HTTP_AG_POLL);
    }

    if (generation != ngx_http_ag_waited_generation) {
        ngx_http_ag_waited_generation = generation;
        ngx_http_ag_wake(&ngx_http_ag_waiters);
    }
}


ngx_int_t
ngx_http_ag_sources_wait(ngx_http_ag_request_t *rq, ngx_msec_t deadline)
{
    if (!ngx_http_ag_poll.timer_set) {
        ngx_http_ag_anyone_waits = true;
        ngx_add_timer(&ngx_http_ag_poll, NGX_HTTP_AG_POLL);
    }

    return ngx_http_ag_park(rq, &ngx_http_ag_waiters, deadline);
}


/* Directories come first, since requests wait for them. */
static void
ngx_http_ag_schedule_due(void)
{
    ngx_uint_t                 i;
    ngx_http_ag_source_t     **sources, *source;
    ngx_http_ag_source_kind_t *kind;

    static ngx_http_ag_source_kind_t kinds[] = { NGX_HTTP_AG_SOURCE_KEYS,
                                                 NGX_HTTP_AG_SOURCE_LIST };

    sources = ngx_http_ag_source_conf->sources.elts;

    for (kind = kinds; kind < kinds + ag_countof(kinds); kind++) {
        for (i = 0; i < ngx_http_ag_source_conf->sources.nelts; i++) {
            source = sources[i];

            if (source->kind != *kind
                || source->origin == NGX_HTTP_AG_SOURCE_PINNED) {
                continue;
            }

            ngx_http_ag_source_sync(source);

            if (ngx_http_ag_source_conf->fetch
                && ngx_http_ag_source_is_due(source)
                && ngx_http_ag_fetches_running(source->origin)
                       < NGX_HTTP_AG_MAX_BACKGROUND)
            {
                (void) ngx_http_ag_fetch_start(source);
            }
        }
    }
}


static void
ngx_http_ag_tick_handler(ngx_event_t *ev)
{
    if (ngx_exiting) {
        return;
    }

    ngx_http_ag_schedule_due();
    ngx_http_ag_records_sweep();

    ngx_add_timer(ev, NGX_HTTP_AG_TICK);
}


void
ngx_http_ag_schedule_notify(void)
{
    ngx_http_ag_wake(&ngx_http_ag_waiters);

    if (ngx_http_ag_tick.timer_set) {
        ngx_post_event(&ngx_http_ag_tick, &ngx_posted_events);
    }
}


bool
ngx_http_ag_schedule_is_over(void)
{
    return ngx_terminate
           || ((ngx_exiting || ngx_quit) && !ngx_http_ag_anyone_waits);
}


/* Before the worker's first request, so that a restart forgets nothing. */
static void
ngx_http_ag_schedule_restore(ngx_http_ag_source_t *source, ngx_log_t *log)
{
    ag_error_t                   error;
    ag_saved_copy_t              copy;
    ag_saved_copy_result_t       result;
    ngx_http_ag_source_outcome_t outcome = { .max_age = -1 };

    result =
        ag_saved_copy_read(ngx_http_ag_source_conf->directory, source->name,
                           ngx_http_ag_source_max_size(source), &copy, &error);

    if (result == AG_SAVED_COPY_OK) {
        outcome.confirmed = ngx_min(copy.confirmed, ngx_time());

        if (ngx_http_ag_source_parse(source, copy.body, &outcome.content,
                                     &error)) {
            ngx_http_ag_record_restore(source, &outcome);
            free((void *) outcome.content.data);

        } else {
            result = AG_SAVED_COPY_BAD;
        }

        free((void *) copy.file.content.data);
    }

    if (result == AG_SAVED_COPY_BAD && ngx_worker == 0) {
        ngx_log_error(NGX_LOG_ERR, log, 0,
                      "agent guard: ignoring the saved copy of \"%s\": %s",
                      source->name, error.text);
    }
}


void
ngx_http_ag_schedule_start(ngx_cycle_t *cycle)
{
    ngx_uint_t             i;
    ngx_http_ag_source_t **sources = ngx_http_ag_source_conf->sources.elts;

    for (i = 0; i < ngx_http_ag_source_conf->sources.nelts; i++) {
        ngx_http_ag_source_make_key(sources[i]);
        ngx_http_ag_source_sync(sources[i]);

        if (sources[i]->state.confirmed == 0) {
            ngx_http_ag_schedule_restore(sources[i], cycle->log);
        }
    }

    ngx_http_ag_started = ngx_time();

    ngx_http_ag_discovery_budget.each =
        (ag_allowance_t){ .burst = 30, .rate = 1 };
    ngx_http_ag_discovery_budget.group =
        (ag_allowance_t){ .burst = 60, .rate = 5 };
    randombytes_buf(&ngx_http_ag_discovery_budget.seed, sizeof(uint64_t));

    ngx_queue_init(&ngx_http_ag_waiters);

    ngx_http_ag_poll.handler = ngx_http_ag_poll_handler;
    ngx_http_ag_poll.data = cycle; /* the debug log reads it */
    ngx_http_ag_poll.log = cycle->log;

    /* A worker that dies is followed by one with the same number. */
    if (ngx_worker == 0) {
        ngx_http_ag_tick.handler = ngx_http_ag_tick_handler;
        ngx_http_ag_tick.data = cycle;
        ngx_http_ag_tick.log = cycle->log;
        ngx_http_ag_tick.cancelable = 1;

        ngx_add_timer(&ngx_http_ag_tick, 0);
    }
}
