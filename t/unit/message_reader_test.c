#include "request.h"

#include "core/message_reader.h"


static void
start(ag_reader_t *reader, const char *request)
{
    ag_reader_init(reader, &unit_pool, request_parse(ag_cstr(request)));
}


static void
test_lines_are_trimmed_and_joined(void **state)
{
    ag_str_t    value;
    ag_reader_t reader;

    start(&reader, "GET /\nA:\nB: \t b \nA: 2 \nA: 3");

    assert_reason(ag_reader_field(&reader, ag_literal("a"), &value),
                  AG_REASON_NONE);
    assert_str(value, ", 2, 3");

    assert_reason(ag_reader_field(&reader, ag_literal("b"), &value),
                  AG_REASON_NONE);
    assert_str(value, "b");

    assert_reason(ag_reader_field(&reader, ag_literal("c"), &value),
                  AG_REASON_COMPONENT_MISSING);
    assert_str(value, "");
}


static void
test_the_allowance_runs_out(void **state)
{
    size_t      reads = 0;
    ag_str_t    value;
    ag_reader_t reader;

    start(&reader, request_format("GET /\nA: %s", request_repeat("a", 1000)));

    while (!ag_reader_field(&reader, ag_literal("a"), &value)) {
        assert_true(++reads <= AG_READER_ALLOWANCE / 1000);
    }

    assert_true(reads >= AG_READER_ALLOWANCE / 1100);
    assert_null(ag_pool_alloc(&reader.pool, 2000));
    assert_false(reader.no_memory);
}


static ag_reason_t
parse_list(size_t count)
{
    ag_reader_t         reader;
    const ag_sf_item_t *first;

    start(&reader, "GET /");

    return ag_reader_parse(
        &reader,
        ag_cstr(request_format("%sz", request_repeat("a,", count - 1))),
        AG_SF_FIELD_LIST, AG_REASON_SIGNATURE_MALFORMED, &first);
}


static void
test_a_field_may_have_so_many_items(void **state)
{
    assert_reason(parse_list(AG_READER_MAX_ITEMS), AG_REASON_NONE);
    assert_reason(parse_list(AG_READER_MAX_ITEMS + 1),
                  AG_REASON_SIGNATURE_TOO_LARGE);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lines_are_trimmed_and_joined),
        cmocka_unit_test(test_the_allowance_runs_out),
        cmocka_unit_test(test_a_field_may_have_so_many_items),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
