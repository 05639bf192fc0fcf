#include "unit.h"

#include "cli/log/scan.h"
#include "core/ascii.h"

#include <jansson.h>


#define SAMPLE                                                                 \
    "{\"x\":{\"id\":\"no\"},\"ua\":\"\\\",\\\"user\\\":{\\\"id\\\":\\\\\","    \
    "\"user\":{\"id\":\"a\\u00e9\",\"n\":120},\"on\":true,\"off\":false,"      \
    "\"list\":[{\"user\":{\"id\":\"no\"}},[],null,0],\"id\":\"no\",\"e\":{}}"

enum {
    ID,
    NUMBER,
    ON,
    OFF,
    LIST,
    COUNT
};

static const ag_scan_member_t user[] = {
    { ag_string("id"), AG_SCAN_STRING, ID, NULL },
    { ag_string("n"), AG_SCAN_NUMBER, NUMBER, NULL },
    { .name.len = 0 },
};

static const ag_scan_member_t members[] = {
    { ag_string("user"), AG_SCAN_OBJECT, 0, user },
    { ag_string("on"), AG_SCAN_TRUE, ON, NULL },
    { ag_string("off"), AG_SCAN_TRUE, OFF, NULL },
    { ag_string("list"), AG_SCAN_ARRAY, LIST, NULL },
    { .name.len = 0 },
};

static ag_str_t values[COUNT];


static bool
scan(ag_str_t text)
{
    memset(values, 0, sizeof(values));

    return ag_scan(unit_copy(text), members, values);
}


static void
test_members_are_found_by_their_paths(void **state)
{
    assert_true(scan(ag_literal(SAMPLE)));
    assert_str(values[ID], "a\\u00e9");
    assert_int_equal(ag_scan_number(values[NUMBER]), 120);
    assert_str(values[ON], "true");
    assert_int_equal(values[OFF].len, 0);
    assert_str(values[LIST], "[{\"user\":{\"id\":\"no\"}},[],null,0]");
}


static void
test_another_type_is_no_value(void **state)
{
    assert_true(scan(
        ag_literal("{\"user\":{\"id\":1,\"n\":\"1\"},\"user\":[{\"id\":\"a\"}],"
                   "\"user\":\"a\",\"list\":{}}")));
    assert_int_equal(values[ID].len + values[NUMBER].len + values[LIST].len, 0);
}


static void
test_refusals(void **state)
{
    size_t i;

    static const char *const texts[] = {
        "",
        "[]",
        "{",
        "{}x",
        "{}{}",
        "{,}",
        "{\"a\"}",
        "{\"a\":}",
        "{\"a\":1,}",
        "{\"a\":[1,]}",
        "{\"a\":[1}}",
        "{\"a\":01}",
        "{\"a\":-1}",
        "{\"a\": 1}",
        "{\"a\":\"\\x\"}",
        "{\"a\":\"\\u12g4\"}",
        "{\"a\":\"\033\"}",
        "{\"a\":\"\177\"}",
        "{\"a\":\"\xc3\xa9\"}",
        "{\"a\":[[[[[[[[]]]]]]]]}",
    };

    for (i = 0; i < ag_countof(texts); i++) {
        assert_false(scan(ag_cstr(texts[i])));
    }

    for (i = 0; i < strlen(SAMPLE); i++) {
        assert_false(scan(ag_str(SAMPLE, i)));
    }

    assert_int_equal(ag_scan_number(ag_literal("18446744073709551616")),
                     UINT64_MAX);
}


/* Jansson alone objects to a lone surrogate, or to a NUL in a name. */
static void
test_what_passes_is_printable_json(void **state)
{
    int          i, passed = 0;
    json_t      *json;
    ag_str_t     text;
    json_error_t error;

    for (i = 0; i < 50000; i++) {
        text = unit_mutate(ag_literal(SAMPLE));

        if (scan(text)) {
            json = json_loadb((const char *) text.data, text.len,
                              JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);

            assert_true(json || strstr(error.text, "Unicode")
                        || strstr(error.text, "NUL"));
            assert_true(ag_ascii_all(text, AG_ASCII_PRINTABLE));

            json_decref(json);
            passed++;
        }

        unit_pool_reset();
    }

    assert_true(passed > 500);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_members_are_found_by_their_paths),
        cmocka_unit_test(test_another_type_is_no_value),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_what_passes_is_printable_json),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
