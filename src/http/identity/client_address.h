/* The client's address as nginx has it, and whether that is only a proxy's. */

#ifndef NGX_HTTP_AG_CLIENT_ADDRESS_H
#define NGX_HTTP_AG_CLIENT_ADDRESS_H

#include "core/address.h"
#include "http/bridge.h"


/* The "realip" module; all NULL in an nginx without it. */
typedef struct {
    ngx_module_t       *module;
    ngx_http_handler_pt handler;
    ngx_int_t           peer_index; /* of $realip_remote_addr */
    bool                configured; /* in any block */
} ngx_http_ag_realip_t;

typedef struct {
    ag_address_t address;  /* unspecified on a Unix socket */
    bool         resolved; /* by "realip" */
} ngx_http_ag_client_t;


/* As each block is merged. */
void ngx_http_ag_realip_note(ngx_conf_t *cf, ngx_http_ag_realip_t *realip);

/* After the other modules have installed their handlers. */
ngx_int_t ngx_http_ag_realip_find(ngx_conf_t *cf, ngx_http_ag_realip_t *realip);

/* Takes the address that the present location will see. */
ngx_int_t ngx_http_ag_client_read(ngx_http_request_t         *r,
                                  const ngx_http_ag_realip_t *realip,
                                  ngx_http_ag_client_t       *client);

/*
 * The forwarding header that "realip" has left unresolved, or has not followed
 * back to its first address; empty if none.
 */
ag_str_t ngx_http_ag_client_proxy_sign(ngx_http_request_t         *r,
                                       const ngx_http_ag_client_t *client);

#endif /* NGX_HTTP_AG_CLIENT_ADDRESS_H */
