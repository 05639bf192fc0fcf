/* The bots that a site knows by name. */

#ifndef AG_CATALOG_H
#define AG_CATALOG_H

#include "core/pattern.h"
#include "core/user_agent.h"


typedef enum {
    AG_PURPOSE_NONE = 0,
    AG_PURPOSE_TRAINING,
    AG_PURPOSE_AI_SEARCH,
    AG_PURPOSE_ASSISTANT,
    AG_PURPOSE_AGENT,
    AG_PURPOSE_HOSTED,
    AG_PURPOSE_SEARCH,
    AG_PURPOSE_PREVIEW,
    AG_PURPOSE_FEED,
    AG_PURPOSE_MONITOR,
    AG_PURPOSE_SEO,
    AG_PURPOSE_ARCHIVE,
    AG_PURPOSE_SCANNER,
    AG_PURPOSE_WEBHOOK,
    AG_PURPOSE_TOOL,
    AG_PURPOSE_OTHER,
    AG_PURPOSE_COUNT
} ag_purpose_t;

typedef struct ag_bot_s       ag_bot_t;
typedef struct ag_bot_proof_s ag_bot_proof_t; /* the caller's to define */

struct ag_bot_s {
    ag_str_t name;
    ag_str_t operator_name;
    ag_str_t contact;
    ag_str_t domain; /* of the operator, where its addresses' proof shows one */
    ag_purpose_t purpose;

    const ag_str_t     *tokens;
    size_t              ntokens;
    const ag_pattern_t *pattern; /* may be NULL */

    ag_bot_proof_t *proof;
    bool            signs;
    bool            verifiable; /* by its addresses */

    /* Set by the catalog. */
    ag_bot_t       *earlier;
    ag_bot_t       *earlier_pattern;
    ag_bot_t       *earlier_signer;
    const ag_bot_t *operator_id; /* the same for all of one operator's bots */
};

/* All zeros is an empty catalog. */
typedef struct {
    ag_bot_t              *latest;
    ag_bot_t              *latest_pattern; /* of those that have one */
    ag_bot_t              *latest_signer;  /* of those that sign */
    ag_user_agent_index_t *index;
} ag_catalog_t;


extern const ag_str_t ag_purpose_names[AG_PURPOSE_COUNT];

/* In any letter case.  The error lists the purposes. */
bool ag_purpose_parse(ag_str_t text, ag_purpose_t *purpose, ag_error_t *error);


/* Keeps the bot, in place of an earlier one of that name, which it gives. */
const ag_bot_t *ag_catalog_add(ag_catalog_t *catalog, ag_bot_t *bot);

/* Once, after the last bot is added.  False when there is no memory. */
bool ag_catalog_finish(ag_catalog_t *catalog, const ag_pool_t *pool);

/* Both take any letter case, and give NULL for a name that is unknown. */
const ag_bot_t *ag_catalog_find_bot(const ag_catalog_t *catalog, ag_str_t name);
const ag_bot_t *ag_catalog_find_operator(const ag_catalog_t *catalog,
                                         ag_str_t            name);

/* Tries the patterns, the latest first, and then the tokens. */
ag_user_agent_t ag_catalog_match(const ag_catalog_t *catalog,
                                 ag_str_t            user_agent);

#endif /* AG_CATALOG_H */
