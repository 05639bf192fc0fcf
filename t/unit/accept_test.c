#include "unit.h"

#include "core/accept.h"

#include <stdio.h>


static bool
prefers_html(const char *accept)
{
    return ag_accept_prefers_html(unit_copy(ag_cstr(accept)));
}


static void
browsers_get_html(void **state)
{
    assert_true(prefers_html("text/html,application/xml;q=0.9,*/*;q=0.8"));
    assert_true(prefers_html("text/html, application/xhtml+xml, */*"));
    assert_true(prefers_html(" TEXT/HTML ; level=1"));
    assert_true(prefers_html("application/json ; Q=0.999, text/html"));
    assert_true(prefers_html("application/json;q=.9, text/html"));
}


static void
all_others_get_json(void **state)
{
    assert_false(prefers_html(""));
    assert_false(prefers_html("*/*"));
    assert_false(prefers_html("text/htmlx"));
    assert_false(prefers_html("text/html;q=0"));
    assert_false(prefers_html("text/html;q="));
    assert_false(prefers_html("text/html;q=0.5, */*"));
    assert_false(prefers_html("text/html, application/problem+json"));
    assert_false(prefers_html("application/json, text/html;q=0.9, "
                              "application/problem+json;q=0.1"));
}


static void
weights_compare_as_numbers(void **state)
{
    int      i;
    char     text[96];
    unsigned html, json;

    for (i = 0; i < 20000; i++) {
        html = unit_random(1001);
        json = unit_random(4) ? unit_random(1001) : html;

        (void) snprintf(text, sizeof(text),
                        "application/json;q=%g,text/html;q=%.3f", json / 1000.0,
                        html / 1000.0);

        assert_int_equal(prefers_html(text), html > json);
    }
}


static void
no_mutant_gets_html_without_naming_it(void **state)
{
    int      i;
    size_t   j;
    bool     named;
    ag_str_t text, html = ag_string("text/html");

    for (i = 0; i < 20000; i++) {
        text = unit_mutate(ag_literal("text/html;q=0.9, */*;q=0.125"));

        for (j = 0, named = false; j + html.len <= text.len; j++) {
            named |= ag_str_case_equal(ag_str(text.data + j, html.len), html);
        }

        assert_true(!ag_accept_prefers_html(text) || named);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(browsers_get_html),
        cmocka_unit_test(all_others_get_json),
        cmocka_unit_test(weights_compare_as_numbers),
        cmocka_unit_test(no_mutant_gets_html_without_naming_it),
    };

    return cmocka_run_group_tests_name("accept", tests, NULL, NULL);
}
