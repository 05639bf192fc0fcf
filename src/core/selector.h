/* Whom and what a directive means: terms such as class=signed, all to hold. */

#ifndef AG_SELECTOR_H
#define AG_SELECTOR_H

#include "core/subject.h"


typedef enum {
    AG_TERM_BOT = 0,
    AG_TERM_OPERATOR,
    AG_TERM_METHOD,
    AG_TERM_COVERS,
    AG_TERM_FROM,
    AG_TERM_PREFIX,
    AG_TERM_PATTERN,
    AG_TERM_ARG,
    AG_TERM_CONDITION
} ag_term_kind_t;

typedef struct ag_term_s ag_term_t;

struct ag_term_s {
    ag_term_t     *next;
    ag_term_kind_t kind;
    bool           negated;

    /* The list's items; a prefix; an argument's name, and perhaps its value. */
    ag_str_t *words;
    size_t    count;

    union {
        const ag_bot_t    **bots; /* one for each word, once bound */
        ag_ranges_t         ranges;
        const ag_pattern_t *pattern;
        void               *condition;
    };
};

typedef struct {
    unsigned   classes;  /* a bit for each ag_class_t */
    unsigned   purposes; /* a bit for each ag_purpose_t */
    ag_term_t *terms;

    bool favours;   /* a match helps the client, so doubt means no match */
    bool has_class; /* class= */
    bool has_name;  /* bot=, operator= or purpose= */
    bool has_condition;
} ag_selector_t;


/* Begins a selector that matches everything. */
void ag_selector_init(ag_selector_t *selector, bool favours);

/* Adds a NAME=VALUE term other than "if=".  The text must outlive it. */
bool ag_selector_parse(ag_selector_t *selector, const ag_pool_t *pool,
                       ag_str_t text, ag_error_t *error);

/* Adds an "if=", for subject->holds().  False when there is no memory. */
bool ag_selector_add_condition(ag_selector_t *selector, const ag_pool_t *pool,
                               void *condition);

/* Looks bots and operators up in a finished catalog; due before any match. */
bool ag_selector_bind(ag_selector_t *selector, const ag_catalog_t *catalog,
                      ag_error_t *error);

/* Whether bot=, operator= and purpose= hold for a bot, or for none if NULL. */
bool ag_selector_takes_name(const ag_selector_t *selector, const ag_bot_t *bot);

bool ag_selector_match(const ag_selector_t *selector,
                       const ag_subject_t  *subject);

static inline bool
ag_selector_needs_identity(const ag_selector_t *selector)
{
    return selector->has_class || selector->has_name || selector->terms;
}

#endif /* AG_SELECTOR_H */
