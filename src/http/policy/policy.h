/* What they may do: the steps that apply the operator's rules. */

#ifndef NGX_HTTP_AG_POLICY_H
#define NGX_HTTP_AG_POLICY_H

#include "http/request.h"


extern const ngx_http_ag_refusal_t ngx_http_ag_denied;


/* Applies the rules of the present location and the blocks around it. */
ngx_int_t ngx_http_ag_judge(ngx_http_ag_request_t *rq);

/*
 * Applies again those of every location on the way that has an "if=", which
 * may see more after "set" and "auth_request".
 */
ngx_int_t ngx_http_ag_judge_conditions(ngx_http_ag_request_t *rq);

/*
 * Whether a success is about to be sent, as by a location's "return", to a
 * request that has yet to be approved or to enter its sandbox.
 */
bool ngx_http_ag_judge_answer_is_early(ngx_http_ag_request_t *rq);

ngx_int_t ngx_http_ag_count_verdict(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_POLICY_H */
