#include "http/identity/signatures.h"
#include "core/budget.h"
#include "core/signature_cache.h"
#include "core/signer_url.h"
#include "http/identity/bot.h"
#include "http/identity/message.h"
#include "http/identity/module.h"
#include "http/server_names.h"

#include <sodium.h>


/* What the trial of one request's signatures goes by. */
typedef struct {
    ngx_http_ag_request_t *rq;
    const ag_bot_t        *named;
    bool                   may_wait;
    bool                   any_valid;
} ngx_http_ag_trial_t;

static ag_signature_cache_t ngx_http_ag_signature_cache;

/*
 * A unit is one Ed25519 verification, some 40 microseconds: forgeries get 1%
 * of a worker's time from one address, and 10% from all.
 */
static ag_budget_t ngx_http_ag_forgery_budget;


void
ngx_http_ag_signatures_init_process(void)
{
    ag_budget_t *budget = &ngx_http_ag_forgery_budget;

    budget->each = (ag_allowance_t){ .burst = 1000, .rate = 250 };
    budget->group = (ag_allowance_t){ .burst = 5000, .rate = 1250 };

    randombytes_buf(&budget->seed, sizeof(budget->seed));
}


void
ngx_http_ag_signatures_exit_process(void)
{
    ag_signature_cache_clear(&ngx_http_ag_signature_cache);
}


static const ngx_http_ag_signer_t *
ngx_http_ag_bot_signer(const ag_bot_t *bot, ag_str_t name)
{
    ngx_uint_t                  i;
    const ngx_http_ag_signer_t *signers = bot->proof->signers.elts;

    for (i = 0; i < bot->proof->signers.nelts; i++) {
        if (signers[i].wildcard ? ag_signer_url_match(signers[i].name, name)
                                : ag_str_equal(signers[i].name, name))
        {
            return &signers[i];
        }
    }

    return NULL;
}


/* Sets *bot too, or clears it. */
static const ngx_http_ag_signer_t *
ngx_http_ag_find_signer(const ngx_http_ag_trial_t *trial, ag_str_t name,
                        const ag_bot_t **bot)
{
    ngx_http_ag_main_conf_t    *mcf;
    const ngx_http_ag_signer_t *signer;

    *bot = trial->named;

    if (*bot && (signer = ngx_http_ag_bot_signer(*bot, name))) {
        return signer;
    }

    mcf = ngx_http_get_module_main_conf(trial->rq->r,
                                        ngx_http_agent_guard_module);

    for (*bot = mcf->catalog.latest_signer; *bot; *bot = (*bot)->earlier_signer)
    {
        signer = ngx_http_ag_bot_signer(*bot, name);
        if (signer) {
            return signer;
        }
    }

    return NULL;
}


static ag_reason_t
ngx_http_ag_directory_doubt(const ngx_http_ag_source_t *source)
{
    if (source->jwks) {
        return (source->origin != NGX_HTTP_AG_SOURCE_PINNED
                && ngx_time() - source->state.confirmed
                       > NGX_HTTP_AG_KEYS_LIFETIME)
                   ? AG_REASON_DIRECTORY_STALE
                   : AG_REASON_NONE;
    }

    switch (source->state.fault) {

    case NGX_HTTP_AG_SOURCE_MALFORMED:
        return AG_REASON_DIRECTORY_MALFORMED;

    case NGX_HTTP_AG_SOURCE_FORBIDDEN:
        return AG_REASON_DIRECTORY_FORBIDDEN;

    default:
        return AG_REASON_DIRECTORY_UNAVAILABLE;
    }
}


static ag_reason_t
ngx_http_ag_find_key(const ngx_http_ag_source_t *source, ag_str_t keyid,
                     time_t skew, const ag_key_t **key)
{
    ag_reason_t doubt = ngx_http_ag_directory_doubt(source);

    if (doubt != AG_REASON_NONE) {
        return doubt;
    }

    *key = ag_jwks_find(source->jwks, keyid);

    if (*key == NULL) {
        return AG_REASON_KEY_UNKNOWN;
    }

    if ((*key)->published && source->origin != NGX_HTTP_AG_SOURCE_PINNED) {
        return AG_REASON_KEY_PUBLISHED;
    }

    if (ngx_time() + skew < (*key)->not_before
        || ngx_time() - skew > (*key)->expires)
    {
        return AG_REASON_KEY_NOT_CURRENT;
    }

    return AG_REASON_NONE;
}


static ag_reason_t
ngx_http_ag_try_key(const ngx_http_ag_trial_t    *trial,
                    const ngx_http_ag_verified_t *v, const ag_key_t *key)
{
    int64_t                   now;
    ag_reason_t               reason;
    ag_address_t              client = trial->rq->subject.address;
    const ag_wba_signature_t *signature = v->signature;

    if (ag_signature_cache_has(&ngx_http_ag_signature_cache, key, signature)) {
        return AG_REASON_SIGNATURE_VALID;
    }

    now = ngx_http_ag_now();

    if (!ag_budget_allows(&ngx_http_ag_forgery_budget, client, now)) {
        return AG_REASON_BUDGET_SPENT;
    }

    reason = ag_key_verify(key, signature->algorithm, signature->base,
                           signature->value);

    if (reason == AG_REASON_SIGNATURE_VALID) {
        ag_signature_cache_add(&ngx_http_ag_signature_cache, key, signature);
    }

    /* Anyone can be unlisted, so a request gets one such signature free. */
    if (reason != AG_REASON_SIGNATURE_VALID || (!v->bot && trial->any_valid)) {
        ag_budget_charge(&ngx_http_ag_forgery_budget, client, key->cost, now);

    } else if (v->bot) {
        ag_budget_credit(&ngx_http_ag_forgery_budget, client);
    }

    return reason;
}


/* AG_REASON_NONE when the directory is being fetched and is worth the wait. */
static ag_reason_t
ngx_http_ag_try_directory(const ngx_http_ag_trial_t *trial,
                          ngx_http_ag_verified_t    *v,
                          ngx_http_ag_source_t      *source)
{
    bool                             wanting;
    ag_reason_t                      reason;
    const ag_key_t                  *key;
    ngx_http_ag_identity_srv_conf_t *iscf;

    iscf =
        ngx_http_get_module_srv_conf(trial->rq->r, ngx_http_ag_identity_module);

    ngx_http_ag_source_sync(source);

    reason =
        ngx_http_ag_find_key(source, v->signature->keyid, iscf->skew, &key);

    /* Nothing refreshes a discovered directory but its use. */
    wanting = reason == AG_REASON_NONE
                  ? (source->origin == NGX_HTTP_AG_SOURCE_DISCOVERED
                     && (source->state.leased_until
                         || ngx_http_ag_source_is_due(source)))
                  : (reason != AG_REASON_KEY_PUBLISHED);

    if (wanting && trial->may_wait) {
        if (ngx_http_ag_source_demand(source, trial->rq->subject.address)) {
            return AG_REASON_NONE;
        }

        reason =
            ngx_http_ag_find_key(source, v->signature->keyid, iscf->skew, &key);
    }

    if (reason != AG_REASON_NONE) {
        return reason;
    }

    ngx_memcpy(v->thumbprint, key->thumbprint, AG_KEY_THUMBPRINT_LEN);

    return ngx_http_ag_try_key(trial, v, key);
}


/* Sets v->reason, unless the request is to wait. */
static ngx_int_t
ngx_http_ag_try_signature(const ngx_http_ag_trial_t *trial,
                          ngx_http_ag_verified_t    *v)
{
    bool                              has_url;
    ngx_str_t                         name;
    ag_signer_url_t                   url;
    ngx_http_request_t               *r = trial->rq->r;
    const ngx_http_ag_signer_t       *signer;
    ngx_http_ag_identity_srv_conf_t  *iscf;
    ngx_http_ag_identity_main_conf_t *imcf;

    imcf = ngx_http_get_module_main_conf(r, ngx_http_ag_identity_module);
    iscf = ngx_http_get_module_srv_conf(r, ngx_http_ag_identity_module);

    has_url = ag_signer_url_parse(v->signature->agent, false, &url);
    signer = has_url ? ngx_http_ag_find_signer(trial, url.name, &v->bot) : NULL;

    if (v->signature->fault != AG_REASON_NONE) {
        v->reason = v->signature->fault;

    } else if (!has_url) {
        v->reason = AG_REASON_AGENT_UNSUPPORTED;

    } else if (!ngx_http_ag_server_names_match(
                   &iscf->names, ngx_http_ag_str(r->headers_in.server)))
    {
        v->reason = AG_REASON_HOST_NOT_NAMED;

    } else if (signer && signer->keys) {
        v->reason = ngx_http_ag_try_directory(trial, v, signer->keys);

    } else if (signer == NULL && !imcf->open_discovery) {
        v->reason = AG_REASON_SIGNER_NOT_LISTED;

    } else if (!url.https) {
        v->reason = AG_REASON_DIRECTORY_FORBIDDEN;

    } else {
        v->reason = ngx_http_ag_try_directory(
            trial, v, ngx_http_ag_source_discover(url.directory));
    }

    if (v->reason != AG_REASON_SIGNATURE_VALID) {
        return NGX_OK;
    }

    name = ngx_http_ag_ngx_str(url.name);
    v->signer = ag_str(ngx_pstrdup(r->pool, &name), name.len);

    return v->signer.data ? NGX_OK : NGX_ERROR;
}


static ngx_int_t
ngx_http_ag_signatures_read(ngx_http_ag_request_t    *rq,
                            ngx_http_ag_signatures_t *signatures)
{
    size_t                           i;
    ag_pool_t                        pool;
    ngx_str_t                        scheme = ngx_string("https");
    ag_message_t                     message;
    ag_wba_clock_t                   clock;
    ag_wba_signatures_t              found;
    ngx_http_ag_identity_srv_conf_t *iscf;

    iscf = ngx_http_get_module_srv_conf(rq->r, ngx_http_ag_identity_module);

    if (iscf->scheme
        && ngx_http_complex_value(rq->r, iscf->scheme, &scheme) != NGX_OK)
    {
        return NGX_ERROR;
    }

    pool = ngx_http_ag_pool(rq->r->pool);
    clock = (ag_wba_clock_t){ ngx_time(), iscf->max_age, iscf->skew };

    if (ngx_http_ag_message_build(
            rq, !ag_str_case_equal(ngx_http_ag_str(scheme), ag_literal("http")),
            &message)
            != NGX_OK
        || !ag_wba_read(&pool, &message, &clock, &found))
    {
        return NGX_ERROR;
    }

    signatures->items =
        ngx_pcalloc(rq->r->pool, found.count * sizeof(ngx_http_ag_verified_t));
    if (signatures->items == NULL) {
        return NGX_ERROR;
    }

    for (i = 0; i < found.count; i++) {
        signatures->items[i].signature = &found.items[i];
    }

    signatures->count = found.count;

    return NGX_OK;
}


/* Gives NGX_AGAIN if any signature is still undecided. */
static ngx_int_t
ngx_http_ag_signatures_try(ngx_http_ag_trial_t      *trial,
                           ngx_http_ag_signatures_t *signatures)
{
    ngx_int_t               rc;
    ngx_http_ag_verified_t *v;

    rc = NGX_OK;

    for (v = signatures->items; v < signatures->items + signatures->count; v++)
    {
        if (v->reason == AG_REASON_NONE
            && ngx_http_ag_try_signature(trial, v) != NGX_OK)
        {
            return NGX_ERROR;
        }

        trial->any_valid |= (v->reason == AG_REASON_SIGNATURE_VALID);

        if (v->reason == AG_REASON_NONE) {
            rc = NGX_AGAIN;
        }
    }

    return rc;
}


static unsigned
ngx_http_ag_signature_rank(const ngx_http_ag_verified_t *v)
{
    return 2 * ag_reason_signature_status(v->reason) + (v->bot != NULL);
}


ngx_int_t
ngx_http_ag_signatures_verify(ngx_http_ag_request_t    *rq,
                              ngx_http_ag_signatures_t *signatures,
                              const ag_bot_t *named, ngx_msec_t deadline)
{
    ngx_int_t               rc;
    ngx_http_ag_trial_t     trial = { rq, named, true, false };
    ngx_http_ag_verified_t *v;

    if (signatures->items == NULL
        && ngx_http_ag_signatures_read(rq, signatures) != NGX_OK)
    {
        return NGX_ERROR;
    }

    rc = ngx_http_ag_signatures_try(&trial, signatures);

    if (rc == NGX_AGAIN) {
        rc = ngx_http_ag_sources_wait(rq, deadline);
    }

    if (rc == NGX_DECLINED) {
        trial.may_wait = false;
        rc = ngx_http_ag_signatures_try(&trial, signatures);
    }

    if (rc != NGX_OK) {
        return rc;
    }

    for (v = signatures->items; v < signatures->items + signatures->count; v++)
    {
        if (signatures->best == NULL
            || ngx_http_ag_signature_rank(v)
                   > ngx_http_ag_signature_rank(signatures->best))
        {
            signatures->best = v;
        }
    }

    return NGX_OK;
}
