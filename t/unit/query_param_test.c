#include "request.h"

#include "core/query_param.h"


static void
check(const char *query, const char *name, ag_reason_t fault, const char *value)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

    assert_reason(
        ag_query_param_write(&out, unit_copy(ag_cstr(query)), ag_cstr(name)),
        fault);
    assert_str(ag_buffer_text(&out), value);
}


static void
test_values_are_decoded_and_encoded_again(void **state)
{
    check("a=1&b=x+y%0a%41&c=3", "b", AG_REASON_NONE, "x%20y%0AA");
    check("a=*-._~!=%2B", "a", AG_REASON_NONE, "*-._%7E%21%3D%2B");
    check("a=%zz%4", "a", AG_REASON_NONE, "%25zz%254");
    check("a=%ff", "a", AG_REASON_NONE, "%FF");
    check("&a=&b", "a", AG_REASON_NONE, "");
    check("&a=&b", "b", AG_REASON_NONE, "");
    check("&&=1&", "", AG_REASON_NONE, "1");
}


static void
test_names_match_in_their_encoded_form(void **state)
{
    check("caf%c3%a9+au=1", "caf%C3%A9%20au", AG_REASON_NONE, "1");
    check("A=1&ab=2", "a", AG_REASON_COMPONENT_MISSING, "");
    check("a=1", "ab", AG_REASON_COMPONENT_MISSING, "");
    check("", "a", AG_REASON_COMPONENT_MISSING, "");
}


static void
test_a_repeated_name_cannot_be_covered(void **state)
{
    check("a=1&%61=2", "a", AG_REASON_COMPONENT_INVALID, "");
}


static void
test_a_written_value_is_written_alike_again(void **state)
{
    int         i, found = 0;
    const char *value;
    ag_buffer_t out;

    for (i = 0; i < 10000; i++) {
        out = ag_buffer_create(&unit_pool, 1);

        if (!ag_query_param_write(
                &out, unit_mutate(ag_literal("x=1&a=b+%2f%zz~%00%e9&c=%")),
                ag_literal("a")))
        {
            value = request_format("%.*s", (int) out.len, out.data);
            check(request_format("a=%s", value), "a", AG_REASON_NONE, value);
            found++;
        }

        unit_pool_reset();
    }

    assert_true(found > 1000);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_are_decoded_and_encoded_again),
        cmocka_unit_test(test_names_match_in_their_encoded_form),
        cmocka_unit_test(test_a_repeated_name_cannot_be_covered),
        cmocka_unit_test(test_a_written_value_is_written_alike_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
