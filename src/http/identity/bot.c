#include "http/identity/bot.h"
#include "core/signer_url.h"
#include "http/conf.h"


typedef struct {
    ag_bot_t       bot;
    ag_bot_proof_t proof;
    ngx_array_t    tokens; /* of ag_str_t */
    ngx_array_t    urls;   /* of ag_signer_url_t * */
    ag_str_t       jwks;
} ngx_http_ag_bot_entry_t;


static const char *
ngx_http_ag_param_name(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    if (value->len == 0 || value->data[0] == '!'
        || strpbrk((char *) value->data, ",="))
    {
        return "a name has no \",\" or \"=\", and does not begin with \"!\"";
    }

    return ngx_http_ag_param_text(cf, value, field);
}


static const char *
ngx_http_ag_param_purpose(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_error_t error;

    return ag_purpose_parse(ngx_http_ag_str(*value), field, &error)
               ? NGX_CONF_OK
               : ngx_http_ag_conf_cure(cf, error.text);
}


/* "token=off" makes the array and leaves it empty. */
static const char *
ngx_http_ag_param_token(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_array_t *tokens = field;

    ag_str_t  *token;
    ag_error_t error;

    token = ngx_http_ag_conf_push(cf, tokens, sizeof(ag_str_t));
    if (token == NULL) {
        return NGX_CONF_ERROR;
    }

    *token = ngx_http_ag_str(*value);

    if (ag_str_case_equal(*token, ag_literal("off"))) {
        tokens->nelts--;
        return NGX_CONF_OK;
    }

    return ag_user_agent_token_check(*token, &error)
               ? NGX_CONF_OK
               : ngx_http_ag_conf_cure(cf, error.text);
}


static const char *
ngx_http_ag_param_match(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_pool_t           pool;
    ag_error_t          error;
    const ag_pattern_t *pattern;

    pool = ngx_http_ag_pool(cf->pool);

    pattern = ag_pattern_compile(&pool, ngx_http_ag_str(*value), false, &error);
    if (pattern == NULL) {
        return ngx_http_ag_conf_cure(cf, error.text);
    }

    *(const ag_pattern_t **) field = pattern;

    return NGX_CONF_OK;
}


static const char *
ngx_http_ag_param_ranges(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_range_t            range;
    ag_error_t            error;
    ngx_http_ag_source_t *list, **slot;

    if (ag_range_parse(ngx_http_ag_str(*value), &range, &error)) {
        return "ranges= takes a URL or a file; give an address with cidr=";
    }

    list = ngx_http_ag_source_add(cf, NGX_HTTP_AG_SOURCE_LIST,
                                  ngx_http_ag_str(*value));
    slot = ngx_http_ag_conf_push(cf, field, sizeof(void *));

    if (list == NULL || slot == NULL) {
        return NGX_CONF_ERROR;
    }

    *slot = list;

    if (list->origin == NGX_HTTP_AG_SOURCE_PINNED
        && ngx_time() - list->state.confirmed > NGX_HTTP_AG_LIST_LIFETIME)
    {
        ngx_conf_log_error(NGX_LOG_WARN, cf, 0,
                           "\"%s\" is over 7 days old, so it proves a name but "
                           "disproves none; renew it and reload",
                           list->name);
    }

    return NGX_CONF_OK;
}


static const char *
ngx_http_ag_param_cidr(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_array_t *cidrs = field;

    bool        wide;
    const char *cure;
    ag_range_t *range;

    cure = ngx_http_ag_param_range(cf, value, cidrs);
    if (cure != NGX_CONF_OK) {
        return cure;
    }

    range = (ag_range_t *) cidrs->elts + cidrs->nelts - 1;

    /* Over an IPv4 /8 or an IPv6 /16, as in a list. */
    wide = ag_address_is_ipv4(range->first)
               ? (range->last.low - range->first.low) >> 24
               : (range->last.high - range->first.high) >> 48;

    if (wide
        && !(ag_address_is_private(range->first)
             && ag_address_is_private(range->last)))
    {
        ngx_conf_log_error(NGX_LOG_WARN, cf, 0,
                           "\"cidr=%V\" lets strangers prove this name; give "
                           "only the bot's own addresses",
                           value);
    }

    return NGX_CONF_OK;
}


static const char *
ngx_http_ag_param_rdns(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_str_t *slot, suffix;

    suffix = ngx_http_ag_str(*value);
    suffix = ag_str_skip(suffix, suffix.data[0] == '.');
    suffix.len -= (suffix.len && suffix.data[suffix.len - 1] == '.');

    ngx_strlow(value->data, value->data, value->len);

    if (strspn((char *) value->data, "abcdefghijklmnopqrstuvwxyz0123456789-.")
            != value->len
        || ngx_strstr(value->data, "..")
        || memchr(suffix.data, '.', suffix.len) == NULL)
    {
        return "write a domain, such as rdns=crawl.example.com";
    }

    slot = ngx_http_ag_conf_push(cf, field, sizeof(ag_str_t));
    if (slot == NULL) {
        return NGX_CONF_ERROR;
    }

    *slot = suffix;

    return NGX_CONF_OK;
}


static const char *
ngx_http_ag_param_signer(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_signer_url_t *url, **slot;

    url = ngx_palloc(cf->pool, sizeof(ag_signer_url_t));
    slot = ngx_http_ag_conf_push(cf, field, sizeof(void *));

    if (url == NULL || slot == NULL) {
        return NGX_CONF_ERROR;
    }

    *slot = url;

    return ag_signer_url_parse(ngx_http_ag_str(*value), true, url)
               ? NGX_CONF_OK
               : "write the URL that it sends in Signature-Agent, such as "
                 "signer=https://agent.example";
}


static const char *
ngx_http_ag_param_contact(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    if (ngx_strchr(value->data, ':') == NULL) {
        return "write a URI, such as contact=mailto:abuse@example.com";
    }

    return ngx_http_ag_param_text(cf, value, field);
}


static char *
ngx_http_ag_bot_add_signers(ngx_conf_t *cf, ngx_http_ag_bot_entry_t *entry)
{
    ag_str_t              keys;
    ngx_uint_t            i;
    ag_signer_url_t     **urls = entry->urls.elts;
    ngx_http_ag_signer_t *signer;

    if (entry->jwks.len && entry->urls.nelts == 0) {
        return "has jwks= but no signer=; add the URL that the bot sends in "
               "Signature-Agent";
    }

    if (entry->jwks.len && ngx_strstr(entry->jwks.data, "://")) {
        return "takes a file in jwks=; keys at a URL are named by signer=";
    }

    for (i = 0; i < entry->urls.nelts; i++) {
        signer = ngx_http_ag_conf_push(cf, &entry->proof.signers,
                                       sizeof(ngx_http_ag_signer_t));
        if (signer == NULL) {
            return NGX_CONF_ERROR;
        }

        signer->name = urls[i]->name;
        signer->wildcard =
            (memchr(signer->name.data, '*', signer->name.len) != NULL);
        signer->keys = NULL;

        if (entry->jwks.len || !signer->wildcard) {
            keys = entry->jwks.len ? entry->jwks : urls[i]->directory;

            signer->keys =
                ngx_http_ag_source_add(cf, NGX_HTTP_AG_SOURCE_KEYS, keys);
            if (signer->keys == NULL) {
                return NGX_CONF_ERROR;
            }
        }

        entry->bot.signs = true;
    }

    return NGX_CONF_OK;
}


static bool
ngx_http_ag_proof_pins_list(const ag_bot_proof_t *proof)
{
    ngx_uint_t             i;
    ngx_http_ag_source_t **lists = proof->lists.elts;

    for (i = 0; i < proof->lists.nelts; i++) {
        if (lists[i]->origin == NGX_HTTP_AG_SOURCE_PINNED) {
            return true;
        }
    }

    return false;
}


/* One jwks= serves all of an entry's signers. */
static bool
ngx_http_ag_proof_pins_keys(const ag_bot_proof_t *proof)
{
    const ngx_http_ag_signer_t *first = proof->signers.elts;

    return proof->signers.nelts && first->keys
           && first->keys->origin == NGX_HTTP_AG_SOURCE_PINNED;
}


/* A parameter that only the earlier entry has, of those that operators add. */
static const char *
ngx_http_ag_proof_lost(const ag_bot_proof_t *earlier,
                       const ag_bot_proof_t *later)
{
    ngx_uint_t        i;
    const ag_range_t *cidrs = earlier->cidrs.elts;
    const ag_ranges_t kept = { later->cidrs.elts, later->cidrs.nelts };

    for (i = 0; i < earlier->cidrs.nelts; i++) {
        if (!ag_ranges_contain(kept, cidrs[i].first)
            || !ag_ranges_contain(kept, cidrs[i].last))
        {
            return "cidr=";
        }
    }

    if (ngx_http_ag_proof_pins_list(earlier)
        && !ngx_http_ag_proof_pins_list(later)) {
        return "file in ranges=";
    }

    if (ngx_http_ag_proof_pins_keys(earlier)
        && !ngx_http_ag_proof_pins_keys(later)) {
        return "jwks=";
    }

    return NULL;
}


static void
ngx_http_ag_bot_enter(ngx_conf_t *cf, ag_bot_t *bot)
{
    const char     *lost;
    const ag_bot_t *earlier;

    earlier = ag_catalog_add(&ngx_http_ag_main_conf(cf)->catalog, bot);
    lost = earlier ? ngx_http_ag_proof_lost(earlier->proof, bot->proof) : NULL;

    if (lost) {
        ngx_conf_log_error(NGX_LOG_WARN, cf, 0,
                           "this replaces an earlier \"%*s\", whose %s is "
                           "lost; if that one is yours, move it after the "
                           "catalog's \"include\"",
                           ngx_http_ag_fmt(bot->name), lost);
    }
}


/* The domain whose list, or else whose DNS, vouches for the bot's addresses. */
static ag_str_t
ngx_http_ag_bot_domain(const ag_bot_proof_t *proof)
{
    ag_str_t               url;
    ngx_http_ag_source_t **lists = proof->lists.elts;

    if (proof->lists.nelts && lists[0]->origin == NGX_HTTP_AG_SOURCE_LISTED) {
        url = ag_cstr(lists[0]->name);

        (void) ag_str_cut(&url, '/');
        (void) ag_str_cut(&url, '/');
        url = ag_str_cut(&url, '/');

        return memchr(url.data, '@', url.len) ? ag_literal("") : url;
    }

    return proof->suffixes.nelts ? *(ag_str_t *) proof->suffixes.elts
                                 : ag_literal("");
}


#define ngx_http_ag_entry_field(member)                                        \
    offsetof(ngx_http_ag_bot_entry_t, member)

static const ngx_http_ag_param_t ngx_http_ag_bot_params[] = {
    { "operator", ngx_http_ag_param_name,
      ngx_http_ag_entry_field(bot.operator_name), false },
    { "purpose", ngx_http_ag_param_purpose,
      ngx_http_ag_entry_field(bot.purpose), false },
    { "token", ngx_http_ag_param_token, ngx_http_ag_entry_field(tokens), true },
    { "match", ngx_http_ag_param_match, ngx_http_ag_entry_field(bot.pattern),
      false },
    { "ranges", ngx_http_ag_param_ranges, ngx_http_ag_entry_field(proof.lists),
      true },
    { "cidr", ngx_http_ag_param_cidr, ngx_http_ag_entry_field(proof.cidrs),
      true },
    { "rdns", ngx_http_ag_param_rdns, ngx_http_ag_entry_field(proof.suffixes),
      true },
    { "disprove", ngx_http_ag_param_flag,
      ngx_http_ag_entry_field(proof.disproves), false },
    { "signer", ngx_http_ag_param_signer, ngx_http_ag_entry_field(urls), true },
    { "jwks", ngx_http_ag_param_text, ngx_http_ag_entry_field(jwks), false },
    { "contact", ngx_http_ag_param_contact,
      ngx_http_ag_entry_field(bot.contact), false },
    { NULL },
};


char *
ngx_http_ag_bot(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    char                    *rv;
    ngx_str_t               *name;
    const char              *cure;
    ngx_array_t             *cidrs;
    ngx_http_ag_bot_entry_t *entry;

    entry = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_bot_entry_t));
    if (entry == NULL) {
        return NGX_CONF_ERROR;
    }

    entry->bot.proof = &entry->proof;
    entry->proof.disproves = 1;

    name = (ngx_str_t *) cf->args->elts + 1;
    cure = ngx_http_ag_param_name(cf, name, &entry->bot.name);

    if (cure != NGX_CONF_OK) {
        return ngx_http_ag_conf_error(cf,
                                      "\"agent_bot\" begins with the bot's "
                                      "name, not \"%V\": %s",
                                      name, cure);
    }

    if (ngx_http_ag_conf_params(cf, 2, ngx_http_ag_bot_params, NULL, entry)
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (entry->bot.operator_name.len == 0 || !entry->bot.purpose) {
        return "needs both operator= and purpose=";
    }

    if (entry->tokens.elts == NULL) {
        cure = ngx_http_ag_param_token(cf, name, &entry->tokens);

        if (cure == NGX_CONF_ERROR) {
            return NGX_CONF_ERROR;
        }

        if (cure != NGX_CONF_OK) {
            return ngx_http_ag_conf_error(cf,
                                          "the name \"%V\" needs a token= "
                                          "beside it: %s",
                                          name, cure);
        }
    }

    entry->bot.domain = ngx_http_ag_bot_domain(&entry->proof);
    entry->bot.verifiable = ngx_http_ag_bot_has_addresses(&entry->bot)
                            || entry->proof.suffixes.nelts;
    entry->bot.tokens = entry->tokens.elts;
    entry->bot.ntokens = entry->tokens.nelts;

    cidrs = &entry->proof.cidrs;
    cidrs->nelts = ag_ranges_merge(cidrs->elts, cidrs->nelts).count;

    rv = ngx_http_ag_bot_add_signers(cf, entry);

    if (rv == NGX_CONF_OK) {
        ngx_http_ag_bot_enter(cf, &entry->bot);
    }

    return rv;
}


void
ngx_http_ag_bots_want_sources(const ag_catalog_t *catalog)
{
    ngx_uint_t             i;
    const ag_bot_t        *bot;
    ngx_http_ag_signer_t  *signers;
    ngx_http_ag_source_t **lists;

    for (bot = catalog->latest; bot; bot = bot->earlier) {
        lists = bot->proof->lists.elts;
        signers = bot->proof->signers.elts;

        for (i = 0; i < bot->proof->lists.nelts; i++) {
            lists[i]->wanted = true;
        }

        for (i = 0; i < bot->proof->signers.nelts; i++) {
            if (signers[i].keys) {
                signers[i].keys->wanted = true;
            }
        }
    }
}
