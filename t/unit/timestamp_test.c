#include "unit.h"

#include "core/timestamp.h"

#include <stdio.h>
#include <time.h>


static int64_t
seconds_of(const char *text)
{
    int64_t seconds;

    return ag_timestamp_parse(unit_copy(ag_cstr(text)), &seconds) ? seconds
                                                                  : -1;
}


static void
every_form_is_read(void **state)
{
    assert_int_equal(seconds_of("2021-12-31T18:37:07z"), 1640975827);
    assert_int_equal(seconds_of("2021-12-31t18:37:07.999Z"), 1640975827);
    assert_int_equal(seconds_of("2021-12-31T10:07:07-08:30"), 1640975827);
    assert_int_equal(seconds_of("2016-12-31T23:59:60Z"), 1483228800);
    assert_int_equal(seconds_of("2024-02-29T00:00:00Z"), 1709164800);
}


static void
others_are_refused(void **state)
{
    size_t i;

    static const char *const texts[] = {
        "",
        "2030-01-01",
        "2030-01-01T00:00:00",
        "2030-01-01 00:00:00Z",
        "2030-1-1T00:00:00Z",
        "2030-02-29T00:00:00Z",
        "2030-13-01T00:00:00Z",
        "2030-01-00T00:00:00Z",
        "2030-01-01T24:00:00Z",
        "2030-01-01T00:60:00Z",
        "2030-01-01T00:00:61Z",
        "2030-01-01T00:00:00.Z",
        "2030-01-01T00:00:00+0100",
        "2030-01-01T00:00:00+24:00",
        "2030-01-01T00:00:00Z ",
    };

    for (i = 0; i < ag_countof(texts); i++) {
        assert_int_equal(seconds_of(texts[i]), -1);
    }
}


static void
it_undoes_strftime(void **state)
{
    int       i;
    char      text[32];
    time_t    when;
    struct tm tm;

    for (i = 0; i < 5000; i++) {
        when = (time_t) unit_random(UINT64_C(250000000000));
        assert_true(
            strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&when, &tm)));
        assert_int_equal(seconds_of(text), when);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_is_read),
        cmocka_unit_test(others_are_refused),
        cmocka_unit_test(it_undoes_strftime),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
