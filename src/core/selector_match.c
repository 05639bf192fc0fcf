#include "core/selector.h"
#include "core/target.h"


static bool
ag_selector_lists_bot(const ag_term_t *term, const ag_bot_t *bot)
{
    size_t i;

    for (i = 0; i < term->count; i++) {
        if (term->bots[i] == bot) {
            return true;
        }
    }

    return false;
}


static bool
ag_selector_lists_method(const ag_term_t *term, const ag_subject_t *subject)
{
    size_t   i;
    ag_str_t kind, word;

    kind = subject->write ? ag_literal("write") : ag_literal("read");

    for (i = 0; i < term->count; i++) {
        word = term->words[i];

        /* A client may send a method named READ, which is a write. */
        if (ag_str_case_equal(word, kind)
            || (ag_str_case_equal(word, subject->method)
                && !ag_str_case_equal(word, ag_literal("read"))))
        {
            return true;
        }
    }

    return false;
}


static bool
ag_selector_is_covered(const ag_term_t *term, const ag_subject_t *subject)
{
    size_t i;

    if (subject->covers_all || subject->signature == NULL) {
        return subject->covers_all;
    }

    for (i = 0; i < term->count; i++) {
        if (!ag_wba_covers(subject->signature, term->words[i])) {
            return false;
        }
    }

    return true;
}


static bool
ag_selector_has_arg(const ag_term_t *term, ag_str_t target, bool favours)
{
    size_t           matching;
    ag_target_args_t args;

    args = ag_target_count_args(target, term->words[0], term->words[1]);

    matching = (term->count == 1) ? args.named : args.equal;

    /* Applications differ over letter case, and over which repeat they take. */
    return matching > 0
           && (!favours || (matching == args.named && args.recased == 0));
}


static bool
ag_selector_path_is(const ag_term_t *term, ag_str_t path, bool favours)
{
    return term->kind == AG_TERM_PREFIX
               ? ag_str_starts(path, term->words[0])
               : ag_pattern_match(term->pattern, path, !favours);
}


/* A favour needs every reading of the path to match, and a refusal any one. */
static bool
ag_selector_has_path(const ag_term_t *term, const ag_subject_t *subject,
                     bool favours)
{
    size_t               i;
    const ag_readings_t *readings;

    if (ag_selector_path_is(term, subject->path, favours) != favours) {
        return !favours;
    }

    readings = ag_subject_readings(subject);

    if (readings->unreadable || (favours && !readings->plain)) {
        return !favours;
    }

    for (i = 0; i < readings->count; i++) {
        if (ag_selector_path_is(term, readings->others[i], favours) != favours)
        {
            return !favours;
        }
    }

    return favours;
}


static bool
ag_selector_term_holds(const ag_term_t *term, const ag_subject_t *subject,
                       bool favours)
{
    switch (term->kind) {

    case AG_TERM_BOT:
        return ag_selector_lists_bot(term, subject->bot);

    case AG_TERM_OPERATOR:
        return ag_selector_lists_bot(term, subject->operator_id);

    case AG_TERM_METHOD:
        return ag_selector_lists_method(term, subject);

    case AG_TERM_COVERS:
        return ag_selector_is_covered(term, subject);

    case AG_TERM_FROM:
        return ag_ranges_contain(term->ranges, subject->address);

    case AG_TERM_PREFIX:
    case AG_TERM_PATTERN:
        return ag_selector_has_path(term, subject, favours);

    case AG_TERM_ARG:
        return ag_selector_has_arg(term, subject->target, favours);

    default: /* AG_TERM_CONDITION */
        return subject->holds(subject->data, term->condition);
    }
}


bool
ag_selector_takes_name(const ag_selector_t *selector, const ag_bot_t *bot)
{
    ag_subject_t     subject = { 0 };
    const ag_term_t *term;

    ag_subject_name(&subject, bot);

    for (term = selector->terms; term && term->kind <= AG_TERM_OPERATOR;
         term = term->next)
    {
        if (ag_selector_term_holds(term, &subject, false) == term->negated) {
            return false;
        }
    }

    return selector->purposes >> subject.purpose & 1;
}


ag_hot bool
ag_selector_match(const ag_selector_t *selector, const ag_subject_t *subject)
{
    const ag_term_t *term;

    if (!(selector->classes >> subject->class_id & 1)
        || !(selector->purposes >> subject->purpose & 1))
    {
        return false;
    }

    /* An unlisted signer's signature lends no weight to the name it claims. */
    if (selector->favours && selector->has_name
        && subject->class_id == AG_CLASS_UNLISTED
        && !(selector->classes >> AG_CLASS_ANONYMOUS & 1))
    {
        return false;
    }

    for (term = selector->terms; term; term = term->next) {
        if (ag_selector_term_holds(term, subject, selector->favours)
            == term->negated) {
            return false;
        }
    }

    return true;
}
