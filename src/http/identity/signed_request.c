/*
 * The checks of a signed request that wait until it is about to be forwarded.
 * Every valid signature takes part, or a thief could strip the one that did.
 */

#include "core/digest.h"
#include "http/body.h"
#include "http/identity/identity.h"
#include "http/identity/module.h"
#include "http/refusal.h"
#include "http/reservation/reservation.h"


static const ngx_http_ag_refusal_t ngx_http_ag_digest_differs = {
    .status = NGX_HTTP_BAD_REQUEST,
    .code = "digest_mismatch",
    .title = "Bad Request",
    .detail = "The body does not match its signed Content-Digest.",
};

static const ngx_http_ag_refusal_t ngx_http_ag_digest_unusable = {
    .status = NGX_HTTP_BAD_REQUEST,
    .code = "digest_mismatch",
    .title = "Bad Request",
    .detail = "The signed Content-Digest has no sha-256 or sha-512 value.",
};


static ngx_int_t
ngx_http_ag_check_digest(ngx_http_ag_request_t *rq, ag_str_t field)
{
    ngx_int_t          rc;
    ag_digest_t       *digest;
    ag_digest_result_t result;

    /* It is on its way to an error page, which has no need of it. */
    if (ngx_http_ag_request_lost_method(rq)) {
        return rq->mode == NGX_HTTP_AG_ON ? ngx_http_ag_body_drop(rq->r)
                                          : NGX_OK;
    }

    rc = ngx_http_ag_body_read(rq);
    if (rc != NGX_OK) {
        return rc;
    }

    digest = ag_digest_start(field);
    if (digest == NULL) {
        return NGX_ERROR;
    }

    ag_digest_update(digest, rq->body);
    result = ag_digest_finish(digest);

    if (result == AG_DIGEST_ERROR) {
        return NGX_ERROR;
    }

    if (result == AG_DIGEST_MATCH) {
        return NGX_OK;
    }

    return ngx_http_ag_refuse(rq, result == AG_DIGEST_MISMATCH
                                      ? &ngx_http_ag_digest_differs
                                      : &ngx_http_ag_digest_unusable);
}


ngx_int_t
ngx_http_ag_check_digests(ngx_http_ag_request_t *rq)
{
    size_t                        i;
    ngx_int_t                     rc;
    const ag_str_t               *last;
    ngx_http_ag_identity_t       *id = rq->identity;
    const ngx_http_ag_verified_t *v;

    if (rq->subject.signature == NULL || id->digests_checked) {
        return NGX_OK;
    }

    last = NULL;

    for (i = 0; i < id->signatures.count; i++) {
        v = &id->signatures.items[i];

        if (v->reason != AG_REASON_SIGNATURE_VALID
            || !v->signature->covers_digest
            || (last && ag_str_equal(*last, v->signature->digest)))
        {
            continue;
        }

        last = &v->signature->digest;

        rc = ngx_http_ag_check_digest(rq, *last);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    id->digests_checked = true;

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_gather_nonces(ngx_http_ag_request_t *rq)
{
    size_t                           i;
    ngx_http_ag_nonce_t              nonce;
    ngx_http_ag_identity_t          *id = rq->identity;
    const ngx_http_ag_verified_t    *v;
    ngx_http_ag_identity_srv_conf_t *iscf;

    if (rq->subject.signature == NULL || id->nonces_gathered) {
        return NGX_OK;
    }

    id->nonces_gathered = true;

    iscf = ngx_http_get_module_srv_conf(rq->r, ngx_http_ag_identity_module);

    if (iscf->replay == NGX_HTTP_AG_REPLAY_OFF
        || (iscf->replay == NGX_HTTP_AG_REPLAY_WRITES
            && (!rq->subject.write || ngx_http_ag_request_lost_method(rq))))
    {
        return NGX_OK;
    }

    for (i = 0; i < id->signatures.count; i++) {
        v = &id->signatures.items[i];

        if (v->reason != AG_REASON_SIGNATURE_VALID || !v->signature->nonce.len)
        {
            continue;
        }

        nonce.signer = v->signer;
        nonce.thumbprint = ag_str(v->thumbprint, AG_KEY_THUMBPRINT_LEN);
        nonce.nonce = v->signature->nonce;
        nonce.good_until = v->signature->good_until;
        nonce.keeper = v->bot ? v->bot->operator_name : ag_literal("");

        if (ngx_http_ag_reservation_add_nonce(rq, &nonce) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}
