/* The steps that lead a request to the operator's copy of the application. */

#ifndef NGX_HTTP_AG_SANDBOX_H
#define NGX_HTTP_AG_SANDBOX_H

#include "http/request.h"


/* Notes the present location's settings, which outlast a redirect. */
ngx_int_t ngx_http_ag_sandbox_collect(ngx_http_ag_request_t *rq);

/* Sets rq->sandbox_name. */
ngx_int_t ngx_http_ag_sandbox_name(ngx_http_ag_request_t *rq);

/* Passes the request to the named location. */
ngx_int_t ngx_http_ag_sandbox_enter(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_SANDBOX_H */
