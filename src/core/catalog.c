#include "core/catalog.h"


const ag_str_t ag_purpose_names[AG_PURPOSE_COUNT] = {
    [AG_PURPOSE_NONE] = ag_string(""),
    [AG_PURPOSE_TRAINING] = ag_string("training"),
    [AG_PURPOSE_AI_SEARCH] = ag_string("ai_search"),
    [AG_PURPOSE_ASSISTANT] = ag_string("assistant"),
    [AG_PURPOSE_AGENT] = ag_string("agent"),
    [AG_PURPOSE_HOSTED] = ag_string("hosted"),
    [AG_PURPOSE_SEARCH] = ag_string("search"),
    [AG_PURPOSE_PREVIEW] = ag_string("preview"),
    [AG_PURPOSE_FEED] = ag_string("feed"),
    [AG_PURPOSE_MONITOR] = ag_string("monitor"),
    [AG_PURPOSE_SEO] = ag_string("seo"),
    [AG_PURPOSE_ARCHIVE] = ag_string("archive"),
    [AG_PURPOSE_SCANNER] = ag_string("scanner"),
    [AG_PURPOSE_WEBHOOK] = ag_string("webhook"),
    [AG_PURPOSE_TOOL] = ag_string("tool"),
    [AG_PURPOSE_OTHER] = ag_string("other"),
};


bool
ag_purpose_parse(ag_str_t text, ag_purpose_t *purpose, ag_error_t *error)
{
    for (*purpose = AG_PURPOSE_NONE + 1; *purpose < AG_PURPOSE_COUNT;
         (*purpose)++) {
        if (ag_str_case_equal(text, ag_purpose_names[*purpose])) {
            return true;
        }
    }

    return ag_error_set(
        error,
        "unknown purpose \"%.*s\"; use training, ai_search, "
        "assistant, agent, hosted, search, preview, feed, "
        "monitor, seo, archive, scanner, webhook, tool or other",
        (int) text.len, text.data);
}


const ag_bot_t *
ag_catalog_add(ag_catalog_t *catalog, ag_bot_t *bot)
{
    ag_bot_t **link, *replaced = NULL;

    for (link = &catalog->latest; *link; link = &(*link)->earlier) {
        if (ag_str_case_equal((*link)->name, bot->name)) {
            replaced = *link;
            *link = replaced->earlier;
            break;
        }
    }

    bot->earlier = catalog->latest;
    catalog->latest = bot;

    return replaced;
}


bool
ag_catalog_finish(ag_catalog_t *catalog, const ag_pool_t *pool)
{
    size_t                 i, count;
    ag_bot_t              *bot, **pattern, **signer;
    ag_user_agent_token_t *tokens, *token;

    count = 0;
    pattern = &catalog->latest_pattern;
    signer = &catalog->latest_signer;

    for (bot = catalog->latest; bot; bot = bot->earlier) {
        count += bot->ntokens;
        bot->operator_id =
            ag_catalog_find_operator(catalog, bot->operator_name);

        if (bot->pattern) {
            *pattern = bot;
            pattern = &bot->earlier_pattern;
        }

        if (bot->signs) {
            *signer = bot;
            signer = &bot->earlier_signer;
        }
    }

    tokens = ag_pool_alloc(pool, count * sizeof(ag_user_agent_token_t));
    if (tokens == NULL) {
        return false;
    }

    token = tokens + count;

    for (bot = catalog->latest; bot; bot = bot->earlier) {
        for (i = bot->ntokens; i > 0; i--) {
            token--;
            token->text = bot->tokens[i - 1];
            token->bot = bot;
            token->weak = (bot->purpose == AG_PURPOSE_TOOL);
            token->app = (bot->purpose == AG_PURPOSE_SEARCH
                          || bot->purpose == AG_PURPOSE_PREVIEW
                          || bot->purpose == AG_PURPOSE_FEED);
        }
    }

    catalog->index = ag_user_agent_index_create(pool, tokens, count);

    return catalog->index != NULL;
}


const ag_bot_t *
ag_catalog_find_bot(const ag_catalog_t *catalog, ag_str_t name)
{
    const ag_bot_t *bot;

    bot = catalog->latest;

    while (bot && !ag_str_case_equal(bot->name, name)) {
        bot = bot->earlier;
    }

    return bot;
}


const ag_bot_t *
ag_catalog_find_operator(const ag_catalog_t *catalog, ag_str_t name)
{
    const ag_bot_t *bot;

    bot = catalog->latest;

    while (bot && !ag_str_case_equal(bot->operator_name, name)) {
        bot = bot->earlier;
    }

    return bot;
}


ag_user_agent_t
ag_catalog_match(const ag_catalog_t *catalog, ag_str_t user_agent)
{
    const ag_bot_t *bot;

    for (bot = catalog->latest_pattern; bot; bot = bot->earlier_pattern) {
        if (ag_pattern_match(bot->pattern, user_agent, false)) {
            return (ag_user_agent_t){ .bot = bot, .automated = true };
        }
    }

    return ag_user_agent_read(catalog->index, user_agent);
}
