/* Makes text from a log or a stranger fit for a mail and a terminal. */

#ifndef AG_REPORT_TEXT_H
#define AG_REPORT_TEXT_H

#include "core/str.h"

#include <jansson.h>


#define AG_REPORT_MAX_TEXT 256


/* A member's text, which is empty unless it is a string. */
const char *ag_report_text(const json_t *object, const char *name);

/*
 * Sets a member to the first AG_REPORT_MAX_TEXT bytes of the text, unless that
 * is empty.  A log's text is printable ASCII, and stays as the log spells it.
 */
void ag_report_set_text(json_t *object, const char *name, ag_str_t text);

/* All of a URL from its host on. */
ag_str_t ag_report_skip_scheme(ag_str_t url);

/* A DNS name of two labels or more. */
bool ag_report_is_domain(ag_str_t text);

/* One bare e-mail address, which can stand in a header as it is. */
bool ag_report_is_mailbox(ag_str_t text);


static inline const char *
ag_report_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif /* AG_REPORT_TEXT_H */
