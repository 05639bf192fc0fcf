/* Lays the admin API's answers out for a person.  No text is taken on trust. */

#ifndef AG_SHOW_H
#define AG_SHOW_H

#include "core/buffer.h"

#include <jansson.h>


/*
 * A row for each object.  The columns are members' names with spaces between,
 * such as "id change.by"; one that no row has is left out.
 */
void ag_show_table(ag_buffer_t *out, const json_t *rows, const char *columns);

/* A line for each member, however deep. */
void ag_show_members(ag_buffer_t *out, json_t *object);

/* The same, and then the whole request. */
void ag_show_approval(ag_buffer_t *out, json_t *approval);

/* A member by such a name; NULL if there is none. */
json_t *ag_show_find(const json_t *object, ag_str_t name);

#endif /* AG_SHOW_H */
