/*
 * Once a second each worker files its tally in the machine's history.  The
 * first to do so adds what the metrics have counted, and reports to Redis.
 */

#include "http/metrics.h"
#include "http/status/module.h"
#include "http/store.h"


#define NGX_HTTP_AG_SAMPLE_PERIOD 1000

/* After so many seconds with no sample, nobody knows when counts were made. */
#define NGX_HTTP_AG_SAMPLE_GAP 60

/* The history takes no more of the slab than one part in this many. */
#define NGX_HTTP_AG_HISTORY_SHARE 8

typedef struct {
    const char *metric;
    const char *table;
    const char *label; /* comes before those of the metric; or NULL */
} ngx_http_ag_sampled_t;

typedef struct {
    ngx_pool_t *pool;
    ngx_array_t words; /* of ag_str_t */
    bool        failed;
} ngx_http_ag_report_t;


static const ngx_http_ag_sampled_t ngx_http_ag_sampled[] = {
    { "agent_guard_requests_total", "actions", NULL },
    { "agent_guard_challenges_total", "challenges", "challenge" },
    { "agent_guard_challenge_solutions_total", "challenges", "solution" },
    { "agent_guard_challenge_passes_total", "challenges", "pass" },
    { "agent_guard_realip_missing_total", "faults", NGX_HTTP_AG_FAULT_REALIP },
    { "agent_guard_log_lost_records_total", "faults", NGX_HTTP_AG_FAULT_LOG },
    { "agent_guard_redis_failures_total", "faults", NGX_HTTP_AG_FAULT_REDIS },
};

static const u_char ngx_http_ag_report_lua[] = {
#include "http/status/report.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_report_script =
    ngx_http_ag_script(ngx_http_ag_report_lua);

static struct {
    ag_history_t *history; /* in the store */
    size_t        size;
    ngx_event_t   timer;
} ngx_http_ag_sampler;


static void
ngx_http_ag_sampler_add(void *data, const ag_field_t *labels, size_t count,
                        int64_t number)
{
    const ngx_http_ag_sampled_t *sampled = data;

    size_t            i, n = 2;
    ag_str_t          parts[3 + NGX_HTTP_AG_MAX_LABELS];
    ag_history_name_t name;

    if (sampled == NULL) {
        return;
    }

    parts[0] = ag_cstr(sampled->table);
    parts[1] = ag_literal("");

    if (sampled->label) {
        parts[n++] = ag_cstr(sampled->label);
    }

    for (i = 0; i < count; i++) {
        parts[n++] = labels[i].value;
    }

    ag_history_name(&name, parts, n);
    ag_history_add(ngx_http_ag_sampler.history, &name,
                   (uint32_t) ngx_min(number, UINT32_MAX), false);
}


/* Under the lock. */
static void
ngx_http_ag_sampler_sample(void)
{
    bool          timely;
    size_t        i;
    ag_history_t *history = ngx_http_ag_sampler.history;

    timely = (ngx_time() - history->now < NGX_HTTP_AG_SAMPLE_GAP);

    ag_history_advance(history, ngx_time());

    for (i = 0; i < ag_countof(ngx_http_ag_sampled); i++) {
        ngx_http_ag_metrics_take(
            ngx_http_ag_sampled[i].metric, ngx_http_ag_sampler_add,
            timely ? (void *) &ngx_http_ag_sampled[i] : NULL);
    }
}


ag_str_t
ngx_http_ag_sampler_key(u_char buffer[NGX_HTTP_AG_FLEET_KEY_SIZE],
                        const ag_history_window_t *window, int64_t step)
{
    u_char *p, name[sizeof("24h:") + NGX_INT64_LEN];

    p = ngx_sprintf(name, "%s:%L", window->name, step * window->step);

    return ngx_http_ag_fleet_plain_key(buffer, "t1:", ag_str(name, p - name));
}


void
ngx_http_ag_sampler_name_machine(ag_history_name_t *name)
{
    const ag_str_t parts[] = { ag_string("machines"), ag_string(""),
                               ngx_http_ag_str(ngx_cycle->hostname) };

    ag_history_name(name, parts, ag_countof(parts));
}


static void
ngx_http_ag_report_add(void *data, ag_str_t name, size_t step, int64_t count)
{
    ngx_http_ag_report_t *report = data;

    u_char   *text, *digits;
    ag_str_t *words;

    text = ngx_pnalloc(report->pool, name.len + NGX_INT64_LEN);
    words = text ? ngx_array_push_n(&report->words, 2) : NULL;

    if (words == NULL) {
        report->failed = true;
        return;
    }

    digits = ngx_cpymem(text, name.data, name.len);

    words[0] = ag_str(text, name.len);
    words[1] = ag_str(digits, ngx_sprintf(digits, "%L", count) - digits);
}


static void
ngx_http_ag_report_send(ngx_http_ag_report_t      *report,
                        const ag_history_window_t *window)
{
    u_char   *p, key[NGX_HTTP_AG_FLEET_KEY_SIZE], ttl[NGX_INT64_LEN];
    ag_str_t *words = report->words.elts;

    const ngx_ag_redis_call_t call = { .script = &ngx_http_ag_report_script,
                                       .words = words,
                                       .nwords = report->words.nelts,
                                       .nkeys = 1,
                                       .background = true };

    p = ngx_sprintf(ttl, "%L", window->step * (int64_t) window->steps);

    words[0] = ngx_http_ag_sampler_key(key, window, ngx_time() / window->step);
    words[1] = ag_str(ttl, p - ttl);

    (void) ngx_ag_redis_call(ngx_http_ag_fleet.redis, &call);
}


/* What Redis misses stays missing, rather than show later as a surge. */
static void
ngx_http_ag_sampler_report(ngx_pool_t *pool)
{
    size_t               i;
    ag_history_name_t    machine;
    ngx_http_ag_report_t report = { .pool = pool };

    if (ngx_array_init(&report.words, pool, 64, sizeof(ag_str_t)) != NGX_OK
        || ngx_array_push_n(&report.words, 2) == NULL)
    {
        return;
    }

    ngx_http_ag_store_lock();
    ag_history_take_news(ngx_http_ag_sampler.history, ngx_http_ag_report_add,
                         &report);
    ngx_http_ag_store_unlock();

    if (report.words.nelts == 2
        || ngx_http_ag_fleet.state != NGX_HTTP_AG_FLEET_JOINED)
    {
        return;
    }

    ngx_http_ag_sampler_name_machine(&machine);
    ngx_http_ag_report_add(&report, ag_history_name_text(&machine), 0, 1);

    for (i = 0; i < AG_HISTORY_WINDOWS && !report.failed; i++) {
        ngx_http_ag_report_send(&report, &ag_history_windows[i]);
    }
}


/* Gives whether this worker is the first in this second. */
static bool
ngx_http_ag_sampler_file(bool always_samples)
{
    bool first;

    ngx_http_ag_store_lock();

    first = (ngx_http_ag_sampler.history->now != ngx_time());

    if (first || always_samples) {
        ngx_http_ag_sampler_sample();
    }

    ngx_http_ag_tally_file(ngx_http_ag_sampler.history);

    ngx_http_ag_store_unlock();

    return first;
}


static void
ngx_http_ag_sampler_update(bool always_samples)
{
    ngx_pool_t *pool;

    if (!ngx_http_ag_sampler_file(always_samples)
        || ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_ARRIVING)
    {
        return;
    }

    pool = ngx_create_pool(NGX_DEFAULT_POOL_SIZE, ngx_cycle->log);

    if (pool) {
        ngx_http_ag_sampler_report(pool);
        ngx_destroy_pool(pool);
    }
}


static void
ngx_http_ag_sampler_tick(ngx_event_t *timer)
{
    ngx_http_ag_sampler_update(false);

    ngx_add_timer(timer, NGX_HTTP_AG_SAMPLE_PERIOD);
}


const ag_history_t *
ngx_http_ag_sampler_copy(ngx_pool_t *pool)
{
    ag_history_t *copy = ngx_palloc(pool, ngx_http_ag_sampler.size);

    ngx_http_ag_sampler_update(true);

    if (copy) {
        ngx_http_ag_store_lock();
        ngx_memcpy(copy, ngx_http_ag_sampler.history, ngx_http_ag_sampler.size);
        ngx_http_ag_store_unlock();
    }

    return copy;
}


ngx_int_t
ngx_http_ag_sampler_start(ngx_cycle_t *cycle)
{
    size_t        rows, size;
    ag_history_t *history;

    rows = ngx_http_ag_store->slab_size / NGX_HTTP_AG_HISTORY_SHARE
           / sizeof(ag_history_row_t);
    rows = ngx_min(rows, AG_HISTORY_MAX_ROWS);
    size = sizeof(ag_history_t) + rows * sizeof(ag_history_row_t);

    history = ngx_http_ag_store_root(NGX_HTTP_AG_ROOT_TRAFFIC, size);

    /* Wrong figures are better than no worker. */
    if (history == NULL) {
        ngx_log_error(NGX_LOG_ERR, cycle->log, 0,
                      "agent guard: no room to share the console's figures; "
                      "raise \"agent_memory\"");

        history = ngx_pcalloc(cycle->pool, size);
        if (history == NULL) {
            return NGX_ERROR;
        }
    }

    history->capacity = rows;

    ngx_http_ag_sampler.history = history;
    ngx_http_ag_sampler.size = size;
    ngx_http_ag_sampler.timer =
        (ngx_event_t){ .handler = ngx_http_ag_sampler_tick,
                       .data = cycle,
                       .log = cycle->log,
                       .cancelable = 1 };

    (void) ngx_http_ag_sampler_file(false);

    ngx_add_timer(&ngx_http_ag_sampler.timer, NGX_HTTP_AG_SAMPLE_PERIOD);

    return NGX_OK;
}


void
ngx_http_ag_sampler_stop(ngx_cycle_t *cycle)
{
    if (ngx_http_ag_sampler.history) {
        (void) ngx_http_ag_sampler_file(true);
    }
}
