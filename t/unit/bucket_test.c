#include "unit.h"

#include "core/bucket.h"
#include "core/clock.h"


#define BUCKETS ((size_t) 64)
#define SLOTS   (BUCKETS * AG_TABLE_BUCKET_SLOTS)
#define START   (1800000000 * AG_SECOND)
#define HOUR    (3600 * AG_SECOND)


static ag_table_t
new_table(void)
{
    return (ag_table_t){
        .buckets =
            ag_pool_calloc(&unit_pool, BUCKETS * sizeof(ag_table_bucket_t)),
        .count = BUCKETS,
    };
}


static ag_table_key_t
new_key(void)
{
    return (
        ag_table_key_t){ { unit_random(UINT64_MAX), unit_random(UINT64_MAX) } };
}


static ag_rate_t
rate_of(const char *text, int64_t burst)
{
    ag_rate_t  rate;
    ag_error_t error;

    assert_true(ag_rate_parse(unit_copy(ag_cstr(text)), burst, &rate, &error));

    return rate;
}


/* How many such requests pass in a row, up to "most". */
static int64_t
drain(const ag_table_t *table, ag_table_key_t key, const ag_rate_t *rate,
      int64_t cost, int64_t most, int64_t now)
{
    int64_t passed = 0, debt;

    while (passed < most && ag_bucket_take(table, key, rate, cost, now, &debt))
    {
        passed++;
    }

    return passed;
}


static void
reads_a_rate(void **state)
{
    size_t    i;
    ag_rate_t rate;

    static const struct {
        const char *text;
        int64_t     burst, interval, window;
    } cases[] = {
        { "20r/s", 100, 50 * AG_MILLISECOND, 5 },
        { "3r/s", 3, 333333334, 1 },
        { "7R/M", 1, 8571428572, 9 },
        { "1000r/h", 200, 3600 * AG_MILLISECOND, 720 },
        { "1r/d", 3650, 24 * HOUR, 315360000 },
        { "1000000000r/s", 1000000000, 1, 1 },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        rate = rate_of(cases[i].text, cases[i].burst);

        assert_int_equal(rate.interval, cases[i].interval);
        assert_int_equal(rate.window, cases[i].window);
        assert_int_equal(ag_rate_tokens_left(&rate, 0), cases[i].burst);
        assert_int_equal(ag_rate_tokens_left(&rate, 1), cases[i].burst - 1);
        assert_int_equal(ag_rate_tokens_left(&rate, rate.capacity + 1), 0);
    }
}


static void
refuses_what_is_no_rate(void **state)
{
    size_t     i;
    ag_rate_t  rate;
    ag_error_t error;

    static const char *texts[] = { "",
                                   "r/s",
                                   "0r/s",
                                   "5",
                                   "5r/ss",
                                   "+5r/s",
                                   "5 r/s",
                                   "1r/d",
                                   "1000000001r/s",
                                   "18446744073709551617r/s" };

    for (i = 0; i < ag_countof(texts); i++) {
        assert_false(
            ag_rate_parse(unit_copy(ag_cstr(texts[i])), 3651, &rate, &error));
    }

    for (i = 0; i < 5000; i++) {
        if (ag_rate_parse(unit_mutate(ag_literal("999999999r/d")), 1000000000,
                          &rate, &error))
        {
            assert_int_equal(rate.capacity / rate.interval, 1000000000);
        }
    }
}


/* The model counts thousandths of a token, and a millisecond brings five. */
static void
agrees_with_a_bucket_that_counts_tokens(void **state)
{
    int            i;
    bool           taken;
    int64_t        now = START, level = 20000, pause, cost, debt;
    ag_rate_t      rate = rate_of("5r/s", 20);
    ag_table_t     table = new_table();
    ag_table_key_t key = new_key();

    for (i = 0; i < 100000; i++) {
        pause = (int64_t) unit_random(unit_random(50) ? 600 : 6000);
        cost = 1 + (int64_t) unit_random(unit_random(10) ? 3 : 20);

        now += pause * AG_MILLISECOND;
        level = (level + pause * 5 < 20000) ? level + pause * 5 : 20000;

        taken = ag_bucket_take(&table, key, &rate, cost, now, &debt);
        assert_int_equal(taken, level >= cost * 1000);

        level -= taken ? cost * 1000 : 0;
        assert_int_equal(ag_rate_tokens_left(&rate, debt), level / 1000);

        if (taken && unit_random(5) == 0) {
            ag_bucket_give_back(&table, key, &rate, cost, now);
            level += cost * 1000;
        }
    }
}


static void
never_holds_more_than_its_burst(void **state)
{
    ag_rate_t      rate = rate_of("1r/h", 5);
    ag_table_t     table = new_table();
    ag_table_key_t key = new_key();

    ag_bucket_give_back(&table, key, &rate, 3, START);
    assert_int_equal(drain(&table, key, &rate, 1, 2, START), 2);

    ag_bucket_give_back(&table, key, &rate, 4, START);
    assert_int_equal(drain(&table, key, &rate, 1, 99, START), 5);
    assert_int_equal(drain(&table, key, &rate, 1, 99, START + 99 * HOUR), 5);
}


static void
refills_after_the_clock_is_set_back(void **state)
{
    ag_rate_t      rate = rate_of("1r/h", 5);
    ag_table_t     table = new_table();
    ag_table_key_t key = new_key();

    assert_int_equal(drain(&table, key, &rate, 1, 99, START), 5);
    assert_int_equal(drain(&table, key, &rate, 1, 99, START - 50 * HOUR), 0);
    assert_int_equal(drain(&table, key, &rate, 1, 99, START - 49 * HOUR), 1);
}


static void
learns_of_a_lower_debt_only_if_exact(void **state)
{
    ag_rate_t      rate = rate_of("1r/h", 5);
    ag_table_t     table = new_table();
    ag_table_key_t key = new_key();

    ag_bucket_learn(&table, key, START - HOUR, false, START);
    assert_null(ag_table_find(&table, key, 0));

    ag_bucket_learn(&table, key, START + 3 * HOUR, false, START);
    ag_bucket_learn(&table, key, START + HOUR, false, START);
    assert_int_equal(drain(&table, key, &rate, 1, 99, START), 2);

    ag_bucket_learn(&table, key, START + HOUR, true, START);
    assert_int_equal(drain(&table, key, &rate, 1, 99, START), 4);
}


static void
keeps_a_client_at_its_limit_through_a_flood(void **state)
{
    size_t         i;
    ag_rate_t      rate = rate_of("1r/h", 5), flood = rate_of("1r/d", 1);
    ag_table_t     table = new_table();
    ag_table_key_t refused = new_key(), drained = new_key(), idle = new_key();

    assert_int_equal(drain(&table, refused, &rate, 5, 99, START), 1);
    assert_int_equal(drain(&table, drained, &rate, 2, 2, START), 2);
    assert_int_equal(drain(&table, idle, &rate, 1, 2, START), 2);

    for (i = 0; i < 50 * SLOTS; i++) {
        assert_int_equal(drain(&table, new_key(), &flood, 1, 1, START), 1);
    }

    assert_int_equal(drain(&table, refused, &rate, 1, 99, START), 0);
    assert_int_equal(drain(&table, drained, &rate, 1, 99, START), 1);
    assert_int_equal(drain(&table, idle, &rate, 1, 99, START), 5);
}


static void
leaves_most_places_to_nonces(void **state)
{
    size_t           i, added;
    ag_rate_t        rate = rate_of("1r/d", 1);
    ag_table_t       table = new_table();
    ag_table_entry_t nonce = { .expires = START + HOUR, .keeper = 1 };

    for (i = 0; i < 50 * SLOTS; i++) {
        assert_int_equal(drain(&table, new_key(), &rate, 1, 99, START), 1);
    }

    for (i = 0, added = 0; i < SLOTS / 4; i++) {
        nonce.key = new_key();
        added += ag_table_add(&table, &nonce, 10, START) != NULL;
    }

    assert_int_equal(added, SLOTS / 4);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_rate),
        cmocka_unit_test(refuses_what_is_no_rate),
        cmocka_unit_test(agrees_with_a_bucket_that_counts_tokens),
        cmocka_unit_test(never_holds_more_than_its_burst),
        cmocka_unit_test(refills_after_the_clock_is_set_back),
        cmocka_unit_test(learns_of_a_lower_debt_only_if_exact),
        cmocka_unit_test(keeps_a_client_at_its_limit_through_a_flood),
        cmocka_unit_test(leaves_most_places_to_nonces),
    };

    return cmocka_run_group_tests_name("bucket", tests, NULL, NULL);
}
