/* Chooses the form of a refusal by the Accept header. */

#ifndef AG_ACCEPT_H
#define AG_ACCEPT_H

#include "core/str.h"


/* Whether it names text/html, with a higher weight than it gives to JSON. */
bool ag_accept_prefers_html(ag_str_t accept);

#endif /* AG_ACCEPT_H */
