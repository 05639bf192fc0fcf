#include "core/rules.h"


const ag_str_t ag_action_names[AG_ACTION_COUNT] = {
    [AG_ACTION_EXEMPT] = ag_string("exempt"),
    [AG_ACTION_ALLOW] = ag_string("allow"),
    [AG_ACTION_APPROVE] = ag_string("approve"),
    [AG_ACTION_SANDBOX] = ag_string("sandbox"),
    [AG_ACTION_CHALLENGE] = ag_string("challenge"),
    [AG_ACTION_MASK] = ag_string("mask"),
    [AG_ACTION_DENY] = ag_string("deny"),
    [AG_ACTION_HIDE] = ag_string("hide"),
};


void
ag_rules_add(ag_rule_block_t *block, ag_rule_t *rule)
{
    ag_rule_t **link;

    link =
        (rule->action == AG_ACTION_EXEMPT) ? &block->exemptions : &block->rules;
    while (*link) {
        link = &(*link)->next;
    }

    *link = rule;
}


static bool
ag_rule_matches(const ag_rule_t *rule, const ag_subject_t *subject)
{
    if (rule->action == AG_ACTION_CHALLENGE
        && (subject->pass.len || ag_subject_is_proven(subject)))
    {
        return false;
    }

    return ag_selector_match(&rule->selector, subject);
}


ag_hot static const ag_rule_t *
ag_rules_first_match(const ag_rule_t *rule, const ag_subject_t *subject)
{
    while (rule && !ag_rule_matches(rule, subject)) {
        rule = rule->next;
    }

    return rule;
}


bool
ag_rules_spare(const ag_subject_t *subject)
{
    ag_str_t path = subject->path;

    return !subject->write
           && (ag_str_equal(path, ag_literal("/robots.txt"))
               || ag_str_equal(path, ag_literal("/.well-known/security.txt"))
               || ag_str_starts(path,
                                ag_literal("/.well-known/acme-challenge/")))
           && ag_subject_readings(subject)->plain;
}


ag_hot ag_verdict_t
ag_rules_judge(const ag_rule_block_t *block, const ag_subject_t *subject)
{
    const ag_rule_t *rule;
    ag_verdict_t     verdict = { .action = AG_ACTION_ALLOW };

    for (/* void */; block; block = block->outer) {
        rule = ag_rules_first_match(block->exemptions, subject);

        if (rule && (!block->by_path || ag_subject_readings(subject)->plain)) {
            return (ag_verdict_t){ .action = AG_ACTION_EXEMPT, .rule = rule };
        }

        rule = ag_rules_first_match(block->rules, subject);

        if (rule && (rule->action > verdict.action || verdict.rule == NULL)) {
            verdict = (ag_verdict_t){ .action = rule->action, .rule = rule };
        }
    }

    if (verdict.action > AG_ACTION_ALLOW && ag_rules_spare(subject)) {
        return (ag_verdict_t){ .action = AG_ACTION_ALLOW, .spared = true };
    }

    return verdict;
}


bool
ag_rule_is_idle(const ag_rule_t *rule)
{
    const ag_rule_t *later;

    for (later = rule->next; later; later = later->next) {
        if (later->action != AG_ACTION_ALLOW
            && (later->selector.classes & rule->selector.classes)
            && (later->selector.purposes & rule->selector.purposes))
        {
            return false;
        }
    }

    return rule->action == AG_ACTION_ALLOW;
}


bool
ag_rule_refuses_people_unawares(const ag_rule_t *rule)
{
    const ag_term_t *term;

    for (term = rule->selector.terms; term; term = term->next) {
        if (term->kind <= AG_TERM_OPERATOR && !term->negated) {
            return false;
        }
    }

    return rule->action > AG_ACTION_ALLOW && !rule->selector.has_class
           && (rule->selector.purposes >> AG_PURPOSE_NONE & 1);
}
