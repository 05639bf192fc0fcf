#include "unit.h"

#include "core/puzzle.h"


#define WORK 20000

static const uint8_t seed[] = "0123456789abcdef0123456789abcdef";

/* By solve() of t/lib/challenge.js. */
static const ag_str_t answers = ag_string(
    "00000036000001790000012e0000000500000193000000a60000019500000109"
    "000000ae000000bc000000770000058d000000dd000001b500000011000003f9"
    "000000ca00000075000000ae000002bd0000008d000003a40000005f00000074"
    "0000011f0000011f000000a600000153000000520000010e0000028e000001ce"
    "0000042000000295000000b30000000300000007000002540000003d000000d0"
    "000000d8000001170000021c000005b30000019e0000001f0000011c0000029e"
    "000000830000014b0000001b000002b7000000f0000000a10000044d0000000b"
    "000000df00000197000001a1000000ee00000045000000ac0000003e00000232");


static void
the_target_follows_the_work(void **state)
{
    assert_int_equal(ag_puzzle_target(0), UINT32_MAX);
    assert_int_equal(ag_puzzle_target(64), UINT32_MAX);
    assert_int_equal(ag_puzzle_target(128), 0x7fffffff);
    assert_int_equal(ag_puzzle_target(64 << 16), 0xffff);
}


static void
answers_hold_for_their_seed_and_work(void **state)
{
    assert_true(ag_puzzle_check(seed, WORK, answers));
    assert_false(ag_puzzle_check(seed, 2 * WORK, answers));
    assert_false(ag_puzzle_check(seed + 1, WORK, answers));
    assert_false(ag_puzzle_check(seed, 1, ag_literal("")));
}


/* A changed answer is right by chance as often as any guess, and no more. */
static void
mutants_fail(void **state)
{
    size_t   i, passed = 0;
    ag_str_t mutant;

    for (i = 0; i < 5000; i++) {
        mutant = unit_mutate(answers);
        passed += !ag_str_case_equal(mutant, answers)
                  && ag_puzzle_check(seed, WORK, mutant);
    }

    assert_in_range(passed, 0, 2);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_target_follows_the_work),
        cmocka_unit_test(answers_hold_for_their_seed_and_work),
        cmocka_unit_test(mutants_fail),
    };

    return cmocka_run_group_tests_name("puzzle", tests, NULL, NULL);
}
