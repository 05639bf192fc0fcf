/* A person in charge: the steps that serve the console and the admin API. */

#ifndef NGX_HTTP_AG_ADMIN_H
#define NGX_HTTP_AG_ADMIN_H

#include "http/request.h"


/* Finds out who asks for what, and sets rq->change for the log. */
ngx_int_t ngx_http_ag_admin_admit(ngx_http_ag_request_t *rq);

/* Makes the answer, for the location's handler to send. */
ngx_int_t ngx_http_ag_admin_act(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_ADMIN_H */
