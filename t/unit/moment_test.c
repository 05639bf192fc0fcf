#include "unit.h"

#include "cli/log/moment.h"


/* 2027-01-15T08:00:00Z */
#define NOW 1800000000


static void
test_times(void **state)
{
    size_t i;
    char   moment[AG_LOG_TIME_LEN + 1];

    static const char *const cases[][2] = {
        { "2028-02-29", "2028-02-29T00:00:00.000Z" },
        { "2027-01-02T09:30", "2027-01-02T09:30:00.000Z" },
        { "2027-01-02 09:30:05", "2027-01-02T09:30:05.000Z" },
        { "2027-01-02T09:30:05.5Z", "2027-01-02T09:30:05.500Z" },
        { "2027-01-02T09:30:05,123987+00:00", "2027-01-02T09:30:05.123Z" },
        { "2027-01-01T00:30:00+01:00", "2026-12-31T23:30:00.000Z" },
        { "2027-01-02 09:30:00 -0530", "2027-01-02T15:00:00.000Z" },
        { "90s", "2027-01-15T07:58:30.000Z" },
        { "15m", "2027-01-15T07:45:00.000Z" },
        { "2h", "2027-01-15T06:00:00.000Z" },
        { "3d", "2027-01-12T08:00:00.000Z" },
        { "2w", "2027-01-01T08:00:00.000Z" },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_true(ag_moment_parse(cases[i][0], NOW, false, moment));
        assert_string_equal(moment, cases[i][1]);
    }

    assert_true(ag_moment_parse("2027-01-02", NOW, true, moment));
    assert_string_equal(moment, "2027-01-02T23:59:59.999Z");
}


static void
test_refusals(void **state)
{
    size_t i;
    char   moment[AG_LOG_TIME_LEN + 1];

    static const char *const texts[] = {
        "",
        "2",
        "h",
        "-2h",
        "2y",
        "2h30m",
        "999999999w",
        "2027",
        "27-01-02",
        "2027-02-29",
        "2027-13-01",
        "01/02/2027",
        "2027-01-02T",
        "2027-01-02x",
        "2027-01-02T25:00",
        "2027-01-02T09:30 CET",
        "2027-01-02T09:30Zx",
        "9999-12-31T23:59-05:00",
    };

    for (i = 0; i < ag_countof(texts); i++) {
        assert_false(ag_moment_parse(texts[i], NOW, false, moment));
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_times),
        cmocka_unit_test(test_refusals),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
