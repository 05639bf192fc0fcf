/* Public keys, and the signature algorithms of RFC 9421 section 3.3. */

#ifndef AG_KEY_H
#define AG_KEY_H

#include "core/reason.h"

#include <openssl/types.h>


#define AG_KEY_THUMBPRINT_LEN 43

typedef enum {
    AG_ALGORITHM_NONE = 0,
    AG_ALGORITHM_ED25519,
    AG_ALGORITHM_ECDSA_P256_SHA256,
    AG_ALGORITHM_ECDSA_P384_SHA384,
    AG_ALGORITHM_RSA_PSS_SHA512,
    AG_ALGORITHM_RSA_V1_5_SHA256
} ag_algorithm_t;

typedef struct {
    uint8_t  thumbprint[AG_KEY_THUMBPRINT_LEN]; /* RFC 7638, base64url */
    int64_t  not_before;                        /* seconds; 0 without one */
    int64_t  expires;   /* seconds; INT64_MAX without one */
    bool     published; /* its private half is printed in a specification */
    unsigned cost;      /* of a failed verification; Ed25519's is 1 */
} ag_key_t;


/*
 * AG_REASON_SIGNATURE_VALID, _SIGNATURE_MISMATCH, or _ALGORITHM_MISMATCH when
 * the algorithm is not one for this key.  Leaves OpenSSL's error queue clean.
 */
ag_reason_t ag_key_verify(const ag_key_t *key, ag_algorithm_t algorithm,
                          ag_str_t base, ag_str_t signature);

#endif /* AG_KEY_H */
