/* The steps that hold a request until a person has decided. */

#ifndef NGX_HTTP_AG_APPROVAL_H
#define NGX_HTTP_AG_APPROVAL_H

#include "http/request.h"


/* Answers a client that asks after its approval; any other request goes on. */
ngx_int_t ngx_http_ag_approval_poll(ngx_http_ag_request_t *rq);

/* Notes the present location's settings, which outlast a redirect. */
ngx_int_t ngx_http_ag_approval_collect(ngx_http_ag_request_t *rq);

/*
 * Goes on only once it has taken a grant for this very request.  While that
 * waits for a person it answers NGX_BUSY, for after NGX_AGAIN a request may be
 * gone.
 */
ngx_int_t ngx_http_ag_approval_await(ngx_http_ag_request_t *rq);

/* Sees to it that a granted request goes to one upstream, and no further. */
ngx_int_t ngx_http_ag_approval_forward(ngx_http_ag_request_t *rq);

ngx_int_t ngx_http_ag_count_approval(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_APPROVAL_H */
