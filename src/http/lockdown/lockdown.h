/* The steps that turn away whom an admin has locked out or blocked. */

#ifndef NGX_HTTP_AG_LOCKDOWN_H
#define NGX_HTTP_AG_LOCKDOWN_H

#include "http/request.h"


/* In shared memory: a bit for each kind of ban that is in force. */
extern const volatile unsigned *ngx_http_ag_bans_in_force;

ngx_int_t ngx_http_ag_bans_enforce(ngx_http_ag_request_t *rq, bool by_caller);


/* By all that is known before authentication. */
static ngx_inline ngx_int_t
ngx_http_ag_lockdown_check(ngx_http_ag_request_t *rq)
{
    return *ngx_http_ag_bans_in_force ? ngx_http_ag_bans_enforce(rq, false)
                                      : NGX_OK;
}


/* By its session and account too, and again after every wait. */
static ngx_inline ngx_int_t
ngx_http_ag_lockdown_check_caller(ngx_http_ag_request_t *rq)
{
    return *ngx_http_ag_bans_in_force ? ngx_http_ag_bans_enforce(rq, true)
                                      : NGX_OK;
}

#endif /* NGX_HTTP_AG_LOCKDOWN_H */
