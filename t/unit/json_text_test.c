#include "unit.h"

#include "core/ascii.h"
#include "core/json_text.h"

#include <jansson.h>


static ag_str_t
escaped(ag_str_t text)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

    ag_buffer_add_byte(&out, '"');
    ag_json_escape(&out, unit_copy(text));
    ag_buffer_add_byte(&out, '"');

    return ag_buffer_text(&out);
}


static void
test_escapes(void **state)
{
    static const char *const cases[][2] = {
        { "", "\"\"" },
        { "a/b \"c\" \\", "\"a/b \\\"c\\\" \\\\\"" },
        { "\n\x1b\x7f", "\"\\u000a\\u001b\\u007f\"" },
        { "\xc3\xa9\xe2\x82\xac", "\"\\u00e9\\u20ac\"" },
        { "\xf4\x8f\xbf\xbf", "\"\\udbff\\udfff\"" },

        /* Cut short, overlong, a surrogate, and beyond Unicode. */
        { "\xe2\x82", "\"\\u00e2\\u0082\"" },
        { "\xc0\xa2", "\"\\u00c0\\u00a2\"" },
        { "\xed\xa0\x80", "\"\\u00ed\\u00a0\\u0080\"" },
        { "\xf4\x90\x80\x80", "\"\\u00f4\\u0090\\u0080\\u0080\"" },
    };

    for (size_t i = 0; i < ag_countof(cases); i++) {
        assert_str(escaped(ag_cstr(cases[i][0])), cases[i][1]);
    }
}


static void
test_any_bytes_are_json_and_utf8_comes_back(void **state)
{
    size_t sound = 0;

    for (int i = 0; i < 20000; i++) {
        ag_str_t text = unit_mutate(
            ag_literal("a\"\\\0\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80z"));
        ag_str_t json = escaped(text);
        json_t  *read = json_loadb((const char *) json.data, json.len,
                                   JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        json_t  *same = json_stringn((const char *) text.data, text.len);

        assert_true(ag_ascii_all(json, AG_ASCII_PRINTABLE));
        assert_true(json_is_string(read));
        assert_true(same == NULL || json_equal(read, same));
        sound += (same != NULL);

        json_decref(read);
        json_decref(same);
        unit_pool_reset();
    }

    assert_in_range(sound, 100, 19900);
}


static void
test_each_byte_at_each_place_of_a_long_text(void **state)
{
    for (int c = 0; c < 256; c++) {
        bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';

        for (size_t at = 0; at < 20; at++) {
            uint8_t text[20];

            memset(text, 'a', sizeof(text));
            text[at] = (uint8_t) c;

            ag_str_t json = escaped(ag_str(text, sizeof(text)));

            assert_int_equal(json.len == sizeof(text) + 2, plain);
            assert_true(json.data && json.data[at + 1] == (plain ? c : '\\'));
        }

        unit_pool_reset();
    }
}


static void
write_members(ag_buffer_t *out)
{
    size_t outer, inner;

    outer = ag_json_open(out, "a");
    ag_json_number(out, "least", 0);
    ag_json_number(out, "most", UINT64_MAX);

    inner = ag_json_open(out, "empty");
    ag_json_string(out, "none", ag_literal(""));
    ag_json_close(out, inner);

    ag_json_string(out, "brace", ag_literal("{"));
    ag_json_close(out, outer);
    ag_json_add_base64(out, ag_literal("\xff\xfe"));
}


static void
test_empty_members_are_left_out(void **state)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

    write_members(&out);
    assert_str(ag_buffer_text(&out),
               "\"a\":{\"least\":0,\"most\":18446744073709551615,\"brace\":\"{"
               "\"},//4=");
}


static void
test_no_memory_at_any_point(void **state)
{
    for (size_t size = 1; size < 60; size++) {
        ag_buffer_t out = ag_buffer_create(&unit_pool, size);

        out.failed = true;
        write_members(&out);
        assert_true(out.len < size);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_escapes),
        cmocka_unit_test(test_any_bytes_are_json_and_utf8_comes_back),
        cmocka_unit_test(test_each_byte_at_each_place_of_a_long_text),
        cmocka_unit_test(test_empty_members_are_left_out),
        cmocka_unit_test(test_no_memory_at_any_point),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
