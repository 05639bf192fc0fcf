/* The settings of "agent_approval". */

#ifndef NGX_HTTP_AG_APPROVAL_MODULE_H
#define NGX_HTTP_AG_APPROVAL_MODULE_H

#include "http/request.h"


typedef struct {
    bool        of_location;
    ngx_msec_t  wait;
    time_t      ttl;
    ngx_uint_t  status;
    size_t      max_body;
    ngx_uint_t  per_caller;
    ngx_uint_t  max_pending;
    ngx_array_t headers; /* of ag_str_t: more that a grant is bound to */
} ngx_http_ag_approval_conf_t;


/* Those of the request's present location. */
const ngx_http_ag_approval_conf_t *ngx_http_ag_approval_conf(
    ngx_http_request_t *r);

#endif /* NGX_HTTP_AG_APPROVAL_MODULE_H */
