/* An operator's regular expression, compiled to machine code by PCRE2. */

#ifndef AG_PATTERN_H
#define AG_PATTERN_H

#include "core/error.h"
#include "core/pool.h"
#include "core/str.h"


typedef struct ag_pattern_s ag_pattern_t;


/* It lives as long as the pool, and serves one thread.  NULL on failure. */
ag_pattern_t *ag_pattern_compile(const ag_pool_t *pool, ag_str_t text,
                                 bool caseless, ag_error_t *error);

/* Gives "undecided" for a subject that exhausts PCRE2's limits. */
bool ag_pattern_match(const ag_pattern_t *pattern, ag_str_t subject,
                      bool undecided);

#endif /* AG_PATTERN_H */
