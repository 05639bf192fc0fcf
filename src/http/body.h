/* The one place where a request's body is read. */

#ifndef NGX_HTTP_AG_BODY_H
#define NGX_HTTP_AG_BODY_H

#include "http/request.h"


typedef void (*ngx_http_ag_body_pt)(void *data, ag_str_t bytes);


/*
 * For a step of the precontent phase, whose answer this gives: NGX_OK once
 * the body is at hand.  Reading ends streaming, so call it only when needed.
 */
ngx_int_t ngx_http_ag_body_read(ngx_http_ag_request_t *rq);

/* Hands over a body that has been read, piece by piece. */
ngx_int_t ngx_http_ag_body_each(ngx_http_request_t *r,
                                ngx_http_ag_body_pt handler, void *data);

/* From here on the request has no body, whether or not it has been read. */
ngx_int_t ngx_http_ag_body_drop(ngx_http_request_t *r);

#endif /* NGX_HTTP_AG_BODY_H */
