/* The calls below "api/approvals". */

#ifndef NGX_HTTP_AG_APPROVAL_ROUTES_H
#define NGX_HTTP_AG_APPROVAL_ROUTES_H

#include "http/api.h"


extern const ngx_http_ag_api_route_t ngx_http_ag_approval_routes[];

#endif /* NGX_HTTP_AG_APPROVAL_ROUTES_H */
