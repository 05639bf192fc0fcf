/* What the policy's directives and variables share with its steps. */

#ifndef NGX_HTTP_AG_JUDGE_H
#define NGX_HTTP_AG_JUDGE_H

#include "core/rules.h"
#include "http/metrics.h"
#include "http/refusal.h"


typedef struct {
    ag_rule_block_t *block; /* the innermost that has any rule; may be NULL */
    bool             has_conditions;
    bool             has_sandbox;
} ngx_http_ag_policy_loc_conf_t;

typedef struct ngx_http_ag_visit_s ngx_http_ag_visit_t;

/* A location on the request's way whose rules have an "if=". */
struct ngx_http_ag_visit_s {
    ngx_http_ag_visit_t   *earlier;
    const ag_rule_block_t *block;
    ngx_http_ag_mode_t     mode;
};

struct ngx_http_ag_judgement_s {
    ag_verdict_t         verdict;
    ngx_http_ag_visit_t *visits;
};


extern ngx_module_t          ngx_http_ag_policy_module;
extern ngx_http_ag_counter_t ngx_http_ag_verdicts;


/*
 * Gives a denial the Accept-Signature header if a signature would have lifted
 * it.  NULL when there is no memory.
 */
const ngx_http_ag_refusal_t *ngx_http_ag_invite_signature(
    ngx_http_ag_request_t *rq, const ag_rule_block_t *block,
    const ngx_http_ag_refusal_t *denial);

#endif /* NGX_HTTP_AG_JUDGE_H */
