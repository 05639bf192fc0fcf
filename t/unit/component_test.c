#include "request.h"

#include "core/component.h"


static ag_components_t components;


static ag_reason_t
read_list(const char *list)
{
    static ag_sf_item_t items[256];

    ag_sf_space_t       space = { items, ag_countof(items) };
    const ag_sf_item_t *input;

    assert_int_equal(ag_sf_parse(ag_cstr(request_format("(%s)", list)),
                                 AG_SF_FIELD_LIST, &space, &input),
                     AG_SF_OK);

    return ag_components_read(input, &components);
}


static void
test_identifiers_that_no_request_may_have(void **state)
{
    size_t i;

    static const char *const lists[] = {
        "\"@status\"",
        "\"@signature-params\"",
        "\"@method\";req",
        "\"a\";req",
        "\"\"",
        "\"Accept\"",
        "\"a b\"",
        "\"a\";bs;sf",
        "\"a\";key=\"k\";bs",
        "\"a\";key=k",
        "\"a\";sf=?0",
        "\"a\";name=\"n\"",
        "\"@path\";sf",
        "\"@path\";key=\"k\"",
        "\"@query-param\"",
        "\"@query-param\";name=1",
        "\"@path\" \"a\" \"@path\"",
        "\"a\";sf;key=\"k\" \"a\";key=\"k\";sf",
    };

    for (i = 0; i < ag_countof(lists); i++) {
        if (read_list(lists[i]) != AG_REASON_COMPONENT_INVALID) {
            fail_msg("not invalid: %s", lists[i]);
        }
    }

    assert_reason(read_list("accept"), AG_REASON_SIGNATURE_MALFORMED);
}


static void
test_what_may_be_sound_but_cannot_be_checked(void **state)
{
    assert_reason(read_list("\"a\";tr"), AG_REASON_COMPONENT_UNSUPPORTED);
    assert_reason(read_list("\"a\";new"), AG_REASON_COMPONENT_UNSUPPORTED);
    assert_reason(read_list("\"@new\" \"a\""), AG_REASON_COMPONENT_UNSUPPORTED);
    assert_int_equal(components.count, 1);
}


static void
test_parameters_tell_components_apart(void **state)
{
    assert_reason(read_list("\"a\" \"a\";sf \"a\";bs \"a\";key=\"k\" "
                            "\"a\";key=\"l\" \"b\";key=\"k\""),
                  AG_REASON_NONE);
    assert_int_equal(components.count, 6);

    assert_true(
        ag_components_cover(&components, ag_literal("a"), ag_literal("z")));
    assert_true(
        ag_components_cover(&components, ag_literal("b"), ag_literal("k")));
    assert_false(
        ag_components_cover(&components, ag_literal("b"), ag_literal("l")));
    assert_false(
        ag_components_cover(&components, ag_literal("b"), ag_literal("")));
}


static void
test_the_count_has_a_limit(void **state)
{
    assert_reason(read_list(request_repeat("\"a#\" ", AG_COMPONENTS_MAX)),
                  AG_REASON_NONE);
    assert_reason(read_list(request_repeat("\"a#\" ", AG_COMPONENTS_MAX + 1)),
                  AG_REASON_SIGNATURE_TOO_LARGE);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_identifiers_that_no_request_may_have),
        cmocka_unit_test(test_what_may_be_sound_but_cannot_be_checked),
        cmocka_unit_test(test_parameters_tell_components_apart),
        cmocka_unit_test(test_the_count_has_a_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
