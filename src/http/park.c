#include "http/park.h"


#define NGX_HTTP_AG_MAX_PARKED 4096

typedef enum {
    NGX_HTTP_AG_WAIT_BRIEF = 0,
    NGX_HTTP_AG_WAIT_REDIS,
    NGX_HTTP_AG_WAIT_PERSON,
    NGX_HTTP_AG_WAITS
} ngx_http_ag_wait_t;

struct ngx_http_ag_parking_s {
    ngx_event_t        event;
    ngx_queue_t        link;
    bool               queued;
    ngx_http_ag_wait_t wait;
    ngx_msec_t         since;
};

static ngx_uint_t ngx_http_ag_parked[NGX_HTTP_AG_WAITS];


static void
ngx_http_ag_park_leave(void *data)
{
    ngx_http_ag_parking_t *parking = data;

    if (parking->queued) {
        ngx_queue_remove(&parking->link);
        parking->queued = false;
        ngx_http_ag_parked[parking->wait]--;
    }

    if (parking->event.timer_set) {
        ngx_del_timer(&parking->event);
    }

    if (parking->event.posted) {
        ngx_delete_posted_event(&parking->event);
    }
}


static void
ngx_http_ag_park_resume(ngx_event_t *ev)
{
    ngx_http_ag_request_t *rq = ev->data;
    ngx_http_request_t    *r = rq->r;
    ngx_connection_t      *c = r->connection;

    ngx_http_ag_park_leave(rq->parking);

    if (rq->parking->wait == NGX_HTTP_AG_WAIT_REDIS) {
        rq->redis_waited += ngx_current_msec - rq->parking->since;
    }

    ngx_http_set_log_request(c->log, r);

    r->read_event_handler = ngx_http_block_reading;
    r->write_event_handler = ngx_http_core_run_phases;

    ngx_http_core_run_phases(r);
    ngx_http_run_posted_requests(c);
}


static ngx_http_ag_parking_t *
ngx_http_ag_park_create(ngx_http_ag_request_t *rq)
{
    ngx_http_cleanup_t    *cln;
    ngx_http_ag_parking_t *parking;

    /* Unlike the pool's, this cleanup runs as soon as a request is ended. */
    cln = ngx_http_cleanup_add(rq->r, sizeof(ngx_http_ag_parking_t));
    if (cln == NULL) {
        return NULL;
    }

    parking = cln->data;
    ngx_memzero(parking, sizeof(ngx_http_ag_parking_t));

    parking->event.handler = ngx_http_ag_park_resume;
    parking->event.data = rq;
    parking->event.log = rq->r->connection->log;

    cln->handler = ngx_http_ag_park_leave;

    return parking;
}


static ngx_int_t
ngx_http_ag_park_enter(ngx_http_ag_request_t *rq, ngx_queue_t *queue,
                       ngx_msec_int_t left, ngx_http_ag_wait_t wait)
{
    bool                for_redis = (wait == NGX_HTTP_AG_WAIT_REDIS);
    ngx_http_request_t *r = rq->r;

    if (left <= 0
        || (!for_redis && ngx_http_ag_parked[wait] >= NGX_HTTP_AG_MAX_PARKED))
    {
        return NGX_DECLINED;
    }

    if (rq->parking == NULL) {
        rq->parking = ngx_http_ag_park_create(rq);
    }

    if (rq->parking == NULL
        || ngx_handle_read_event(r->connection->read, 0) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_queue_insert_tail(queue, &rq->parking->link);
    rq->parking->queued = true;
    rq->parking->wait = wait;
    rq->parking->since = ngx_current_msec;
    ngx_http_ag_parked[wait]++;

    ngx_add_timer(&rq->parking->event, (ngx_msec_t) left);

    /* A reply comes so soon that a client who half-closes is not dropped. */
    r->read_event_handler = (for_redis && r->http_version < NGX_HTTP_VERSION_20)
                                ? ngx_http_block_reading
                                : ngx_http_test_reading;
    r->write_event_handler = ngx_http_request_empty_handler;

    return NGX_AGAIN;
}


ngx_int_t
ngx_http_ag_park(ngx_http_ag_request_t *rq, ngx_queue_t *queue,
                 ngx_msec_t deadline)
{
    return ngx_http_ag_park_enter(
        rq, queue, (ngx_msec_int_t) (deadline - ngx_current_msec),
        NGX_HTTP_AG_WAIT_BRIEF);
}


ngx_int_t
ngx_http_ag_park_for_person(ngx_http_ag_request_t *rq, ngx_queue_t *queue,
                            ngx_msec_int_t patience)
{
    if (ngx_cycle->free_connection_n + ngx_cycle->reusable_connections_n
        < ngx_cycle->connection_n / 4)
    {
        return NGX_DECLINED;
    }

    return ngx_http_ag_park_enter(rq, queue, patience, NGX_HTTP_AG_WAIT_PERSON);
}


ngx_int_t
ngx_http_ag_park_for_redis(ngx_http_ag_request_t *rq, ngx_queue_t *queue,
                           ngx_msec_int_t patience)
{
    return ngx_http_ag_park_enter(rq, queue, patience, NGX_HTTP_AG_WAIT_REDIS);
}


void
ngx_http_ag_wake(ngx_queue_t *queue)
{
    ngx_http_ag_parking_t *parking;

    while (!ngx_queue_empty(queue)) {
        parking =
            ngx_queue_data(ngx_queue_head(queue), ngx_http_ag_parking_t, link);

        ngx_http_ag_park_leave(parking);
        ngx_post_event(&parking->event, &ngx_posted_events);
    }
}
