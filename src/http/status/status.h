/* What the console shows of the site's traffic and health. */

#ifndef NGX_HTTP_AG_STATUS_H
#define NGX_HTTP_AG_STATUS_H

#include "http/request.h"


/* As the request is settled. */
ngx_int_t ngx_http_ag_count_traffic(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_STATUS_H */
