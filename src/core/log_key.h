/* The Ed25519 key with which a machine seals its logs, kept in PEM files. */

#ifndef AG_LOG_KEY_H
#define AG_LOG_KEY_H

#include "core/error.h"
#include "core/str.h"


#define AG_LOG_KEY_ID_LEN 16

typedef struct {
    uint8_t public[32];
    uint8_t secret[64]; /* zeros for one that was read from log.pub */
    char id[AG_LOG_KEY_ID_LEN + 1]; /* the public key's first bytes, in hex */
} ag_log_key_t;


/*
 * Reads log.key in the directory, and makes it and log.pub if they are missing.
 */
bool ag_log_key_provide(const char *directory, ag_log_key_t *key,
                        ag_error_t *error);

bool ag_log_key_read_public(const char *path, ag_log_key_t *key,
                            ag_error_t *error);

#endif /* AG_LOG_KEY_H */
