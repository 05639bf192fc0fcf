/*
 * Posts the outbox's notices in order, one at a time, on a thread.
 */

#include "core/fetch.h"
#include "http/metrics.h"
#include "http/notify/module.h"
#include "http/store.h"
#include "http/thread.h"


#define NGX_HTTP_AG_POST_TIMEOUT  5000
#define NGX_HTTP_AG_POST_ATTEMPTS 4
#define NGX_HTTP_AG_POST_PAUSE    1000 /* and four times as long each time */
#define NGX_HTTP_AG_POST_ANSWER   65536

/* After this another worker may take over from one that has died. */
#define NGX_HTTP_AG_POST_LEASE 15000

/* How long a post may keep a worker from quitting. */
#define NGX_HTTP_AG_POST_GRACE 1

/* While "body" is set, the thread has all but "place". */
static struct {
    ngx_thread_task_t task;
    char             *body;
    ngx_uint_t        place; /* in the outbox */
    time_t            started;
    ag_fetch_result_t result;
    long              status;
    ag_error_t        error;
} ngx_http_ag_courier;

static const ag_str_t ngx_http_ag_post_results[] = { ag_string("sent"),
                                                     ag_string("failed") };

static ngx_http_ag_counter_t ngx_http_ag_posts = {
    .name = "agent_guard_notifications_total",
    .help = "Notices that the webhook took, or that were given up.",
    .labels = { { "result", ngx_http_ag_post_results, 2 } },
};


ngx_int_t
ngx_http_ag_courier_add_metrics(ngx_conf_t *cf)
{
    return ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_posts);
}


static bool
ngx_http_ag_courier_is_recalled(void)
{
    return (ngx_exiting || ngx_terminate)
           && time(NULL) - ngx_http_ag_courier.started > NGX_HTTP_AG_POST_GRACE;
}


static void
ngx_http_ag_courier_thread(void *data, ngx_log_t *log)
{
    ag_fetch_response_t response = { .status = 0 };

    const ag_fetch_request_t request = {
        .url = ngx_http_ag_notify_conf->url,
        .proxy = ngx_http_ag_notify_conf->proxy,
        .ca = ngx_http_ag_notify_conf->ca,
        .max_size = NGX_HTTP_AG_POST_ANSWER,
        .timeout_ms = NGX_HTTP_AG_POST_TIMEOUT,
        .method = "POST",
        .json = ngx_http_ag_courier.body,
        .secret_url = true,
        .cancelled = ngx_http_ag_courier_is_recalled,
    };

    ngx_http_ag_courier.result =
        ag_fetch(&request, &response, &ngx_http_ag_courier.error);
    ngx_http_ag_courier.status = response.status;

    if (ngx_http_ag_courier.result == AG_FETCH_OK) {
        ag_error_set(&ngx_http_ag_courier.error, "it answered with status %ld",
                     response.status);
        free((void *) response.body.data);
    }
}


/* Gives whether the notice has left the outbox. */
static bool
ngx_http_ag_courier_settle_locked(void)
{
    char                 *body;
    long                  status = ngx_http_ag_courier.status;
    ngx_http_ag_outbox_t *outbox = ngx_http_ag_outbox;

    if (outbox->removed != ngx_http_ag_courier.place) {
        return false;
    }

    outbox->taken = ngx_current_msec;
    outbox->taken_for = 0;

    if (ngx_http_ag_courier.result == AG_FETCH_CANCELLED) {
        return false;
    }

    if ((ngx_http_ag_courier.result == AG_FETCH_FAILED
         || status == NGX_HTTP_REQUEST_TIME_OUT
         || status == NGX_HTTP_TOO_MANY_REQUESTS
         || status >= NGX_HTTP_INTERNAL_SERVER_ERROR)
        && outbox->failures + 1 < NGX_HTTP_AG_POST_ATTEMPTS)
    {
        outbox->taken_for = (ngx_msec_t) NGX_HTTP_AG_POST_PAUSE
                            << (2 * outbox->failures++);
        return false;
    }

    body = outbox->bodies[outbox->removed++ % NGX_HTTP_AG_OUTBOX_SIZE];
    outbox->failures = 0;

    ngx_slab_free_locked(ngx_http_ag_store->slab, body);

    return true;
}


static void
ngx_http_ag_courier_finish(void)
{
    bool gone, failed = (ngx_http_ag_courier.status / 100 != 2);

    ngx_free(ngx_http_ag_courier.body);
    ngx_http_ag_courier.body = NULL;

    ngx_http_ag_store_lock();
    gone = ngx_http_ag_courier_settle_locked();
    ngx_http_ag_store_unlock();

    if (gone) {
        ngx_http_ag_count(&ngx_http_ag_posts, failed, 0, 0);
    }

    if (failed && ngx_http_ag_courier.result != AG_FETCH_CANCELLED) {
        ngx_log_error((gone ? NGX_LOG_ERR : NGX_LOG_WARN), ngx_cycle->log, 0,
                      "agent guard: cannot post to the webhook of "
                      "\"agent_notify\", and %s: %s",
                      gone ? "the notice is lost" : "will try again",
                      ngx_http_ag_courier.error.text);
    }
}


static void
ngx_http_ag_courier_done(ngx_event_t *ev)
{
    ngx_http_ag_courier_finish();

    if (!ngx_exiting) {
        ngx_http_ag_courier_send();
    }
}


/* A copy of the oldest notice, if it is due and nobody else has it. */
static char *
ngx_http_ag_courier_take(void)
{
    char                 *body = NULL;
    ngx_http_ag_outbox_t *outbox = ngx_http_ag_outbox;

    ngx_http_ag_store_lock();

    if (outbox->added != outbox->removed
        && ngx_http_ag_notify_since(outbox->taken) >= outbox->taken_for)
    {
        ngx_http_ag_courier.place = outbox->removed;
        outbox->taken = ngx_current_msec;
        outbox->taken_for = NGX_HTTP_AG_POST_LEASE;

        body =
            strdup(outbox->bodies[outbox->removed % NGX_HTTP_AG_OUTBOX_SIZE]);
    }

    ngx_http_ag_store_unlock();

    return body;
}


void
ngx_http_ag_courier_send(void)
{
    ngx_thread_task_t *task = &ngx_http_ag_courier.task;

    if (ngx_http_ag_courier.body
        || ngx_http_ag_outbox->added == ngx_http_ag_outbox->removed)
    {
        return;
    }

    ngx_http_ag_courier.body = ngx_http_ag_courier_take();
    if (ngx_http_ag_courier.body == NULL) {
        return;
    }

    ngx_http_ag_courier.started = ngx_time();
    ngx_http_ag_courier.result = AG_FETCH_CANCELLED;
    ngx_http_ag_courier.status = 0;

    task->handler = ngx_http_ag_courier_thread;
    task->event.data = task;
    task->event.handler = ngx_http_ag_courier_done;
    task->event.log = ngx_cycle->log;

    if (ngx_http_ag_thread_post(task) != NGX_OK) {
        ngx_http_ag_courier_finish();
    }
}


/* The thread has ended by now. */
void
ngx_http_ag_courier_stop(void)
{
    if (ngx_http_ag_courier.body) {
        ngx_http_ag_courier_finish();
    }
}
