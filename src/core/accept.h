/* Chooses the form of a refusal by the Accept header. */

#ifndef AG_ACCEPT_H
#define AG_ACCEPT_H

#include "core/str.h"


/* Whether it names text/html, above JSON and not below its wildcard. */
bool ag_accept_prefers_html(ag_str_t accept);

#endif /* AG_ACCEPT_H */
