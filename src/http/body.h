/* The one place where a request's body is read. */

#ifndef NGX_HTTP_AG_BODY_H
#define NGX_HTTP_AG_BODY_H

#include "http/request.h"


/*
 * For a step of the precontent phase, whose answer this gives: NGX_OK once
 * rq->body has it, in memory or mapped from nginx's file.  Reading ends
 * streaming, so call it only when needed.
 */
ngx_int_t ngx_http_ag_body_read(ngx_http_ag_request_t *rq);

/* From here on the request has no body, whether or not it has been read. */
ngx_int_t ngx_http_ag_body_drop(ngx_http_request_t *r);

/* The same, and it becomes a GET, which a named location would not make it. */
ngx_int_t ngx_http_ag_body_drop_write(ngx_http_request_t *r);

#endif /* NGX_HTTP_AG_BODY_H */
