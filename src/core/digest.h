/* Compares a body with its Content-Digest (RFC 9530). */

#ifndef AG_DIGEST_H
#define AG_DIGEST_H

#include "core/str.h"


typedef struct ag_digest_s ag_digest_t;

typedef enum {
    AG_DIGEST_MATCH = 0,
    AG_DIGEST_MISMATCH,
    AG_DIGEST_UNUSABLE, /* malformed, or neither sha-256 nor sha-512 */
    AG_DIGEST_ERROR     /* OpenSSL failed */
} ag_digest_result_t;


/* NULL when there is no memory. */
ag_digest_t *ag_digest_start(ag_str_t field);

void ag_digest_update(ag_digest_t *digest, ag_str_t bytes);

/* Every sha-256 and sha-512 member must match.  Frees the digest. */
ag_digest_result_t ag_digest_finish(ag_digest_t *digest);

#endif /* AG_DIGEST_H */
