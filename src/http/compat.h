/* All that differs between versions and builds of nginx. */

#ifndef NGX_HTTP_AG_COMPAT_H
#define NGX_HTTP_AG_COMPAT_H

#include "http/bridge.h"


static ngx_inline bool
ngx_http_ag_is_tls(const ngx_connection_t *c)
{
#if (NGX_SSL)
    return c->ssl != NULL;
#else
    return false;
#endif
}


/* Such as "1.3"; empty without TLS. */
static ngx_inline ag_str_t
ngx_http_ag_tls_version(const ngx_connection_t *c)
{
#if (NGX_SSL)
    if (c->ssl) {
        ag_str_t version = ag_cstr(SSL_get_version(c->ssl->connection));

        (void) ag_str_cut(&version, 'v');

        return version;
    }
#endif

    return ag_literal("");
}


static ngx_inline ag_str_t
ngx_http_ag_tls_cipher(const ngx_connection_t *c)
{
#if (NGX_SSL)
    if (c->ssl) {
        return ag_cstr(SSL_get_cipher_name(c->ssl->connection));
    }
#endif

    return ag_literal("");
}


/* False under "resolver ... ipv4=off" or "ipv6=off". */
static ngx_inline bool
ngx_http_ag_resolver_asks_for(const ngx_resolver_t *resolver, bool ipv4)
{
#if (nginx_version >= 1023001)
    if (ipv4) {
        return resolver->ipv4;
    }
#endif

    return ipv4 || resolver->ipv6;
}


/*
 * The ":authority" of HTTP/2 or HTTP/3 where nginx makes no Host header of it;
 * otherwise empty.
 */
static ngx_inline ag_str_t
ngx_http_ag_pseudo_authority(const ngx_http_request_t *r)
{
    if (r->http_version < NGX_HTTP_VERSION_20 || r->host_start == NULL) {
        return ag_literal("");
    }

    return ag_str(r->host_start, r->host_end - r->host_start);
}

#endif /* NGX_HTTP_AG_COMPAT_H */
