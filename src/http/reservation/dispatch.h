/*
 * Sends a request once.  By itself nginx drops the upstream when the client
 * leaves, and sends again on a timeout, on a stale connection and for
 * "error_page".  So this request's upstream gets a configuration of its own.
 */

#ifndef NGX_HTTP_AG_DISPATCH_H
#define NGX_HTTP_AG_DISPATCH_H

#include "http/request.h"


/*
 * As a step, for a request that has a token and whose body has been read.  A
 * response that is to be "stored" is asked for in a coding that can be undone.
 */
ngx_int_t ngx_http_ag_dispatch_once(ngx_http_ag_request_t *rq, bool stored);

/*
 * Once it has a token: whether an application has had any of it.  The status is
 * the application's, or 0 if that has not answered.
 */
bool ngx_http_ag_dispatch_has_sent(const ngx_http_ag_request_t *rq,
                                   ngx_uint_t                  *status);

#endif /* NGX_HTTP_AG_DISPATCH_H */
