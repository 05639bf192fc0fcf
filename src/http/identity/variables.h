/* $agent_class, and the other variables that say who is asking. */

#ifndef NGX_HTTP_AG_IDENTITY_VARIABLES_H
#define NGX_HTTP_AG_IDENTITY_VARIABLES_H

#include "http/bridge.h"


ngx_int_t ngx_http_ag_identity_add_variables(ngx_conf_t *cf);

#endif /* NGX_HTTP_AG_IDENTITY_VARIABLES_H */
