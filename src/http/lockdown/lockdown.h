/* The steps that turn away whom an admin has locked out or blocked. */

#ifndef NGX_HTTP_AG_LOCKDOWN_H
#define NGX_HTTP_AG_LOCKDOWN_H

#include "http/request.h"


/* By all that is known before authentication. */
ngx_int_t ngx_http_ag_lockdown_check(ngx_http_ag_request_t *rq);

/* By its session and account too. */
ngx_int_t ngx_http_ag_lockdown_check_caller(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_LOCKDOWN_H */
