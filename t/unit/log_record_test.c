#include "unit.h"

#include "cli/log/record.h"


static void
test_fragments(void **state)
{
    size_t i;

    static const struct {
        const char *text;
        size_t      fragment;
    } cases[] = {
        { "", 0 },
        { "{", 0 },
        { AG_LOG_LINE_START "2027", 0 },
        { "{" AG_LOG_LINE_START "2027", 1 },
        { "{\"@time" AG_LOG_LINE_START "2027", 7 },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_int_equal(
            ag_log_peek_fragment(unit_copy(ag_cstr(cases[i].text))),
            cases[i].fragment);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fragments),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
