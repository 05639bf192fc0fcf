#include "core/selector.h"
#include "core/ascii.h"


#define AG_CLASSES_ANY  ((1U << AG_CLASS_COUNT) - 1)
#define AG_PURPOSES_ANY ((1U << AG_PURPOSE_COUNT) - 1)

typedef struct {
    ag_selector_t   *selector;
    const ag_pool_t *pool;
    ag_error_t      *error;
    ag_str_t         value;
    ag_term_t       *term; /* a list's words and sign are already in it */
} ag_selector_parser_t;


/* A misspelt word would make a rule that silently never matches. */

static const ag_str_t ag_selector_methods = ag_string(
    "read write GET HEAD POST PUT DELETE PATCH OPTIONS TRACE CONNECT QUERY "
    "ACL BASELINE-CONTROL BIND CHECKIN CHECKOUT COPY LABEL LINK LOCK MERGE "
    "MKACTIVITY MKCALENDAR MKCOL MKREDIRECTREF MKWORKSPACE MOVE ORDERPATCH "
    "PROPFIND PROPPATCH REBIND REPORT SEARCH UNBIND UNCHECKOUT UNLINK "
    "UNLOCK UPDATE UPDATEREDIRECTREF VERSION-CONTROL PURGE BAN");

static const ag_str_t ag_selector_derived_components =
    ag_string("@method @target-uri @authority @scheme @request-target @path "
              "@query @query-param");


void
ag_selector_init(ag_selector_t *selector, bool favours)
{
    *selector = (ag_selector_t){ .classes = AG_CLASSES_ANY,
                                 .purposes = AG_PURPOSES_ANY,
                                 .favours = favours };
}


static bool
ag_selector_append(ag_selector_t *selector, ag_term_t *term,
                   ag_term_kind_t kind)
{
    ag_term_t **link;

    /* The kinds are in order of cost, and the cheap terms are tried first. */
    link = &selector->terms;

    while (*link && (*link)->kind <= kind) {
        link = &(*link)->next;
    }

    term->kind = kind;
    term->next = *link;
    *link = term;

    return true;
}


static void *
ag_selector_alloc(const ag_selector_parser_t *p, size_t size)
{
    void *memory;

    memory = ag_pool_calloc(p->pool, size);
    if (memory == NULL) {
        ag_error_set(p->error, "out of memory");
    }

    return memory;
}


/* For a kind of which a request has one value, and so could not match two. */
static bool
ag_selector_append_single(const ag_selector_parser_t *p, ag_term_kind_t kind)
{
    const ag_term_t *term;

    for (term = p->selector->terms; term; term = term->next) {
        if (term->kind == kind && !term->negated && !p->term->negated) {
            return ag_error_set(p->error, "it is given twice, and both would "
                                          "have to hold; write one list, or "
                                          "two rules");
        }
    }

    return ag_selector_append(p->selector, p->term, kind);
}


static bool
ag_selector_split(const ag_selector_parser_t *p)
{
    size_t     i;
    ag_str_t   rest;
    ag_term_t *term = p->term;

    term->negated = (p->value.data[0] == '!');
    rest = ag_str_skip(p->value, term->negated);
    term->count = 1;

    for (i = 0; i < rest.len; i++) {
        term->count += (rest.data[i] == ',');
    }

    term->words = ag_selector_alloc(p, term->count * sizeof(ag_str_t));
    if (term->words == NULL) {
        return false;
    }

    for (i = 0; i < term->count; i++) {
        term->words[i] = ag_str_cut(&rest, ',');

        if (term->words[i].len == 0) {
            return ag_error_set(p->error, "the list has an empty item; join "
                                          "items with commas and no spaces");
        }

        if (term->words[i].data[0] == '!') {
            return ag_error_set(p->error, "\"!\" negates a whole list; write "
                                          "it once, before the first item");
        }
    }

    return true;
}


static unsigned
ag_selector_class_bits(ag_str_t word)
{
    unsigned i;

    for (i = 0; i < AG_CLASS_COUNT; i++) {
        if (ag_str_case_equal(word, ag_class_names[i])) {
            return 1U << i;
        }
    }

    if (ag_str_case_equal(word, ag_literal("automated"))) {
        return AG_CLASSES_ANY & ~(1U << AG_CLASS_BROWSER);
    }

    return ag_str_case_equal(word, ag_literal("any")) ? AG_CLASSES_ANY : 0;
}


static bool
ag_selector_parse_class(const ag_selector_parser_t *p)
{
    size_t   i;
    ag_str_t word;
    unsigned bits, all;

    for (i = 0, all = 0; i < p->term->count; i++, all |= bits) {
        word = p->term->words[i];
        bits = ag_selector_class_bits(word);

        if (bits == 0) {
            return ag_error_set(p->error,
                                "unknown class \"%.*s\"; use signed, unlisted, "
                                "verified, anonymous, spoofed, browser, "
                                "automated or any",
                                (int) word.len, word.data);
        }
    }

    p->selector->has_class = true;
    p->selector->classes &= p->term->negated ? ~all : all;

    return p->selector->classes
           || ag_error_set(p->error, "no class is left to match; name the "
                                     "classes in one list, as in class=a,b");
}


static bool
ag_selector_parse_purpose(const ag_selector_parser_t *p)
{
    size_t       i;
    unsigned     all;
    ag_purpose_t purpose;

    for (i = 0, all = 0; i < p->term->count; i++, all |= 1U << purpose) {
        if (!ag_purpose_parse(p->term->words[i], &purpose, p->error)) {
            return false;
        }
    }

    p->selector->has_name = true;
    p->selector->purposes &= p->term->negated ? ~all : all;

    return p->selector->purposes
           || ag_error_set(p->error, "no purpose is left to match; name the "
                                     "purposes in one list, as in purpose=a,b");
}


static bool
ag_selector_parse_names(const ag_selector_parser_t *p, ag_term_kind_t kind)
{
    p->selector->has_name = true;
    p->term->bots = ag_selector_alloc(p, p->term->count * sizeof(void *));

    return p->term->bots && ag_selector_append_single(p, kind);
}


static bool
ag_selector_parse_bot(const ag_selector_parser_t *p)
{
    return ag_selector_parse_names(p, AG_TERM_BOT);
}


static bool
ag_selector_parse_operator(const ag_selector_parser_t *p)
{
    return ag_selector_parse_names(p, AG_TERM_OPERATOR);
}


static bool
ag_selector_word_in(ag_str_t word, ag_str_t spaced)
{
    while (spaced.len) {
        if (ag_str_case_equal(word, ag_str_cut(&spaced, ' '))) {
            return true;
        }
    }

    return false;
}


static bool
ag_selector_parse_method(const ag_selector_parser_t *p)
{
    size_t   i;
    ag_str_t word;

    for (i = 0; i < p->term->count; i++) {
        word = p->term->words[i];

        if (!ag_selector_word_in(word, ag_selector_methods)) {
            return ag_error_set(p->error,
                                "unknown method \"%.*s\"; use read, write or "
                                "a method of HTTP, such as DELETE",
                                (int) word.len, word.data);
        }
    }

    return ag_selector_append_single(p, AG_TERM_METHOD);
}


static bool
ag_selector_lacks_at_sign(ag_str_t word)
{
    ag_str_t rest = ag_selector_derived_components;

    while (rest.len) {
        if (ag_str_equal(word, ag_str_skip(ag_str_cut(&rest, ' '), 1))) {
            return true;
        }
    }

    return false;
}


static bool
ag_selector_parse_covers(const ag_selector_parser_t *p)
{
    size_t    i, j;
    uint8_t  *lower;
    ag_str_t *word;

    for (i = 0; i < p->term->count; i++) {
        word = &p->term->words[i];

        lower = ag_selector_alloc(p, word->len);
        if (lower == NULL) {
            return false;
        }

        for (j = 0; j < word->len; j++) {
            lower[j] = ag_lower(word->data[j]);
        }

        word->data = lower;

        if (ag_selector_lacks_at_sign(*word)) {
            return ag_error_set(
                p->error, "\"%.*s\" would be a header; write @%.*s",
                (int) word->len, word->data, (int) word->len, word->data);
        }

        if (!ag_ascii_all(*word, AG_ASCII_FIELD_NAME)
            && !ag_selector_word_in(*word, ag_selector_derived_components))
        {
            return ag_error_set(
                p->error,
                "unknown component \"%.*s\"; use nonce, a "
                "header's name, or one such as @method or @path",
                (int) word->len, word->data);
        }
    }

    return ag_selector_append(p->selector, p->term, AG_TERM_COVERS);
}


static bool
ag_selector_parse_from(const ag_selector_parser_t *p)
{
    size_t      i;
    ag_range_t *ranges;

    ranges = ag_selector_alloc(p, p->term->count * sizeof(ag_range_t));
    if (ranges == NULL) {
        return false;
    }

    for (i = 0; i < p->term->count; i++) {
        if (!ag_range_parse_exact(p->term->words[i], &ranges[i], p->error)) {
            return false;
        }
    }

    p->term->ranges = ag_ranges_merge(ranges, p->term->count);

    return ag_selector_append_single(p, AG_TERM_FROM);
}


static bool
ag_selector_parse_prefix(const ag_selector_parser_t *p)
{
    size_t i;

    /* Signs of a glob, a list, a query, or a path that is not normalised. */
    static const char *const marks[] = { "*",  ",/",  "?",   "%",
                                         "//", "/./", "/../" };

    for (i = 0; i < ag_countof(marks); i++) {
        if (memmem(p->value.data, p->value.len, marks[i], strlen(marks[i]))) {
            return ag_error_set(p->error,
                                "a prefix cannot have \"%s\"; write the start "
                                "of one decoded path, or use path=~regex or "
                                "arg=",
                                marks[i]);
        }
    }

    p->term->words = ag_selector_alloc(p, sizeof(ag_str_t));
    if (p->term->words == NULL) {
        return false;
    }

    p->term->words[0] = p->value;

    return ag_selector_append_single(p, AG_TERM_PREFIX);
}


static bool
ag_selector_parse_path(const ag_selector_parser_t *p)
{
    bool caseless;

    if (p->value.data[0] == '/') {
        return ag_selector_parse_prefix(p);
    }

    caseless = ag_str_starts(p->value, ag_literal("~*"));

    if (p->value.data[0] != '~' || p->value.len == 1U + caseless) {
        return ag_error_set(p->error, "write path=/prefix or path=~regex");
    }

    p->term->pattern = ag_pattern_compile(
        p->pool, ag_str_skip(p->value, 1U + caseless), caseless, p->error);

    return p->term->pattern
           && ag_selector_append(p->selector, p->term, AG_TERM_PATTERN);
}


static bool
ag_selector_parse_arg(const ag_selector_parser_t *p)
{
    ag_str_t *words;

    words = ag_selector_alloc(p, 2 * sizeof(ag_str_t));
    if (words == NULL) {
        return false;
    }

    words[1] = p->value;
    words[0] = ag_str_cut(&words[1], ':');

    if (words[0].len == 0 || words[0].data[0] == '!'
        || memchr(words[0].data, '=', words[0].len))
    {
        return ag_error_set(p->error, "write arg=NAME or arg=NAME:VALUE");
    }

    p->term->words = words;
    p->term->count = (words[0].len < p->value.len) ? 2 : 1;

    return ag_selector_append(p->selector, p->term, AG_TERM_ARG);
}


static const struct {
    ag_str_t name;
    bool     list;
    bool (*parse)(const ag_selector_parser_t *p);
} ag_selector_syntax[] = {
    { ag_string("class"), true, ag_selector_parse_class },
    { ag_string("bot"), true, ag_selector_parse_bot },
    { ag_string("operator"), true, ag_selector_parse_operator },
    { ag_string("purpose"), true, ag_selector_parse_purpose },
    { ag_string("method"), true, ag_selector_parse_method },
    { ag_string("covers"), true, ag_selector_parse_covers },
    { ag_string("from"), true, ag_selector_parse_from },
    { ag_string("path"), false, ag_selector_parse_path },
    { ag_string("arg"), false, ag_selector_parse_arg },
};


bool
ag_selector_parse(ag_selector_t *selector, const ag_pool_t *pool, ag_str_t text,
                  ag_error_t *error)
{
    size_t               i;
    ag_str_t             name;
    ag_selector_parser_t p = { selector, pool, error, text, NULL };

    name = ag_str_cut(&p.value, '=');

    for (i = 0; i < ag_countof(ag_selector_syntax); i++) {
        if (!ag_str_case_equal(name, ag_selector_syntax[i].name)) {
            continue;
        }

        if (p.value.len == 0) {
            return ag_error_set(error, "the value is missing; write NAME=VALUE "
                                       "with no spaces");
        }

        p.term = ag_selector_alloc(&p, sizeof(ag_term_t));

        return p.term && (!ag_selector_syntax[i].list || ag_selector_split(&p))
               && ag_selector_syntax[i].parse(&p);
    }

    return ag_error_set(error, "unknown selector; use class=, bot=, operator=, "
                               "purpose=, method=, path=, arg=, from=, covers= "
                               "or if=");
}


bool
ag_selector_add_condition(ag_selector_t *selector, const ag_pool_t *pool,
                          void *condition)
{
    ag_term_t *term;

    term = ag_pool_calloc(pool, sizeof(ag_term_t));
    if (term == NULL) {
        return false;
    }

    term->condition = condition;
    selector->has_condition = true;

    return ag_selector_append(selector, term, AG_TERM_CONDITION);
}


bool
ag_selector_bind(ag_selector_t *selector, const ag_catalog_t *catalog,
                 ag_error_t *error)
{
    bool       bot;
    size_t     i;
    ag_str_t   word;
    ag_term_t *term;

    for (term = selector->terms; term && term->kind <= AG_TERM_OPERATOR;
         term = term->next)
    {
        bot = (term->kind == AG_TERM_BOT);

        for (i = 0; i < term->count; i++) {
            word = term->words[i];
            term->bots[i] = bot ? ag_catalog_find_bot(catalog, word)
                                : ag_catalog_find_operator(catalog, word);

            if (term->bots[i] == NULL) {
                return ag_error_set(error,
                                    "unknown %s \"%.*s\"; use a name from the "
                                    "catalog, agents.conf, or add an "
                                    "\"agent_bot\" for it",
                                    bot ? "bot" : "operator", (int) word.len,
                                    word.data);
            }
        }
    }

    if (selector->classes == 1U << AG_CLASS_BROWSER
        && !ag_selector_takes_name(selector, NULL))
    {
        return ag_error_set(error, "a browser has no bot, operator or purpose, "
                                   "so nothing can match; drop class=browser, "
                                   "or write two rules");
    }

    /* Anyone can claim a name, so a favour by name alone needs proof. */
    if (selector->favours && selector->has_name && !selector->has_class) {
        selector->classes = 1U << AG_CLASS_SIGNED | 1U << AG_CLASS_VERIFIED;
    }

    return true;
}
