/* Fetches, checks and saves one source, on a thread. */

#include "core/fetch.h"
#include "core/saved_copy.h"
#include "http/identity/source_internal.h"
#include "http/thread.h"


#define NGX_HTTP_AG_LIST_TIMEOUT 20
#define NGX_HTTP_AG_KEYS_TIMEOUT 5

/* For parsing and saving, after which another worker may try. */
#define NGX_HTTP_AG_LEASE_MARGIN 5

/* The thread touches nothing else that can change. */
typedef struct {
    ngx_thread_task_t    task;
    ngx_queue_t          link;
    ngx_http_ag_source_t source; /* its description, without content */
    time_t               timeout;

    ngx_http_ag_source_outcome_t outcome;
    ag_error_t                   error;
    bool                         unsaved;

    char url[];
} ngx_http_ag_fetch_t;

static ngx_queue_t ngx_http_ag_fetches = { &ngx_http_ag_fetches,
                                           &ngx_http_ag_fetches };


static ag_fetch_result_t
ngx_http_ag_fetch_get(ngx_http_ag_fetch_t *fetch, ag_fetch_response_t *response)
{
    const ngx_http_ag_source_conf_t *conf = ngx_http_ag_source_conf;

    ag_fetch_request_t request = {
        .url = fetch->url,
        .accept = "application/json, text/plain;q=0.9, */*;q=0.1",
        .proxy = conf->proxy,
        .ca = conf->ca,
        .max_size = ngx_http_ag_source_max_size(&fetch->source),
        .timeout_ms = fetch->timeout * 1000,
        .untrusted = (fetch->source.origin == NGX_HTTP_AG_SOURCE_DISCOVERED),
        .allow = { conf->allow.elts, conf->allow.nelts },
        .cancelled = ngx_http_ag_schedule_is_over,
    };

    if (fetch->source.kind == NGX_HTTP_AG_SOURCE_KEYS) {
        request.accept = "application/http-message-signatures-directory+json, "
                         "application/json;q=0.9, */*;q=0.1";
    }

    return ag_fetch(&request, response, &fetch->error);
}


static void
ngx_http_ag_fetch_thread(void *data, ngx_log_t *log)
{
    ngx_http_ag_fetch_t *fetch = data;

    ag_fetch_result_t             result;
    ag_fetch_response_t           response;
    ngx_http_ag_source_outcome_t *outcome = &fetch->outcome;

    result = ngx_http_ag_fetch_get(fetch, &response);
    outcome->cancelled = (result == AG_FETCH_CANCELLED);

    if (result == AG_FETCH_FORBIDDEN) {
        outcome->fault = NGX_HTTP_AG_SOURCE_FORBIDDEN;

    } else if (result == AG_FETCH_TOO_LARGE) {
        outcome->fault = NGX_HTTP_AG_SOURCE_MALFORMED;
    }

    if (result != AG_FETCH_OK) {
        return;
    }

    outcome->confirmed = time(NULL);
    outcome->max_age = response.max_age;

    if (!ngx_http_ag_source_parse(&fetch->source, response.body,
                                  &outcome->content, &fetch->error))
    {
        outcome->fault = NGX_HTTP_AG_SOURCE_MALFORMED;

    } else if (fetch->source.origin == NGX_HTTP_AG_SOURCE_LISTED) {
        fetch->unsaved = !ag_saved_copy_write(
            ngx_http_ag_source_conf->directory, fetch->url, outcome->confirmed,
            response.body, &fetch->error);
    }

    free((void *) response.body.data);
}


static void
ngx_http_ag_fetch_report(ngx_http_ag_fetch_t *fetch, ngx_uint_t failures)
{
    ngx_uint_t level;

    /* Anyone can make a discovered directory fail. */
    level = (fetch->source.origin == NGX_HTTP_AG_SOURCE_LISTED) ? NGX_LOG_ERR
                                                                : NGX_LOG_INFO;
    if (fetch->unsaved) {
        ngx_log_error(level, ngx_cycle->log, 0,
                      "agent guard: cannot save \"%s\": %s", fetch->url,
                      fetch->error.text);
    }

    if (failures == 0) {
        if (fetch->outcome.content.data) {
            ngx_log_error(NGX_LOG_INFO, ngx_cycle->log, 0,
                          "agent guard: fetched \"%s\"", fetch->url);
        }

        return;
    }

    /* The first, second, fourth and so on, or an outage fills the log. */
    if ((failures & (failures - 1)) == 0) {
        ngx_log_error(level, ngx_cycle->log, 0,
                      "agent guard: cannot fetch \"%s\" (attempt %ui): %s",
                      fetch->url, failures,
                      fetch->outcome.content.data
                          ? "no room for it; raise \"agent_memory\""
                          : fetch->error.text);
    }
}


static void
ngx_http_ag_fetch_finish(ngx_http_ag_fetch_t *fetch)
{
    ngx_http_ag_fetch_report(
        fetch, ngx_http_ag_record_finish(&fetch->source, &fetch->outcome));

    ngx_queue_remove(&fetch->link);

    free((void *) fetch->outcome.content.data);
    ngx_free(fetch);
}


static void
ngx_http_ag_fetch_done(ngx_event_t *ev)
{
    ngx_http_ag_fetch_finish(ev->data);
    ngx_http_ag_schedule_notify();
}


bool
ngx_http_ag_fetch_start(ngx_http_ag_source_t *source)
{
    size_t               size;
    time_t               timeout;
    ngx_http_ag_fetch_t *fetch;

    timeout = (source->kind == NGX_HTTP_AG_SOURCE_KEYS)
                  ? NGX_HTTP_AG_KEYS_TIMEOUT
                  : NGX_HTTP_AG_LIST_TIMEOUT;
    size = ngx_strlen(source->name) + 1;

    fetch = ngx_calloc(sizeof(ngx_http_ag_fetch_t) + size, ngx_cycle->log);
    if (fetch == NULL) {
        return false;
    }

    if (!ngx_http_ag_record_lease(source, timeout + NGX_HTTP_AG_LEASE_MARGIN)) {
        ngx_free(fetch);
        return false;
    }

    ngx_memcpy(fetch->url, source->name, size);

    fetch->source.kind = source->kind;
    fetch->source.origin = source->origin;
    fetch->source.key = source->key;
    fetch->source.name = fetch->url;
    fetch->timeout = timeout;

    fetch->task.ctx = fetch;
    fetch->task.handler = ngx_http_ag_fetch_thread;
    fetch->task.event.data = fetch;
    fetch->task.event.handler = ngx_http_ag_fetch_done;
    fetch->task.event.log = ngx_cycle->log;

    ngx_queue_insert_tail(&ngx_http_ag_fetches, &fetch->link);

    if (ngx_http_ag_thread_post(&fetch->task) != NGX_OK) {
        ag_error_set(&fetch->error, "no thread could be started");
        ngx_http_ag_fetch_finish(fetch);

        return false;
    }

    return true;
}


ngx_uint_t
ngx_http_ag_fetches_running(ngx_http_ag_source_origin_t origin)
{
    ngx_uint_t           count = 0;
    ngx_queue_t         *q;
    ngx_http_ag_fetch_t *fetch;

    for (q = ngx_queue_head(&ngx_http_ag_fetches);
         q != ngx_queue_sentinel(&ngx_http_ag_fetches); q = ngx_queue_next(q))
    {
        fetch = ngx_queue_data(q, ngx_http_ag_fetch_t, link);
        count += (fetch->source.origin == origin);
    }

    return count;
}


void
ngx_http_ag_fetches_finish(void)
{
    ngx_queue_t *q, *next;

    for (q = ngx_queue_head(&ngx_http_ag_fetches);
         q != ngx_queue_sentinel(&ngx_http_ag_fetches); q = next)
    {
        next = ngx_queue_next(q);
        ngx_http_ag_fetch_finish(ngx_queue_data(q, ngx_http_ag_fetch_t, link));
    }
}
