/* The steps that hold a request until a person has decided. */

#ifndef NGX_HTTP_AG_APPROVAL_H
#define NGX_HTTP_AG_APPROVAL_H

#include "http/request.h"


/* Notes the present location's settings, which outlast a redirect. */
ngx_int_t ngx_http_ag_approval_collect(ngx_http_ag_request_t *rq);

/* Goes on only once there is a grant for this very request. */
ngx_int_t ngx_http_ag_approval_await(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_APPROVAL_H */
