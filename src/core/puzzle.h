/*
 * The proof of work.  It is many small puzzles, whose total varies by an eighth
 * where one large puzzle's would vary by its whole mean.
 *
 * A number answers a puzzle if the first 32 bits of the SHA-256 of
 *
 *     seed (32)  puzzle's index (4)  sum of the earlier answers (4)  number (4)
 *
 * are at most the target.  All numbers are big-endian.
 */

#ifndef AG_PUZZLE_H
#define AG_PUZZLE_H

#include "core/str.h"


#define AG_PUZZLE_COUNT     64
#define AG_PUZZLE_SEED_SIZE 32


/* The target that all the puzzles together take "work" hashes to meet. */
uint32_t ag_puzzle_target(uint32_t work);

/* The answers are eight hexadecimal digits each. */
bool ag_puzzle_check(const uint8_t seed[AG_PUZZLE_SEED_SIZE], uint32_t work,
                     ag_str_t answers);

#endif /* AG_PUZZLE_H */
