/* What "agent_notify" has said, and what the workers of a machine share. */

#ifndef NGX_HTTP_AG_NOTIFY_MODULE_H
#define NGX_HTTP_AG_NOTIFY_MODULE_H

#include "http/notify/notify.h"


#define NGX_HTTP_AG_OUTBOX_SIZE 64

typedef struct {
    char      *url; /* a secret; NULL without the directive */
    char      *proxy;
    char      *ca;
    ag_str_t   console;
    ngx_uint_t events; /* a bit for each */
    time_t     outage;

} ngx_http_ag_notify_conf_t;

/* It lies in the zone, so it outlasts a reload.  Used under the zone's lock. */
typedef struct {
    char      *bodies[NGX_HTTP_AG_OUTBOX_SIZE]; /* a ring */
    ngx_uint_t added;
    ngx_uint_t removed;

    /* For the oldest. */
    ngx_uint_t failures;
    ngx_msec_t taken;
    ngx_msec_t taken_for; /* while it is being sent, or between two attempts */

    struct {
        ngx_msec_t updated;
        ngx_msec_t debt;
        ngx_uint_t omitted;
    } events[NGX_HTTP_AG_NOTIFY_COUNT];

    bool       redis_away;
    bool       redis_reported;
    ngx_msec_t redis_left;
} ngx_http_ag_outbox_t;


/* Both are set as a worker starts, and NULL without the directive. */
extern const ngx_http_ag_notify_conf_t *ngx_http_ag_notify_conf;
extern ngx_http_ag_outbox_t            *ngx_http_ag_outbox;


/* The clocks of two workers differ by a turn of the event loop. */
static ngx_inline ngx_msec_t
ngx_http_ag_notify_since(ngx_msec_t then)
{
    return ngx_max((ngx_msec_int_t) (ngx_current_msec - then), 0);
}


/* notify.c: tells how many events were left out, once the rate allows. */
void ngx_http_ag_notify_omissions(void);

/* outage.c */
void ngx_http_ag_notify_watch_redis(void);

/* courier.c */
ngx_int_t ngx_http_ag_courier_add_metrics(ngx_conf_t *cf);
void      ngx_http_ag_courier_send(void);
void      ngx_http_ag_courier_stop(void);

#endif /* NGX_HTTP_AG_NOTIFY_MODULE_H */
