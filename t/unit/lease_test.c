#include "unit.h"

#include "core/lease.h"


#define START     (1800000000 * AG_SECOND)
#define WORKERS   8
#define REQUESTS  20000
#define IN_FLIGHT 64

typedef struct {
    ag_leases_t *leases;
    int64_t      wished, due, tokens, debt;
} grant_t;

/* Workers, and a bucket that follows take.lua.  Grants come late, or never. */
typedef struct {
    ag_rate_t    rate;
    int64_t      full;
    ag_leases_t *workers;
    grant_t      grants[IN_FLIGHT];
    int64_t      leased; /* requests that passed without asking */
} fleet_t;

static const ag_table_key_t key = { { 7, 7 } };


static ag_rate_t
rate_of(int64_t per_second, int64_t burst)
{
    return (ag_rate_t){ .interval = AG_SECOND / per_second,
                        .capacity = AG_SECOND / per_second * burst,
                        .burst = burst };
}


static ag_leases_t *
new_leases(size_t count)
{
    return ag_pool_calloc(&unit_pool, count * sizeof(ag_leases_t));
}


/* Shows a demand, and is granted all that it then wishes for. */
static int64_t
lease_for(ag_leases_t *leases, ag_table_key_t which, int64_t demand,
          int64_t per_second, int64_t now)
{
    int64_t   wish;
    ag_rate_t rate = rate_of(per_second, 1000000);

    assert_null(ag_lease_take(leases, which, demand, now));

    wish = ag_lease_wish(leases, which, &rate, now);

    if (wish) {
        ag_lease_grant(leases, which, wish, wish * rate.interval, now);
    }

    return wish;
}


static void
wishes_by_demand_and_rate(void **state)
{
    assert_int_equal(lease_for(new_leases(1), key, 3, 1000, START), 0);
    assert_int_equal(lease_for(new_leases(1), key, 4, 1000, START), 8);
    assert_int_equal(lease_for(new_leases(1), key, 500, 1000, START), 90);
    assert_int_equal(lease_for(new_leases(1), key, 500, 23, START), 2);
    assert_int_equal(lease_for(new_leases(1), key, 500, 22, START), 0);
}


static void
gives_its_tokens_while_it_lasts(void **state)
{
    ag_rate_t    rate = rate_of(1000, 1000);
    ag_leases_t *leases = new_leases(1);

    assert_int_equal(lease_for(leases, key, 5, 1000, START), 10);

    assert_null(ag_lease_take(leases, key, 11, START));
    assert_null(ag_lease_take(leases, key, 1, START - 1));
    assert_int_equal(ag_lease_debt(ag_lease_take(leases, key, 4, START), &rate),
                     4 * rate.interval);

    assert_non_null(ag_lease_take(leases, key, 1, START + AG_LEASE_TIME - 1));
    assert_null(ag_lease_take(leases, key, 1, START + AG_LEASE_TIME));
}


static void
takes_tokens_back_into_their_own_lease_only(void **state)
{
    ag_leases_t *leases = new_leases(1);

    assert_int_equal(lease_for(leases, key, 100, 100, START), 9);
    assert_non_null(ag_lease_take(leases, key, 9, START));

    ag_lease_give_back(leases, key, 2, START);
    assert_int_equal(ag_lease_take(leases, key, 1, START)->tokens, 1);

    assert_int_equal(lease_for(leases, key, 100, 100, START + 1), 9);

    ag_lease_give_back(leases, key, 2, START);
    assert_int_equal(ag_lease_take(leases, key, 1, START + 1)->tokens, 8);
}


static void
keeps_a_live_lease_from_other_keys(void **state)
{
    uint64_t     i;
    ag_leases_t *leases = new_leases(1);

    assert_int_equal(lease_for(leases, key, 5, 1000, START), 10);

    for (i = 8; i < 1000; i++) {
        assert_null(ag_lease_take(leases, (ag_table_key_t){ { 7, i } }, 1,
                                  START + (int64_t) i));
    }

    assert_non_null(ag_lease_take(leases, key, 10, START + 1000));
}


static void
fleet_deliver(fleet_t *fleet, int64_t now)
{
    grant_t *grant;

    for (grant = fleet->grants; grant < fleet->grants + IN_FLIGHT; grant++) {
        if (grant->leases && grant->due <= now) {
            ag_lease_grant(grant->leases, key, grant->tokens, grant->debt,
                           grant->wished);
            grant->leases = NULL;
        }
    }
}


static bool
fleet_admit(fleet_t *fleet, uint64_t worker, int64_t cost, int64_t now)
{
    int64_t          debt, lease, spare, delay;
    ag_leases_t     *leases = &fleet->workers[worker];
    const ag_rate_t *rate = &fleet->rate;

    fleet_deliver(fleet, now);

    if (ag_lease_take(leases, key, cost, now)) {
        fleet->leased++;
        return true;
    }

    lease = ag_lease_wish(leases, key, rate, now) * rate->interval;
    debt = (fleet->full > now ? fleet->full - now : 0) + cost * rate->interval;

    if (debt > rate->capacity) {
        return false;
    }

    spare = rate->capacity / 10 - debt;
    lease = spare < lease ? spare : lease;

    if (lease > 0) {
        debt += lease;
        delay = (int64_t) unit_random(unit_random(8) ? 2 : 300);

        fleet->grants[unit_random(IN_FLIGHT)] =
            (grant_t){ leases, now, now + delay * AG_MILLISECOND,
                       lease / rate->interval, debt };
    }

    fleet->full = now + debt;

    return true;
}


/*
 * A client comes in bursts and pauses, to a few workers at a time.  "owed" is
 * the debt of a bucket with no brim that is charged for what passes, so it is
 * the most by which any interval that ends now has exceeded the rate.
 */
static int64_t
play(fleet_t *fleet, bool polite, int64_t *most_owed)
{
    int      i;
    int64_t  now = START, own_full = 0, owed_until = 0, refused = 0;
    int64_t  cost, pace = 1, own_interval, earliest;
    uint64_t spread = 1;

    own_interval = fleet->rate.interval * 10 / 9 + 1;
    *most_owed = 0;

    for (i = 0; i < REQUESTS; i++) {
        if (unit_random(fleet->rate.burst) == 0) {
            pace = fleet->rate.interval * 16 >> unit_random(12);
            spread = 1 + unit_random(WORKERS);
            now += (int64_t) unit_random(2 * fleet->rate.capacity);
        }

        cost = unit_random(10) ? 1 : 3;
        now += (int64_t) unit_random(pace);

        if (polite) {
            earliest =
                own_full + (cost - fleet->rate.burst * 9 / 10) * own_interval;
            now = now > earliest ? now : earliest;
            own_full = (own_full > now ? own_full : now) + cost * own_interval;
        }

        if (!fleet_admit(fleet, unit_random(spread), cost, now)) {
            refused++;
            continue;
        }

        owed_until =
            (owed_until > now ? owed_until : now) + cost * fleet->rate.interval;

        if (owed_until - now > *most_owed) {
            *most_owed = owed_until - now;
        }
    }

    return refused;
}


static void
keeps_both_halves_of_the_promise(void **state)
{
    size_t  i;
    int64_t refused, most_owed, leased = 0;
    fleet_t fleet;

    static const int64_t zones[][2] = { { 25, 50 },    { 200, 20 },
                                        { 200, 1000 }, { 1000, 100 },
                                        { 5000, 500 }, { 20000, 2000 } };

    for (i = 0; i < 2 * ag_countof(zones); i++) {
        fleet = (fleet_t){ .rate = rate_of(zones[i / 2][0], zones[i / 2][1]),
                           .workers = new_leases(WORKERS) };

        refused = play(&fleet, i % 2, &most_owed);
        leased += fleet.leased;

        assert_int_equal(refused == 0, i % 2);
        assert_in_range(most_owed, fleet.rate.capacity / 2,
                        fleet.rate.capacity + AG_SECOND / 10);
    }

    assert_in_range(leased, REQUESTS / 4, INT64_MAX);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wishes_by_demand_and_rate),
        cmocka_unit_test(gives_its_tokens_while_it_lasts),
        cmocka_unit_test(takes_tokens_back_into_their_own_lease_only),
        cmocka_unit_test(keeps_a_live_lease_from_other_keys),
        cmocka_unit_test(keeps_both_halves_of_the_promise),
    };

    return cmocka_run_group_tests_name("lease", tests, NULL, NULL);
}
