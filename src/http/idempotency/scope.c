/*
 * Which settings hold, whose key it is, and what makes two requests the same.
 */

#include "core/bucket.h"
#include "core/fingerprint.h"
#include "core/idempotency_key.h"
#include "http/caller.h"
#include "http/headers.h"
#include "http/idempotency/idempotency.h"
#include "http/idempotency/once.h"
#include "http/reservation/reservation.h"
#include "http/store.h"


/* Where callers share one space, a shorter key could be guessed. */
#define NGX_HTTP_AG_MIN_SHARED_KEY 16


ngx_int_t
ngx_http_ag_idempotency_collect(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_once_t            *once = rq->once;
    ngx_http_ag_once_loc_conf_t   *lcf;
    const ngx_http_ag_once_conf_t *here;

    lcf = ngx_http_get_module_loc_conf(rq->r, ngx_http_ag_idempotency_module);
    here = lcf->settings;

    if (!rq->subject.write || ngx_http_ag_request_lost_method(rq)
        || ngx_http_ag_location_is_own(rq->r))
    {
        return NGX_OK;
    }

    /* A dry run's claim must not stand in the way of a real one. */
    if (once && once->entry && ngx_http_ag_once_is_dry(once) && here
        && here->of_location && here->mode > NGX_HTTP_AG_ONCE_DRY_RUN)
    {
        ngx_http_ag_once_end(once);
        once->takes_over = false;
    }

    if (once ? once->entry != NULL : here == NULL) {
        return NGX_OK;
    }

    if (once == NULL) {
        once = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_once_t));
        if (once == NULL) {
            return NGX_ERROR;
        }

        *once = (ngx_http_ag_once_t){
            .rq = rq, .conf = here, .asked = { here }, .nasked = 1
        };
        ngx_queue_init(&once->waiter);

        rq->once = once;

        return NGX_OK;
    }

    /* Nothing is claimed yet, so this location may decide anew. */
    once->prepared = false;
    once->decided = false;
    once->status = NGX_HTTP_AG_ONCE_NONE;
    once->key = ag_literal("");

    /* Only a location's own word counts now, and its "off" lifts nothing. */
    if (here && here->of_location && here->mode != NGX_HTTP_AG_ONCE_OFF
        && here != once->asked[once->nasked - 1]
        && once->nasked < ag_countof(once->asked))
    {
        once->asked[once->nasked++] = here;
    }

    return NGX_OK;
}


bool
ngx_http_ag_idempotency_needs_identity(const ngx_http_ag_request_t *rq)
{
    ngx_uint_t                     i;
    const ngx_http_ag_once_conf_t *conf;

    for (i = 0; rq->once && i < rq->once->nasked; i++) {
        conf = rq->once->asked[i];

        if (conf->dedupe || ag_selector_needs_identity(&conf->selector)) {
            return true;
        }
    }

    return false;
}


/*
 * Of the settings that select the request: the strictest, then a location's
 * own, then the first.  False if there are none.
 */
static bool
ngx_http_ag_once_choose(ngx_http_ag_once_t *once)
{
    ngx_uint_t                     i;
    const ngx_http_ag_once_conf_t *conf, *best = NULL;

    for (i = 0; i < once->nasked; i++) {
        conf = once->asked[i];

        if (conf->mode != NGX_HTTP_AG_ONCE_OFF
            && (best == NULL || conf->mode > best->mode
                || (conf->mode == best->mode && !best->of_location))
            && ag_selector_match(&conf->selector, &once->rq->subject))
        {
            once->conf = best = conf;
        }
    }

    return best != NULL;
}


static ngx_int_t
ngx_http_ag_once_read_key(ngx_http_ag_once_t *once)
{
    ngx_str_t             text;
    ngx_table_elt_t      *h;
    ag_idempotency_key_t  key;
    ngx_http_ag_headers_t walk;

    walk = ngx_http_ag_headers(&once->rq->r->headers_in.headers);

    while ((h = ngx_http_ag_headers_next(&walk))) {
        if (!ag_str_equal(ngx_http_ag_header_name(h),
                          ag_literal("idempotency-key"))) {
            continue;
        }

        if (once->key.len
            || !ag_idempotency_key_parse(ngx_http_ag_str(h->value), &key)) {
            once->status = NGX_HTTP_AG_ONCE_INVALID;
            return NGX_OK;
        }

        text = (ngx_str_t){ key.len, key.data };
        once->key = ag_str(ngx_pstrdup(once->rq->r->pool, &text), key.len);

        if (once->key.data == NULL) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


/* A person who sends the same form twice may well mean it. */
static bool
ngx_http_ag_once_dedupes(const ngx_http_ag_once_t *once)
{
    return once->conf->dedupe && (once->account.len || once->session.len)
           && (once->rq->subject.class_id != AG_CLASS_BROWSER
               || once->conf->selector.has_class);
}


ngx_int_t
ngx_http_ag_once_prepare(ngx_http_ag_once_t *once)
{
    ngx_http_ag_request_t *rq = once->rq;

    once->prepared = true;
    once->decided = true;

    if (ngx_http_ag_reservation_is_early(rq) || !ngx_http_ag_once_choose(once))
    {
        return NGX_OK;
    }

    if (ngx_http_ag_once_read_key(once) != NGX_OK
        || ngx_http_ag_caller_get(rq, NGX_HTTP_AG_ACCOUNT, &once->account)
               != NGX_OK
        || ngx_http_ag_caller_get(rq, NGX_HTTP_AG_SESSION, &once->session)
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (once->status != NGX_HTTP_AG_ONCE_NONE) {
        return NGX_OK;
    }

    if (once->key.len == 0 && once->conf->mode == NGX_HTTP_AG_ONCE_REQUIRED) {
        once->status = NGX_HTTP_AG_ONCE_MISSING;

    } else if (once->key.len == 0) {
        once->decided = !ngx_http_ag_once_dedupes(once);

    } else if (once->account.len == 0 && !rq->rejected
               && once->key.len < NGX_HTTP_AG_MIN_SHARED_KEY)
    {
        once->status = NGX_HTTP_AG_ONCE_TOO_SHORT;

    } else {
        once->decided = false;
    }

    return NGX_OK;
}


/*
 * Who may have the response: the account, else the session, else the
 * credentials.
 */
static ag_table_key_t
ngx_http_ag_once_hash_caller(const ngx_http_ag_once_t *once)
{
    size_t                i;
    ag_table_key_t        hash;
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk;

    ag_str_t parts[] = { once->account.len ? ag_literal("account")
                                           : ag_literal("session"),
                         once->account.len ? once->account : once->session };

    static const ag_str_t credentials[] = { ag_string("authorization"),
                                            ag_string("cookie"),
                                            ag_string("x-api-key"),
                                            ag_string("api-key") };

    hash = ngx_http_ag_fleet_hash(parts, ag_countof(parts));

    if (parts[1].len) {
        return hash;
    }

    for (i = 0; i < ag_countof(credentials); i++) {
        walk = ngx_http_ag_headers(&once->rq->r->headers_in.headers);

        while ((h = ngx_http_ag_headers_next(&walk))) {
            if (ag_str_equal(ngx_http_ag_header_name(h), credentials[i])) {
                parts[0] = credentials[i];
                parts[1] = ngx_http_ag_str(h->value);
                hash = ag_table_key_extend(hash, parts, ag_countof(parts));
            }
        }
    }

    return hash;
}


ag_str_t
ngx_http_ag_once_server(const ngx_http_request_t *r)
{
    ngx_http_core_srv_conf_t *cscf;

    cscf = ngx_http_get_module_srv_conf(r, ngx_http_core_module);

    return ngx_http_ag_str(cscf->server_name);
}


/* Only the port tells one server without a name from the next. */
static ag_str_t
ngx_http_ag_once_host(const ngx_http_ag_once_t *once)
{
    ag_str_t            name = ngx_http_ag_once_server(once->rq->r);
    ngx_http_request_t *r = once->rq->r;

    if (r->headers_in.host
        && (name.len == 0 || ag_str_equal(name, ag_literal("_"))))
    {
        return ngx_http_ag_str(r->headers_in.host->value);
    }

    return ngx_http_ag_str(r->headers_in.server);
}


static ngx_int_t
ngx_http_ag_once_hash_request(const ngx_http_ag_once_t *once,
                              ag_table_key_t           *hash)
{
    ag_fingerprint_t    fingerprint;
    ngx_http_request_t *r = once->rq->r;
    ngx_table_elt_t    *type = r->headers_in.content_type;

    const ag_str_t parts[] = { ag_string("request"),
                               ngx_http_ag_once_host(once),
                               once->rq->subject.method,
                               once->rq->subject.target,
                               ag_str(&fingerprint, sizeof(fingerprint)) };

    if (!ag_fingerprint_body(&ngx_http_ag_fleet.body_key,
                             type ? ngx_http_ag_str(type->value)
                                  : ag_literal(""),
                             once->rq->body, once->conf->json, &fingerprint))
    {
        return NGX_ERROR;
    }

    *hash = ngx_http_ag_fleet_hash(parts, ag_countof(parts));

    return NGX_OK;
}


ag_table_key_t
ngx_http_ag_once_hash_name(const ngx_http_ag_once_space_t *space)
{
    ag_table_key_t name;

    const ag_str_t parts[] = { space->dry ? ag_literal("dry run")
                                          : ag_literal("live"),
                               space->server, space->owner, space->key,
                               ag_string("rejected") };

    name = ngx_http_ag_fleet_hash(parts, ag_countof(parts) - !space->outsider);

    return space->sandbox.len ? ag_table_key_extend(name, &space->sandbox, 1)
                              : name;
}


/* For an admin, should the outcome be unknown. */
static void
ngx_http_ag_once_describe(ngx_http_ag_once_t *once)
{
    ag_str_t  target = once->rq->subject.target;
    ag_str_t *parts = once->entry->note.parts;

    /* The cleanup may have to log the id, and can no longer make it. */
    ag_trace_t trace = { ngx_http_ag_request_id(once->rq->r), ngx_time() };

    once->entry->traced = !ngx_http_ag_once_is_dry(once)
                          && ag_trace_write(&trace, once->entry->running);

    parts[AG_NOTE_SERVER] = ngx_http_ag_once_server(once->rq->r);
    parts[AG_NOTE_METHOD] = once->rq->subject.method;
    parts[AG_NOTE_PATH] = ag_str_cut(&target, '?');
    parts[AG_NOTE_KEY] = once->key;
    parts[AG_NOTE_ACCOUNT] = once->account;
    parts[AG_NOTE_SANDBOX] = once->rq->sandbox_name;
}


ngx_int_t
ngx_http_ag_once_name(ngx_http_ag_once_t *once)
{
    bool                       keyed = (once->key.len != 0);
    ag_record_t                record;
    ag_table_key_t             name;
    const ngx_http_ag_token_t *token;

    /* Whom nginx has rejected can neither read nor take anyone else's keys. */
    bool outsider = (once->rq->rejected && once->account.len == 0);

    const ngx_http_ag_once_space_t space = {
        .server = ngx_http_ag_once_server(once->rq->r),
        .owner = (keyed && !outsider)
                     ? once->account
                     : ag_str(&record.caller, sizeof(record.caller)),
        .key =
            keyed ? once->key : ag_str(&record.request, sizeof(record.request)),
        .sandbox = once->rq->sandbox_name,
        .dry = ngx_http_ag_once_is_dry(once),
        .outsider = outsider,
    };

    token = ngx_http_ag_reservation_token(once->rq);

    if (!token
        || ngx_http_ag_once_hash_request(once, &record.request) != NGX_OK) {
        return NGX_ERROR;
    }

    record.caller = ngx_http_ag_once_hash_caller(once);

    name = ngx_http_ag_once_hash_name(&space);

    once->entry =
        ngx_http_ag_entry_create(keyed ? "i1:" : "d1:", name,
                                 keyed ? once->conf->ttl : once->conf->dedupe);
    if (once->entry == NULL) {
        return NGX_ERROR;
    }

    once->entry->record.request = record.request;
    once->entry->record.caller = record.caller;
    ngx_memcpy(once->entry->record.token, token, sizeof(record.token));

    ngx_http_ag_once_describe(once);

    return NGX_OK;
}


/*
 * A bucket of bytes that refills as the records expire.  A session is the
 * client's to invent, so without an account it is the address that counts.
 */
bool
ngx_http_ag_once_charge(ngx_http_ag_once_t *once, ngx_http_ag_quota_t quota,
                        int64_t bytes)
{
    bool           taken = true;
    int64_t        debt;
    uint64_t       network = 0;
    ag_rate_t      rate;
    ag_address_t   address;
    ag_table_key_t key;

    const int64_t  terms[] = { quota, once->entry->ttl,
                               (int64_t) once->conf->max_stored };
    const ag_str_t parts[] = {
        ag_str(terms, sizeof(terms)), ngx_http_ag_once_server(once->rq->r),
        once->account.len ? once->account : ag_str(&network, sizeof(network))
    };

    if (ag_address_from_sockaddr(once->rq->r->connection->sockaddr, &address)) {
        network = ag_address_network(address);
    }

    key = ngx_http_ag_store_key(parts, ag_countof(parts));

    rate.burst = (int64_t) once->conf->max_stored;
    rate.interval = once->entry->ttl * AG_SECOND / rate.burst + 1;
    rate.capacity = rate.burst * rate.interval;

    ngx_http_ag_store_lock();

    if (bytes > 0) {
        taken = ag_bucket_take(&ngx_http_ag_store->table, key, &rate, bytes,
                               ngx_http_ag_now(), &debt);
    } else {
        ag_bucket_give_back(&ngx_http_ag_store->table, key, &rate, -bytes,
                            ngx_http_ag_now());
    }

    ngx_http_ag_store_unlock();

    return taken;
}
