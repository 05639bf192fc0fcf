#include "unit.h"

#include "core/sf_write.h"


static void
check(const char *text, const char *expected)
{
    ag_buffer_t         out = ag_buffer_create(&unit_pool, 1);
    ag_sf_item_t        items[8];
    ag_sf_space_t       space = { items, ag_countof(items) };
    const ag_sf_item_t *first;

    assert_int_equal(
        ag_sf_parse(ag_cstr(text), AG_SF_FIELD_LIST, &space, &first), AG_SF_OK);

    ag_sf_write_field(&out, first);
    assert_str(ag_buffer_text(&out), expected);
}


static void
test_parsed_items_become_canonical(void **state)
{
    check("007, -0, @-01, 1234567890, -12345", "7, 0, @-1, 1234567890, -12345");
    check("1.500, -0.0, -0.050, 02.001", "1.5, 0.0, -0.05, 2.001");
    check(":YQ:, :YR==:, :YWJj:, ::", ":YQ==:, :YQ==:, :YWJj:, ::");
    check("%\"%41%25%22%0a%c3%a9\"", "%\"A%25%22%0a%c3%a9\"");
    check("?1;a=?1;b=?0", "?1;a;b=?0");
}


static void
test_new_values_are_encoded(void **state)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

    ag_sf_write_string(&out, ag_literal("a\"b\\"));
    ag_sf_write_bytes(&out, ag_literal("\xff\xfe"));
    ag_sf_write_integer(&out, -999999999999999);

    assert_str(ag_buffer_text(&out), "\"a\\\"b\\\\\"://4=:-999999999999999");
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_parsed_items_become_canonical),
        cmocka_unit_test(test_new_values_are_encoded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
