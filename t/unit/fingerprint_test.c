#include "unit.h"

#include "core/buffer.h"
#include "core/fingerprint.h"


static const ag_secret_t key = { "a key of thirty-two bytes, here" };


static ag_str_t
print(const char *type, ag_str_t body, bool json)
{
    ag_fingerprint_t fingerprint;

    assert_true(ag_fingerprint_body(&key, unit_copy(ag_cstr(type)),
                                    unit_copy(body), json, &fingerprint));

    return unit_copy(ag_str(&fingerprint, sizeof(fingerprint)));
}


static bool
same_json(ag_str_t a, ag_str_t b)
{
    return ag_str_equal(print("application/json", a, true), print("", b, true));
}


static void
json_counts_by_its_meaning(void **state)
{
    size_t i;

    static const struct {
        const char *a, *b;
        bool        same;
    } cases[] = {
        { "{\"a\":1,\"b\":{\"c\":2,\"d\":3}}",
          " {\"b\": {\"d\":3, \"c\":2},\n\"a\":1}", true },
        { "[1,100,0.5,0]", "[1.0,1e2,5e-1,-0.0]", true },
        { "\"\xc3\xa9/\"", "\"\\u00E9\\/\"", true },
        { "[\"\\u0000a\"]", "[ \"\\u0000a\" ]", true },
        { "[\"\\u0000a\"]", "[\"\\u0000b\"]", false },
        { "[1,2]", "[2,1]", false },
        { "[1]", "[\"1\"]", false },
        { "[1]", "[1.5]", false },
        { "{}", "{\"a\":null}", false },
        { "{}", "[]", false },
        { "", "null", false },
        { "{\"a\":2}", "{\"a\":1,\"a\":2}", false },
        { "9007199254740992", "9007199254740993", false },
        { "99999999999999999998", "99999999999999999999", false },
        { "{\"a\":1}", "{\"a\":1} x", false },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_int_equal(same_json(ag_cstr(cases[i].a), ag_cstr(cases[i].b)),
                         cases[i].same);
    }
}


static void
members_may_come_in_any_order(void **state)
{
    int         i;
    size_t      j, k, first, count;
    uint64_t    values[10];
    ag_buffer_t texts[3];

    for (i = 0; i < 1000; i++) {
        count = 1 + unit_random(ag_countof(values));

        for (j = 0; j < count; j++) {
            values[j] = unit_random(1000);
        }

        /* The last of the three differs in one value. */
        for (k = 0; k < 3; k++) {
            texts[k] = ag_buffer_create(&unit_pool, 512);
            first = unit_random(count);
            values[first] += (k == 2);

            for (j = 0; j < count; j++) {
                ag_buffer_printf(&texts[k], "%c%*s\"m%zu\":[%d%s]",
                                 j ? ',' : '{', (int) unit_random(3), "",
                                 (first + j) % count,
                                 (int) values[(first + j) % count],
                                 unit_random(2) ? ".0" : "");
            }

            ag_buffer_add_byte(&texts[k], '}');
        }

        assert_true(
            same_json(ag_buffer_text(&texts[0]), ag_buffer_text(&texts[1])));
        assert_false(
            same_json(ag_buffer_text(&texts[0]), ag_buffer_text(&texts[2])));
    }
}


static void
json_that_is_too_large_or_deep_counts_by_its_bytes(void **state)
{
    static uint8_t text[AG_FINGERPRINT_MAX_JSON + 1];

    memset(text, ' ', sizeof(text));
    text[0] = '1';

    assert_true(same_json(ag_str(text, sizeof(text) - 1), ag_literal("1")));
    assert_false(same_json(ag_str(text, sizeof(text)), ag_literal("1")));

    memset(text, '[', 50000);
    memset(text + 50000, ']', 50000);

    assert_true(same_json(ag_str(text, 100000), ag_str(text, 100000)));
    assert_false(same_json(ag_str(text, 100000), ag_str(text, 100001)));
}


static ag_str_t
form(const char *boundary, const char *first, const char *second)
{
    ag_buffer_t text = ag_buffer_create(&unit_pool, 256);

    ag_buffer_printf(&text, "--%s\r\n\r\n%s\r\n--%s\r\n\r\n%s\r\n--%s--\r\n",
                     boundary, first, boundary, second, boundary);

    return ag_buffer_text(&text);
}


static void
a_boundary_is_no_part_of_a_form(void **state)
{
    size_t   i;
    ag_str_t first = print("multipart/form-data; boundary=one",
                           form("one", "ab", "c"), false);

    static const struct {
        const char *type, *boundary, *first, *second;
        bool        same;
    } cases[] = {
        { "multipart/form-data;boundary=another", "another", "ab", "c", true },
        { "Multipart/Form-Data; a=b; Boundary=\"t w o\"", "t w o", "ab", "c",
          true },
        { "multipart/form-data; boundary=one", "one", "a", "bc", false },
        { "multipart/form-data; boundary=one", "one", "c", "ab", false },
        { "multipart/form-data; boundary=two", "one", "ab", "c", false },
        { "multipart/form-data", "one", "ab", "c", false },
        { "text/plain; boundary=one", "one", "ab", "c", false },
    };

    for (i = 0; i < 2 * ag_countof(cases); i++) {
        assert_int_equal(ag_str_equal(first, print(cases[i / 2].type,
                                                   form(cases[i / 2].boundary,
                                                        cases[i / 2].first,
                                                        cases[i / 2].second),
                                                   i % 2)),
                         cases[i / 2].same);
    }
}


static void
every_change_to_a_body_shows(void **state)
{
    int         i;
    ag_str_t    body, mutant;
    const char *type;

    for (i = 0; i < 20000; i++) {
        type = (i % 2) ? "multipart/mixed; boundary=b" : "application/json";
        body = (i % 2) ? form("b", "tea", "--b") : ag_literal("{\"a\": 1}");
        mutant = unit_mutate(body);

        assert_int_equal(
            ag_str_equal(print(type, body, false), print(type, mutant, false)),
            ag_str_equal(body, mutant));

        unit_pool_reset();
    }
}


static void
another_key_gives_another_fingerprint(void **state)
{
    ag_fingerprint_t  fingerprint;
    const ag_secret_t other = { "another key, of thirty-two bytes" };

    assert_true(ag_fingerprint_body(&other, ag_literal(""), ag_literal("tea"),
                                    false, &fingerprint));
    assert_memory_not_equal(&fingerprint,
                            print("", ag_literal("tea"), false).data,
                            sizeof(fingerprint));
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_counts_by_its_meaning),
        cmocka_unit_test(members_may_come_in_any_order),
        cmocka_unit_test(json_that_is_too_large_or_deep_counts_by_its_bytes),
        cmocka_unit_test(a_boundary_is_no_part_of_a_form),
        cmocka_unit_test(every_change_to_a_body_shows),
        cmocka_unit_test(another_key_gives_another_fingerprint),
    };

    return cmocka_run_group_tests_name("fingerprint", tests, NULL, NULL);
}
