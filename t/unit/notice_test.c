#include "unit.h"

#include "core/ascii.h"
#include "core/notice.h"

#include <jansson.h>


static ag_str_t
written(ag_str_t value)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 16);

    const ag_field_t  details[] = { { ag_string("path"), value },
                                    { ag_string("empty") } };
    const ag_notice_t notice = { .event = "e",
                                 .sentence = "Look.",
                                 .machine = ag_string("web1"),
                                 .time = ag_string("t"),
                                 .details = details,
                                 .ndetails = 2 };

    ag_notice_write(&out, &notice);

    return ag_buffer_text(&out);
}


static void
a_notice_has_the_exact_value_for_programs_alone(void **state)
{
    assert_str(written(ag_literal("<@a.b>")),
               "{\"event\":\"e\",\"machine\":\"web1\",\"time\":\"t\","
               "\"details\":{\"path\":\"<@a.b>\"},\"text\":\"Agent Guard on "
               "`web1`: Look.\\npath: `%3C%40a[.]b%3E`\"}");
}


static void
no_value_leaves_its_code_span(void **state)
{
    size_t   i;
    json_t  *json;
    ag_str_t body, text;

    static const ag_str_t head =
        ag_string("Agent Guard on `web1`: Look.\npath: `");

    for (i = 0; i < 5000; i++) {
        body = written(unit_mutate(
            ag_literal("/`\n<!here> @all &amp; "
                       "https://a.example/\xe2\x80\xae\xe2\x80\xac\\\"\xff")));

        json = json_loadb((const char *) body.data, body.len, JSON_ALLOW_NUL,
                          NULL);
        assert_non_null(json);

        text = ag_cstr(json_string_value(json_object_get(json, "text")));

        if (json_object_get(json, "details")) {
            assert_true(ag_str_starts(text, head));
            text = ag_str_skip(text, head.len);

            assert_true(ag_ascii_all(text, AG_ASCII_PRINTABLE));
            assert_int_equal(strcspn((const char *) text.data, "`<>&@"),
                             text.len - 1);
            assert_false(ag_str_contains(text, ag_literal("://")));
            assert_false(ag_str_contains(text, ag_literal(".example")));
        }

        json_decref(json);
    }
}


static void
a_long_value_is_cut(void **state)
{
    static char value[5000];

    memset(value, 'x', sizeof(value));

    assert_in_range(written(ag_str(value, sizeof(value))).len,
                    2 * AG_NOTICE_MAX_VALUE, 3 * AG_NOTICE_MAX_VALUE);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_notice_has_the_exact_value_for_programs_alone),
        cmocka_unit_test(no_value_leaves_its_code_span),
        cmocka_unit_test(a_long_value_is_cut),
    };

    return cmocka_run_group_tests_name("notice", tests, NULL, NULL);
}
