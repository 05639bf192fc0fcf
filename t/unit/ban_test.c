#include "unit.h"

#include "core/ban.h"


static const ag_ban_t sample = { .kind = AG_BAN_LOCKDOWN,
                                 .read_only = true,
                                 .made = 0x0102,
                                 .until = 0x0304,
                                 .kept = 0x0506,
                                 .subject = ag_string("x.example"),
                                 .selectors = ag_string("path=/"),
                                 .admin = ag_string("ops"),
                                 .reason = ag_string("why") };

static const ag_str_t version_1 =
    ag_string("\1\0\0\0\0\0\0\5\6\0\0\0\0\0\0\1\2\0\0\0\0\0\0\3\4\0\1"
              "\0\11x.example\0\6path=/\0\3ops\0\3why");

static uint8_t buffer[AG_BAN_SIZE];


static void
version_1_stays_as_it_is(void **state)
{
    uint8_t  id[AG_BAN_DIGEST_SIZE];
    ag_ban_t ban;
    ag_str_t bytes = version_1;

    assert_true(ag_str_equal(ag_ban_write(&sample, buffer), version_1));

    assert_true(ag_ban_read(&bytes, &ban));
    assert_int_equal(bytes.len, 0);
    assert_int_equal(ag_ban_compare(&ban, &sample), 0);

    /* BLAKE2b, of 128 bits. */
    assert_memory_equal(ag_ban_session(ag_literal("abc"), id).data,
                        "\xcf\x4a\xb7\x91\xc6\x2b\x8d\x2b", 8);
}


static void
a_long_reason_is_cut_between_characters(void **state)
{
    size_t   i;
    uint8_t  reason[400];
    ag_ban_t ban = { .kind = AG_BAN_AGENT, .reason = { 400, reason } };

    for (i = 0; i < sizeof(reason); i++) {
        reason[i] = (uint8_t) "\xe2\x82\xac"[i % 3];
    }

    assert_true(ag_ban_copy(&ban, &unit_pool));
    assert_int_equal(ban.reason.len, AG_BAN_BLOCK_REASON / 3 * 3);
}


static void
what_is_read_is_written_back_the_same(void **state)
{
    int      i;
    ag_ban_t ban;
    ag_str_t mutant, rest;

    for (i = 0; i < 20000; i++) {
        mutant = rest = unit_mutate(version_1);

        if (ag_ban_read(&rest, &ban)) {
            mutant.len -= rest.len;
            assert_true(ag_str_equal(ag_ban_write(&ban, buffer), mutant));
        }

        unit_pool_reset();
    }
}


static void
a_network_has_one_spelling(void **state)
{
    char       text[INET6_ADDRSTRLEN + 4];
    size_t     i;
    ag_str_t   subject;
    ag_error_t error;

    static const char *const cases[][2] = {
        { "192.0.2.1/32", "192.0.2.1" },
        { "::ffff:192.0.2.0/120", "192.0.2.0/24" },
        { "10.0.0.0/8", "10.0.0.0/8" },
        { "2001:DB8:0:1:2::3", "2001:db8:0:1::/64" },
        { "2001:db8::8000:0:0:0/65", "2001:db8:0:0:8000::/65" },
        { "2001::/16", "2001::/16" },
        { "10.0.0.0/7", NULL },
        { "2000::/15", NULL },
        { "::ffff:0:0/96", NULL },
        { "", NULL },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        subject = ag_ban_parse_network(ag_cstr(cases[i][0]), buffer, &error);

        if (cases[i][1]) {
            assert_str(ag_ban_format_network(subject, text), cases[i][1]);

        } else {
            assert_int_equal(subject.len, 0);
        }
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_stays_as_it_is),
        cmocka_unit_test(a_long_reason_is_cut_between_characters),
        cmocka_unit_test(what_is_read_is_written_back_the_same),
        cmocka_unit_test(a_network_has_one_spelling),
    };

    return cmocka_run_group_tests_name("ban", tests, NULL, NULL);
}
