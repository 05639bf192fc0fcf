/* The "agent_bot" directive, and the means of proof that it gives a bot. */

#ifndef NGX_HTTP_AG_BOT_H
#define NGX_HTTP_AG_BOT_H

#include "http/identity/source.h"


typedef struct {
    ag_str_t              name; /* as ag_signer_url_parse() spells it */
    bool                  wildcard;
    ngx_http_ag_source_t *keys; /* NULL for a wildcard without jwks= */
} ngx_http_ag_signer_t;

struct ag_bot_proof_s {
    ngx_array_t cidrs;    /* of ag_range_t, merged */
    ngx_array_t lists;    /* of ngx_http_ag_source_t * */
    ngx_array_t suffixes; /* of ag_str_t */
    ngx_array_t signers;  /* of ngx_http_ag_signer_t */
    ngx_flag_t  disproves;
};


static ngx_inline bool
ngx_http_ag_bot_has_addresses(const ag_bot_t *bot)
{
    return bot->proof->cidrs.nelts || bot->proof->lists.nelts;
}


char *ngx_http_ag_bot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);

/* Marks the sources of the bots that no later entry has replaced. */
void ngx_http_ag_bots_want_sources(const ag_catalog_t *catalog);

#endif /* NGX_HTTP_AG_BOT_H */
