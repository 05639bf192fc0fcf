#include "http/identity/address_proof.h"
#include "http/identity/rdns.h"


static ag_reason_t
ngx_http_ag_list_doubt(const ngx_http_ag_source_t *list)
{
    if (list->state.confirmed == 0) {
        return list->state.fault == NGX_HTTP_AG_SOURCE_MALFORMED
                   ? AG_REASON_LIST_MALFORMED
                   : AG_REASON_LIST_UNAVAILABLE;
    }

    return ngx_time() - list->state.confirmed > NGX_HTTP_AG_LIST_LIFETIME
               ? AG_REASON_LIST_STALE
               : AG_REASON_NONE;
}


bool
ngx_http_ag_bot_lists(const ag_bot_t *bot, ag_address_t address,
                      ag_reason_t *doubt)
{
    ngx_uint_t             i;
    ag_ranges_t            cidrs;
    ngx_http_ag_source_t **lists = bot->proof->lists.elts;

    cidrs = (ag_ranges_t){ bot->proof->cidrs.elts, bot->proof->cidrs.nelts };
    *doubt = AG_REASON_NONE;

    if (ag_ranges_contain(cidrs, address)) {
        return true;
    }

    for (i = 0; i < bot->proof->lists.nelts; i++) {
        ngx_http_ag_source_sync(lists[i]);

        if (ag_ranges_contain(lists[i]->ranges, address)) {
            *doubt = ngx_http_ag_list_doubt(lists[i]);
            return true;
        }

        if (*doubt == AG_REASON_NONE) {
            *doubt = ngx_http_ag_list_doubt(lists[i]);
        }
    }

    return false;
}


/* To turn a search engine away wrongly costs a site dear, so doubt wins. */
static ag_reason_t
ngx_http_ag_address_disproof(const ag_bot_t *bot, ag_reason_t list_doubt,
                             ag_reason_t dns)
{
    bool listed = ngx_http_ag_bot_has_addresses(bot);

    if (list_doubt != AG_REASON_NONE) {
        return list_doubt;
    }

    if (dns == AG_REASON_RDNS_FAILED
        || (dns == AG_REASON_RESOLVER_MISSING && !listed))
    {
        return dns;
    }

    if (!bot->proof->disproves) {
        return AG_REASON_LIST_PARTIAL;
    }

    return listed ? AG_REASON_ADDRESS_NOT_LISTED : AG_REASON_RDNS_MISMATCH;
}


ngx_int_t
ngx_http_ag_address_proof(ngx_http_ag_request_t      *rq,
                          const ngx_http_ag_client_t *client,
                          const ag_bot_t *bot, ngx_msec_t deadline,
                          ag_reason_t *reason)
{
    bool private, proxied;
    ngx_int_t   rc;
    ag_reason_t list_doubt, dns;

    if (!bot->verifiable) {
        *reason =
            bot->signs ? AG_REASON_NOT_SIGNED : AG_REASON_NO_PROOF_PUBLISHED;
        return NGX_OK;
    }

    private = ag_address_is_private(client->address);
    proxied = (ngx_http_ag_client_proxy_sign(rq->r, client).len != 0);

    /* The site's own proxy would lend its address to everyone. */
    if (private && proxied && !client->resolved) {
        *reason = AG_REASON_REALIP_MISSING;
        return NGX_OK;
    }

    if (ngx_http_ag_bot_lists(bot, client->address, &list_doubt)) {
        *reason = AG_REASON_ADDRESS_LISTED;
        return NGX_OK;
    }

    dns = AG_REASON_NONE;

    if (bot->proof->suffixes.nelts) {
        rc = ngx_http_ag_rdns_check(rq, &bot->proof->suffixes, deadline, &dns);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    if (dns == AG_REASON_RDNS_CONFIRMED) {
        *reason = dns;

    } else if (proxied) {
        *reason = AG_REASON_REALIP_MISSING;

    } else if (private) {
        *reason = AG_REASON_ADDRESS_PRIVATE;

    } else {
        *reason = ngx_http_ag_address_disproof(bot, list_doubt, dns);
    }

    return NGX_OK;
}
