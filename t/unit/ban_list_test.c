#include "unit.h"

#include "core/ban_list.h"

#include <stdlib.h>


static ag_ban_list_t *list;


static int
create(void **state)
{
    list = calloc(1, sizeof(ag_ban_list_t));

    return list == NULL;
}


static int
destroy(void **state)
{
    free(list);

    return 0;
}


static ag_str_t
name(size_t number)
{
    return unit_copy(ag_str(&number, sizeof(number)));
}


static ag_ban_t
block(size_t number, int64_t made, int64_t until, int64_t kept)
{
    return (ag_ban_t){ .kind = AG_BAN_ACCOUNT,
                       .subject = name(number),
                       .made = made,
                       .until = until,
                       .kept = kept };
}


static int64_t
until(size_t number, int64_t now)
{
    return ag_ban_list_until(list, AG_BAN_ACCOUNT, name(number), now);
}


static void
the_order_of_arrival_does_not_matter(void **state)
{
    size_t   round, i, start;
    int64_t  end, kept;
    ag_ban_t bans[5], latest, held;

    for (round = 0; round < 1000; round++) {
        for (i = 0, kept = 0; i < 5; i++) {
            end = 100 * (int64_t) unit_random(4);
            bans[i] = block(0, (int64_t) unit_random(3), end,
                            end + 100 * (int64_t) (1 + unit_random(3)));

            kept = bans[i].kept > kept ? bans[i].kept : kept;

            if (i == 0 || bans[i].made > latest.made
                || (bans[i].made == latest.made && end > latest.until))
            {
                latest = bans[i];
            }
        }

        for (i = 0, start = unit_random(5); i < 7; i++) {
            held = bans[(start + i * (1 + round % 4)) % 5];
            held.subject = name(round);
            assert_true(ag_ban_list_merge(list, &held, false, 1));
        }

        assert_int_equal(until(round, 1), latest.until);
        assert_true(
            ag_ban_list_get(list, AG_BAN_LIST_FIRST_BLOCK + round, 1, &held));
        assert_int_equal(held.kept, kept);
    }
}


static void
a_change_outranks_what_a_fast_clock_has_made(void **state)
{
    ag_ban_t ahead = block(1, 500, 900, 900), lifting = block(1, 10, 0, 20);

    assert_true(ag_ban_list_merge(list, &ahead, true, 10));
    assert_true(ag_ban_list_add(list, &lifting, 10));
    assert_false(ag_ban_list_has_other(list, &lifting, 10));

    /* It is remembered for as long as the block would have held. */
    assert_true(ag_ban_list_merge(list, &ahead, true, 800));
    assert_int_equal(until(1, 800), 0);
    assert_true(ag_ban_list_has_other(list, &ahead, 800));
}


static void
only_what_redis_has_whole_counts_as_shared(void **state)
{
    size_t i;

    const struct {
        ag_ban_t ban;
        bool     from_redis;
        size_t   unshared;
    } steps[] = {
        { block(1, 5, 50, 50), false, 1 }, { block(1, 4, 40, 40), true, 1 },
        { block(1, 5, 50, 50), true, 0 },  { block(1, 3, 90, 90), true, 1 },
        { block(1, 5, 50, 50), true, 1 },  { block(1, 5, 50, 90), true, 0 },
        { block(1, 6, 0, 90), true, 0 },
    };

    for (i = 0; i < ag_countof(steps); i++) {
        ag_ban_list_merge(list, &steps[i].ban, steps[i].from_redis, 10);
        ag_ban_list_review(list, 10);
        assert_int_equal(list->unshared, steps[i].unshared);
    }

    ag_ban_list_unshare(list);
    ag_ban_list_review(list, 10);
    assert_int_equal(list->unshared, 1);
    assert_int_equal(list->kinds, 0);
    assert_int_equal(list->due, 90);
}


static void
a_full_list_forgets_only_what_has_ended(void **state)
{
    size_t   i, most = AG_BAN_LIST_BLOCKS;
    ag_ban_t ban;

    for (i = 0; i < 2 * most + 50; i++) {
        ban = (i < most) ? block(i, 1, 100, 100) : block(i, 1, 0, 200);
        assert_true(ag_ban_list_merge(list, &ban, false, 10));
    }

    ag_ban_list_review(list, 10);
    assert_int_equal(list->remembered, 2 * most);

    for (i = 0; i < most; i++) {
        assert_int_equal(until(i, 10), 100);
    }

    ban = block(3 * most, 10, 300, 300);
    assert_false(ag_ban_list_add(list, &ban, 10));
    assert_true(ag_ban_list_add(list, &ban, 100));

    assert_int_equal(until(3 * most, 100), 300);
    assert_int_equal(until(0, 100), 0);
    assert_int_equal(ag_ban_list_count_blocks(list), 1);
}


static void
a_lockdown_for_all_hosts_always_fits(void **state)
{
    size_t   i;
    ag_ban_t ban;

    for (i = 0; i <= AG_BAN_LIST_LOCKDOWNS; i++) {
        ban = block(i, 1, 100, 100);
        ban.kind = AG_BAN_LOCKDOWN;

        assert_int_equal(ag_ban_list_add(list, &ban, 10),
                         i < AG_BAN_LIST_LOCKDOWNS);
    }

    ban.subject = ag_literal("");
    assert_true(ag_ban_list_add(list, &ban, 10));
}


static void
an_ipv6_prefix_holds_no_ipv4_address(void **state)
{
    uint8_t    subject[AG_BAN_NETWORK_SIZE];
    ag_ban_t   ban = { .kind = AG_BAN_ADDRESS, .until = 100, .kept = 100 };
    ag_error_t error;

    const ag_address_t loopback = { 0, 1 }, ipv4 = { 0, 0xffffc0000201 };

    ban.subject = ag_ban_parse_network(ag_literal("::1"), subject, &error);
    assert_true(ag_ban_list_add(list, &ban, 10));

    ban.subject = ag_ban_parse_network(ag_literal("::/80"), subject, &error);
    assert_true(ag_ban_list_add(list, &ban, 10));

    assert_int_equal(ag_ban_list_address_until(list, loopback, 10), 100);
    assert_int_equal(ag_ban_list_address_until(list, ipv4, 10), 0);
}


#define with_list(test) cmocka_unit_test_setup_teardown(test, create, destroy)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        with_list(the_order_of_arrival_does_not_matter),
        with_list(a_change_outranks_what_a_fast_clock_has_made),
        with_list(only_what_redis_has_whole_counts_as_shared),
        with_list(a_full_list_forgets_only_what_has_ended),
        with_list(a_lockdown_for_all_hosts_always_fits),
        with_list(an_ipv6_prefix_holds_no_ipv4_address),
    };

    return cmocka_run_group_tests_name("ban_list", tests, NULL, NULL);
}
