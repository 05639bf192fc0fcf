/*
 * What one request owes its zones, and how far it has paid.
 *
 * Tokens come from a lease, or else first from this machine's bucket and then
 * from the fleet's.  The machine's follows what Redis says of the fleet's, so
 * it refuses a flood with no round trip, and is ready when Redis goes away.
 */

#ifndef NGX_HTTP_AG_BILL_H
#define NGX_HTTP_AG_BILL_H

#include "core/lease.h"
#include "http/limit/module.h"
#include "http/refusal.h"


typedef struct ngx_http_ag_charge_s ngx_http_ag_charge_t;
typedef struct ngx_http_ag_stop_s   ngx_http_ag_stop_t;

struct ngx_http_ag_charge_s {
    ngx_http_ag_charge_t         *next;
    ngx_http_ag_bill_t           *bill;
    const ngx_http_ag_zone_t     *zone;
    const ngx_http_ag_zone_key_t *source;
    ag_str_t                      value;
    ag_table_key_t                key;

    /* Tokens. */
    int64_t cost;
    int64_t leased;
    int64_t held;  /* from the machine's bucket */
    int64_t asked; /* those of "held" that were put to the fleet */
    int64_t paid;  /* those of "asked" that it has debited */

    bool spent; /* on a password check or the application: not to be refunded */

    int64_t lease; /* when the lease that gave "leased" was granted */
    int64_t debt;  /* the bucket's, as far as is known */

    ngx_http_ag_limit_result_t  result;
    ngx_http_ag_limit_decider_t decider;

    /* While Redis is asked: where the batch points back at this charge. */
    ngx_http_ag_charge_t **ticket;
};

/* A location on the request's way. */
struct ngx_http_ag_stop_s {
    ngx_http_ag_stop_t        *next;
    const ngx_http_ag_limit_t *limits;
    ngx_http_ag_mode_t         mode;
};

struct ngx_http_ag_bill_s {
    ngx_http_ag_stop_t         stops;
    ngx_http_ag_charge_t      *charges;
    ngx_http_ag_mode_t         mode; /* in which the charges were made */
    ngx_http_ag_limit_result_t result;

    bool        asking;
    ngx_uint_t  pending; /* charges that have a ticket */
    ngx_queue_t waiter;

    uint8_t address[8]; /* the value of "key=ip" */
};


/* This worker's. */
extern ag_leases_t ngx_http_ag_leases;


/* price.c: adds or raises a charge for each limit that matches. */
ngx_int_t ngx_http_ag_bill_price(ngx_http_ag_request_t *rq,
                                 bool                   addresses_only);

/* answer.c: the 429 or 503 for an unpaid bill.  NULL without memory. */
const ngx_http_ag_refusal_t *ngx_http_ag_bill_refusal(
    ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_BILL_H */
