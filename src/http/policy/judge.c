#include "http/policy/judge.h"
#include "http/policy/policy.h"


ngx_http_ag_counter_t ngx_http_ag_verdicts = {
    .name = "agent_guard_requests_total",
    .help = "Requests by the client's class and the action of the rules.",
    .labels = { { "class", ag_class_names, AG_CLASS_COUNT },
                { "action", ag_action_names, AG_ACTION_COUNT },
                NGX_HTTP_AG_MODE_LABEL },
};

const ngx_http_ag_refusal_t ngx_http_ag_denied = {
    .status = NGX_HTTP_FORBIDDEN,
    .code = "denied",
    .title = "Forbidden",
    .detail = "The rules of this site do not allow this request.",
};

static const ngx_http_ag_refusal_t ngx_http_ag_hidden = {
    .status = NGX_HTTP_NOT_FOUND,
    .code = "hidden",
    .body = NGX_HTTP_AG_BODY_NGINX,
};

static const ngx_http_ag_refusal_t ngx_http_ag_masked = {
    .status = NGX_HTTP_OK,
    .code = "masked",
    .body = NGX_HTTP_AG_BODY_EMPTY,
    .headers = { { ag_string("X-Robots-Tag"), ag_string("noindex") } },
};

static const ngx_http_ag_refusal_t ngx_http_ag_unchecked = {
    .status = NGX_HTTP_SERVICE_UNAVAILABLE,
    .code = "identity_unchecked",
    .title = "Service Unavailable",
    .detail =
        "The identity of this crawler cannot be checked now. Retry later.",
    .headers = { { ag_string("Retry-After"), ag_string("300") } },
};


/* A search engine drops a page that it is denied, but returns after a 503. */
static bool
ngx_http_ag_judge_lacks_only_proof(const ag_rule_block_t *block,
                                   ag_subject_t           subject)
{
    ag_action_t as_verified;

    if (!subject.unchecked || subject.purpose != AG_PURPOSE_SEARCH) {
        return false;
    }

    subject.class_id = AG_CLASS_VERIFIED;
    as_verified = ag_rules_judge(block, &subject).action;

    if (!ag_action_refuses(as_verified) || !subject.bot->signs) {
        return !ag_action_refuses(as_verified);
    }

    subject.class_id = AG_CLASS_SIGNED;

    return !ag_action_refuses(ag_rules_judge(block, &subject).action);
}


static const ngx_http_ag_refusal_t *
ngx_http_ag_judge_refusal(ngx_http_ag_request_t *rq,
                          const ag_rule_block_t *block, ag_action_t action)
{
    if (action == AG_ACTION_HIDE) {
        return &ngx_http_ag_hidden;
    }

    if (action == AG_ACTION_MASK) {
        return rq->subject.write ? &ngx_http_ag_denied : &ngx_http_ag_masked;
    }

    return ngx_http_ag_invite_signature(rq, block, &ngx_http_ag_denied);
}


/* Another step will see to it, unless a stricter verdict comes first. */
static void
ngx_http_ag_judge_demand(ngx_http_ag_request_t *rq, ag_verdict_t verdict,
                         ngx_http_ag_mode_t mode)
{
    if (mode != rq->mode
        || (rq->demand && rq->demand->action >= verdict.action)) {
        return;
    }

    rq->demand = verdict.rule;
    rq->demand_met = false;
    rq->judgement->verdict = verdict;
}


ag_hot static ngx_int_t
ngx_http_ag_judge_block(ngx_http_ag_request_t *rq, const ag_rule_block_t *block,
                        ngx_http_ag_mode_t mode)
{
    ag_verdict_t                 verdict, *standing;
    const ngx_http_ag_refusal_t *refusal;

    standing = &rq->judgement->verdict;

    if (rq->exempt) {
        return NGX_OK;
    }

    verdict = ag_rules_judge(block, &rq->subject);

    if (verdict.spared && mode == NGX_HTTP_AG_ON) {
        ngx_http_ag_request_drop_query(rq->r);
    }

    if (ag_action_refuses(verdict.action)
        && ngx_http_ag_judge_lacks_only_proof(block, rq->subject))
    {
        *standing = verdict;
        return ngx_http_ag_refuse(rq, &ngx_http_ag_unchecked);
    }

    switch (verdict.action) {

    case AG_ACTION_ALLOW:
        if (standing->rule == NULL) {
            *standing = verdict;
        }

        return NGX_OK;

    case AG_ACTION_APPROVE:
    case AG_ACTION_SANDBOX:
        /* A decision that had to be approved itself could never be made. */
        if (ngx_http_ag_location_is_own(rq->r)) {
            return NGX_OK;
        }

        /* fall through */

    case AG_ACTION_CHALLENGE:
        ngx_http_ag_judge_demand(rq, verdict, mode);
        return NGX_OK;

    default:
        break;
    }

    /* It comes too late, as it would after a denial. */
    if (verdict.action == AG_ACTION_EXEMPT && rq->demand) {
        return NGX_OK;
    }

    *standing = verdict;

    if (verdict.action == AG_ACTION_EXEMPT) {
        rq->exempt = true;

        ngx_log_error(NGX_LOG_INFO, ngx_http_ag_error_log(rq->r), 0,
                      "agent guard: exempted by %*s",
                      ngx_http_ag_fmt(verdict.rule->place));
        return NGX_OK;
    }

    refusal = ngx_http_ag_judge_refusal(rq, block, verdict.action);

    return refusal ? ngx_http_ag_refuse(rq, refusal) : NGX_ERROR;
}


ag_hot ngx_int_t
ngx_http_ag_judge(ngx_http_ag_request_t *rq)
{
    ngx_http_request_t            *r = rq->r;
    ngx_http_ag_visit_t           *visit;
    ngx_http_ag_policy_loc_conf_t *plcf;

    if (rq->judgement == NULL) {
        rq->judgement = ngx_palloc(r->pool, sizeof(ngx_http_ag_judgement_t));
        if (rq->judgement == NULL) {
            return NGX_ERROR;
        }

        *rq->judgement =
            (ngx_http_ag_judgement_t){ .verdict.action = AG_ACTION_ALLOW };
    }

    plcf = ngx_http_get_module_loc_conf(r, ngx_http_ag_policy_module);

    if (plcf->has_conditions) {
        visit = ngx_palloc(r->pool, sizeof(ngx_http_ag_visit_t));
        if (visit == NULL) {
            return NGX_ERROR;
        }

        visit->earlier = rq->judgement->visits;
        visit->block = plcf->block;
        visit->mode = ngx_http_ag_location_mode(r);

        rq->judgement->visits = visit;
    }

    return ngx_http_ag_judge_block(rq, plcf->block,
                                   ngx_http_ag_location_mode(r));
}


ngx_int_t
ngx_http_ag_judge_conditions(ngx_http_ag_request_t *rq)
{
    ngx_int_t            rc;
    ngx_http_ag_visit_t *visit;

    rc = NGX_OK;
    visit = rq->judgement ? rq->judgement->visits : NULL;

    for (/* void */; visit && rc == NGX_OK; visit = visit->earlier) {

        /* A location in dry run refuses nothing, whatever the others do. */
        if (visit->mode == rq->mode) {
            rc = ngx_http_ag_judge_block(rq, visit->block, visit->mode);
        }
    }

    return rc;
}


ag_hot bool
ngx_http_ag_judge_answer_is_early(ngx_http_ag_request_t *rq)
{
    return rq->demand && !rq->demand_met && rq->mode == NGX_HTTP_AG_ON
           && !rq->answered && !rq->r->error_page
           && rq->r->headers_out.status < NGX_HTTP_SPECIAL_RESPONSE;
}


ag_hot ngx_int_t
ngx_http_ag_count_verdict(ngx_http_ag_request_t *rq)
{
    if (rq->judgement) {
        ngx_http_ag_count(&ngx_http_ag_verdicts, rq->subject.class_id,
                          rq->judgement->verdict.action,
                          rq->mode == NGX_HTTP_AG_DRY_RUN);
    }

    return NGX_OK;
}
