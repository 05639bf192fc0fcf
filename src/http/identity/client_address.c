#include "http/identity/client_address.h"
#include "core/forwarded.h"
#include "http/conf.h"
#include "http/headers.h"


void
ngx_http_ag_realip_note(ngx_conf_t *cf, ngx_http_ag_realip_t *realip)
{
    ngx_array_t **trusted;

    if (realip->module == NULL) {
        realip->module =
            ngx_http_ag_conf_find_module(cf, "ngx_http_realip_module");
    }

    /* Its configuration begins with the addresses of "set_real_ip_from". */
    if (realip->module) {
        trusted = ngx_http_conf_get_module_loc_conf(cf, (*realip->module));
        realip->configured |= (*trusted != NULL);
    }
}


ngx_int_t
ngx_http_ag_realip_find(ngx_conf_t *cf, ngx_http_ag_realip_t *realip)
{
    ngx_str_t                  name = ngx_string("realip_remote_addr");
    ngx_array_t               *first;
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    first = &cmcf->phases[NGX_HTTP_POST_READ_PHASE].handlers;

    if (!realip->configured || first->nelts == 0) {
        return NGX_OK;
    }

    /* No other module of nginx's own has a handler in the first phase. */
    realip->handler = *(ngx_http_handler_pt *) first->elts;
    realip->peer_index = ngx_http_get_variable_index(cf, &name);

    return realip->peer_index == NGX_ERROR ? NGX_ERROR : NGX_OK;
}


static void
ngx_http_ag_client_take(ngx_http_request_t *r, ngx_http_ag_client_t *client)
{
    if (!ag_address_from_sockaddr(r->connection->sockaddr, &client->address)) {
        client->address = (ag_address_t){ 0, 0 };
    }
}


ag_hot ngx_int_t
ngx_http_ag_client_read(ngx_http_request_t         *r,
                        const ngx_http_ag_realip_t *realip,
                        ngx_http_ag_client_t       *client)
{
    ngx_pool_cleanup_t        *cln;
    ngx_http_variable_value_t *peer;

    if (realip->handler == NULL) {
        ngx_http_ag_client_take(r, client);
        return NGX_OK;
    }

    /*
     * realip leaves the peer's text where it is, and gives the client another.
     */
    peer = ngx_http_get_indexed_variable(r, realip->peer_index);
    if (peer == NULL) {
        return NGX_ERROR;
    }

    client->resolved = (r->connection->addr_text.data != peer->data);
    ngx_http_ag_client_take(r, client);

    if (client->resolved) {
        return NGX_OK;
    }

    /*
     * A location's own "realip" acts only after the rules have.  So let it
     * act now, look, and undo that with the cleanup that it has just added.
     */

    if (realip->handler(r) != NGX_DECLINED) {
        return NGX_ERROR;
    }

    if (r->connection->addr_text.data != peer->data) {
        client->resolved = true;
        ngx_http_ag_client_take(r, client);

        cln = r->pool->cleanup;
        cln->handler(cln->data);
        cln->handler = NULL;

        r->ctx[realip->module->ctx_index] = NULL;
    }

    return NGX_OK;
}


/*
 * "realip" stops at the first hop that it does not trust, which may be a CDN.
 */
static ag_str_t
ngx_http_ag_client_earlier_hop(ngx_http_request_t *r, ag_address_t resolved)
{
    size_t           i;
    ag_str_t         node;
    ngx_table_elt_t *h;

    static const struct {
        ag_str_t name;
        ag_str_t (*first)(ag_str_t value);
    } chains[] = {
        { ag_string("x-forwarded-for"), ag_forwarded_first_entry },
        { ag_string("forwarded"), ag_forwarded_first_for },
    };

    for (i = 0; i < ag_countof(chains); i++) {
        h = ngx_http_ag_header_find(r, chains[i].name);
        node = h ? chains[i].first(ngx_http_ag_str(h->value)) : ag_literal("");

        if (node.len && !ag_forwarded_node_is(node, resolved)) {
            return chains[i].name;
        }
    }

    return ag_literal("");
}


ag_hot ag_str_t
ngx_http_ag_client_proxy_sign(ngx_http_request_t         *r,
                              const ngx_http_ag_client_t *client)
{
    size_t                i;
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk;

    static const ag_str_t names[] = {
        ag_string("x-forwarded-for"),
        ag_string("forwarded"),
        ag_string("x-real-ip"),
        ag_string("cf-connecting-ip"),
        ag_string("true-client-ip"),
        ag_string("fastly-client-ip"),
        ag_string("x-client-ip"),
        ag_string("x-cluster-client-ip"),
        ag_string("x-azure-clientip"),
        ag_string("fly-client-ip"),
        ag_string("cloudfront-viewer-address"),
    };

    if (client->resolved) {
        return ngx_http_ag_client_earlier_hop(r, client->address);
    }

    walk = ngx_http_ag_headers(&r->headers_in.headers);

    while ((h = ngx_http_ag_headers_next(&walk))) {

        /* So that each name is a constant, and most fail by their length. */
#pragma GCC unroll 16
        for (i = 0; i < ag_countof(names); i++) {
            if (ag_str_equal(ngx_http_ag_header_name(h), names[i])) {
                return names[i];
            }
        }
    }

    return r->connection->proxy_protocol ? ag_literal("PROXY protocol")
                                         : ag_literal("");
}
