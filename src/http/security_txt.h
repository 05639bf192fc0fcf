/* "agent_security_txt": serves the file, and knows the site's contact. */

#ifndef NGX_HTTP_AG_SECURITY_TXT_H
#define NGX_HTTP_AG_SECURITY_TXT_H

#include "http/bridge.h"


/* A URI, or empty where the request's server has no such file. */
ag_str_t ngx_http_ag_site_contact(ngx_http_request_t *r);

#endif /* NGX_HTTP_AG_SECURITY_TXT_H */
