#include "unit.h"

#include "core/address.h"

#include <arpa/inet.h>
#include <sys/un.h>


static ag_error_t error;


static ag_address_t
address(const char *text)
{
    ag_address_t parsed;

    assert_true(ag_address_parse(ag_cstr(text), &parsed));

    return parsed;
}


static ag_range_t
range(const char *text)
{
    ag_range_t parsed;

    assert_true(ag_range_parse(ag_cstr(text), &parsed, &error));

    return parsed;
}


/* Checks both ends of each range in a list with spaces between. */
static void
assert_all(bool (*test)(ag_address_t), bool expected, const char *list)
{
    ag_str_t   rest, text;
    ag_range_t ends;

    for (rest = ag_cstr(list); rest.len > 0;) {
        text = ag_str_cut(&rest, ' ');
        assert_true(ag_range_parse(text, &ends, &error));

        if (test(ends.first) != expected || test(ends.last) != expected) {
            fail_msg("%.*s", (int) text.len, text.data);
        }
    }
}


static void
assert_range(const char *text, const char *first, const char *last)
{
    assert_true(ag_address_equal(range(text).first, address(first)));
    assert_true(ag_address_equal(range(text).last, address(last)));
}


static void
mapped_equals_ipv4(void **state)
{
    ag_address_t        a;
    struct sockaddr_un  local = { .sun_family = AF_UNIX };
    struct sockaddr_in  ipv4 = { .sin_family = AF_INET };
    struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6 };

    inet_pton(AF_INET, "192.0.2.7", &ipv4.sin_addr);
    assert_true(ag_address_from_sockaddr((struct sockaddr *) &ipv4, &a));
    assert_true(ag_address_equal(a, address("::ffff:192.0.2.7")));
    assert_true(ag_address_is_ipv4(a));

    inet_pton(AF_INET6, "::ffff:192.0.2.7", &ipv6.sin6_addr);
    assert_true(ag_address_from_sockaddr((struct sockaddr *) &ipv6, &a));
    assert_true(ag_address_equal(a, address("192.0.2.7")));

    inet_pton(AF_INET6, "2001:db8::1:2", &ipv6.sin6_addr);
    assert_true(ag_address_from_sockaddr((struct sockaddr *) &ipv6, &a));
    assert_int_equal(a.high, 0x20010db800000000);
    assert_int_equal(a.low, 0x10002);
    assert_false(ag_address_is_ipv4(a));

    assert_false(ag_address_from_sockaddr((struct sockaddr *) &local, &a));
}


#define PRIVATE                                                                \
    "0.0.0.0 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 "             \
    "172.16.0.0/12 192.168.0.0/16 :: ::1 fc00::/7 fe80::/10 ::ffff:10.0.0.1"

#define SPECIAL                                                                \
    "0.0.0.1 0.255.255.255 192.0.0.0/24 192.0.2.0/24 192.31.196.0/24 "         \
    "192.52.193.0/24 192.88.99.0/24 192.175.48.0/24 198.18.0.0/15 "            \
    "198.51.100.0/24 203.0.113.0/24 224.0.0.0/4 240.0.0.0/4 ::2 100::/64 "     \
    "64:ff9b:1::/48 2001::/23 2001:db8::/32 2620:4f:8000::/48 3fff::/20 "      \
    "5f00::/16 fec0::/10 ff00::/8 1fff:: 4000::"

#define NEIGHBOURS                                                             \
    "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 "               \
    "126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 "    \
    "172.32.0.0 192.0.1.0/24 192.0.3.0 192.167.255.255 192.169.0.0 "           \
    "198.17.255.255 198.20.0.0 223.255.255.255 2001:200:: 2001:db9:: "         \
    "2003:: 2620:4f:8001:: 3fff:1000::"


static void
private_is_the_stated_list(void **state)
{
    assert_all(ag_address_is_private, true, PRIVATE);
    assert_all(ag_address_is_private, false, SPECIAL " " NEIGHBOURS);

    assert_all(ag_address_is_loopback, true, "127.0.0.0/8 ::1");
    assert_all(ag_address_is_loopback, false, ":: ::127.0.0.1 " NEIGHBOURS);
}


static void
public_follows_the_registries(void **state)
{
    assert_all(ag_address_is_public, false, PRIVATE " " SPECIAL);
    assert_all(ag_address_is_public, true, NEIGHBOURS);
}


static void
public_sees_through_embedded_ipv4(void **state)
{
    assert_all(ag_address_is_public, true,
               "::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::/48");

    assert_all(ag_address_is_public, false,
               "::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b::192.0.2.1 "
               "64:ff9b::1:11.0.0.1 2002:7f00:1::/48 2002:c0a8:101::/48 "
               "::10.0.0.1 ::11.0.0.1 ::ffff:0:10.0.0.1 "
               "2001:0:b00:1::80ff:fffe");
}


static void
parses_prefixes(void **state)
{
    assert_range("192.0.2.9", "192.0.2.9", "192.0.2.9");
    assert_range("192.0.2.9/24", "192.0.2.0", "192.0.2.255");
    assert_range("192.0.2.9/0", "0.0.0.0", "255.255.255.255");
    assert_range("::ffff:192.0.2.9/120", "192.0.2.0", "192.0.2.255");
    assert_range("2001:DB8::1/128", "2001:db8::1", "2001:db8::1");
    assert_range("1::1/65", "1::", "1::7fff:ffff:ffff:ffff");
    assert_range("1::1/64", "1::", "1::ffff:ffff:ffff:ffff");
    assert_range("1::1/63", "1::", "1::1:ffff:ffff:ffff:ffff");
    assert_range("1::/0", "::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff");
}


static void
refuses_what_is_no_prefix(void **state)
{
    size_t      i;
    ag_range_t  parsed;
    const char *bad[] = {
        "",          "/8",           "192.0.2",      "192.0.2.256",
        "010.0.0.1", "0x7f.0.0.1",   "192.0.2.1/",   "192.0.2.1/33",
        "::/129",    "::/-1",        "::/8/8",       "::/4294967304",
        "[::1]",     "fe80::1%eth0", "192.0.2.1:80", " 192.0.2.1",
    };

    for (i = 0; i < ag_countof(bad); i++) {
        assert_false(
            ag_range_parse(unit_copy(ag_cstr(bad[i])), &parsed, &error));
        assert_non_null(strstr(error.text, bad[i]));
    }

    assert_false(ag_range_parse(ag_literal("192.0.2.1\0x"), &parsed, &error));
}


static void
every_parsed_mutant_is_an_aligned_block(void **state)
{
    size_t      i;
    ag_range_t  r;
    __uint128_t first, span;
    const char *seeds[] = { "192.0.2.128/25", "2001:db8:0:1::ffff/64" };

    for (i = 0; i < 20000; i++) {
        if (ag_range_parse(unit_mutate(ag_cstr(seeds[i % 2])), &r, &error)) {
            first = (__uint128_t) r.first.high << 64 | r.first.low;
            span = ((__uint128_t) r.last.high << 64 | r.last.low) - first;
            assert_true((span & (span + 1)) == 0 && (first & span) == 0);
        }
    }
}


/* The nth of 64 addresses that straddle a carry from one word to the other. */
static ag_address_t
nth(uint64_t n)
{
    return (ag_address_t){ n >= 32, n - 32 };
}


static void
merged_ranges_agree_with_a_bitmap(void **state)
{
    size_t      round, i, count;
    uint64_t    first, size, bitmap;
    ag_range_t  items[12];
    ag_ranges_t ranges;

    for (round = 0; round < 2000; round++) {
        count = unit_random(ag_countof(items) + 1);
        bitmap = 0;

        for (i = 0; i < count; i++) {
            first = unit_random(56);
            size = 1 + unit_random(8);
            items[i] = (ag_range_t){ nth(first), nth(first + size - 1) };
            bitmap |= ((UINT64_C(1) << size) - 1) << first;
        }

        ranges = ag_ranges_merge(items, count);

        assert_int_equal(ranges.count,
                         __builtin_popcountll(bitmap & ~(bitmap << 1)));

        for (i = 0; i < 64; i++) {
            assert_int_equal(ag_ranges_contain(ranges, nth(i)),
                             bitmap >> i & 1);
        }
    }
}


static void
merges_at_the_ends_of_the_space(void **state)
{
    ag_range_t  items[] = { range("ffff::/16"), range("::/0"), range("::") };
    ag_ranges_t ranges = ag_ranges_merge(items, ag_countof(items));

    assert_int_equal(ranges.count, 1);
    assert_true(ag_ranges_contain(ranges, address("::")));
    assert_true(ag_ranges_contain(ranges, range("::/0").last));
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mapped_equals_ipv4),
        cmocka_unit_test(private_is_the_stated_list),
        cmocka_unit_test(public_follows_the_registries),
        cmocka_unit_test(public_sees_through_embedded_ipv4),
        cmocka_unit_test(parses_prefixes),
        cmocka_unit_test(refuses_what_is_no_prefix),
        cmocka_unit_test(every_parsed_mutant_is_an_aligned_block),
        cmocka_unit_test(merged_ranges_agree_with_a_bitmap),
        cmocka_unit_test(merges_at_the_ends_of_the_space),
    };

    return cmocka_run_group_tests_name("address", tests, NULL, NULL);
}
