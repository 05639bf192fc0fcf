#include "http/reservation/reservation.h"
#include "http/fleet/fleet.h"
#include "http/refusal.h"
#include "http/reservation/dispatch.h"
#include "http/reservation/state.h"
#include "http/store.h"

#include <sodium.h>


static const ngx_http_ag_refusal_t ngx_http_ag_replayed = {
    .status = NGX_HTTP_FORBIDDEN,
    .code = "signature_replayed",
    .title = "Forbidden",
    .detail = "This signature has been used. Sign again, with a new nonce.",
};

static const ngx_http_ag_refusal_t ngx_http_ag_outlived = {
    .status = NGX_HTTP_FORBIDDEN,
    .code = "signature_expired",
    .title = "Forbidden",
    .detail = "The signature expired before the request was complete.",
};

static const ngx_http_ag_refusal_t ngx_http_ag_nonces_full = {
    .status = NGX_HTTP_SERVICE_UNAVAILABLE,
    .code = "nonce_store_full",
    .title = "Service Unavailable",
    .detail = "The nonce cannot be recorded now. Sign again and retry.",
    .headers = { { ag_string("Retry-After"), ag_string("10") } },
};


static ngx_http_ag_reservation_t *
ngx_http_ag_reservation_get(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_reservation_t *res;

    static uint64_t worker;

    if (rq->reservation) {
        return rq->reservation;
    }

    res = ngx_pcalloc(rq->r->pool, sizeof(ngx_http_ag_reservation_t));
    if (res == NULL) {
        return NULL;
    }

    if (worker == 0) {
        randombytes_buf(&worker, sizeof(worker));
    }

    res->token.worker = worker;
    res->token.serial = ngx_atomic_fetch_add(&ngx_http_ag_store->serial, 1);

    rq->reservation = res;

    return res;
}


const ngx_http_ag_token_t *
ngx_http_ag_reservation_token(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_reservation_t *res = ngx_http_ag_reservation_get(rq);

    return res ? &res->token : NULL;
}


void
ngx_http_ag_reservation_renew(ngx_http_ag_request_t *rq)
{
    rq->reservation->token.serial =
        ngx_atomic_fetch_add(&ngx_http_ag_store->serial, 1);
    rq->reservation->retry = false;
}


void
ngx_http_ag_reservation_add_grant(ngx_http_ag_request_t   *rq,
                                  ngx_http_ag_give_back_pt give_back)
{
    rq->reservation->give_back_grant = give_back;
    rq->reservation->grant_is_for_page = ngx_http_ag_request_lost_method(rq);
}


void
ngx_http_ag_reservation_allow_retry(ngx_http_ag_request_t *rq)
{
    rq->reservation->retry = true;
}


void
ngx_http_ag_reservation_void(ngx_http_ag_request_t *rq)
{
    rq->reservation->taken = false;
}


ngx_int_t
ngx_http_ag_reservation_add_nonce(ngx_http_ag_request_t     *rq,
                                  const ngx_http_ag_nonce_t *nonce)
{
    ngx_http_ag_spend_t       *spend;
    ngx_http_ag_reservation_t *res;

    res = ngx_http_ag_reservation_get(rq);
    spend = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_spend_t));

    if (res == NULL || spend == NULL) {
        return NGX_ERROR;
    }

    ngx_http_ag_nonce_init(spend, nonce);

    spend->next = res->nonces;
    res->nonces = spend;

    return NGX_OK;
}


static void
ngx_http_ag_reservation_undo(ngx_http_ag_reservation_t *res)
{
    ngx_http_ag_spend_t *spend;

    for (spend = res->nonces; spend; spend = spend->next) {
        ngx_http_ag_nonce_give_back(spend, &res->token);
    }

    res->nonces = NULL;
}


/*
 * NULL for a nonce that is this request's.  Without Redis, the machine decides.
 */
static const ngx_http_ag_refusal_t *
ngx_http_ag_nonce_refusal(const ngx_http_ag_spend_t *spend,
                          ngx_http_request_t        *r)
{
    static time_t warned;

    if (spend->here == NGX_HTTP_AG_NONCE_OUTLIVED) {
        return &ngx_http_ag_outlived;
    }

    if (spend->here == NGX_HTTP_AG_NONCE_REPLAYED
        || spend->fleet == NGX_HTTP_AG_NONCE_REPLAYED)
    {
        return &ngx_http_ag_replayed;
    }

    if (spend->here == NGX_HTTP_AG_NONCE_SPENT
        || spend->fleet == NGX_HTTP_AG_NONCE_SPENT)
    {
        return NULL;
    }

    if (ngx_http_ag_warning_due(&warned)) {
        ngx_log_error(NGX_LOG_ERR, ngx_http_ag_error_log(r), 0,
                      "agent guard: no room for a signer's nonces; raise "
                      "\"agent_memory\"");
    }

    return &ngx_http_ag_nonces_full;
}


ngx_int_t
ngx_http_ag_reservation_check(ngx_http_ag_request_t *rq)
{
    ngx_int_t                  rc;
    ngx_http_ag_spend_t       *spend;
    ngx_http_ag_reservation_t *res = rq->reservation;

    if (res == NULL || res->retry) {
        return NGX_OK;
    }

    for (spend = res->nonces; spend; spend = spend->next) {
        if (spend->here == NGX_HTTP_AG_NONCE_UNTRIED
            && spend->seen == NGX_HTTP_AG_NONCE_UNTRIED)
        {
            ngx_http_ag_nonce_look(rq, spend);
        }
    }

    for (spend = res->nonces; spend; spend = spend->next) {
        if (spend->seen == NGX_HTTP_AG_NONCE_ASKED) {
            rc = ngx_http_ag_fleet_wait(rq, &spend->waiter);
            if (rc != NGX_DECLINED) {
                return rc;
            }
        }

        if (spend->seen == NGX_HTTP_AG_NONCE_REPLAYED) {
            return ngx_http_ag_refuse(rq, &ngx_http_ag_replayed);
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_reserve(ngx_http_ag_request_t *rq)
{
    ngx_int_t                    rc;
    ngx_http_ag_spend_t         *spend;
    ngx_http_ag_reservation_t   *res = rq->reservation;
    const ngx_http_ag_refusal_t *refusal;

    if (res == NULL || (res->nonces == NULL && res->refusal == NULL)) {
        return NGX_OK;
    }

    if (res->taken) {
        if (ngx_http_ag_request_lost_method(rq) && rq->r->upstream_states) {
            res->attempts =
                ngx_min(res->attempts, rq->r->upstream_states->nelts);
        }

        return NGX_OK;
    }

    if (ngx_http_ag_reservation_is_early(rq)) {
        return NGX_OK;
    }

    rc = ngx_http_ag_fleet_await(rq);
    if (rc != NGX_OK) {
        return rc;
    }

    for (spend = res->nonces; spend; spend = spend->next) {
        if (spend->here == NGX_HTTP_AG_NONCE_UNTRIED) {
            ngx_http_ag_nonce_spend(rq, spend, &res->token);
        }
    }

    for (spend = res->nonces; spend; spend = spend->next) {
        if (spend->fleet == NGX_HTTP_AG_NONCE_ASKED) {
            rc = ngx_http_ag_fleet_wait(rq, &spend->waiter);
            if (rc != NGX_DECLINED) {
                return rc;
            }
        }

        refusal = ngx_http_ag_nonce_refusal(spend, rq->r);

        if (refusal && !(res->retry && refusal == &ngx_http_ag_replayed)) {
            res->refusal = refusal;
            ngx_http_ag_reservation_undo(res);
            break;
        }
    }

    /* A dry run may go on to a location that enforces. */
    if (res->refusal) {
        return ngx_http_ag_refuse(rq, res->refusal);
    }

    res->taken = true;
    res->attempts = NGX_MAX_UINT32_VALUE;

    return NGX_OK;
}


static bool
ngx_http_ag_status_invites_retry(ngx_uint_t status)
{
    return status == NGX_HTTP_TOO_MANY_REQUESTS
           || status == NGX_HTTP_SERVICE_UNAVAILABLE;
}


/* False only when it is certain that no application has acted on it. */
static bool
ngx_http_ag_reservation_was_used(ngx_http_request_t *r, ngx_uint_t attempts)
{
    ngx_uint_t                 i;
    ngx_http_upstream_t       *u = r->upstream;
    ngx_http_upstream_state_t *state;

    if (r->upstream_states == NULL) {
        return !ngx_http_ag_status_invites_retry(r->headers_out.status);
    }

    /* The states, unlike u->request_sent, outlast retries and redirects. */
    state = r->upstream_states->elts;

    for (i = 0; i < ngx_min(r->upstream_states->nelts, attempts); i++) {
        if (&state[i] == u->state && u->peer.connection) {
            state[i].bytes_sent = u->peer.connection->sent;
        }

        if (state[i].bytes_sent
            && !ngx_http_ag_status_invites_retry(state[i].status)) {
            return true;
        }
    }

    /* A success with nothing sent is a cache's or a fallback's own answer. */
    return r->headers_out.status < NGX_HTTP_BAD_REQUEST;
}


/* Unlike a nonce, a grant is gone whatever the application has answered. */
static bool
ngx_http_ag_reservation_used_grant(ngx_http_ag_request_t *rq)
{
    ngx_uint_t status, own = rq->r->headers_out.status;

    /* With nothing sent, a file or a cache may have served it. */
    return ngx_http_ag_dispatch_has_sent(rq, &status)
           || (own >= NGX_HTTP_OK && own < NGX_HTTP_BAD_REQUEST && !rq->answered
               && (rq->reservation->grant_is_for_page
                   || !ngx_http_ag_request_lost_method(rq)));
}


ngx_int_t
ngx_http_ag_reservation_settle(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_reservation_t *res = rq->reservation;

    if (res
        && !(res->taken
             && ngx_http_ag_reservation_was_used(rq->r, res->attempts)))
    {
        ngx_http_ag_reservation_undo(res);
    }

    if (res && res->give_back_grant && !ngx_http_ag_reservation_used_grant(rq))
    {
        res->give_back_grant(rq);
    }

    return NGX_OK;
}
