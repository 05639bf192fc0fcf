/* The steps that ask a browser for a proof of work, and honour its pass. */

#ifndef NGX_HTTP_AG_CHALLENGE_H
#define NGX_HTTP_AG_CHALLENGE_H

#include "http/request.h"


/* Answers a request that brings a solution. */
ngx_int_t ngx_http_ag_challenge_redeem(ngx_http_ag_request_t *rq);

/* Sets rq->subject.pass. */
ngx_int_t ngx_http_ag_challenge_read_pass(ngx_http_ag_request_t *rq);

/* Refuses a request that the rules have challenged. */
ngx_int_t ngx_http_ag_challenge(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_CHALLENGE_H */
