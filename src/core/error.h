/* The cause of a failure, in words for a person. */

#ifndef AG_ERROR_H
#define AG_ERROR_H

#include <stdbool.h>


typedef struct {
    char text[256];
} ag_error_t;


/*
 * Formats the cause as printf() does and returns false, for "return
 * ag_error_set(...)".  Bytes other than printable ASCII become "?", so a
 * stranger's text may be quoted.
 */
bool ag_error_set(ag_error_t *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif /* AG_ERROR_H */
