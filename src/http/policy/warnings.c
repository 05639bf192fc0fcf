#include "http/policy/warnings.h"
#include "http/module.h"


static void
ngx_http_ag_warn(ngx_conf_t *cf, const ag_rule_t *rule, const char *warning)
{
    ngx_log_error(NGX_LOG_WARN, cf->log, 0, "%s in %*s", warning,
                  ngx_http_ag_fmt(rule->place));
}


static bool
ngx_http_ag_wants_impossible_proof(ngx_conf_t          *cf,
                                   const ag_selector_t *selector)
{
    unsigned        provable;
    const ag_bot_t *bot;

    if (!selector->favours || !selector->has_name
        || selector->classes
               & ~(1U << AG_CLASS_SIGNED | 1U << AG_CLASS_VERIFIED))
    {
        return false;
    }

    for (bot = ngx_http_ag_main_conf(cf)->catalog.latest; bot;
         bot = bot->earlier) {
        provable = (unsigned) bot->signs << AG_CLASS_SIGNED
                   | (unsigned) bot->verifiable << AG_CLASS_VERIFIED;

        if ((selector->classes & provable)
            && ag_selector_takes_name(selector, bot)) {
            return false;
        }
    }

    return true;
}


void
ngx_http_ag_warn_of_rule(ngx_conf_t *cf, const ag_rule_t *rule)
{
    if (ngx_http_ag_wants_impossible_proof(cf, &rule->selector)) {
        ngx_http_ag_warn(cf, rule,
                         "this never matches: it needs proof, which no bot "
                         "that it names can give; to trust the bare name, "
                         "which anyone can send, add class=anonymous");

    } else if (ag_rule_is_idle(rule)) {
        ngx_http_ag_warn(cf, rule,
                         "\"allow\" changes nothing: it spares a client only "
                         "the later rules of its own block; to lift an outer "
                         "block's, use \"agent_exempt\"");

    } else if (ag_rule_refuses_people_unawares(rule)) {
        ngx_http_ag_warn(cf, rule,
                         "a rule that only says whom it spares refuses people "
                         "too; add class=automated, or class=any if that is "
                         "meant,");
    }
}


void
ngx_http_ag_warn_of_unguarded(ngx_conf_t *cf, const ag_rule_block_t *block)
{
    ngx_http_ag_warn(
        cf, block->rules ? block->rules : block->exemptions,
        ngx_http_ag_in_use(cf)
            ? "\"agent_guard\" is off throughout this block: set "
              "it to \"on\" or \"dry_run\", or nothing applies "
              "the rule"
            : "\"agent_guard\" is off everywhere: set it to "
              "\"on\" or \"dry_run\", or nothing applies the rule");
}


/* An ordinary error page keeps the status; "=" leaves it to the new handler. */
static bool
ngx_http_ag_falls_back(const ngx_array_t *error_pages)
{
    ngx_uint_t           i;
    ngx_http_err_page_t *pages;

    for (i = 0; error_pages && i < error_pages->nelts; i++) {
        pages = error_pages->elts;

        if (pages[i].status == NGX_HTTP_NOT_FOUND) {
            return pages[i].overwrite == 0;
        }
    }

    return false;
}


void
ngx_http_ag_warn_of_fallback(ngx_conf_t *cf, const ag_rule_block_t *block,
                             const ngx_http_core_loc_conf_t *clcf)
{
    const ag_rule_t *rule = block->rules;

    while (rule && rule->action != AG_ACTION_HIDE) {
        rule = rule->next;
    }

    if (rule && ngx_http_ag_falls_back(clcf->error_pages)) {
        ngx_http_ag_warn(cf, rule,
                         "\"error_page 404 =\" may serve the very page that "
                         "\"hide\" refuses; fall back with \"try_files\", or "
                         "use \"deny\",");
    }
}
