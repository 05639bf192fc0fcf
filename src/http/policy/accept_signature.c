#include "http/policy/judge.h"


#define NGX_HTTP_AG_ACCEPT_SIGNATURE_MAX 512


/* Judges the request as if that bot had signed every part of it. */
static ag_verdict_t
ngx_http_ag_judge_as_signed(const ag_rule_block_t *block, ag_subject_t subject,
                            const ag_bot_t *bot)
{
    subject.class_id = AG_CLASS_SIGNED;
    subject.covers_all = true;
    ag_subject_name(&subject, bot);

    return ag_rules_judge(block, &subject);
}


static ag_verdict_t
ngx_http_ag_judge_best_signer(ngx_http_ag_request_t *rq,
                              const ag_rule_block_t *block)
{
    ag_verdict_t             verdict;
    const ag_bot_t          *bot;
    ngx_http_ag_main_conf_t *mcf;

    bot = rq->subject.bot;
    verdict = ngx_http_ag_judge_as_signed(block, rq->subject, bot);

    /* A named bot could only sign as itself; a mere tool may be anyone's. */
    if (bot && bot->purpose != AG_PURPOSE_TOOL) {
        return verdict;
    }

    mcf = ngx_http_get_module_main_conf(rq->r, ngx_http_agent_guard_module);

    for (bot = mcf->catalog.latest_signer;
         bot && ag_action_refuses(verdict.action); bot = bot->earlier_signer)
    {
        verdict = ngx_http_ag_judge_as_signed(block, rq->subject, bot);
    }

    return verdict;
}


/* Appends what a rule's "covers=" asks for, unless it is there already. */
static u_char *
ngx_http_ag_add_components(u_char *start, u_char *p, u_char *last,
                           const ag_rule_t *rule)
{
    size_t           i;
    u_char          *next;
    const ag_term_t *term;

    for (term = rule ? rule->selector.terms : NULL; term; term = term->next) {
        for (i = 0; term->kind == AG_TERM_COVERS && i < term->count; i++) {
            next = ngx_slprintf(p, last, " \"%*s\"",
                                ngx_http_ag_fmt(term->words[i]));

            if (next < last && !memmem(start, p - start, p + 1, next - p - 1)
                && !ag_str_equal(term->words[i], ag_literal("nonce")))
            {
                p = next;
            }
        }
    }

    return p;
}


const ngx_http_ag_refusal_t *
ngx_http_ag_invite_signature(ngx_http_ag_request_t       *rq,
                             const ag_rule_block_t       *block,
                             const ngx_http_ag_refusal_t *denial)
{
    u_char                *start, *p, *last;
    ag_verdict_t           verdict;
    ngx_http_ag_refusal_t *refusal;

    static const char parameters[] = ");created;expires;tag=\"web-bot-auth\"";

    verdict = ngx_http_ag_judge_best_signer(rq, block);

    if (ag_action_refuses(verdict.action)) {
        return denial;
    }

    refusal = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_refusal_t));
    start = ngx_pnalloc(rq->r->pool,
                        NGX_HTTP_AG_ACCEPT_SIGNATURE_MAX + sizeof(parameters));

    if (refusal == NULL || start == NULL) {
        return NULL;
    }

    last = start + NGX_HTTP_AG_ACCEPT_SIGNATURE_MAX;

    p = ngx_sprintf(start, "sig1=(\"@authority\" \"@method\" \"@path\" "
                           "\"signature-agent\";key=\"sig1\"");
    p = ngx_http_ag_add_components(start, p, last, rq->judgement->verdict.rule);
    p = ngx_http_ag_add_components(start, p, last, verdict.rule);
    p = ngx_cpymem(p, parameters, sizeof(parameters) - 1);

    *refusal = *denial;
    refusal->detail =
        "The rules of this site do not allow this request without "
        "a Web Bot Auth signature that it accepts.";
    refusal->headers[0].name = ag_literal("Accept-Signature");
    refusal->headers[0].value = ag_str(start, p - start);

    return refusal;
}
