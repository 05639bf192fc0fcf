/* Reads what a client accepts. */

#ifndef AG_ACCEPT_H
#define AG_ACCEPT_H

#include "core/str.h"


/* Whether it names text/html, above JSON and not below its wildcard. */
bool ag_accept_prefers_html(ag_str_t accept);

/* Of an Accept-Encoding header. */
bool ag_accept_allows_gzip(ag_str_t codings);

#endif /* AG_ACCEPT_H */
