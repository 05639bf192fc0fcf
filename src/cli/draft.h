/* A request that is put together from a command line, to be signed. */

#ifndef AG_DRAFT_H
#define AG_DRAFT_H

#include "core/error.h"
#include "core/message.h"
#include "core/pool.h"


#define AG_DRAFT_MAX_FIELDS 128

typedef struct {
    ag_message_t     message;
    ag_field_t       fields[AG_DRAFT_MAX_FIELDS];
    ag_str_t         spellings[AG_DRAFT_MAX_FIELDS]; /* the names, as given */
    const ag_pool_t *pool;
} ag_draft_t;


/* Reads the URL as curl does.  The pool never fails; the draft stays put. */
bool ag_draft_init(ag_draft_t *draft, const ag_pool_t *pool, const char *method,
                   const char *url, ag_error_t *error);

/* Adds a field line.  As with curl, "Host" replaces the URL's authority. */
bool ag_draft_add(ag_draft_t *draft, ag_str_t name, ag_str_t value,
                  ag_error_t *error);

/* Adds a line of the form "Name: value". */
bool ag_draft_add_line(ag_draft_t *draft, const char *line, ag_error_t *error);

/* A copy in the draft's pool, in lower case. */
ag_str_t ag_draft_lower(const ag_draft_t *draft, ag_str_t text);

#endif /* AG_DRAFT_H */
