/* The fleet's secret, the keys that derive from it, and sealed boxes. */

#ifndef AG_SECRET_H
#define AG_SECRET_H

#include "core/error.h"
#include "core/str.h"


#define AG_SECRET_SIZE      32
#define AG_SECRET_TEXT_SIZE (2 * AG_SECRET_SIZE + 1)

/* What sealing adds: a nonce and a tag. */
#define AG_SEAL_NONCE    24
#define AG_SEAL_TAG      16
#define AG_SEAL_OVERHEAD (AG_SEAL_NONCE + AG_SEAL_TAG)

typedef struct {
    uint8_t bytes[AG_SECRET_SIZE];
} ag_secret_t;


/*
 * Text counts without a BOM and the white space around it; bytes as they are.
 */
ag_str_t ag_secret_trim(ag_str_t content);

/* Reads a file of 32 bytes or more. */
bool ag_secret_read(const char *path, ag_secret_t *secret, ag_error_t *error);

/* 32 random bytes in hexadecimal, and a NUL. */
void ag_secret_generate(char text[AG_SECRET_TEXT_SIZE]);

/* A key for one use, from which nothing can be learnt of the others. */
ag_secret_t ag_secret_derive(const ag_secret_t *secret, ag_str_t use);

/* Writes plain.len + AG_SEAL_OVERHEAD bytes, bound to the context. */
void ag_secret_seal(const ag_secret_t *key, ag_str_t context, ag_str_t plain,
                    uint8_t *box);

/*
 * Writes box.len - AG_SEAL_OVERHEAD bytes.  False for any other key or context.
 */
bool ag_secret_open(const ag_secret_t *key, ag_str_t context, ag_str_t box,
                    uint8_t *plain);

/*
 * The same two with AES-256-GCM in place of XChaCha20-Poly1305, which is three
 * times as fast on a large text and slower on a small one.  Each box has a key
 * of its own, derived from its nonce.  Also false when OpenSSL fails.
 */
bool ag_secret_seal_large(const ag_secret_t *key, ag_str_t context,
                          ag_str_t plain, uint8_t *box);
bool ag_secret_open_large(const ag_secret_t *key, ag_str_t context,
                          ag_str_t box, uint8_t *plain);

#endif /* AG_SECRET_H */
