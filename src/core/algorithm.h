/* The signature algorithms of RFC 9421 section 3.3, less HMAC. */

#ifndef AG_ALGORITHM_H
#define AG_ALGORITHM_H

#include "core/sha2.h"


typedef enum {
    AG_ALGORITHM_NONE = 0,
    AG_ALGORITHM_ED25519,
    AG_ALGORITHM_ECDSA_P256_SHA256,
    AG_ALGORITHM_ECDSA_P384_SHA384,
    AG_ALGORITHM_RSA_PSS_SHA512,
    AG_ALGORITHM_RSA_V1_5_SHA256
} ag_algorithm_t;

#define AG_ALGORITHM_FIRST AG_ALGORITHM_ED25519
#define AG_ALGORITHM_LAST  AG_ALGORITHM_RSA_V1_5_SHA256

typedef enum {
    AG_KEY_OKP = 0,
    AG_KEY_EC,
    AG_KEY_RSA
} ag_key_type_t;

typedef struct {
    ag_str_t      name; /* in a signature's "alg"; has a terminator */
    ag_key_type_t type;
    ag_sha2_t     hash;
    size_t        size; /* of a coordinate; 0 for RSA */

    /* In a JWK. */
    const char *kty;
    const char *crv;   /* NULL for RSA */
    const char *alg;   /* as most software knows it */
    const char *alias; /* RFC 9864's fully specified name, or NULL */
} ag_algorithm_info_t;


/* Not for AG_ALGORITHM_NONE. */
const ag_algorithm_info_t *ag_algorithm_info(ag_algorithm_t algorithm);

/* By its name in RFC 9421; AG_ALGORITHM_NONE for any other. */
ag_algorithm_t ag_algorithm_find(ag_str_t name);

/* Sets the hash and padding of a context begun for signing or verifying. */
bool ag_algorithm_configure(ag_algorithm_t algorithm, EVP_PKEY_CTX *ctx,
                            bool signing);

#endif /* AG_ALGORITHM_H */
