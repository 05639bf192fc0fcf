/* The times that an operator types. */

#ifndef AG_MOMENT_H
#define AG_MOMENT_H

#include "cli/log/record.h"

#include <time.h>


/*
 * Reads an ISO date, with or without a time and a zone (UTC by default), or an
 * age such as "2h", and writes it as the log would.  A date alone is that day's
 * first millisecond, or with "end" its last.
 */
bool ag_moment_parse(const char *text, time_t now, bool end,
                     char moment[AG_LOG_TIME_LEN + 1]);

#endif /* AG_MOMENT_H */
