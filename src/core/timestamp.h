/* Dates and times as RFC 3339 writes them. */

#ifndef AG_TIMESTAMP_H
#define AG_TIMESTAMP_H

#include "core/str.h"


/* Takes a whole "date-time" and nothing else.  A fraction is dropped. */
bool ag_timestamp_parse(ag_str_t text, int64_t *seconds);

#endif /* AG_TIMESTAMP_H */
