/*
 * Who is asking: the steps that find out, and that hold a signer to its word.
 */

#ifndef NGX_HTTP_AG_IDENTITY_H
#define NGX_HTTP_AG_IDENTITY_H

#include "http/request.h"


/* Fills in rq->subject, anew if the client's address has changed. */
ngx_int_t ngx_http_ag_identify(ngx_http_ag_request_t *rq);

/* Counts the reason, and tells the operator of a missing "realip". */
ngx_int_t ngx_http_ag_count_identity(ngx_http_ag_request_t *rq);

/* Compares the body with each Content-Digest that a valid signature covers. */
ngx_int_t ngx_http_ag_check_digests(ngx_http_ag_request_t *rq);

/* Adds the valid signatures' nonces to what the request must reserve. */
ngx_int_t ngx_http_ag_gather_nonces(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_IDENTITY_H */
