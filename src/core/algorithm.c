#include "core/algorithm.h"

#include <openssl/evp.h>
#include <openssl/rsa.h>


/* clang-format off */
static const ag_algorithm_info_t ag_algorithms[] = {
    [AG_ALGORITHM_ED25519] = {
        ag_string("ed25519"), AG_KEY_OKP, AG_SHA512, 32,
        "OKP", "Ed25519", "EdDSA", "Ed25519" },
    [AG_ALGORITHM_ECDSA_P256_SHA256] = {
        ag_string("ecdsa-p256-sha256"), AG_KEY_EC, AG_SHA256, 32,
        "EC", "P-256", "ES256", "ESP256" },
    [AG_ALGORITHM_ECDSA_P384_SHA384] = {
        ag_string("ecdsa-p384-sha384"), AG_KEY_EC, AG_SHA384, 48,
        "EC", "P-384", "ES384", "ESP384" },
    [AG_ALGORITHM_RSA_PSS_SHA512] = {
        ag_string("rsa-pss-sha512"), AG_KEY_RSA, AG_SHA512, 0,
        "RSA", NULL, "PS512", NULL },
    [AG_ALGORITHM_RSA_V1_5_SHA256] = {
        ag_string("rsa-v1_5-sha256"), AG_KEY_RSA, AG_SHA256, 0,
        "RSA", NULL, "RS256", NULL },
};
/* clang-format on */


const ag_algorithm_info_t *
ag_algorithm_info(ag_algorithm_t algorithm)
{
    return &ag_algorithms[algorithm];
}


ag_algorithm_t
ag_algorithm_find(ag_str_t name)
{
    ag_algorithm_t a;

    for (a = AG_ALGORITHM_FIRST; a <= AG_ALGORITHM_LAST; a++) {
        if (ag_str_equal(name, ag_algorithms[a].name)) {
            return a;
        }
    }

    return AG_ALGORITHM_NONE;
}


bool
ag_algorithm_configure(ag_algorithm_t algorithm, EVP_PKEY_CTX *ctx,
                       bool signing)
{
    int           salt;
    const EVP_MD *md;

    md = ag_sha2_md(ag_algorithms[algorithm].hash);

    if (md == NULL || EVP_PKEY_CTX_set_signature_md(ctx, md) <= 0) {
        return false;
    }

    if (algorithm != AG_ALGORITHM_RSA_PSS_SHA512) {
        return true;
    }

    /* The RFC's salt is 64 bytes, but Node's signers use the longest. */
    salt = signing ? RSA_PSS_SALTLEN_DIGEST : RSA_PSS_SALTLEN_AUTO;

    return EVP_PKEY_CTX_set_rsa_padding(ctx, RSA_PKCS1_PSS_PADDING) > 0
           && EVP_PKEY_CTX_set_rsa_pss_saltlen(ctx, salt) > 0;
}
