/* The value of "@query-param" (RFC 9421 section 2.2.8). */

#ifndef AG_QUERY_PARAM_H
#define AG_QUERY_PARAM_H

#include "core/buffer.h"
#include "core/reason.h"


/*
 * Writes the parameter's value, decoded as a form's and encoded again.  The
 * query has no "?", and the name is given encoded in that same way.  Returns
 * AG_REASON_NONE, _COMPONENT_MISSING, or _COMPONENT_INVALID for a repeated one.
 *
 * Bytes that are not UTF-8 are kept where a form's parser would put U+FFFD,
 * so that no two values share a signature.
 */
ag_reason_t ag_query_param_write(ag_buffer_t *out, ag_str_t query,
                                 ag_str_t name);

#endif /* AG_QUERY_PARAM_H */
