/*
 * Runs a blocking task on a thread that lasts only as long as the task.  The
 * idle threads of a pool would make every system call of the worker dearer.
 */

#ifndef NGX_HTTP_AG_THREAD_H
#define NGX_HTTP_AG_THREAD_H

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_thread_pool.h>


/*
 * As ngx_thread_task_post(), but nothing waits in a queue: each caller has its
 * own cap.  A worker that quits waits for its tasks before any capability's
 * "exit_process", and does not call their event handlers.
 */
ngx_int_t ngx_http_ag_thread_post(ngx_thread_task_t *task);

#endif /* NGX_HTTP_AG_THREAD_H */
