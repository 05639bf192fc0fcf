/* Writes structured fields in their canonical form (RFC 9651 section 4.1). */

#ifndef AG_SF_WRITE_H
#define AG_SF_WRITE_H

#include "core/buffer.h"
#include "core/sf.h"


/* A whole field, as ag_sf_parse() gave it. */
void ag_sf_write_field(ag_buffer_t *out, const ag_sf_item_t *first);

/* One member of a list or a dictionary, with its key if it has one. */
void ag_sf_write_member(ag_buffer_t *out, const ag_sf_item_t *member);

/* An item or an inner list, with its parameters and without its key. */
void ag_sf_write_value(ag_buffer_t *out, const ag_sf_item_t *item);

/* The number has at most 15 digits. */
void ag_sf_write_integer(ag_buffer_t *out, int64_t number);

/* The text is printable ASCII. */
void ag_sf_write_string(ag_buffer_t *out, ag_str_t text);

void ag_sf_write_bytes(ag_buffer_t *out, ag_str_t bytes);

#endif /* AG_SF_WRITE_H */
