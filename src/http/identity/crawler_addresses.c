#include "http/identity/crawler_addresses.h"
#include "http/conf.h"
#include "http/identity/address_proof.h"


static bool
ngx_http_ag_is_ai(const ag_bot_t *bot)
{
    return bot->purpose == AG_PURPOSE_TRAINING
           || bot->purpose == AG_PURPOSE_AI_SEARCH
           || bot->purpose == AG_PURPOSE_ASSISTANT
           || bot->purpose == AG_PURPOSE_AGENT;
}


ngx_int_t
ngx_http_ag_crawlers_init(ngx_conf_t *cf, ngx_http_ag_crawlers_t *set,
                          const ag_catalog_t *catalog)
{
    const ag_bot_t *bot, **slot;

    for (bot = catalog->latest; bot; bot = bot->earlier) {

        /* Addresses that are too unsure to disprove a name accuse nobody. */
        if (!ngx_http_ag_bot_has_addresses(bot)
            || (ngx_http_ag_is_ai(bot) && !bot->proof->disproves))
        {
            continue;
        }

        slot = ngx_http_ag_conf_push(
            cf, ngx_http_ag_is_ai(bot) ? &set->crawlers : &set->others,
            sizeof(ag_bot_t *));
        if (slot == NULL) {
            return NGX_ERROR;
        }

        *slot = bot;
    }

    return NGX_OK;
}


/* Versions only grow, so their sum changes when any list does. */
static ngx_uint_t
ngx_http_ag_crawlers_sync(const ngx_http_ag_crawlers_t *set,
                          ag_address_filter_t          *filter)
{
    ngx_uint_t             i, j, versions;
    const ag_bot_t       **bots = set->crawlers.elts;
    const ag_bot_proof_t  *proof;
    ngx_http_ag_source_t **lists;

    for (i = 0, versions = 0; i < set->crawlers.nelts; i++) {
        proof = bots[i]->proof;
        lists = proof->lists.elts;

        if (filter) {
            ag_address_filter_add(
                filter, (ag_ranges_t){ proof->cidrs.elts, proof->cidrs.nelts });
        }

        for (j = 0; j < proof->lists.nelts; j++) {
            ngx_http_ag_source_sync(lists[j]);
            versions += lists[j]->state.version;

            if (filter) {
                ag_address_filter_add(filter, lists[j]->ranges);
            }
        }
    }

    return versions;
}


static void
ngx_http_ag_crawlers_refresh(ngx_http_ag_crawlers_t *set)
{
    set->generation = ngx_http_ag_sources_generation();

    if (!set->built || ngx_http_ag_crawlers_sync(set, NULL) != set->versions) {
        ngx_memzero(&set->filter, sizeof(ag_address_filter_t));

        set->versions = ngx_http_ag_crawlers_sync(set, &set->filter);
        set->built = true;
    }
}


/* A search engine looks at pages as a browser too, to catch cloaking. */
static bool
ngx_http_ag_crawlers_share(const ngx_http_ag_crawlers_t *set,
                           ag_address_t                  address)
{
    ngx_uint_t       i;
    ag_reason_t      doubt;
    const ag_bot_t **bots = set->others.elts;

    for (i = 0; i < set->others.nelts; i++) {
        if (ngx_http_ag_bot_lists(bots[i], address, &doubt)) {
            return true;
        }
    }

    return false;
}


bool
ngx_http_ag_crawlers_claim(ngx_http_ag_crawlers_t *set, ag_subject_t *subject)
{
    bool             found;
    ngx_uint_t       i;
    ag_reason_t      doubt;
    const ag_bot_t **bots = set->crawlers.elts;

    if (!set->built || set->generation != ngx_http_ag_sources_generation()) {
        ngx_http_ag_crawlers_refresh(set);
    }

    if (!ag_address_filter_may_hold(&set->filter, subject->address)) {
        return false;
    }

    found = false;

    for (i = 0; i < set->crawlers.nelts; i++) {
        if (!ngx_http_ag_bot_lists(bots[i], subject->address, &doubt)
            || doubt != AG_REASON_NONE)
        {
            continue;
        }

        if (!found) {
            if (ngx_http_ag_crawlers_share(set, subject->address)) {
                return false;
            }

            ag_subject_name(subject, bots[i]);
            found = true;

            continue;
        }

        subject->bot = NULL;

        if (subject->purpose != bots[i]->purpose) {
            subject->purpose = AG_PURPOSE_NONE;
        }

        if (subject->operator_id != bots[i]->operator_id) {
            subject->operator_id = NULL;
        }
    }

    return found;
}
