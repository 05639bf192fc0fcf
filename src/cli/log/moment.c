#include "cli/log/moment.h"
#include "core/ascii.h"


#define AG_DAY               (24 * 60 * 60)
#define AG_MOMENT_MAX_DIGITS 9
#define AG_MOMENT_DATE_LEN   10


static bool
ag_moment_parse_age(const char *text, time_t *seconds)
{
    size_t      digits = strspn(text, "0123456789");
    const char *unit;

    static const char   units[] = "smhdw";
    static const time_t lengths[] = { 1, 60, 60 * 60, AG_DAY, 7 * AG_DAY };

    if (digits == 0 || digits > AG_MOMENT_MAX_DIGITS
        || strlen(text) != digits + 1) {
        return false;
    }

    unit = strchr(units, text[digits]);

    if (unit) {
        *seconds -= (time_t) ag_scan_number(ag_str(text, digits))
                    * lengths[unit - units];
    }

    return unit && *seconds >= 0;
}


/* What follows the date and a separator.  NULL if it is no time of day. */
static const char *
ag_moment_parse_clock(const char *p, struct tm *tm, int *milliseconds)
{
    int unit;

    p = strptime(p, "%H:%M", tm);

    if (p && *p == ':') {
        p = strptime(p, ":%S", tm);

        if (p && (*p == '.' || *p == ',')) {
            for (p++, unit = 100; ag_ascii_is((uint8_t) *p, AG_ASCII_DIGIT);
                 p++, unit /= 10)
            {
                *milliseconds += (*p - '0') * unit;
            }
        }
    }

    return p && *p ? strptime(p, "%z", tm) : p;
}


static bool
ag_moment_parse_date(const char *text, bool end, time_t *seconds,
                     int *milliseconds)
{
    struct tm   tm = { 0 }, day;
    const char *p = strptime(text, "%Y-%m-%d", &tm);

    if (p != text + strnlen(text, AG_MOMENT_DATE_LEN)
        || p - text != AG_MOMENT_DATE_LEN)
    {
        return false;
    }

    /* timegm() would make March of the 30th of February. */
    day = tm;
    *seconds = timegm(&day);

    if (day.tm_mday != tm.tm_mday) {
        return false;
    }

    if (*p == '\0') {
        *seconds += end ? AG_DAY - 1 : 0;
        *milliseconds = end ? 999 : 0;

        return true;
    }

    p = strchr("Tt ", *p) ? ag_moment_parse_clock(p + 1, &tm, milliseconds)
                          : NULL;
    *seconds += (tm.tm_hour * 60 + tm.tm_min) * 60 + tm.tm_sec - tm.tm_gmtoff;

    return p && *p == '\0';
}


bool
ag_moment_parse(const char *text, time_t now, bool end,
                char moment[AG_LOG_TIME_LEN + 1])
{
    int       milliseconds = 0;
    size_t    len;
    struct tm tm;

    if (!(ag_moment_parse_age(text, &now)
          || ag_moment_parse_date(text, end, &now, &milliseconds))
        || gmtime_r(&now, &tm) == NULL)
    {
        return false;
    }

    len = strftime(moment, AG_LOG_TIME_LEN + 1, "%Y-%m-%dT%H:%M:%S", &tm);

    return len
               + (size_t) snprintf(moment + len, AG_LOG_TIME_LEN + 1 - len,
                                   ".%03dZ", milliseconds)
           == AG_LOG_TIME_LEN;
}
