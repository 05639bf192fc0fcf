/* The operator's rules, block by block, and the verdict that they reach. */

#ifndef AG_RULES_H
#define AG_RULES_H

#include "core/selector.h"


/* From the mildest to the strictest. */
typedef enum {
    AG_ACTION_EXEMPT = 0,
    AG_ACTION_ALLOW,
    AG_ACTION_APPROVE,
    AG_ACTION_SANDBOX,
    AG_ACTION_CHALLENGE,
    AG_ACTION_MASK,
    AG_ACTION_DENY,
    AG_ACTION_HIDE,
    AG_ACTION_COUNT
} ag_action_t;

typedef struct ag_rule_s       ag_rule_t;
typedef struct ag_rule_block_s ag_rule_block_t;

struct ag_rule_s {
    ag_rule_t    *next;
    ag_selector_t selector;
    ag_action_t   action;
    ag_str_t      sandbox; /* its named location, with the "@" */
    ag_str_t      place;   /* file:line */
};

/* The rules of one http, server or location block.  Begins as all zeros. */
struct ag_rule_block_s {
    const ag_rule_block_t *outer;
    ag_rule_t             *rules;
    ag_rule_t             *exemptions;
    bool                   by_path; /* a location, which the path has chosen */
};

typedef struct {
    ag_action_t      action;
    const ag_rule_t *rule;   /* NULL when none has decided */
    bool             spared; /* allowed only because the path is always open */
} ag_verdict_t;


extern const ag_str_t ag_action_names[AG_ACTION_COUNT];


/* False for those that may yet be served, if only later or elsewhere. */
static inline bool
ag_action_refuses(ag_action_t action)
{
    return action >= AG_ACTION_CHALLENGE;
}


void ag_rules_add(ag_rule_block_t *block, ag_rule_t *rule);

/*
 * An exemption in any block wins.  Otherwise each block's first match counts,
 * and of those the strictest.  The block may be NULL.
 */
ag_verdict_t ag_rules_judge(const ag_rule_block_t *block,
                            const ag_subject_t    *subject);

/*
 * Whether it reads a path that is always open.  To refuse robots.txt permits
 * everything, and to refuse the others silences a site's contact or lets its
 * certificate lapse.
 */
bool ag_rules_spare(const ag_subject_t *subject);

/* Whether an "allow" shields nobody from a later rule of its block. */
bool ag_rule_is_idle(const ag_rule_t *rule);

/* Whether it refuses, has no class=, and names clients only by negation. */
bool ag_rule_refuses_people_unawares(const ag_rule_t *rule);

#endif /* AG_RULES_H */
