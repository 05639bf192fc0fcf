/*
 * Whether "server_name" really names a host.  A server that answers for any
 * host would otherwise accept signatures that were made for other sites.
 */

#ifndef NGX_HTTP_AG_SERVER_NAMES_H
#define NGX_HTTP_AG_SERVER_NAMES_H

#include "http/bridge.h"


/* Copies the present server's names, which nginx frees after loading. */
ngx_int_t ngx_http_ag_server_names_copy(ngx_conf_t *cf, ngx_array_t *names);

bool ngx_http_ag_server_names_match(const ngx_array_t *names, ag_str_t host);

#endif /* NGX_HTTP_AG_SERVER_NAMES_H */
