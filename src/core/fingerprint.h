/* Tells whether two bodies say the same, without keeping either. */

#ifndef AG_FINGERPRINT_H
#define AG_FINGERPRINT_H

#include "core/secret.h"


/* A larger document counts by its bytes; its tree could take 80 times that. */
#define AG_FINGERPRINT_MAX_JSON ((size_t) 256 * 1024)

/*
 * Poly1305 under a secret key.  Nobody can find two bodies with the same one
 * as long as none is ever shown, so hash it again before it is stored.
 */
typedef struct {
    uint8_t bytes[16];
} ag_fingerprint_t;


/*
 * A multipart body counts without its boundary.  With "json", a document
 * counts by its meaning: not by spacing, escapes, the order of members or the
 * spelling of numbers.  Anything else counts by its bytes.  False when there
 * is no memory, or OpenSSL has no Poly1305.  For one thread only.
 */
bool ag_fingerprint_body(const ag_secret_t *key, ag_str_t content_type,
                         ag_str_t body, bool json,
                         ag_fingerprint_t *fingerprint);

#endif /* AG_FINGERPRINT_H */
