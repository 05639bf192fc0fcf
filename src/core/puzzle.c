#include "core/puzzle.h"
#include "core/ascii.h"
#include "core/sha2.h"

#include <endian.h>


#define AG_PUZZLE_DIGITS ((size_t) 8)

typedef struct {
    uint8_t  seed[AG_PUZZLE_SEED_SIZE];
    uint32_t index;
    uint32_t sum;
    uint32_t answer;
} ag_puzzle_t;


uint32_t
ag_puzzle_target(uint32_t work)
{
    return work <= AG_PUZZLE_COUNT
               ? UINT32_MAX
               : (uint32_t) (((uint64_t) AG_PUZZLE_COUNT << 32) / work - 1);
}


static bool
ag_puzzle_read_answer(const uint8_t *digits, uint32_t *answer)
{
    int    byte;
    size_t i;

    *answer = 0;

    for (i = 0; i < AG_PUZZLE_DIGITS; i += 2) {
        byte = ag_ascii_unhex(&digits[i]);
        if (byte < 0) {
            return false;
        }

        *answer = *answer << 8 | (uint32_t) byte;
    }

    return true;
}


static bool
ag_puzzle_is_answered(const ag_puzzle_t *puzzle, uint32_t target)
{
    uint8_t  hash[AG_SHA2_MAX_SIZE];
    uint32_t first;

    if (ag_sha2_hash(AG_SHA256, ag_str(puzzle, sizeof(*puzzle)), hash).len == 0)
    {
        return false;
    }

    memcpy(&first, hash, sizeof(first));

    return be32toh(first) <= target;
}


bool
ag_puzzle_check(const uint8_t seed[AG_PUZZLE_SEED_SIZE], uint32_t work,
                ag_str_t answers)
{
    uint32_t    i, sum, numbers[AG_PUZZLE_COUNT];
    ag_puzzle_t puzzle;

    if (answers.len != AG_PUZZLE_COUNT * AG_PUZZLE_DIGITS) {
        return false;
    }

    for (i = 0, sum = 0; i < AG_PUZZLE_COUNT; i++) {
        if (!ag_puzzle_read_answer(answers.data + i * AG_PUZZLE_DIGITS,
                                   &numbers[i])) {
            return false;
        }

        sum += numbers[i];
    }

    memcpy(puzzle.seed, seed, sizeof(puzzle.seed));

    /* The last depends on all, so its one hash shows a change to any. */
    while (i--) {
        sum -= numbers[i];

        puzzle.index = htobe32(i);
        puzzle.sum = htobe32(sum);
        puzzle.answer = htobe32(numbers[i]);

        if (!ag_puzzle_is_answered(&puzzle, ag_puzzle_target(work))) {
            return false;
        }
    }

    return true;
}
