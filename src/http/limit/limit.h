/* How often: the steps that charge a request to its zones. */

#ifndef NGX_HTTP_AG_LIMIT_H
#define NGX_HTTP_AG_LIMIT_H

#include "http/request.h"


/* Notes the present location's limits, which outlast a redirect. */
ngx_int_t ngx_http_ag_limit_collect(ngx_http_ag_request_t *rq);

/* Before authentication: takes this machine's tokens of the "key=ip" zones. */
ngx_int_t ngx_http_ag_limit_addresses(ngx_http_ag_request_t *rq);

/* After it: takes the tokens of every zone, and has the fleet confirm them. */
ngx_int_t ngx_http_ag_limit_charge(ngx_http_ag_request_t *rq);

/* Tells the fleet of tokens that a request took and never came to confirm. */
ngx_int_t ngx_http_ag_limit_settle(ngx_http_ag_request_t *rq);

/* Adds RateLimit and RateLimit-Policy to the response. */
ngx_int_t ngx_http_ag_limit_add_headers(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_LIMIT_H */
