/* Pays a request's bill to all of its zones, or to none. */

#include "http/fleet/fleet.h"
#include "http/limit/batch.h"
#include "http/limit/limit.h"
#include "http/store.h"


ag_leases_t ngx_http_ag_leases;


static int64_t
ngx_http_ag_charge_due(const ngx_http_ag_charge_t *charge)
{
    return charge->cost - charge->leased - charge->held;
}


static bool
ngx_http_ag_charge_lease(ngx_http_ag_charge_t *charge)
{
    int64_t           due = ngx_http_ag_charge_due(charge);
    const ag_lease_t *lease;

    if (ngx_http_ag_fleet.state != NGX_HTTP_AG_FLEET_JOINED) {
        return false;
    }

    lease =
        ag_lease_take(&ngx_http_ag_leases, charge->key, due, ngx_http_ag_now());
    if (lease == NULL) {
        return false;
    }

    charge->leased += due;
    charge->lease = lease->granted;
    charge->debt = ag_lease_debt(lease, &charge->zone->rate);
    charge->decider = NGX_HTTP_AG_BY_LEASE;

    return true;
}


/* Takes what is due from leases and this machine's buckets. */
static void
ngx_http_ag_bill_hold(ngx_http_ag_bill_t *bill)
{
    bool                  unleased;
    int64_t               now, due;
    ngx_http_ag_charge_t *charge;

    unleased = false;

    for (charge = bill->charges; charge; charge = charge->next) {
        if (ngx_http_ag_charge_due(charge) && !ngx_http_ag_charge_lease(charge))
        {
            unleased = true;
        }
    }

    if (!unleased) {
        return;
    }

    ngx_http_ag_store_lock();

    /* The workers' own clocks lag by different amounts. */
    now = ngx_http_ag_precise_now();

    for (charge = bill->charges; charge; charge = charge->next) {
        due = ngx_http_ag_charge_due(charge);

        if (due == 0) {
            continue;
        }

        charge->decider = NGX_HTTP_AG_BY_MACHINE;

        if (ag_bucket_take(&ngx_http_ag_store->table, charge->key,
                           &charge->zone->rate, due, now, &charge->debt))
        {
            charge->held += due;

        } else {
            charge->result = NGX_HTTP_AG_LIMIT_LIMITED;
        }
    }

    ngx_http_ag_store_unlock();

    for (charge = bill->charges; charge; charge = charge->next) {
        if (charge->result == NGX_HTTP_AG_LIMIT_LIMITED) {
            ngx_http_ag_batch_recheck(charge);
        }
    }
}


static void
ngx_http_ag_bill_refund(ngx_http_ag_bill_t *bill)
{
    int64_t               tokens;
    ngx_http_ag_charge_t *charge;

    for (charge = bill->charges; charge; charge = charge->next) {
        if (charge->spent) {
            continue;
        }

        if (charge->leased) {
            ag_lease_give_back(&ngx_http_ag_leases, charge->key, charge->leased,
                               charge->lease);
        }

        if (charge->held) {
            ngx_http_ag_store_lock();
            ag_bucket_give_back(&ngx_http_ag_store->table, charge->key,
                                &charge->zone->rate, charge->held,
                                ngx_http_ag_precise_now());
            ngx_http_ag_store_unlock();
        }

        if (charge->paid) {
            ngx_http_ag_batch_tell(charge, -charge->paid);
        }

        tokens = charge->leased + charge->held;
        charge->debt =
            ngx_max(charge->debt - tokens * charge->zone->rate.interval, 0);

        charge->leased = 0;
        charge->held = 0;
        charge->asked = 0;
        charge->paid = 0;
    }
}


/* Ends a step: with a refusal, and a refund, if any zone has said no. */
static ngx_int_t
ngx_http_ag_bill_conclude(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_bill_t          *bill = rq->bill;
    ngx_http_ag_charge_t        *charge;
    const ngx_http_ag_refusal_t *refusal;

    for (charge = bill->charges; charge; charge = charge->next) {

        /* Without Redis, this machine's bucket has had the last word. */
        if (charge->result == NGX_HTTP_AG_LIMIT_UNAVAILABLE
            && !charge->zone->deny_on_error)
        {
            charge->result = NGX_HTTP_AG_LIMIT_PASSED;
        }

        if (charge->result != NGX_HTTP_AG_LIMIT_PASSED
            && bill->result != NGX_HTTP_AG_LIMIT_LIMITED)
        {
            bill->result = charge->result;
        }
    }

    if (bill->result == NGX_HTTP_AG_LIMIT_PASSED) {
        return NGX_OK;
    }

    ngx_http_ag_bill_refund(bill);

    refusal = ngx_http_ag_bill_refusal(rq);

    return refusal ? ngx_http_ag_refuse(rq, refusal) : NGX_ERROR;
}


/* As a step, with no word to Redis. */
ag_hot static ngx_int_t
ngx_http_ag_bill_pay_here(ngx_http_ag_request_t *rq, bool addresses_only)
{
    ngx_http_ag_bill_t *bill = rq->bill;

    /* An exemption lifts what earlier locations have asked for too. */
    if ((rq->exempt && !(bill->charges && bill->charges->spent))
        || bill->mode != rq->mode)
    {
        ngx_http_ag_bill_refund(bill);

        bill->charges = NULL;
        bill->result = NGX_HTTP_AG_LIMIT_PASSED;
        bill->mode = rq->mode;
    }

    /* To refuse a write that the application has had would invite a second. */
    if (rq->exempt || (rq->subject.write && rq->r->upstream)) {
        return NGX_OK;
    }

    if (ngx_http_ag_bill_price(rq, addresses_only) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_http_ag_bill_hold(bill);

    return ngx_http_ag_bill_conclude(rq);
}


ag_hot ngx_int_t
ngx_http_ag_limit_addresses(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_charge_t *charge;

    if (rq->bill == NULL) {
        return NGX_OK;
    }

    if (rq->rejected || rq->r->upstream) {
        for (charge = rq->bill->charges; charge; charge = charge->next) {
            charge->spent = true;
        }
    }

    return ngx_http_ag_bill_pay_here(rq, true);
}


static void
ngx_http_ag_bill_cleanup(void *data)
{
    ngx_http_ag_batch_leave(data);
}


static bool
ngx_http_ag_bill_has_unasked(const ngx_http_ag_bill_t *bill)
{
    const ngx_http_ag_charge_t *charge = bill->charges;

    while (charge && charge->held == charge->asked) {
        charge = charge->next;
    }

    return charge != NULL;
}


static ngx_int_t
ngx_http_ag_bill_ask(ngx_http_ag_request_t *rq)
{
    ag_pool_t             pool;
    ngx_http_ag_charge_t *charge;

    if (ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_JOINED) {
        pool = ngx_http_ag_pool(rq->r->pool);

        if (!ag_pool_defer(&pool, ngx_http_ag_bill_cleanup, rq->bill)) {
            return NGX_ERROR;
        }

        ngx_http_ag_batch_ask(rq->bill);

        return NGX_OK;
    }

    for (charge = rq->bill->charges; charge; charge = charge->next) {
        if (charge->held != charge->asked) {
            charge->asked = charge->held;
            charge->result = NGX_HTTP_AG_LIMIT_UNAVAILABLE;
            charge->decider = NGX_HTTP_AG_BY_FALLBACK;
        }
    }

    return NGX_OK;
}


ag_hot ngx_int_t
ngx_http_ag_limit_charge(ngx_http_ag_request_t *rq)
{
    ngx_int_t           rc;
    ngx_http_ag_bill_t *bill = rq->bill;

    if (bill == NULL) {
        return NGX_OK;
    }

    if (!bill->asking) {
        rc = ngx_http_ag_bill_pay_here(rq, false);

        if (rc != NGX_OK || ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_NONE
            || !ngx_http_ag_bill_has_unasked(bill))
        {
            return rc;
        }

        rc = ngx_http_ag_fleet_await(rq);
        if (rc != NGX_OK) {
            return rc;
        }

        if (ngx_http_ag_bill_ask(rq) != NGX_OK) {
            return NGX_ERROR;
        }

        bill->asking = true;
    }

    if (bill->pending) {
        rc = ngx_http_ag_fleet_wait(rq, &bill->waiter);
        if (rc != NGX_DECLINED) {
            return rc;
        }

        ngx_http_ag_batch_leave(bill);
    }

    bill->asking = false;

    return ngx_http_ag_bill_conclude(rq);
}


ag_hot ngx_int_t
ngx_http_ag_limit_settle(ngx_http_ag_request_t *rq)
{
    bool                  dry = (rq->mode == NGX_HTTP_AG_DRY_RUN);
    size_t                i;
    ngx_uint_t            decisions[NGX_HTTP_AG_LIMIT_DECIDERS] = { 0 };
    ngx_http_ag_bill_t   *bill = rq->bill;
    ngx_http_ag_charge_t *charge;

    if (bill == NULL) {
        return NGX_OK;
    }

    for (charge = bill->charges; charge; charge = charge->next) {
        if (charge->held != charge->asked
            && ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_JOINED)
        {
            ngx_http_ag_batch_tell(charge, charge->held - charge->asked);
        }

        /* A zone that had room is not charged for another's refusal. */
        if (charge->result == bill->result) {
            ngx_http_ag_count(&charge->zone->results, 0, charge->result, dry);
            decisions[charge->decider]++;
        }
    }

    for (i = 0; i < ag_countof(decisions); i++) {
        if (decisions[i]) {
            ngx_http_ag_count_many(&ngx_http_ag_limit_decisions, i, 0, 0,
                                   decisions[i]);
        }
    }

    return NGX_OK;
}
