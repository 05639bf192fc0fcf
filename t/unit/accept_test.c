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


static bool
allows_gzip(const char *codings)
{
    return ag_accept_allows_gzip(unit_copy(ag_cstr(codings)));
}


static void
gzip_is_allowed_by_name_or_wildcard(void **state)
{
    assert_true(allows_gzip("gzip"));
    assert_true(allows_gzip("br, GZIP ; q=0.001"));
    assert_true(allows_gzip("br;q=0, *"));

    assert_false(allows_gzip(""));
    assert_false(allows_gzip("identity, br, gzipped"));
    assert_false(allows_gzip("gzip;q=0.000"));
    assert_false(allows_gzip("*;q=0"));
}


static void
the_weight_of_gzip_outranks_that_of_the_wildcard(void **state)
{
    int    i;
    char   text[64];
    double gzip, any;

    for (i = 0; i < 2000; i++) {
        gzip = unit_random(2) ? (double) unit_random(1001) / 1000 : 0;
        any = unit_random(2) ? (double) unit_random(1001) / 1000 : 0;

        if (i % 2) {
            (void) snprintf(text, sizeof(text), "gzip;q=%g,*;q=%g", gzip, any);

        } else {
            (void) snprintf(text, sizeof(text), "*;q=%g,gzip;q=%g", any, gzip);
        }

        assert_int_equal(allows_gzip(text), gzip > 0);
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
        cmocka_unit_test(gzip_is_allowed_by_name_or_wildcard),
        cmocka_unit_test(the_weight_of_gzip_outranks_that_of_the_wildcard),
    };

    return cmocka_run_group_tests_name("accept", tests, NULL, NULL);
}
