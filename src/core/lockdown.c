#include "core/lockdown.h"


static bool
ag_lockdown_parse_term(ag_selector_t *selector, const ag_pool_t *pool,
                       ag_str_t text, ag_error_t *error)
{
    ag_str_t   rest = text, name = ag_str_cut(&rest, '=');
    ag_error_t cause;

    static const ag_str_t spaced[] = { ag_string("bot"),
                                       ag_string("operator") };

    if (ag_str_case_equal(name, ag_literal("if"))) {
        ag_error_set(&cause, "a lockdown cannot read variables");

    } else if (ag_str_contains(text, ag_literal(" "))
               && !ag_str_case_among(name, spaced, ag_countof(spaced)))
    {
        ag_error_set(&cause, "it has a space; give each selector by itself");

    } else if (ag_selector_parse(selector, pool, text, &cause)) {
        return true;
    }

    return ag_error_set(error, "\"%.*s\": %s",
                        text.len < 40 ? (int) text.len : 40, text.data,
                        cause.text);
}


/* The machine that was asked may have had another catalog. */
static void
ag_lockdown_bind_known(ag_selector_t *selector, const ag_catalog_t *catalog)
{
    size_t          i;
    ag_term_t      *term;
    const ag_bot_t *bot;

    static const ag_bot_t nobody;

    for (term = selector->terms; term && term->kind <= AG_TERM_OPERATOR;
         term = term->next)
    {
        for (i = 0; i < term->count; i++) {
            bot = (term->kind == AG_TERM_BOT)
                      ? ag_catalog_find_bot(catalog, term->words[i])
                      : ag_catalog_find_operator(catalog, term->words[i]);

            term->bots[i] = bot ? bot : &nobody;
        }
    }
}


static bool
ag_lockdown_takes_writes(const ag_selector_t *selector)
{
    size_t           i;
    ag_term_t        alone;
    ag_selector_t    methods;
    const ag_term_t *term = selector->terms;

    static const ag_str_t writes[] = { ag_string("POST"), ag_string("PUT"),
                                       ag_string("PATCH"),
                                       ag_string("DELETE") };

    while (term && term->kind != AG_TERM_METHOD) {
        term = term->next;
    }

    if (term == NULL) {
        return true;
    }

    alone = *term;
    alone.next = NULL;

    ag_selector_init(&methods, false);
    methods.terms = &alone;

    for (i = 0; i < ag_countof(writes); i++) {
        if (ag_selector_match(&methods, &(ag_subject_t){ .write = true,
                                                         .method = writes[i] }))
        {
            return true;
        }
    }

    return false;
}


bool
ag_lockdown_compile(ag_lockdown_t *lockdown, const ag_ban_t *ban,
                    const ag_catalog_t *catalog, const ag_pool_t *pool,
                    ag_error_t *error)
{
    bool           bound;
    ag_str_t       rest = ban->selectors;
    ag_selector_t *selector = &lockdown->selector;

    *lockdown = (ag_lockdown_t){ .read_only = ban->read_only };

    ag_selector_init(selector, false);

    while (rest.len) {
        if (!ag_lockdown_parse_term(selector, pool, ag_str_cut(&rest, '\n'),
                                    error)) {
            selector->classes = 0;
            return false;
        }
    }

    bound = ag_selector_bind(selector, catalog, error);

    if (!bound) {
        ag_lockdown_bind_known(selector, catalog);
    }

    /* Only class= reaches people, and only that or a name the vital bots. */
    if (!selector->has_class) {
        selector->classes &= ~(1U << AG_CLASS_BROWSER);
        lockdown->spares_vital = ag_selector_takes_name(selector, NULL);
    }

    return bound
           && (!ban->read_only || ag_lockdown_takes_writes(selector)
               || ag_error_set(error,
                               "\"read_only\" stops only writes, and "
                               "method= leaves it none; use \"closed\""));
}


bool
ag_lockdown_covers(const ag_lockdown_t *lockdown, const ag_subject_t *subject)
{
    if (lockdown->spares_vital && ag_subject_is_proven(subject)
        && (subject->purpose == AG_PURPOSE_SEARCH
            || subject->purpose == AG_PURPOSE_WEBHOOK))
    {
        return false;
    }

    return (subject->write || !lockdown->read_only)
           && ag_selector_match(&lockdown->selector, subject);
}
