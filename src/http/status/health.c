/* "GET api/status": what the metrics say of this machine's health. */

#include "core/version.h"
#include "http/metrics.h"
#include "http/status/module.h"

#include <nginx.h>


/* In seconds: a list this old disproves nobody, and keys are well overdue. */
#define NGX_HTTP_AG_STALE_AGE ((int64_t) 7 * 24 * 3600)

typedef struct {
    ag_str_t name;
    int64_t  count;
} ngx_http_ag_fault_t;

typedef struct {
    ngx_http_ag_api_call_t *call;
    json_t                 *failures; /* by the name of each that is fetched */
    json_t                 *lists;
} ngx_http_ag_list_health_t;


static void
ngx_http_ag_health_keep(void *data, const ag_field_t *labels, size_t count,
                        int64_t number)
{
    *(int64_t *) data = number;
}


/* -1 if this configuration has no such metric. */
static int64_t
ngx_http_ag_health_metric(const char *name)
{
    int64_t number = -1;

    ngx_http_ag_metrics_read(name, ngx_http_ag_health_keep, &number);

    return number;
}


static void
ngx_http_ag_health_add_fault(void *data, ag_str_t name, size_t step,
                             int64_t count)
{
    ngx_http_ag_fault_t *fault = data;

    if (ag_str_equal(name, fault->name)) {
        fault->count += count;
    }
}


/*
 * In the shortest window, so that a fault which is mended soon stops showing.
 */
static json_int_t
ngx_http_ag_health_faults(const ag_history_t *history, const char *label)
{
    ag_history_name_t   name;
    ngx_http_ag_fault_t fault;

    const ag_str_t parts[] = { ag_string("faults"), ag_string(""),
                               ag_cstr(label) };

    ag_history_name(&name, parts, ag_countof(parts));
    fault = (ngx_http_ag_fault_t){ ag_history_name_text(&name), 0 };

    ag_history_read(history, &ag_history_windows[0],
                    ngx_http_ag_health_add_fault, &fault);

    return fault.count;
}


static json_t *
ngx_http_ag_health_redis(const ag_history_t *history)
{
    int64_t     up, records;
    const char *state, *records_state;

    if (ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_NONE) {
        return json_pack("{ss}", "state", "none");
    }

    up = ngx_http_ag_health_metric("agent_guard_redis_up");
    records = ngx_http_ag_health_metric("agent_guard_redis_records_up");

    state = (up > 0) ? "up" : "down";
    records_state = (records > 0) ? "up" : "down";

    if (ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_FOREIGN) {
        state = "secret_mismatch";
    }

    return json_pack(
        "{ss ss* sI}", "state", state, "records",
        records < 0 ? NULL : records_state, "failures",
        ngx_http_ag_health_faults(history, NGX_HTTP_AG_FAULT_REDIS));
}


static json_t *
ngx_http_ag_health_log(const ag_history_t *history)
{
    json_int_t lost = ngx_http_ag_health_faults(history, NGX_HTTP_AG_FAULT_LOG);

    if (ngx_http_ag_health_metric("agent_guard_log_lost_records_total") < 0) {
        return json_pack("{ss}", "state", "none");
    }

    return json_pack("{ss sI}", "state", lost ? "losing" : "ok", "lost_records",
                     lost);
}


static json_t *
ngx_http_ag_health_realip(const ag_history_t *history)
{
    json_int_t count =
        ngx_http_ag_health_faults(history, NGX_HTTP_AG_FAULT_REALIP);

    return json_pack("{ss sI}", "state", count ? "missing" : "ok", "requests",
                     count);
}


static void
ngx_http_ag_health_add_failures(void *data, const ag_field_t *labels,
                                size_t count, int64_t number)
{
    (void) json_object_setn_new_nocheck(
        data, (const char *) labels[0].value.data, labels[0].value.len,
        json_integer(number));
}


static const char *
ngx_http_ag_health_list_state(ag_str_t url, int64_t age, const json_t *failures)
{
    if (!ag_str_contains(url, ag_literal("://"))) {
        return "file";
    }

    if (age < 0) {
        return "missing";
    }

    if (age > NGX_HTTP_AG_STALE_AGE) {
        return "stale";
    }

    return json_integer_value(failures) ? "failing" : "fresh";
}


static void
ngx_http_ag_health_add_list(void *data, const ag_field_t *labels, size_t count,
                            int64_t age)
{
    ngx_http_ag_list_health_t *health = data;

    json_t  *failures;
    ag_str_t url = labels[0].value;

    failures =
        json_object_getn(health->failures, (const char *) url.data, url.len);

    (void) json_array_append_new(
        health->lists,
        json_pack("{so ss so* sO*}", "url",
                  ngx_http_ag_api_string(health->call, url), "state",
                  ngx_http_ag_health_list_state(url, age, failures), "age",
                  age < 0 ? NULL : json_integer(age), "failures", failures));
}


static json_t *
ngx_http_ag_health_lists(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_list_health_t health = { call, json_object(), json_array() };

    ngx_http_ag_metrics_read("agent_guard_list_failures",
                             ngx_http_ag_health_add_failures, health.failures);
    ngx_http_ag_metrics_read("agent_guard_list_age_seconds",
                             ngx_http_ag_health_add_list, &health);

    json_decref(health.failures);

    return health.lists;
}


void
ngx_http_ag_get_status(ngx_http_ag_api_call_t *call)
{
    const ag_history_t *history = ngx_http_ag_sampler_copy(call->rq->r->pool);

    if (history == NULL) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    ngx_http_ag_api_answer(
        call, NGX_HTTP_OK,
        json_pack(
            "{ss ss so so so so so so so}", "version", AG_VERSION, "nginx",
            NGINX_VERSION, "host",
            ngx_http_ag_api_string(call, ngx_http_ag_str(ngx_cycle->hostname)),
            "admin", ngx_http_ag_api_string(call, call->admin), "time",
            ngx_http_ag_api_time(ngx_time()), "redis",
            ngx_http_ag_health_redis(history), "log",
            ngx_http_ag_health_log(history), "realip",
            ngx_http_ag_health_realip(history), "lists",
            ngx_http_ag_health_lists(call)));
}
