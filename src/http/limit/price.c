/* Finds which zones a request owes, how much, and under which keys. */

#include "http/caller.h"
#include "http/limit/bill.h"
#include "http/limit/limit.h"


ag_hot ngx_int_t
ngx_http_ag_limit_collect(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_stop_t            here, *stop;
    ngx_http_ag_limit_loc_conf_t *llcf;

    llcf = ngx_http_get_module_loc_conf(rq->r, ngx_http_ag_limit_module);

    if (llcf->first == NULL) {
        return NGX_OK;
    }

    here = (ngx_http_ag_stop_t){ NULL, llcf->first,
                                 ngx_http_ag_location_mode(rq->r) };

    if (rq->bill == NULL) {
        rq->bill = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_bill_t));
        if (rq->bill == NULL) {
            return NGX_ERROR;
        }

        *rq->bill = (ngx_http_ag_bill_t){ .stops = here };
        ngx_queue_init(&rq->bill->waiter);
    }

    for (stop = &rq->bill->stops;
         stop->limits != here.limits || stop->mode != here.mode;
         stop = stop->next)
    {
        if (stop->next == NULL) {
            stop->next = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_stop_t));
            if (stop->next == NULL) {
                return NGX_ERROR;
            }

            *stop->next = here;
        }
    }

    return NGX_OK;
}


/* An IPv6 host can choose any address of its /64. */
static ag_str_t
ngx_http_ag_address_value(ngx_http_ag_request_t *rq)
{
    uint64_t     word;
    ag_address_t address = rq->subject.address;

    if (address.high == 0 && address.low == 0) {
        return ag_literal("");
    }

    word = htobe64(ag_address_is_ipv4(address) ? address.low : address.high);

    return ag_str(memcpy(rq->bill->address, &word, sizeof(word)), sizeof(word));
}


static ngx_int_t
ngx_http_ag_key_value(ngx_http_ag_request_t        *rq,
                      const ngx_http_ag_zone_key_t *key, ag_str_t *value)
{
    ngx_str_t text;

    switch (key->kind) {

    case NGX_HTTP_AG_KEY_IP:
        *value = ngx_http_ag_address_value(rq);
        return NGX_OK;

    case NGX_HTTP_AG_KEY_SESSION:
        return ngx_http_ag_caller_get(rq, NGX_HTTP_AG_SESSION, value);

    case NGX_HTTP_AG_KEY_ACCOUNT:
        return ngx_http_ag_caller_get(rq, NGX_HTTP_AG_ACCOUNT, value);

    case NGX_HTTP_AG_KEY_AGENT:
        *value = ag_subject_is_proven(&rq->subject) ? rq->subject.bot->name
                                                    : ag_literal("");
        return NGX_OK;

    case NGX_HTTP_AG_KEY_PASS:
        *value = rq->subject.pass;
        return NGX_OK;

    default: /* NGX_HTTP_AG_KEY_VALUE */
        if (ngx_http_complex_value(rq->r, key->value, &text) != NGX_OK) {
            return NGX_ERROR;
        }

        *value = ngx_http_ag_str(text);
        return NGX_OK;
    }
}


static ngx_int_t
ngx_http_ag_bill_add(ngx_http_ag_request_t     *rq,
                     const ngx_http_ag_limit_t *limit)
{
    ag_str_t                      value = ag_string("");
    ngx_uint_t                    i;
    ag_table_key_t                seed;
    ngx_http_ag_charge_t        **link;
    const ngx_http_ag_zone_key_t *keys = limit->zone->keys.elts;

    /* A zone is charged once, at the highest cost that any limit names. */
    for (link = &rq->bill->charges; *link; link = &(*link)->next) {
        if ((*link)->zone == limit->zone) {
            (*link)->cost = ngx_max((*link)->cost, limit->cost);
            return NGX_OK;
        }
    }

    for (i = 0; i < limit->zone->keys.nelts && value.len == 0; i++) {
        if (ngx_http_ag_key_value(rq, &keys[i], &value) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    if (value.len == 0) {
        return NGX_OK;
    }

    *link = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_charge_t));
    if (*link == NULL) {
        return NGX_ERROR;
    }

    /* A dry run has buckets of its own, or it could cause a real refusal. */
    seed = keys[i - 1].seed;
    seed.word[0] ^= (rq->mode == NGX_HTTP_AG_DRY_RUN);

    **link = (ngx_http_ag_charge_t){
        .bill = rq->bill,
        .zone = limit->zone,
        .source = &keys[i - 1],
        .value = value,
        .key = ag_table_key_extend(seed, &value, 1),
        .cost = limit->cost,
    };

    /* Every request has pushed both out of the nearest cache. */
    ag_lease_prefetch(&ngx_http_ag_leases, (*link)->key);
    __builtin_prefetch((void *) limit->zone->results.own, 1);

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_bill_price(ngx_http_ag_request_t *rq, bool addresses_only)
{
    const ngx_http_ag_limit_t *limit;
    const ngx_http_ag_stop_t  *stop;

    for (stop = &rq->bill->stops; stop; stop = stop->next) {

        /* A dry location's limits refuse nothing, wherever the request goes. */
        if (stop->mode != rq->mode) {
            continue;
        }

        for (limit = stop->limits; limit; limit = limit->next) {
            if ((!addresses_only || limit->zone->by_address)
                && ag_selector_match(&limit->selector, &rq->subject)
                && ngx_http_ag_bill_add(rq, limit) != NGX_OK)
            {
                return NGX_ERROR;
            }
        }
    }

    return NGX_OK;
}
