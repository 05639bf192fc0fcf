#include "http/identity/variables.h"
#include "http/conf.h"
#include "http/identity/module.h"


enum {
    NGX_HTTP_AG_VARIABLE_CLASS,
    NGX_HTTP_AG_VARIABLE_REASON,
    NGX_HTTP_AG_VARIABLE_SIGNATURE,
    NGX_HTTP_AG_VARIABLE_SIGNER,
    NGX_HTTP_AG_VARIABLE_KEY,
    NGX_HTTP_AG_VARIABLE_NAME,
    NGX_HTTP_AG_VARIABLE_OPERATOR,
    NGX_HTTP_AG_VARIABLE_PURPOSE
};


static ag_str_t
ngx_http_ag_identity_text(const ngx_http_ag_request_t *rq, uintptr_t variable)
{
    const ag_subject_t           *subject = &rq->subject;
    const ngx_http_ag_verified_t *best = rq->identity->signatures.best;

    static const ag_str_t none = ag_string("");
    static const ag_str_t statuses[] = {
        [AG_SIGNATURE_NONE] = ag_string("none"),
        [AG_SIGNATURE_UNVERIFIED] = ag_string("unverified"),
        [AG_SIGNATURE_INVALID] = ag_string("invalid"),
        [AG_SIGNATURE_VALID] = ag_string("valid"),
    };

    /* Beside a valid signature, a claimed name would look proved. */
    if (variable >= NGX_HTTP_AG_VARIABLE_NAME
        && subject->class_id == AG_CLASS_UNLISTED)
    {
        return none;
    }

    switch (variable) {

    case NGX_HTTP_AG_VARIABLE_CLASS:
        return ag_class_names[subject->class_id];

    case NGX_HTTP_AG_VARIABLE_REASON:
        return ag_reason_code(rq->identity->reason);

    case NGX_HTTP_AG_VARIABLE_SIGNATURE:
        return statuses[best ? ag_reason_signature_status(best->reason)
                             : AG_SIGNATURE_NONE];

    case NGX_HTTP_AG_VARIABLE_SIGNER:
        return best ? best->signer : none;

    case NGX_HTTP_AG_VARIABLE_KEY:
        return subject->signature
                   ? ag_str(best->thumbprint, AG_KEY_THUMBPRINT_LEN)
                   : none;

    case NGX_HTTP_AG_VARIABLE_NAME:
        return subject->bot ? subject->bot->name : none;

    case NGX_HTTP_AG_VARIABLE_OPERATOR:
        return subject->operator_id ? subject->operator_id->operator_name
                                    : none;

    default: /* NGX_HTTP_AG_VARIABLE_PURPOSE */
        return ag_purpose_names[subject->purpose];
    }
}


static ngx_int_t
ngx_http_ag_identity_variable(ngx_http_request_t        *r,
                              ngx_http_variable_value_t *v, uintptr_t data)
{
    ngx_http_ag_request_t *rq;

    rq = ngx_http_ag_request_find(r);

    if (!rq || !rq->identified || !rq->identity
        || rq->identity->reason == AG_REASON_NONE)
    {
        return ngx_http_ag_variable_is(v, ag_literal(""));
    }

    return ngx_http_ag_variable_is(v, ngx_http_ag_identity_text(rq, data));
}


ngx_int_t
ngx_http_ag_identity_add_variables(ngx_conf_t *cf)
{
    static const ngx_http_ag_variable_t variables[] = {
        { ngx_string("agent_class"), NGX_HTTP_AG_VARIABLE_CLASS },
        { ngx_string("agent_reason"), NGX_HTTP_AG_VARIABLE_REASON },
        { ngx_string("agent_signature"), NGX_HTTP_AG_VARIABLE_SIGNATURE },
        { ngx_string("agent_signer"), NGX_HTTP_AG_VARIABLE_SIGNER },
        { ngx_string("agent_key"), NGX_HTTP_AG_VARIABLE_KEY },
        { ngx_string("agent_name"), NGX_HTTP_AG_VARIABLE_NAME },
        { ngx_string("agent_operator"), NGX_HTTP_AG_VARIABLE_OPERATOR },
        { ngx_string("agent_purpose"), NGX_HTTP_AG_VARIABLE_PURPOSE },
        { ngx_null_string, 0 },
    };

    return ngx_http_ag_conf_variables(cf, variables,
                                      ngx_http_ag_identity_variable);
}
