#include "unit.h"

#include "core/budget.h"
#include "core/clock.h"


#define EACH_BURST  10
#define EACH_RATE   2
#define GROUP_BURST 50
#define GROUP_RATE  20

#define PLENTY 1000
#define STEPS  100000


static ag_budget_t budget;
static int64_t     now;


static int
new_budget(void **state)
{
    memset(&budget, 0, sizeof(budget));
    budget.each = (ag_allowance_t){ EACH_BURST, EACH_RATE };
    budget.group = (ag_allowance_t){ GROUP_BURST, GROUP_RATE };
    budget.seed = 1;
    now = 1700000000 * AG_SECOND;

    return 0;
}


static ag_address_t
ipv4(uint32_t number)
{
    return (ag_address_t){ 0, UINT64_C(0xffff) << 32 | number };
}


/* How many of so many tries are allowed. */
static unsigned
waste(ag_address_t address, unsigned tries)
{
    unsigned n;

    for (n = 0; n < tries && ag_budget_allows(&budget, address, now); n++) {
        ag_budget_charge(&budget, address, 1, now);
    }

    return n;
}


static unsigned
flood(uint32_t first, uint32_t addresses, unsigned tries)
{
    unsigned n = 0;

    while (addresses-- > 0) {
        n += waste(ipv4(first++), tries);
    }

    return n;
}


static void
gives_a_burst_and_then_the_rate(void **state)
{
    assert_int_equal(waste(ipv4(1), PLENTY), EACH_BURST);
    assert_int_equal(waste(ipv4(2), PLENTY), EACH_BURST);

    now += AG_SECOND;
    assert_int_equal(waste(ipv4(1), PLENTY), EACH_RATE);

    now += 3600 * AG_SECOND;
    assert_int_equal(waste(ipv4(1), PLENTY), EACH_BURST);
}


static void
charges_costly_work_in_full(void **state)
{
    ag_budget_charge(&budget, ipv4(1), EACH_BURST + EACH_RATE, now);

    assert_false(ag_budget_allows(&budget, ipv4(1), now + AG_SECOND));
    assert_true(ag_budget_allows(&budget, ipv4(1), now + AG_SECOND + 1));
}


static void
counts_an_ipv6_network_as_one_client(void **state)
{
    assert_int_equal(waste((ag_address_t){ 7, 1 }, PLENTY), EACH_BURST);
    assert_int_equal(waste((ag_address_t){ 7, 2 }, PLENTY), 0);
    assert_int_equal(waste((ag_address_t){ 8, 1 }, PLENTY), EACH_BURST);
}


static void
leaves_room_for_a_newcomer_among_wasters(void **state)
{
    assert_int_equal(flood(1, 20, PLENTY), 20 + GROUP_BURST);
    assert_int_equal(waste(ipv4(PLENTY), PLENTY), 1);
}


static void
bounds_a_flood_that_never_repeats_an_address(void **state)
{
    assert_int_equal(flood(1, STEPS, 1), GROUP_BURST);

    now += AG_SECOND;
    assert_int_equal(flood(1 + STEPS, STEPS, 1), GROUP_RATE);
}


static void
spares_a_useful_address_until_it_wastes(void **state)
{
    ag_budget_credit(&budget, ipv4(0));
    flood(1, 100, PLENTY);

    assert_false(ag_budget_allows(&budget, ipv4(PLENTY), now));
    assert_int_equal(waste(ipv4(0), PLENTY), 1);
}


static void
keeps_a_useful_address_through_a_flood_of_new_ones(void **state)
{
    uint32_t i;

    ag_budget_credit(&budget, ipv4(0));

    for (i = 1; i < STEPS; i++) {
        ag_budget_charge(&budget, ipv4(i), 1, now);
    }

    assert_true(ag_budget_allows(&budget, ipv4(0), now));
}


static void
forgives_no_debt_for_useful_work(void **state)
{
    waste(ipv4(1), PLENTY);
    ag_budget_credit(&budget, ipv4(1));

    assert_false(ag_budget_allows(&budget, ipv4(1), now));
}


/* The model's level is in nanoseconds of refilling. */
static void
agrees_with_a_token_bucket(void **state)
{
    size_t  step;
    int64_t level, pause;

    const int64_t unit = AG_SECOND / EACH_RATE, full = EACH_BURST * unit;

    for (step = 0, level = full; step < STEPS; step++) {
        pause = (int64_t) unit_random(step % 100 ? unit : 2 * full);
        now += pause;
        level = level + pause < full ? level + pause : full;

        assert_int_equal(waste(ipv4(1), 1), level > 0);
        level -= level > 0 ? unit : 0;
    }
}


#define budget_test(test) cmocka_unit_test_setup(test, new_budget)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        budget_test(gives_a_burst_and_then_the_rate),
        budget_test(charges_costly_work_in_full),
        budget_test(counts_an_ipv6_network_as_one_client),
        budget_test(leaves_room_for_a_newcomer_among_wasters),
        budget_test(bounds_a_flood_that_never_repeats_an_address),
        budget_test(spares_a_useful_address_until_it_wastes),
        budget_test(keeps_a_useful_address_through_a_flood_of_new_ones),
        budget_test(forgives_no_debt_for_useful_work),
        budget_test(agrees_with_a_token_bucket),
    };

    return cmocka_run_group_tests_name("budget", tests, NULL, NULL);
}
