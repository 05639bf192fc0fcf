#include "unit.h"

#include "core/sf_bare_item.h"


/* Whether the whole text is one bare item. */
static bool
read_whole(const char *text, ag_sf_item_t *item)
{
    ag_str_t copy = unit_copy(ag_cstr(text));

    *item = (ag_sf_item_t){ 0 };

    return ag_sf_read_bare_item(copy.data, copy.data + copy.len, item)
           == copy.data + copy.len;
}


static void
check_number(const char *text, ag_sf_type_t type, int64_t number)
{
    ag_sf_item_t item;

    assert_true(read_whole(text, &item));
    assert_int_equal(item.type, type);
    assert_int_equal(item.number, number);
}


static void
check_text(const char *text, ag_sf_type_t type, const char *value)
{
    ag_sf_item_t item;

    assert_true(read_whole(text, &item));
    assert_int_equal(item.type, type);
    assert_str(
        ag_sf_decode(&item, ag_pool_alloc(&unit_pool, item.text.len + 2)),
        value);
}


static void
test_numbers(void **state)
{
    check_number("-042", AG_SF_INTEGER, -42);
    check_number("999999999999999", AG_SF_INTEGER, 999999999999999);
    check_number("-0.5", AG_SF_DECIMAL, -500);
    check_number("999999999999.999", AG_SF_DECIMAL, 999999999999999);
    check_number("@-7", AG_SF_DATE, -7);
    check_number("?0", AG_SF_BOOLEAN, 0);
}


static void
test_texts(void **state)
{
    check_text("\"a\\\\\\\"b\"", AG_SF_STRING, "a\\\"b");
    check_text("*a:/B", AG_SF_TOKEN, "*a:/B");
    check_text("::", AG_SF_BYTES, "");
    check_text(":YQ==:", AG_SF_BYTES, "a");
    check_text(":YWI:", AG_SF_BYTES, "ab");
    check_text(":YWJjZA==:", AG_SF_BYTES, "abcd");
    check_text("%\"\\%f0%9f%99%82\"", AG_SF_DISPLAY_STRING,
               "\\\xf0\x9f\x99\x82");
}


static void
test_bad_syntax(void **state)
{
    size_t       i;
    ag_sf_item_t item;

    /* clang-format off */
    static const char *const texts[] = {
        "", "-", "1000000000000000", "1000000000000.0", "1.", "1.0000", "@1.0",
        "@", "?", "?2", "\"a", "\"a\\", "\"\\n\"", "\"\t\"", "\"\xc3\xa9\"",
        ":", ":Y:", ":YQ===:", ":YWJj=:", ":Y=Q=:", ":a-_b:",
        "%", "%a", "%\"a", "%\"%c", "%\"%C3%A9\"", "%\"%c3\"", "%\"%c0%80\"",
        "%\"%e0%80%80\"", "%\"%ed%a0%80\"", "%\"%f4%90%80%80\"",
    };
    /* clang-format on */

    for (i = 0; i < ag_countof(texts); i++) {
        if (read_whole(texts[i], &item)) {
            fail_msg("read %s", texts[i]);
        }
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers),
        cmocka_unit_test(test_texts),
        cmocka_unit_test(test_bad_syntax),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
