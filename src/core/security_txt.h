/* Reads and checks a security.txt (RFC 9116). */

#ifndef AG_SECURITY_TXT_H
#define AG_SECURITY_TXT_H

#include "core/error.h"
#include "core/str.h"


#define AG_SECURITY_TXT_PATH "/.well-known/security.txt"

/* What section 5.4 lets a reader refuse. */
#define AG_SECURITY_TXT_MAX_SIZE 32768
#define AG_SECURITY_TXT_MAX_LINE 2048

typedef struct {
    ag_str_t text;    /* all of it, less a BOM */
    ag_str_t contact; /* the first, which is the preferred one */
    ag_str_t mailto;  /* the first contact of that scheme; may be empty */
    int64_t  expires; /* in seconds */
} ag_security_txt_t;


/*
 * "url" is where the text came from, and must be among its Canonical fields if
 * it has any; empty for a file of our own.  An OpenPGP signature is checked
 * for its form alone, and a date in the past is no error.  The results point
 * into the text.
 */
bool ag_security_txt_parse(ag_str_t text, ag_str_t url, ag_security_txt_t *txt,
                           ag_error_t *error);

#endif /* AG_SECURITY_TXT_H */
