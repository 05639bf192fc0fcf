/* Parses structured fields (RFC 9651) into items that the caller provides. */

#ifndef AG_SF_H
#define AG_SF_H

#include "core/str.h"


typedef enum {
    AG_SF_FIELD_ITEM = 0,
    AG_SF_FIELD_LIST,
    AG_SF_FIELD_DICTIONARY
} ag_sf_field_t;

typedef enum {
    AG_SF_INTEGER = 0,
    AG_SF_DECIMAL,
    AG_SF_STRING,
    AG_SF_TOKEN,
    AG_SF_BYTES,
    AG_SF_BOOLEAN,
    AG_SF_DATE,
    AG_SF_DISPLAY_STRING,
    AG_SF_INNER_LIST
} ag_sf_type_t;

typedef struct ag_sf_item_s ag_sf_item_t;

/* A member of a list or a dictionary, or a parameter. */
struct ag_sf_item_s {
    ag_sf_type_t type;
    bool         escaped; /* a string whose text has a backslash */
    ag_str_t     key;

    union {
        int64_t       number; /* thousandths for a decimal; 0 or 1 as boolean */
        ag_str_t      text;   /* still encoded, less delimiters and padding */
        ag_sf_item_t *items;  /* an inner list's first, or NULL */
    };

    /*
     * The value and its parameters as they were sent, where that is plainly
     * their canonical form, as it is from most senders; otherwise empty.
     */
    ag_str_t canonical;

    ag_sf_item_t *params;
    ag_sf_item_t *next;
    ag_sf_item_t *branch[2]; /* the parser's index of keys */
};

/* Items that are not yet in use. */
typedef struct {
    ag_sf_item_t *items;
    size_t        count;
} ag_sf_space_t;

typedef enum {
    AG_SF_OK = 0,
    AG_SF_MALFORMED,
    AG_SF_NO_SPACE
} ag_sf_result_t;


/*
 * Sets *first to the first member, or to NULL in an empty field.  The items
 * point into the text, and on success are taken from the space.  A repeated
 * key has its first place and its last value.  Allocates nothing, and takes
 * a number of steps linear in the text.
 */
ag_sf_result_t ag_sf_parse(ag_str_t text, ag_sf_field_t field,
                           ag_sf_space_t *space, const ag_sf_item_t **first);

/* In a dictionary or in parameters, given by their first; NULL if absent. */
const ag_sf_item_t *ag_sf_find(const ag_sf_item_t *first, ag_str_t key);

/*
 * Writes the value of a string, token, byte sequence or display string to
 * "out", which has room for item->text.len + 2 bytes.
 */
ag_str_t ag_sf_decode(const ag_sf_item_t *item, uint8_t *out);


static inline bool
ag_sf_is_true(const ag_sf_item_t *item)
{
    return item->type == AG_SF_BOOLEAN && item->number;
}

#endif /* AG_SF_H */
