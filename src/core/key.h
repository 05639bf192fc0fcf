/* Public keys, and the verification of signatures with them. */

#ifndef AG_KEY_H
#define AG_KEY_H

#include "core/algorithm.h"
#include "core/error.h"
#include "core/reason.h"


#define AG_KEY_THUMBPRINT_LEN 43
#define AG_KEY_MIN_RSA_BITS   2048
#define AG_KEY_MAX_RSA_BITS   8192
#define AG_KEY_MAX_EXPONENT   4 /* bytes */

/* Of any number in a key, and of any signature. */
#define AG_KEY_MAX_SIZE (AG_KEY_MAX_RSA_BITS / 8)

typedef struct {
    uint8_t  thumbprint[AG_KEY_THUMBPRINT_LEN]; /* RFC 7638, base64url */
    int64_t  not_before;                        /* seconds; 0 without one */
    int64_t  expires;   /* seconds; INT64_MAX without one */
    bool     published; /* its private half is printed, or served with it */
    unsigned cost;      /* of a failed verification; Ed25519's is 1 */

    unsigned      algorithms; /* 1 << algorithm for each that it is good for */
    uint8_t       ed25519[32];
    EVP_PKEY     *pkey; /* NULL for Ed25519 */
    EVP_PKEY_CTX *verifiers[AG_ALGORITHM_LAST + 1];
} ag_key_t;


/*
 * Gives a zeroed key its material, for one algorithm or for both of RSA's.
 * The numbers are x alone, x and y, or n and e without leading zeros.  False,
 * with the cause and nothing to free, for an unsound key.
 */
bool ag_key_init(ag_key_t *key, unsigned algorithms, const ag_str_t numbers[2],
                 ag_error_t *error);

void ag_key_free(ag_key_t *key);

/* The first of the key's algorithms. */
ag_algorithm_t ag_key_algorithm(const ag_key_t *key);

/*
 * AG_REASON_SIGNATURE_VALID, _SIGNATURE_MISMATCH, or _ALGORITHM_MISMATCH when
 * the algorithm is not one for this key.  AG_ALGORITHM_NONE tries each that
 * is.  Leaves OpenSSL's error queue clean.  One thread at a time for a key.
 */
ag_reason_t ag_key_verify(const ag_key_t *key, ag_algorithm_t algorithm,
                          ag_str_t base, ag_str_t signature);

#endif /* AG_KEY_H */
