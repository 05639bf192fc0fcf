/* The one place where a request waits, and is set going again. */

#ifndef NGX_HTTP_AG_PARK_H
#define NGX_HTTP_AG_PARK_H

#include "http/request.h"


/* Milliseconds, for a command: its own timeout ends the wait much sooner. */
#define NGX_HTTP_AG_BACKSTOP 180000


/*
 * Holds the request in the queue until that is woken or the deadline, a value
 * of ngx_current_msec, has come; its phase then runs again.  A request that
 * ends meanwhile leaves the queue by itself.
 *
 * NGX_AGAIN when parked; NGX_DECLINED when the deadline is past or too many
 * are waiting; or NGX_ERROR.
 */
ngx_int_t ngx_http_ag_park(ngx_http_ag_request_t *rq, ngx_queue_t *queue,
                           ngx_msec_t deadline);

/*
 * The same for a long wait.  These have places of their own, and leave a
 * quarter of the worker's connections to other traffic.
 */
ngx_int_t ngx_http_ag_park_for_person(ngx_http_ag_request_t *rq,
                                      ngx_queue_t           *queue,
                                      ngx_msec_int_t         patience);

/*
 * The same however many wait, or a burst could pass for an outage.  The time
 * is added to "redis_waited".
 */
ngx_int_t ngx_http_ag_park_for_redis(ngx_http_ag_request_t *rq,
                                     ngx_queue_t           *queue,
                                     ngx_msec_int_t         patience);

/* Empties the queue.  Its requests go on after the caller has returned. */
void ngx_http_ag_wake(ngx_queue_t *queue);

#endif /* NGX_HTTP_AG_PARK_H */
