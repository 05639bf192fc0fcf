/* Forward-confirmed reverse DNS, through the server's "resolver". */

#ifndef NGX_HTTP_AG_RDNS_H
#define NGX_HTTP_AG_RDNS_H

#include "http/request.h"


/*
 * Whether the subject's address has a name under one of the suffixes (an array
 * of ag_str_t that lasts), and that name has the address.  With NGX_OK the
 * answer is AG_REASON_RDNS_CONFIRMED, _RDNS_MISMATCH, _RDNS_FAILED or
 * _RESOLVER_MISSING.  Otherwise as a step: it may park until the deadline.
 */
ngx_int_t ngx_http_ag_rdns_check(ngx_http_ag_request_t *rq,
                                 const ngx_array_t     *suffixes,
                                 ngx_msec_t deadline, ag_reason_t *answer);

#endif /* NGX_HTTP_AG_RDNS_H */
