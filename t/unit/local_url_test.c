#include "unit.h"

#include "core/local_url.h"


static ag_str_t
url_of(ag_str_t target)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

    ag_local_url_add(&out, unit_copy(target));

    return ag_buffer_text(&out);
}


static void
a_target_stays_on_its_site(void **state)
{
    assert_str(url_of(ag_literal("/a%20b?c=//d")), "/a%20b?c=//d");
    assert_str(url_of(ag_literal("//x")), "/.//x");
    assert_str(url_of(ag_literal("/\\x")), "/./\\x");
    assert_str(url_of(ag_literal("/\t/x\r\n\xff")), "/%09/x%0D%0A%FF");
    assert_str(url_of(ag_literal("https://x/")), "/");
    assert_str(url_of(ag_literal("")), "/");
}


static void
no_mutant_names_a_host(void **state)
{
    size_t   i, j;
    ag_str_t url;

    for (i = 0; i < 20000; i++) {
        url = url_of(unit_mutate(ag_literal("/\t/\\x")));

        assert_int_equal(url.data[0], '/');
        assert_true(url.len == 1
                    || (url.data[1] != '/' && url.data[1] != '\\'));

        for (j = 0; j < url.len; j++) {
            assert_in_range(url.data[j], '!', '~');
        }
    }
}


static void
a_url_has_one_target(void **state)
{
    const ag_str_t url = ag_string("https://x:1/a?b");

    assert_true(ag_local_url_is_target_of(url, ag_literal("/a?b")));
    assert_false(ag_local_url_is_target_of(url, ag_literal("/a")));
    assert_false(ag_local_url_is_target_of(url, ag_literal("")));
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_stays_on_its_site),
        cmocka_unit_test(no_mutant_names_a_host),
        cmocka_unit_test(a_url_has_one_target),
    };

    return cmocka_run_group_tests_name("local_url", tests, NULL, NULL);
}
