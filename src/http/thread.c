#include "http/thread.h"
#include "http/store.h"

#include <ngx_channel.h>


typedef struct {
    ngx_queue_t        link;
    pthread_t          id;
    ngx_thread_task_t *task;
} ngx_http_ag_thread_t;

static ngx_queue_t ngx_http_ag_threads = { &ngx_http_ag_threads,
                                           &ngx_http_ag_threads };

/* A thread's last act is to write its address to this pipe. */
static int ngx_http_ag_thread_pipe[2];


static void *
ngx_http_ag_thread_run(void *data)
{
    ngx_http_ag_thread_t *thread = data;

    thread->task->handler(thread->task->ctx, ngx_cycle->log);

    if (write(ngx_http_ag_thread_pipe[1], &data, sizeof(data)) == -1) {
        ngx_log_error(NGX_LOG_ALERT, ngx_cycle->log, ngx_errno,
                      "agent guard: write() to a pipe failed");
    }

    return NULL;
}


ngx_int_t
ngx_http_ag_thread_post(ngx_thread_task_t *task)
{
    sigset_t              all, usual;
    ngx_err_t             err;
    ngx_http_ag_thread_t *thread;

    thread = ngx_alloc(sizeof(ngx_http_ag_thread_t), ngx_cycle->log);
    if (thread == NULL) {
        return NGX_ERROR;
    }

    thread->task = task;

    /* Signals are for the worker's own thread, whose wait they must end. */
    (void) sigfillset(&all);
    (void) pthread_sigmask(SIG_BLOCK, &all, &usual);

    err = pthread_create(&thread->id, NULL, ngx_http_ag_thread_run, thread);

    (void) pthread_sigmask(SIG_SETMASK, &usual, NULL);

    if (err) {
        ngx_log_error(NGX_LOG_ALERT, ngx_cycle->log, err,
                      "agent guard: pthread_create() failed");
        ngx_free(thread);

        return NGX_ERROR;
    }

    ngx_queue_insert_tail(&ngx_http_ag_threads, &thread->link);

    return NGX_OK;
}


static ngx_thread_task_t *
ngx_http_ag_thread_join(ngx_http_ag_thread_t *thread)
{
    ngx_thread_task_t *task = thread->task;

    (void) pthread_join(thread->id, NULL);

    ngx_queue_remove(&thread->link);
    ngx_free(thread);

    return task;
}


static void
ngx_http_ag_thread_reap(ngx_event_t *ev)
{
    void              *thread;
    ngx_thread_task_t *task;

    while (read(ngx_http_ag_thread_pipe[0], &thread, sizeof(thread)) > 0) {
        task = ngx_http_ag_thread_join(thread);
        task->event.handler(&task->event);
    }
}


static ngx_int_t
ngx_http_ag_thread_init_process(ngx_cycle_t *cycle)
{
    if (!ngx_http_ag_store_serves()) {
        return NGX_OK;
    }

    if (pipe2(ngx_http_ag_thread_pipe, O_NONBLOCK | O_CLOEXEC) == -1) {
        ngx_log_error(NGX_LOG_EMERG, cycle->log, ngx_errno,
                      "agent guard: pipe2() failed");
        return NGX_ERROR;
    }

    return ngx_add_channel_event(cycle, ngx_http_ag_thread_pipe[0],
                                 NGX_READ_EVENT, ngx_http_ag_thread_reap);
}


static void
ngx_http_ag_thread_exit_process(ngx_cycle_t *cycle)
{
    ngx_queue_t *q, *next;

    for (q = ngx_queue_head(&ngx_http_ag_threads);
         q != ngx_queue_sentinel(&ngx_http_ag_threads); q = next)
    {
        next = ngx_queue_next(q);
        (void) ngx_http_ag_thread_join(
            ngx_queue_data(q, ngx_http_ag_thread_t, link));
    }
}


static ngx_http_module_t ngx_http_ag_thread_module_ctx;


ngx_module_t ngx_http_ag_thread_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_thread_module_ctx,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_thread_init_process,
    .exit_process = ngx_http_ag_thread_exit_process,
};
