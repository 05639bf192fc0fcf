/* Tells an AI operator's crawler that does not give its name by its address. */

#ifndef NGX_HTTP_AG_CRAWLER_ADDRESSES_H
#define NGX_HTTP_AG_CRAWLER_ADDRESSES_H

#include "core/address_filter.h"
#include "http/identity/bot.h"


typedef struct {
    ngx_array_t crawlers; /* of ag_bot_t *: the AI bots that have addresses */
    ngx_array_t others;   /* the other bots that have addresses */

    /* Each worker's own. */
    ngx_atomic_uint_t   generation;
    ngx_uint_t          versions; /* the sum of the lists' */
    bool                built;
    ag_address_filter_t filter;
} ngx_http_ag_crawlers_t;


ngx_int_t ngx_http_ag_crawlers_init(ngx_conf_t *cf, ngx_http_ag_crawlers_t *set,
                                    const ag_catalog_t *catalog);

/*
 * If the subject's address is such a crawler's, names the subject as far as
 * the bots that share the address agree, and gives true.
 */
bool ngx_http_ag_crawlers_claim(ngx_http_ag_crawlers_t *set,
                                ag_subject_t           *subject);

#endif /* NGX_HTTP_AG_CRAWLER_ADDRESSES_H */
