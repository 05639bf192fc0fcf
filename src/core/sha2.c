#include "core/sha2.h"

#include <openssl/evp.h>
#include <pthread.h>


static EVP_MD *ag_sha2_mds[AG_SHA512 + 1];


static void
ag_sha2_fetch(void)
{
    ag_sha2_mds[AG_SHA256] = EVP_MD_fetch(NULL, "SHA2-256", NULL);
    ag_sha2_mds[AG_SHA384] = EVP_MD_fetch(NULL, "SHA2-384", NULL);
    ag_sha2_mds[AG_SHA512] = EVP_MD_fetch(NULL, "SHA2-512", NULL);
}


const EVP_MD *
ag_sha2_md(ag_sha2_t sha2)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    (void) pthread_once(&once, ag_sha2_fetch);

    return ag_sha2_mds[sha2];
}


ag_str_t
ag_sha2_hash(ag_sha2_t sha2, ag_str_t bytes, uint8_t out[AG_SHA2_MAX_SIZE])
{
    unsigned len;

    if (!EVP_Digest(bytes.data, bytes.len, out, &len, ag_sha2_md(sha2), NULL)) {
        len = 0;
    }

    return ag_str(out, len);
}
