#include "unit.h"

#include "core/idempotency_key.h"


static ag_idempotency_key_t key;


static bool
parse(ag_str_t text)
{
    return ag_idempotency_key_parse(unit_copy(text), &key);
}


/* The key, in quotes. */
static ag_str_t
quote(ag_str_t plain)
{
    size_t  i, len = 0;
    uint8_t text[2 * AG_IDEMPOTENCY_KEY_MAX + 64];

    text[len++] = '"';

    for (i = 0; i < plain.len; i++) {
        if (plain.data[i] == '"' || plain.data[i] == '\\') {
            text[len++] = '\\';
        }

        text[len++] = plain.data[i];
    }

    text[len++] = '"';

    return unit_copy(ag_str(text, len));
}


static void
both_forms_are_read(void **state)
{
    size_t i;

    static const char *cases[][2] = {
        { "k", "k" },
        { "\"k\"", "k" },
        { " \t\"a b\" ", "a b" },
        { "\" \"", " " },
        { "a\\b", "a\\b" },
        { "\"a\\\\b\\\"\"", "a\\b\"" },
        { "a,b;c=d", "a,b;c=d" },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_true(parse(ag_cstr(cases[i][0])));
        assert_str(ag_str(key.data, key.len), cases[i][1]);
    }
}


static void
anything_else_is_refused(void **state)
{
    size_t i;

    static const char *cases[] = {
        "",        " ",        "\"",       "\"\"",      "\"a",
        "a\"",     "a b",      "a\tb",     "a\x7f",     "\xc3\xa9",
        "\"a\\\"", "\"a\\b\"", "\"a\"b\"", "\"a\";b=1", "\"a\", \"b\"",
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_false(parse(ag_cstr(cases[i])));
    }

    assert_false(parse(ag_str("a\0b", 3)));
}


static void
the_limit_counts_the_key_and_not_its_escapes(void **state)
{
    int      i;
    size_t   j;
    uint8_t  bytes[AG_IDEMPOTENCY_KEY_MAX + 4];
    ag_str_t plain;

    for (i = 0; i < 5000; i++) {
        plain = ag_str(bytes,
                       sizeof(bytes) - unit_random(i % 2 ? 8 : sizeof(bytes)));

        for (j = 0; j < plain.len; j++) {
            bytes[j] = ' ' + unit_random(95);
        }

        assert_int_equal(parse(quote(plain)), plain.len <= 255);
        assert_true(plain.len > 255
                    || ag_str_equal(ag_str(key.data, key.len), plain));
    }
}


static void
a_mutant_that_is_read_keeps_its_meaning_in_quotes(void **state)
{
    int      i, accepted = 0;
    ag_str_t first;

    for (i = 0; i < 20000; i++) {
        if (parse(unit_mutate(ag_cstr(i % 2 ? "\"a\\\\ \\\"b\"" : "order-7"))))
        {
            first = unit_copy(ag_str(key.data, key.len));
            accepted++;

            assert_true(parse(quote(first)));
            assert_true(ag_str_equal(ag_str(key.data, key.len), first));
        }
    }

    assert_in_range(accepted, 1000, 19000);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_forms_are_read),
        cmocka_unit_test(anything_else_is_refused),
        cmocka_unit_test(the_limit_counts_the_key_and_not_its_escapes),
        cmocka_unit_test(a_mutant_that_is_read_keeps_its_meaning_in_quotes),
    };

    return cmocka_run_group_tests_name("idempotency_key", tests, NULL, NULL);
}
