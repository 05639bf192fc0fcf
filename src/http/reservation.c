#include "http/reservation.h"
#include "http/refusal.h"
#include "http/store.h"


/* Of a nonce's AG_TABLE_KEPT_PLACES, so that no signer shuts the others out. */
#define NGX_HTTP_AG_LISTED_SHARE   10
#define NGX_HTTP_AG_UNLISTED_SHARE 4

typedef struct {
    ag_table_entry_t entry;
    unsigned         share;
} ngx_http_ag_spend_t;

struct ngx_http_ag_reservation_s {
    ngx_array_t nonces; /* of ngx_http_ag_spend_t */
    uint32_t    token;
    bool        taken;
    bool        settled;
};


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


ngx_int_t
ngx_http_ag_reservation_add_nonce(ngx_http_ag_request_t     *rq,
                                  const ngx_http_ag_nonce_t *nonce)
{
    ngx_http_ag_spend_t       *spend;
    ngx_http_ag_reservation_t *res;

    const ag_str_t parts[] = { ag_string("nonce"), nonce->signer,
                               nonce->thumbprint, nonce->nonce };

    if (rq->reservation == NULL) {
        res = ngx_pcalloc(rq->r->pool, sizeof(ngx_http_ag_reservation_t));

        if (res == NULL
            || ngx_array_init(&res->nonces, rq->r->pool, 1,
                              sizeof(ngx_http_ag_spend_t))
                   != NGX_OK)
        {
            return NGX_ERROR;
        }

        rq->reservation = res;
    }

    spend = ngx_array_push(&rq->reservation->nonces);
    if (spend == NULL) {
        return NGX_ERROR;
    }

    spend->entry.key = ngx_http_ag_store_key(parts, ag_countof(parts));
    spend->entry.expires = (nonce->good_until + 1) * AG_SECOND;
    spend->entry.keeper =
        ngx_crc32_short((u_char *) nonce->keeper.data, nonce->keeper.len) | 1;
    spend->share = nonce->keeper.len ? NGX_HTTP_AG_LISTED_SHARE
                                     : NGX_HTTP_AG_UNLISTED_SHARE;
    return NGX_OK;
}


static void
ngx_http_ag_reservation_undo(ngx_http_ag_reservation_t *res, int64_t now)
{
    ngx_uint_t           i;
    ag_table_entry_t    *entry;
    ngx_http_ag_spend_t *spend = res->nonces.elts;

    for (i = 0; i < res->nonces.nelts; i++) {
        entry =
            ag_table_find(&ngx_http_ag_store->table, spend[i].entry.key, now);

        if (entry && entry->value == res->token) {
            entry->expires = 0;
        }
    }
}


/* Gives NULL when every nonce is spent. */
static const ngx_http_ag_refusal_t *
ngx_http_ag_reservation_take(ngx_http_ag_reservation_t *res, int64_t now)
{
    ngx_uint_t           i;
    ag_table_t          *table = &ngx_http_ag_store->table;
    ag_table_entry_t    *entry;
    ngx_http_ag_spend_t *spend = res->nonces.elts;

    res->token = ++ngx_http_ag_store->last_token;

    for (i = 0; i < res->nonces.nelts; i++) {

        /*
         * It ran out while the body trickled in, and so has any record of an
         * earlier use.
         */
        if (spend[i].entry.expires <= now) {
            return &ngx_http_ag_outlived;
        }

        spend[i].entry.value = res->token;
        entry = ag_table_find(table, spend[i].entry.key, now);

        if (entry == NULL) {
            entry = ag_table_add(table, &spend[i].entry, spend[i].share, now);
        }

        if (entry == NULL) {
            return &ngx_http_ag_nonces_full;
        }

        if (entry->value != res->token) {
            return &ngx_http_ag_replayed;
        }
    }

    return NULL;
}


ngx_int_t
ngx_http_ag_reserve(ngx_http_ag_request_t *rq)
{
    int64_t                      now;
    ngx_http_ag_reservation_t   *res = rq->reservation;
    const ngx_http_ag_refusal_t *refusal;

    static time_t warned;

    if (res == NULL || res->taken) {
        return NGX_OK;
    }

    now = ngx_http_ag_now();

    ngx_http_ag_store_lock();

    refusal = ngx_http_ag_reservation_take(res, now);

    if (refusal) {
        ngx_http_ag_reservation_undo(res, now);
    }

    ngx_http_ag_store_unlock();

    if (refusal == NULL) {
        res->taken = true;
        return NGX_OK;
    }

    if (refusal == &ngx_http_ag_nonces_full && ngx_http_ag_warning_due(&warned))
    {
        ngx_log_error(NGX_LOG_ERR, rq->r->connection->log, 0,
                      "agent guard: no room for a signer's nonces; raise "
                      "\"agent_memory\"");
    }

    return ngx_http_ag_refuse(rq, refusal);
}


static bool
ngx_http_ag_status_invites_retry(ngx_uint_t status)
{
    return status == NGX_HTTP_TOO_MANY_REQUESTS
           || status == NGX_HTTP_SERVICE_UNAVAILABLE;
}


/* False only when it is certain that no application has acted on it. */
static bool
ngx_http_ag_reservation_was_used(ngx_http_request_t *r)
{
    ngx_uint_t                 i;
    ngx_http_upstream_t       *u = r->upstream;
    ngx_http_upstream_state_t *state;

    if (r->upstream_states == NULL) {
        return !ngx_http_ag_status_invites_retry(r->headers_out.status);
    }

    /* The states, unlike u->request_sent, outlast retries and redirects. */
    state = r->upstream_states->elts;

    for (i = 0; i < r->upstream_states->nelts; i++) {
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


void
ngx_http_ag_reservation_settle(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_reservation_t *res = rq->reservation;

    if (res == NULL || !res->taken || res->settled) {
        return;
    }

    res->settled = true;

    if (!ngx_http_ag_reservation_was_used(rq->r)) {
        ngx_http_ag_store_lock();
        ngx_http_ag_reservation_undo(res, ngx_http_ag_now());
        ngx_http_ag_store_unlock();
    }
}
