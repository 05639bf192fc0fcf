/*
 * Picks members out of JSON as the module writes it: printable ASCII, with no
 * white space between tokens and no numbers but whole ones.  It allocates and
 * decodes nothing, so what it gives is safe to print, as text or within JSON.
 */

#ifndef AG_SCAN_H
#define AG_SCAN_H

#include "core/str.h"


typedef enum {
    AG_SCAN_STRING = 1, /* given without its quotes, and still escaped */
    AG_SCAN_NUMBER,
    AG_SCAN_TRUE, /* left empty for false */
    AG_SCAN_ARRAY,
    AG_SCAN_OBJECT
} ag_scan_type_t;

/* A list ends with a member that has no name. */
typedef struct ag_scan_member_s {
    ag_str_t                       name;
    ag_scan_type_t                 type;
    size_t                         index;   /* in "values", unless an object */
    const struct ag_scan_member_s *members; /* of an object */
} ag_scan_member_t;


/*
 * False unless the text is one whole object.  The value of a member that is
 * missing, or of another type, is left as it was.
 */
bool ag_scan(ag_str_t text, const ag_scan_member_t *members, ag_str_t *values);

/* 0 for an empty value, UINT64_MAX for one too large. */
uint64_t ag_scan_number(ag_str_t digits);

#endif /* AG_SCAN_H */
