/* A signer's private key, kept as a JWK. */

#ifndef AG_PRIVATE_KEY_H
#define AG_PRIVATE_KEY_H

#include "core/jwk.h"


typedef struct {
    json_t  *jwk;
    ag_key_t key; /* the public half */
} ag_private_key_t;


/* After either of these succeeds, call ag_private_key_free(). */
bool ag_private_key_generate(ag_algorithm_t algorithm, ag_private_key_t *secret,
                             ag_error_t *error);
bool ag_private_key_load(const char *path, ag_private_key_t *secret,
                         ag_error_t *error);

void ag_private_key_free(ag_private_key_t *secret);

/* A new JWK Set of the public half; NULL when there is no memory. */
json_t *ag_private_key_public_jwks(const ag_private_key_t *secret);

/*
 * The signature, in "out", by the key's first algorithm.  Empty when the
 * private half is damaged, or does not belong to the public half.
 */
ag_str_t ag_private_key_sign(const ag_private_key_t *secret, ag_str_t base,
                             uint8_t out[AG_KEY_MAX_SIZE]);

#endif /* AG_PRIVATE_KEY_H */
