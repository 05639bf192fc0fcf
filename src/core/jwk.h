/* One JSON Web Key (RFC 7517, 7518 and 8037), and its thumbprint (RFC 7638). */

#ifndef AG_JWK_H
#define AG_JWK_H

#include "core/key.h"

#include <jansson.h>


/* JSON with or without a byte-order mark; NULL, with the cause, if bad. */
json_t *ag_jwk_load_json(ag_str_t text, ag_error_t *error);

/* The form of key that is most often given in a JWK's place. */
bool ag_jwk_is_pem(ag_str_t text);

/*
 * Reads the public key, to be freed with ag_key_free().  False, with the
 * cause, for one that is malformed, weak or not meant for verifying.
 */
bool ag_jwk_read(const json_t *jwk, ag_key_t *key, ag_error_t *error);

/* Decodes a member in base64url; empty when it is missing, bad or too long. */
ag_str_t ag_jwk_get_bytes(const json_t *jwk, const char *name,
                          uint8_t out[AG_KEY_MAX_SIZE + 1]);

/* Takes at most AG_KEY_MAX_SIZE bytes.  False when there is no memory. */
bool ag_jwk_set_bytes(json_t *jwk, const char *name, ag_str_t bytes);

#endif /* AG_JWK_H */
