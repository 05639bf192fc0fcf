/* Asks Redis for the key, and makes out what it finds there. */

#include "http/body.h"
#include "http/idempotency/idempotency.h"
#include "http/idempotency/once.h"
#include "http/park.h"
#include "http/reservation/reservation.h"


/* About what a record without a response takes in Redis. */
#define NGX_HTTP_AG_KEY_BYTES 128

/* Milliseconds between two looks under "wait=". */
#define NGX_HTTP_AG_FIRST_PAUSE 10
#define NGX_HTTP_AG_LAST_PAUSE  200


bool
ngx_http_ag_once_close(ngx_http_ag_once_t *once, ag_record_state_t state,
                       ngx_uint_t status, ag_str_t response)
{
    u_char id[NGX_HTTP_AG_ATTEMPT_ID_LEN];

    if (state == AG_RECORD_FREE) {
        ngx_http_ag_reservation_void(once->rq);
        (void) ngx_http_ag_once_charge(once, NGX_HTTP_AG_QUOTA_KEYS,
                                       -NGX_HTTP_AG_KEY_BYTES);

        /*
         * This attempt has come to nothing, but the one before it may not have.
         */
        if (once->takes_over) {
            state = once->inherited;
        }
    }

    if (state == AG_RECORD_UNKNOWN && !ngx_http_ag_once_is_dry(once)) {
        ngx_http_ag_entry_id(once->entry, id);

        ngx_log_error(
            NGX_LOG_ERR, ngx_http_ag_error_log(once->rq->r), 0,
            "agent guard: no whole answer came, so the outcome of "
            "\"%*s\" is unknown; settle it with \"agent-guard outcomes\"",
            sizeof(id), id);
    }

    if (once->entry->state == NGX_HTTP_AG_ENTRY_HELD) {
        ngx_http_ag_once_count_outcome(
            once, state == AG_RECORD_RELEASED ? AG_RECORD_FREE : state);
    }

    return ngx_http_ag_entry_close(once->entry, state, status, response);
}


void
ngx_http_ag_once_end(void *data)
{
    ngx_http_ag_once_t *once = data;

    if (once->entry == NULL) {
        return;
    }

    if (once->entry->state != NGX_HTTP_AG_ENTRY_IDLE
        && once->entry->state < NGX_HTTP_AG_ENTRY_CLOSING)
    {
        (void) ngx_http_ag_once_close(once,
                                      ngx_http_ag_once_outcome(once)
                                              == AG_RECORD_FREE
                                          ? AG_RECORD_FREE
                                          : AG_RECORD_UNKNOWN,
                                      0, ag_literal(""));
    }

    ngx_http_ag_entry_release(once->entry);
    once->entry = NULL;
}


/* A retry can tell an admin what the dead worker had no time to. */
static void
ngx_http_ag_once_report_silent(const ngx_http_ag_once_t  *once,
                               const ngx_http_ag_found_t *found)
{
    const ngx_http_ag_entry_t *entry = once->entry;

    if (found->left && entry->traced
        && !(once->conf->forward_unknown && once->key.len))
    {
        (void) ngx_http_ag_unknown_annotate(entry->key, entry->name,
                                            &found->record, &entry->note);
        ngx_http_ag_unknown_enter(entry->key, &found->record, found->left);
    }
}


static ngx_http_ag_once_status_t
ngx_http_ag_once_read_found(ngx_http_ag_once_t        *once,
                            const ngx_http_ag_found_t *found)
{
    const ag_record_t *ours = &once->entry->record;

    /* It is claimed anew.  The same request may bring a nonce that is spent. */
    if (found->record.state == AG_RECORD_RELEASED) {
        ngx_memcpy(once->found_head, found->head, AG_RECORD_HEAD_SIZE);

        once->takes_over = true;
        once->inherited =
            (ag_table_key_equal(found->record.caller, ours->caller)
             && ag_table_key_equal(found->record.request, ours->request))
                ? AG_RECORD_RELEASED
                : AG_RECORD_FREE;

        return NGX_HTTP_AG_ONCE_NONE;
    }

    /* First, so that a stranger learns nothing of the request. */
    if (!ag_table_key_equal(found->record.caller, ours->caller)) {
        return NGX_HTTP_AG_ONCE_OTHER_CALLER;
    }

    if (!ag_table_key_equal(found->record.request, ours->request)) {
        return NGX_HTTP_AG_ONCE_MISMATCH;
    }

    ngx_memcpy(once->found_head, found->head, AG_RECORD_HEAD_SIZE);
    once->found_status = found->record.number;

    switch (found->record.state) {

    case AG_RECORD_RUNNING:
        return NGX_HTTP_AG_ONCE_IN_PROGRESS;

    case AG_RECORD_NOT_STORED:
        return ngx_http_ag_once_is_dry(once) ? NGX_HTTP_AG_ONCE_REPLAYED
                                             : NGX_HTTP_AG_ONCE_NOT_STORED;

    case AG_RECORD_STORED:
        break;

    default:
        ngx_http_ag_once_report_silent(once, found);
        return NGX_HTTP_AG_ONCE_UNKNOWN;
    }

    if (ngx_http_ag_envelope_open(once->entry->name, found->head, found->sealed,
                                  once->rq->r->pool, &once->response))
    {
        return NGX_HTTP_AG_ONCE_REPLAYED;
    }

    ngx_log_error(
        NGX_LOG_ERR, ngx_http_ag_error_log(once->rq->r), 0,
        "agent guard: cannot decrypt \"%*s\"; if the secret has changed, "
        "give \"agent_secret\" both the new file and the old",
        ngx_http_ag_fmt(once->entry->key));

    return NGX_HTTP_AG_ONCE_UNAVAILABLE;
}


static void
ngx_http_ag_once_told(void *data, const ngx_http_ag_found_t *found)
{
    ngx_http_ag_once_t *once = data;

    switch (once->entry->state) {

    case NGX_HTTP_AG_ENTRY_IDLE:
        once->status = found ? ngx_http_ag_once_read_found(once, found)
                             : NGX_HTTP_AG_ONCE_OVER_QUOTA;

        if (once->within_quota) {
            (void) ngx_http_ag_once_charge(once, NGX_HTTP_AG_QUOTA_KEYS,
                                           -NGX_HTTP_AG_KEY_BYTES);
        }

        break;

    case NGX_HTTP_AG_ENTRY_HELD:
        once->status = NGX_HTTP_AG_ONCE_NEW;
        break;

    case NGX_HTTP_AG_ENTRY_DOUBTFUL:
        once->status = NGX_HTTP_AG_ONCE_UNAVAILABLE;
        break;

    default:
        ngx_http_ag_capture_release(once);
        return;
    }

    ngx_http_ag_wake(&once->waiter);
}


/* As a step.  It leaves a status, unless it has parked the request. */
static ngx_int_t
ngx_http_ag_once_ask(ngx_http_ag_once_t *once)
{
    ngx_http_ag_claim_t claim;

    once->within_quota = ngx_http_ag_once_charge(once, NGX_HTTP_AG_QUOTA_KEYS,
                                                 NGX_HTTP_AG_KEY_BYTES);
    once->status = NGX_HTTP_AG_ONCE_UNAVAILABLE;

    claim.create = once->within_quota;
    claim.confirm = !ngx_http_ag_once_is_dry(once);
    claim.replaces = once->takes_over ? once->found_head : NULL;

    if (!ngx_http_ag_entry_claim(once->entry, &claim)) {
        if (once->within_quota) {
            (void) ngx_http_ag_once_charge(once, NGX_HTTP_AG_QUOTA_KEYS,
                                           -NGX_HTTP_AG_KEY_BYTES);
        }

        return NGX_OK;
    }

    return ngx_http_ag_park_for_redis(once->rq, &once->waiter,
                                      NGX_HTTP_AG_BACKSTOP);
}


/* As a step: reads the body, and makes the entry if the fleet can be asked. */
static ngx_int_t
ngx_http_ag_once_begin(ngx_http_ag_once_t *once)
{
    ngx_int_t rc;
    ag_pool_t pool;

    rc = ngx_http_ag_body_read(once->rq);

    if (rc == NGX_OK) {
        rc = ngx_http_ag_fleet_await(once->rq);
    }

    if (rc != NGX_OK) {
        return rc;
    }

    if (ngx_http_ag_fleet.state != NGX_HTTP_AG_FLEET_JOINED) {
        once->status = NGX_HTTP_AG_ONCE_UNAVAILABLE;
        return NGX_OK;
    }

    if (ngx_http_ag_once_name(once) != NGX_OK) {
        return NGX_ERROR;
    }

    pool = ngx_http_ag_pool(once->rq->r->pool);

    if (!ag_pool_defer(&pool, ngx_http_ag_once_end, once)) {
        ngx_http_ag_once_end(once);
        return NGX_ERROR;
    }

    once->entry->handler = ngx_http_ag_once_told;
    once->entry->data = once;
    once->deadline = ngx_current_msec + once->conf->wait;

    return NGX_OK;
}


/* As a step: asks again where the answer so far is not the last word. */
static ngx_int_t
ngx_http_ag_once_persist(ngx_http_ag_once_t *once)
{
    ngx_int_t      rc;
    ngx_msec_int_t left;

    if (once->status == NGX_HTTP_AG_ONCE_UNKNOWN && once->conf->forward_unknown
        && once->key.len && !once->takes_over)
    {
        once->takes_over = true;
        once->inherited = AG_RECORD_UNKNOWN;

        return ngx_http_ag_once_ask(once);
    }

    if (once->status != NGX_HTTP_AG_ONCE_IN_PROGRESS
        || ngx_http_ag_once_is_dry(once))
    {
        return NGX_OK;
    }

    left = (ngx_msec_int_t) (once->deadline - ngx_current_msec);

    once->pause = ngx_min(once->pause * 3 / 2 + NGX_HTTP_AG_FIRST_PAUSE,
                          NGX_HTTP_AG_LAST_PAUSE);
    once->takes_over = false;

    rc = ngx_http_ag_park(once->rq, &once->waiter,
                          ngx_current_msec
                              + ngx_min(left, (ngx_msec_int_t) once->pause));

    if (rc == NGX_AGAIN) {
        once->status = NGX_HTTP_AG_ONCE_NONE;
    }

    return rc == NGX_DECLINED ? NGX_OK : rc;
}


static ngx_int_t
ngx_http_ag_once_decide(ngx_http_ag_once_t *once)
{
    ngx_int_t rc = NGX_OK;

    if (once->entry == NULL) {
        rc = ngx_http_ag_once_begin(once);
    }

    if (rc == NGX_OK && once->status == NGX_HTTP_AG_ONCE_NONE) {
        rc = ngx_http_ag_once_ask(once);
    }

    if (rc == NGX_OK) {
        rc = ngx_http_ag_once_persist(once);
    }

    if (rc != NGX_OK) {
        return rc;
    }

    once->decided = true;

    /* Nothing will be sent under a claim that Redis may have after all. */
    if (once->entry
        && (once->entry->state == NGX_HTTP_AG_ENTRY_ASKING
            || once->entry->state == NGX_HTTP_AG_ENTRY_DOUBTFUL))
    {
        (void) ngx_http_ag_once_close(once, AG_RECORD_FREE, 0, ag_literal(""));
    }

    if (once->takes_over && once->inherited != AG_RECORD_FREE) {
        ngx_http_ag_reservation_allow_retry(once->rq);
    }

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_idempotency_claim(ngx_http_ag_request_t *rq)
{
    ngx_int_t           rc;
    ngx_http_ag_once_t *once = rq->once;

    if (once == NULL || once->decided || ngx_http_ag_request_lost_method(rq)) {
        return NGX_OK;
    }

    rc = once->prepared ? NGX_OK : ngx_http_ag_once_prepare(once);

    if (rc == NGX_OK && !once->decided) {
        rc = ngx_http_ag_once_decide(once);
    }

    return rc == NGX_OK ? ngx_http_ag_once_answer(once) : rc;
}


void
ngx_http_ag_idempotency_withdraw(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_once_t *once = rq->once;

    if (!ngx_http_ag_once_holds_claim(once)) {
        return;
    }

    ngx_http_ag_once_end(once);
    ngx_http_ag_reservation_renew(rq);

    once->status = NGX_HTTP_AG_ONCE_NONE;
    once->decided = false;
    once->takes_over = false;
}
