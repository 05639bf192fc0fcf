#include "core/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>


/* Far above what a sound pattern needs; a hundredth of PCRE2's own limit. */
#define AG_PATTERN_MATCH_LIMIT 100000

struct ag_pattern_s {
    pcre2_code          *code;
    pcre2_match_data    *match;
    pcre2_match_context *limits;
};


static void
ag_pattern_free(void *data)
{
    ag_pattern_t *pattern = data;

    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
}


ag_pattern_t *
ag_pattern_compile(const ag_pool_t *pool, ag_str_t text, bool caseless,
                   ag_error_t *error)
{
    int           code;
    PCRE2_SIZE    offset;
    PCRE2_UCHAR   cause[128];
    ag_pattern_t *pattern;

    pattern = ag_pool_calloc(pool, sizeof(ag_pattern_t));

    if (pattern == NULL || !ag_pool_defer(pool, ag_pattern_free, pattern)) {
        ag_error_set(error, "out of memory");
        return NULL;
    }

    pattern->code =
        pcre2_compile(text.data, text.len, caseless ? PCRE2_CASELESS : 0, &code,
                      &offset, NULL);

    if (pattern->code == NULL) {
        (void) pcre2_get_error_message(code, cause, sizeof(cause));
        ag_error_set(error, "%s at offset %zu of the regular expression",
                     (char *) cause, offset);
        return NULL;
    }

    /* Where there is no JIT, pcre2_match() interprets. */
    (void) pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);

    pattern->match = pcre2_match_data_create(1, NULL);
    pattern->limits = pcre2_match_context_create(NULL);

    if (pattern->match == NULL || pattern->limits == NULL) {
        ag_error_set(error, "out of memory");
        return NULL;
    }

    (void) pcre2_set_match_limit(pattern->limits, AG_PATTERN_MATCH_LIMIT);

    return pattern;
}


bool
ag_pattern_match(const ag_pattern_t *pattern, ag_str_t subject, bool undecided)
{
    int rc;

    rc =
        pcre2_match(pattern->code, subject.len ? subject.data : (PCRE2_SPTR) "",
                    subject.len, 0, 0, pattern->match, pattern->limits);

    return rc >= 0 || (rc != PCRE2_ERROR_NOMATCH && undecided);
}
