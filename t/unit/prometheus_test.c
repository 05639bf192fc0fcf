#include "unit.h"

#include "core/prometheus.h"


static ag_str_t
sample_of(ag_str_t value)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);
    ag_field_t  label = { ag_string("l"), value };

    ag_prometheus_sample(&out, "m", &label, 1, 0);

    return ag_buffer_text(&out);
}


static void
writes_a_family_and_its_samples(void **state)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

    static const ag_field_t labels[] = {
        { ag_string("zone"), ag_string("per_ip") },
        { ag_string("mode"), ag_string("") },
    };

    ag_prometheus_family(&out, "m", "gauge", "100% sure.");
    ag_prometheus_sample(&out, "m", NULL, 0, -1);
    ag_prometheus_sample(&out, "m", labels, 2, INT64_MAX);

    assert_str(ag_buffer_text(&out),
               "# HELP m 100% sure.\n"
               "# TYPE m gauge\n"
               "m -1\n"
               "m{zone=\"per_ip\",mode=\"\"} 9223372036854775807\n");
}


static void
escapes_a_value(void **state)
{
    assert_str(sample_of(ag_literal("a\"b\\c")), "m{l=\"a\\\"b\\\\c\"} 0\n");
    assert_str(sample_of(ag_literal("\n\0\xc3\xa9\xff")),
               "m{l=\"%0A%00%C3%A9%FF\"} 0\n");
}


static void
lets_no_value_out_of_its_quotes(void **state)
{
    int      i;
    size_t   at;
    ag_str_t line;

    for (i = 0; i < 5000; i++) {
        line = sample_of(unit_mutate(ag_literal("\\\"} 1\nx{l=\"\xff\\")));

        for (at = sizeof("m{l=\"") - 1; line.data[at] != '"'; at++) {
            assert_in_range(line.data[at], ' ', '~');

            if (line.data[at] == '\\') {
                at++;
                assert_true(line.data[at] == '"' || line.data[at] == '\\');
            }
        }

        assert_str(ag_str_skip(line, at), "\"} 0\n");
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_a_family_and_its_samples),
        cmocka_unit_test(escapes_a_value),
        cmocka_unit_test(lets_no_value_out_of_its_quotes),
    };

    return cmocka_run_group_tests_name("prometheus", tests, NULL, NULL);
}
