/* OpenSSL's SHA-2 digests, fetched once per process. */

#ifndef AG_SHA2_H
#define AG_SHA2_H

#include "core/str.h"

#include <openssl/types.h>


#define AG_SHA2_MAX_SIZE 64

typedef enum {
    AG_SHA256 = 0,
    AG_SHA384,
    AG_SHA512
} ag_sha2_t;


/* NULL when OpenSSL has no provider for it.  Safe on any thread. */
const EVP_MD *ag_sha2_md(ag_sha2_t sha2);

/* The hash of the bytes, in "out"; empty when OpenSSL fails. */
ag_str_t ag_sha2_hash(ag_sha2_t sha2, ag_str_t bytes,
                      uint8_t out[AG_SHA2_MAX_SIZE]);

#endif /* AG_SHA2_H */
