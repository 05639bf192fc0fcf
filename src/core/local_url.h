/* Links back to what a client has asked for. */

#ifndef AG_LOCAL_URL_H
#define AG_LOCAL_URL_H

#include "core/buffer.h"


/*
 * Adds a reference to the request target, in printable ASCII, that no browser
 * can resolve to another origin.  What is no path becomes "/".
 */
void ag_local_url_add(ag_buffer_t *out, ag_str_t target);

/* Whether an absolute URL has this target, on whatever origin. */
bool ag_local_url_is_target_of(ag_str_t url, ag_str_t target);

#endif /* AG_LOCAL_URL_H */
