/* Writes JSON a member at a time, for records that are too many for a tree. */

#ifndef AG_JSON_TEXT_H
#define AG_JSON_TEXT_H

#include "core/buffer.h"


/*
 * What stands between a string's quotes, in printable ASCII alone.  A byte that
 * is not part of sound UTF-8 is taken as Latin-1.
 */
void ag_json_escape(ag_buffer_t *out, ag_str_t text);

void ag_json_add_number(ag_buffer_t *out, uint64_t number);
void ag_json_add_base64(ag_buffer_t *out, ag_str_t bytes);

/* Each member is followed by a comma, which closing its object takes back. */

/* For the three macros below.  The key is "\"name\":". */
void ag_json_member_string(ag_buffer_t *out, ag_str_t key, ag_str_t text);
void ag_json_member_number(ag_buffer_t *out, ag_str_t key, uint64_t number);

/* An empty string is left out. */
#define ag_json_string(out, name, text)                                        \
    ag_json_member_string(out, ag_literal("\"" name "\":\""), text)

#define ag_json_number(out, name, number)                                      \
    ag_json_member_number(out, ag_literal("\"" name "\":"), number)

/* Gives the mark for ag_json_close(). */
#define ag_json_open(out, name)                                                \
    ag_json_open_key(out, ag_literal("\"" name "\":{"))

static inline size_t
ag_json_open_key(ag_buffer_t *out, ag_str_t key)
{
    ag_buffer_add(out, key);

    return out->len - key.len;
}


/* An object with no members is left out. */
static inline void
ag_json_close(ag_buffer_t *out, size_t mark)
{
    if (out->failed) {
        return;
    }

    if (out->data[out->len - 1] == '{') {
        out->len = mark;

    } else {
        out->data[out->len - 1] = '}';
        ag_buffer_add_byte(out, ',');
    }
}

#endif /* AG_JSON_TEXT_H */
