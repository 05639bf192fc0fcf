/* What every unit test needs: cmocka, a pool, and seeded random numbers. */

#ifndef AG_UNIT_H
#define AG_UNIT_H

#include "core/pool.h"
#include "core/str.h"

#include <setjmp.h>
#include <stdarg.h>
#include <cmocka.h>


#define assert_str(actual, expected)                                           \
    unit_assert_str(actual, expected, __FILE__, __LINE__)

/* Each allocation is its own block, so that a sanitizer sees its ends. */
extern const ag_pool_t unit_pool;

/* Frees all that unit_pool has lent.  Also happens at exit. */
void unit_pool_reset(void);

/* A copy in unit_pool with nothing after its last byte. */
ag_str_t unit_copy(ag_str_t s);

/* A number below the bound; the same sequence in every run. */
uint64_t unit_random(uint64_t bound);

/* A copy in unit_pool with a few bytes changed, added, repeated or dropped. */
ag_str_t unit_mutate(ag_str_t s);

/*
 * The path, in unit_pool, of a file of the public test data, which lies in
 * $AGENT_GUARD_DATA or ../shared/data.  Skips the test when it is not there.
 */
const char *unit_data_path(const char *name);

void unit_assert_str(ag_str_t actual, const char *expected, const char *file,
                     int line);

#endif /* AG_UNIT_H */
