/* The URL by which a signer is known, and at which its keys are found. */

#ifndef AG_SIGNER_URL_H
#define AG_SIGNER_URL_H

#include "core/str.h"


#define AG_SIGNER_URL_MAX 512

#define AG_SIGNER_DIRECTORY_PATH                                               \
    "/.well-known/http-message-signatures-directory"

typedef struct {
    ag_str_t name;      /* the bare origin, where that implies the directory */
    ag_str_t directory; /* what to fetch: "name", perhaps more, and a NUL */
    bool     https;

    uint8_t buffer[AG_SIGNER_URL_MAX + sizeof(AG_SIGNER_DIRECTORY_PATH)];
} ag_signer_url_t;


/*
 * Gives each signer one spelling: scheme and host in lower case, no default
 * port, and the well-known directory for a bare origin.  False for anything
 * but a plain http or https URL, such as one with a user or a fragment.
 * The host is a DNS name with no final dot, or an address in canonical form.
 * With "wildcards", a label of the host may be "*".
 */
bool ag_signer_url_parse(ag_str_t text, bool wildcards, ag_signer_url_t *url);

/* Compares two names, of which the first may have "*" for any one label. */
bool ag_signer_url_match(ag_str_t pattern, ag_str_t name);

#endif /* AG_SIGNER_URL_H */
