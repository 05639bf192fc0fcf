/* A signer's keys: a JWK Set (RFC 7517), or one bare JWK. */

#ifndef AG_JWKS_H
#define AG_JWKS_H

#include "core/error.h"
#include "core/key.h"


#define AG_JWKS_MAX_SIZE ((size_t) 64 * 1024)
#define AG_JWKS_MAX_KEYS 64

typedef struct ag_jwks_s ag_jwks_t;


/*
 * Keys that are of no use here are passed over.  An empty set is good: it
 * revokes every key.  NULL, with the cause, for anything malformed or too
 * large and for a set whose keys are all unusable.  Safe on any thread.
 */
ag_jwks_t *ag_jwks_parse(ag_str_t text, ag_error_t *error);

/* Takes NULL too. */
void ag_jwks_free(ag_jwks_t *jwks);

size_t ag_jwks_count(const ag_jwks_t *jwks);

/* Whether any key came with its private half. */
bool ag_jwks_has_private(const ag_jwks_t *jwks);

/* By thumbprint, then by "kid"; NULL when there is no such key. */
const ag_key_t *ag_jwks_find(const ag_jwks_t *jwks, ag_str_t keyid);

#endif /* AG_JWKS_H */
