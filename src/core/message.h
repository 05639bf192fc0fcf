/* An HTTP request, as a signature sees it. */

#ifndef AG_MESSAGE_H
#define AG_MESSAGE_H

#include "core/str.h"


typedef struct {
    ag_str_t name; /* in lower case */
    ag_str_t value;
} ag_field_t;

typedef struct {
    ag_str_t method;
    ag_str_t scheme;         /* in lower case */
    ag_str_t authority;      /* in lower case, without a default port */
    ag_str_t target;         /* path and query, as sent */
    ag_str_t request_target; /* as on the request line; may be absolute */

    const ag_field_t *fields; /* one per field line, in order */
    size_t            nfields;
} ag_message_t;

#endif /* AG_MESSAGE_H */
