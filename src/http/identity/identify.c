/* Weighs a request's signatures, address and user agent into its class. */

#include "http/identity/address_proof.h"
#include "http/identity/identity.h"
#include "http/identity/message.h"
#include "http/identity/module.h"


#define NGX_HTTP_AG_IDENTITY_WAIT 2000


static ag_class_t
ngx_http_ag_class_by(ag_reason_t reason)
{
    switch (reason) {

    case AG_REASON_NO_SIGN:
        return AG_CLASS_BROWSER;

    case AG_REASON_ADDRESS_LISTED:
    case AG_REASON_RDNS_CONFIRMED:
        return AG_CLASS_VERIFIED;

    case AG_REASON_ADDRESS_NOT_LISTED:
    case AG_REASON_RDNS_MISMATCH:
        return AG_CLASS_SPOOFED;

    default:
        return ag_reason_signature_status(reason) == AG_SIGNATURE_INVALID
                   ? AG_CLASS_SPOOFED
                   : AG_CLASS_ANONYMOUS;
    }
}


/* Whether a proof may exist that this machine could not try. */
static bool
ngx_http_ag_is_unchecked(ag_reason_t reason)
{
    switch (reason) {

    case AG_REASON_ADDRESS_PRIVATE:
    case AG_REASON_REALIP_MISSING:
    case AG_REASON_LIST_UNAVAILABLE:
    case AG_REASON_LIST_MALFORMED:
    case AG_REASON_LIST_STALE:
    case AG_REASON_LIST_PARTIAL:
    case AG_REASON_RDNS_FAILED:
    case AG_REASON_RESOLVER_MISSING:
    case AG_REASON_DIRECTORY_UNAVAILABLE:
    case AG_REASON_DIRECTORY_MALFORMED:
    case AG_REASON_DIRECTORY_STALE:
    case AG_REASON_BUDGET_SPENT:
        return true;

    default:
        return false;
    }
}


static ag_reason_t
ngx_http_ag_reason_unnamed(ngx_http_ag_request_t *rq)
{
    ngx_table_elt_t *header = rq->r->headers_in.user_agent;

    if (!rq->identity->user_agent.automated) {
        return AG_REASON_NO_SIGN;
    }

    return (header && header->value.len) ? AG_REASON_USER_AGENT_AUTOMATED
                                         : AG_REASON_USER_AGENT_MISSING;
}


/*
 * A tool's name says nothing of who runs it, unless an address has judged it.
 */
static bool
ngx_http_ag_hides_operator(const ag_subject_t *subject, ag_reason_t reason)
{
    return subject->bot == NULL
           || (subject->purpose == AG_PURPOSE_TOOL
               && ngx_http_ag_class_by(reason) == AG_CLASS_ANONYMOUS);
}


/* A failed signature yields to address proof, and to surer disproof. */
static ag_reason_t
ngx_http_ag_weigh_failed(ag_subject_t                 *subject,
                         const ngx_http_ag_verified_t *failed,
                         ag_reason_t                   other)
{
    ag_class_t by_other = ngx_http_ag_class_by(other);

    if (by_other == AG_CLASS_VERIFIED
        || (by_other == AG_CLASS_SPOOFED
            && ngx_http_ag_class_by(failed->reason) != AG_CLASS_SPOOFED))
    {
        return other;
    }

    if (failed->bot
        && (subject->bot == NULL || subject->purpose == AG_PURPOSE_TOOL))
    {
        ag_subject_name(subject, failed->bot);
    }

    return failed->reason;
}


static ngx_int_t
ngx_http_ag_classify(ngx_http_ag_request_t *rq)
{
    ngx_int_t                         rc;
    ag_reason_t                       reason;
    ag_subject_t                     *subject = &rq->subject;
    ngx_http_ag_identity_t           *id = rq->identity;
    const ngx_http_ag_verified_t     *best = id->signatures.best;
    ngx_http_ag_identity_main_conf_t *imcf;

    ag_subject_name(subject, id->user_agent.bot);

    if (best && best->reason == AG_REASON_SIGNATURE_VALID) {
        if (best->bot) {
            ag_subject_name(subject, best->bot);
        }

        subject->class_id = best->bot ? AG_CLASS_SIGNED : AG_CLASS_UNLISTED;
        subject->signature = best->signature;
        id->reason = best->reason;
        rq->needs |= NGX_HTTP_AG_FOR_SIGNATURE;

        return NGX_OK;
    }

    if (subject->bot) {
        rc = ngx_http_ag_address_proof(rq, &id->client, subject->bot,
                                       id->deadline, &reason);
        if (rc != NGX_OK) {
            return rc;
        }

    } else {
        reason = ngx_http_ag_reason_unnamed(rq);
    }

    imcf = ngx_http_get_module_main_conf(rq->r, ngx_http_ag_identity_module);

    if (ngx_http_ag_hides_operator(subject, reason)
        && ngx_http_ag_crawlers_claim(&imcf->crawlers, subject))
    {
        reason = AG_REASON_CRAWLER_ADDRESS;
    }

    id->reason =
        best ? ngx_http_ag_weigh_failed(subject, best, reason) : reason;

    subject->class_id = ngx_http_ag_class_by(id->reason);
    subject->unchecked = (subject->class_id == AG_CLASS_ANONYMOUS)
                         && (ngx_http_ag_is_unchecked(reason)
                             || ngx_http_ag_is_unchecked(id->reason));
    return NGX_OK;
}


static ngx_http_ag_identity_t *
ngx_http_ag_identity_create(ngx_http_request_t *r)
{
    ngx_table_elt_t         *header = r->headers_in.user_agent;
    ngx_http_ag_identity_t  *id;
    ngx_http_ag_main_conf_t *mcf;

    id = ngx_palloc(r->pool, sizeof(ngx_http_ag_identity_t));
    if (id == NULL) {
        return NULL;
    }

    mcf = ngx_http_get_module_main_conf(r, ngx_http_agent_guard_module);

    *id = (ngx_http_ag_identity_t){
        .user_agent = ag_catalog_match(&mcf->catalog,
                                       header ? ngx_http_ag_str(header->value)
                                              : ag_literal("")),
        .signatures_due = ngx_http_ag_message_is_signed(r),
        .deadline = ngx_current_msec + NGX_HTTP_AG_IDENTITY_WAIT,
    };

    return id;
}


ag_hot ngx_int_t
ngx_http_ag_identify(ngx_http_ag_request_t *rq)
{
    bool                              resolved;
    ngx_int_t                         rc;
    ngx_http_ag_identity_t           *id;
    ngx_http_ag_identity_main_conf_t *imcf;

    if (rq->identity == NULL) {
        rq->identity = ngx_http_ag_identity_create(rq->r);
        if (rq->identity == NULL) {
            return NGX_ERROR;
        }
    }

    id = rq->identity;
    resolved = id->client.resolved;

    imcf = ngx_http_get_module_main_conf(rq->r, ngx_http_ag_identity_module);

    if (ngx_http_ag_client_read(rq->r, &imcf->realip, &id->client) != NGX_OK) {
        return NGX_ERROR;
    }

    if (id->reason != AG_REASON_NONE) {
        if (id->client.resolved == resolved
            && ag_address_equal(id->client.address, rq->subject.address))
        {
            return NGX_OK;
        }

        id->reason = AG_REASON_NONE;
        id->deadline = ngx_current_msec + NGX_HTTP_AG_IDENTITY_WAIT;
    }

    rq->subject.address = id->client.address;

    if (id->signatures_due) {
        rc = ngx_http_ag_signatures_verify(rq, &id->signatures,
                                           id->user_agent.bot, id->deadline);
        if (rc != NGX_OK) {
            return rc;
        }

        id->signatures_due = false;
    }

    return ngx_http_ag_classify(rq);
}
