/*
 * A message for a webhook: "text" for a chat, and the same facts for programs.
 */

#ifndef AG_NOTICE_H
#define AG_NOTICE_H

#include "core/buffer.h"
#include "core/message.h"


/* A longer value is cut. */
#define AG_NOTICE_MAX_VALUE 200

typedef struct {
    const char *event;
    const char *sentence;
    ag_str_t    machine;
    ag_str_t    time;
    ag_str_t    link; /* the operator's own, so a chat may follow it */

    /* Anyone may have chosen the values.  Empty ones are left out. */
    const ag_field_t *details;
    size_t            ndetails;
} ag_notice_t;


/* As JSON. */
void ag_notice_write(ag_buffer_t *out, const ag_notice_t *notice);

#endif /* AG_NOTICE_H */
