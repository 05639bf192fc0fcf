#include "unit.h"

#include "core/address_filter.h"

#include <stdio.h>


#define ROUNDS 2000


static ag_address_filter_t filter;


static int
empty_filter(void **state)
{
    memset(&filter, 0, sizeof(filter));

    return 0;
}


static ag_range_t
add(const char *text)
{
    ag_error_t error;
    ag_range_t range;

    assert_true(ag_range_parse(ag_cstr(text), &range, &error));
    ag_address_filter_add(&filter, (ag_ranges_t){ &range, 1 });

    return range;
}


static bool
may_hold(const char *text)
{
    ag_address_t address;

    assert_true(ag_address_parse(ag_cstr(text), &address));

    return ag_address_filter_may_hold(&filter, address);
}


static void
rules_out_other_blocks(void **state)
{
    assert_false(may_hold("198.18.0.1"));

    add("198.18.0.0/15");
    add("2001:db8:1::/48");

    assert_true(may_hold("198.18.0.0"));
    assert_true(may_hold("::ffff:198.19.255.255"));
    assert_true(may_hold("2001:db8:1::1"));

    assert_false(may_hold("198.17.255.255"));
    assert_false(may_hold("198.20.0.0"));
    assert_false(may_hold("2001:db9::1"));
    assert_false(may_hold("::"));
}


static void
keeps_the_families_apart(void **state)
{
    add("0.0.0.0/0");

    assert_true(may_hold("255.255.255.255"));
    assert_false(may_hold("2001:db8::1"));

    empty_filter(state);
    add("2000::/3");

    assert_true(may_hold("3fff:ffff::1"));
    assert_false(may_hold("192.0.2.1"));
}


static void
sees_ipv4_inside_a_wider_range(void **state)
{
    add("::/64");

    assert_true(may_hold("192.0.2.1"));
    assert_true(may_hold("::1"));
}


static void
never_misses_an_address(void **state)
{
    char         text[64];
    size_t       round;
    uint64_t     bits;
    ag_range_t   range;
    ag_address_t within;

    for (round = 0; round < ROUNDS; round++) {
        bits = unit_random(UINT64_MAX);

        if (round % 2) {
            (void) snprintf(text, sizeof(text), "%d.%d.%d.0/%d", (uint8_t) bits,
                            (uint8_t) (bits >> 8), (uint8_t) (bits >> 16),
                            (int) unit_random(33));

        } else {
            (void) snprintf(text, sizeof(text), "%x:%x:%x::/%d",
                            (uint16_t) bits, (uint16_t) (bits >> 16),
                            (uint16_t) (bits >> 32), (int) unit_random(129));
        }

        empty_filter(state);
        range = add(text);

        within.high =
            range.first.high | (range.last.high & unit_random(UINT64_MAX));
        within.low =
            range.first.low | (range.last.low & unit_random(UINT64_MAX));

        assert_true(ag_address_filter_may_hold(&filter, range.first));
        assert_true(ag_address_filter_may_hold(&filter, within));
        assert_true(ag_address_filter_may_hold(&filter, range.last));
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(rules_out_other_blocks, empty_filter),
        cmocka_unit_test_setup(keeps_the_families_apart, empty_filter),
        cmocka_unit_test_setup(sees_ipv4_inside_a_wider_range, empty_filter),
        cmocka_unit_test(never_misses_an_address),
    };

    return cmocka_run_group_tests_name("address_filter", tests, NULL, NULL);
}
