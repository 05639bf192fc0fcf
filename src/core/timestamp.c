#include "core/timestamp.h"

#include "core/ascii.h"

#include <time.h>


/* Whether the text begins so, with a digit for each "0". */
static bool
ag_timestamp_fits(ag_str_t text, ag_str_t form)
{
    size_t i = 0;

    while (i < form.len && i < text.len
           && (form.data[i] == '0' ? ag_ascii_is(text.data[i], AG_ASCII_DIGIT)
                                   : ag_lower(text.data[i]) == form.data[i]))
    {
        i++;
    }

    return i == form.len;
}


static int
ag_timestamp_pair(ag_str_t text, size_t at)
{
    return 10 * (text.data[at] - '0') + text.data[at + 1] - '0';
}


static bool
ag_timestamp_zone(ag_str_t text, int *offset)
{
    if (ag_str_case_equal(text, ag_literal("z"))) {
        *offset = 0;
        return true;
    }

    if (text.len != 6 || (text.data[0] != '+' && text.data[0] != '-')
        || !ag_timestamp_fits(ag_str_skip(text, 1), ag_literal("00:00")))
    {
        return false;
    }

    *offset = (text.data[0] == '-' ? -60 : 60)
              * (60 * ag_timestamp_pair(text, 1) + ag_timestamp_pair(text, 4));

    return ag_timestamp_pair(text, 1) < 24 && ag_timestamp_pair(text, 4) < 60;
}


bool
ag_timestamp_parse(ag_str_t text, int64_t *seconds)
{
    int            offset, second;
    ag_str_t       zone;
    struct tm      given, real;
    const ag_str_t form = ag_string("0000-00-00t00:00:00");

    if (!ag_timestamp_fits(text, form)) {
        return false;
    }

    zone = ag_str_skip(text, form.len);

    if (ag_timestamp_fits(zone, ag_literal(".0"))) {
        do {
            zone = ag_str_skip(zone, 1);
        } while (ag_timestamp_fits(zone, ag_literal("0")));
    }

    given = (struct tm){
        .tm_year = 100 * ag_timestamp_pair(text, 0) + ag_timestamp_pair(text, 2)
                   - 1900,
        .tm_mon = ag_timestamp_pair(text, 5) - 1,
        .tm_mday = ag_timestamp_pair(text, 8),
        .tm_hour = ag_timestamp_pair(text, 11),
        .tm_min = ag_timestamp_pair(text, 14),
    };

    second = ag_timestamp_pair(text, 17); /* 60 is a leap second */

    if (second > 60 || !ag_timestamp_zone(zone, &offset)) {
        return false;
    }

    /* timegm() makes 30 February into a day of March. */
    real = given;
    *seconds = (int64_t) timegm(&real) + second - offset;

    return real.tm_mon == given.tm_mon && real.tm_mday == given.tm_mday
           && real.tm_hour == given.tm_hour && real.tm_min == given.tm_min;
}
