#include "unit.h"

#include "cli/admin/visible.h"

#include <locale.h>


static void
check(const char *text, const char *expected, size_t columns)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 16);

    assert_int_equal(ag_visible_add(&out, unit_copy(ag_cstr(text))), columns);
    assert_str(ag_buffer_text(&out), expected);
}


static void
letters_stay_and_the_rest_is_spelled(void **state)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));

    check("a\\<b \xc3\xa9\xe6\xb3\xa8", "a\\<b \xc3\xa9\xe6\xb3\xa8", 8);
    check("\t\x7f\xc2\xa0", "<U+0009><U+007F><U+00A0>", 24);
    check("e\xcc\x81", "e<U+0301>", 9);
    check("\xd7\x90", "<U+05D0>", 8);
    check("\xf3\xa0\x81\x81", "<U+E0041>", 9);
    check("<U+", "<U+003C>U+", 10);
}


static void
bytes_that_are_not_utf8_are_spelled_one_by_one(void **state)
{
    check("\xc1\x81", "<U+00C1><U+0081>", 16);
    check("\xe6\xb3", "<U+00E6><U+00B3>", 16);
    check("\x9bm", "<U+009B>m", 9);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_stay_and_the_rest_is_spelled),
        cmocka_unit_test(bytes_that_are_not_utf8_are_spelled_one_by_one),
    };

    return cmocka_run_group_tests_name("visible", tests, NULL, NULL);
}
