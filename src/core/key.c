#include "core/key.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <sodium.h>


#define AG_KEY_MAX_COORDINATE 48

/* Times of verification, rounded up, over that of Ed25519. */
#define AG_KEY_COST_P256 2
#define AG_KEY_COST_P384 13


ag_algorithm_t
ag_key_algorithm(const ag_key_t *key)
{
    return (ag_algorithm_t) __builtin_ctz(key->algorithms);
}


static EVP_PKEY *
ag_key_import(const char *type, OSSL_PARAM *params)
{
    EVP_PKEY     *pkey = NULL;
    EVP_PKEY_CTX *ctx;

    ctx = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);

    if (ctx != NULL && params != NULL && EVP_PKEY_fromdata_init(ctx) > 0) {
        (void) EVP_PKEY_fromdata(ctx, &pkey, EVP_PKEY_PUBLIC_KEY, params);
    }

    EVP_PKEY_CTX_free(ctx);

    return pkey;
}


static bool
ag_key_init_ed25519(ag_key_t *key, ag_str_t x, ag_error_t *error)
{
    if (x.len != sizeof(key->ed25519)
        || !crypto_core_ed25519_is_valid_point(x.data))
    {
        return ag_error_set(error, "\"x\" is no Ed25519 public key");
    }

    memcpy(key->ed25519, x.data, x.len);
    key->cost = 1;

    return true;
}


static bool
ag_key_init_ec(ag_key_t *key, ag_str_t x, ag_str_t y, ag_error_t *error)
{
    uint8_t                    point[1 + 2 * AG_KEY_MAX_COORDINATE];
    OSSL_PARAM                 params[3];
    const ag_algorithm_info_t *info;

    info = ag_algorithm_info(ag_key_algorithm(key));

    if (x.len != info->size || y.len != info->size) {
        return ag_error_set(error, "\"x\" and \"y\" need %zu bytes each on %s",
                            info->size, info->crv);
    }

    point[0] = POINT_CONVERSION_UNCOMPRESSED;
    memcpy(point + 1, x.data, x.len);
    memcpy(point + 1 + x.len, y.data, y.len);

    params[0] = OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME,
                                                 (char *) info->crv, 0);
    params[1] = OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY,
                                                  point, 1 + x.len + y.len);
    params[2] = OSSL_PARAM_construct_end();

    key->pkey = ag_key_import("EC", params);
    key->cost = info->hash == AG_SHA256 ? AG_KEY_COST_P256 : AG_KEY_COST_P384;

    return key->pkey != NULL
           || ag_error_set(error, "the point is not on %s", info->crv);
}


/*
 * An upper bound.  The work grows with the square of the modulus and with the
 * exponent.  With 2048 bits and the usual three bytes, it is under that of
 * Ed25519.
 */
static unsigned
ag_key_rsa_cost(ag_str_t n, ag_str_t e)
{
    return (unsigned) (1 + n.len * n.len * e.len / ((size_t) 256 * 256 * 4));
}


static bool
ag_key_init_rsa(ag_key_t *key, ag_str_t n, ag_str_t e, ag_error_t *error)
{
    BIGNUM         *modulus, *exponent;
    OSSL_PARAM     *params = NULL;
    OSSL_PARAM_BLD *builder;

    if (e.len == 0 || e.len > AG_KEY_MAX_EXPONENT || e.data[e.len - 1] % 2 == 0
        || (e.len == 1 && e.data[0] == 1))
    {
        return ag_error_set(error, "\"e\" must be odd, from 3 to 2^32");
    }

    modulus = BN_bin2bn(n.data, (int) n.len, NULL);
    exponent = BN_bin2bn(e.data, (int) e.len, NULL);
    builder = OSSL_PARAM_BLD_new();

    if (modulus && exponent && builder && BN_is_odd(modulus)
        && BN_num_bits(modulus) >= AG_KEY_MIN_RSA_BITS
        && BN_num_bits(modulus) <= AG_KEY_MAX_RSA_BITS
        && OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus)
        && OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent))
    {
        params = OSSL_PARAM_BLD_to_param(builder);
    }

    key->pkey = ag_key_import("RSA", params);
    key->cost =
        ag_key_rsa_cost(n, e) * (unsigned) __builtin_popcount(key->algorithms);

    OSSL_PARAM_free(params);
    OSSL_PARAM_BLD_free(builder);
    BN_free(exponent);
    BN_free(modulus);

    return key->pkey != NULL
           || ag_error_set(error, "\"n\" is no RSA modulus of %d to %d bits",
                           AG_KEY_MIN_RSA_BITS, AG_KEY_MAX_RSA_BITS);
}


static bool
ag_key_prepare_verifiers(ag_key_t *key, ag_error_t *error)
{
    EVP_PKEY_CTX  *ctx;
    ag_algorithm_t a;

    for (a = AG_ALGORITHM_FIRST; a <= AG_ALGORITHM_LAST; a++) {
        if (!(key->algorithms & 1U << a)) {
            continue;
        }

        ctx = EVP_PKEY_CTX_new_from_pkey(NULL, key->pkey, NULL);
        key->verifiers[a] = ctx;

        if (ctx == NULL || EVP_PKEY_verify_init(ctx) <= 0
            || !ag_algorithm_configure(a, ctx, false))
        {
            return ag_error_set(error, "OpenSSL cannot verify with %s",
                                ag_algorithm_info(a)->alg);
        }
    }

    return true;
}


bool
ag_key_init(ag_key_t *key, unsigned algorithms, const ag_str_t numbers[2],
            ag_error_t *error)
{
    bool good;

    key->algorithms = algorithms;

    switch (ag_algorithm_info(ag_key_algorithm(key))->type) {
    case AG_KEY_OKP:
        return ag_key_init_ed25519(key, numbers[0], error);

    case AG_KEY_EC:
        good = ag_key_init_ec(key, numbers[0], numbers[1], error);
        break;

    default:
        good = ag_key_init_rsa(key, numbers[0], numbers[1], error);
    }

    good = good && ag_key_prepare_verifiers(key, error);

    if (!good) {
        ag_key_free(key);
    }

    ERR_clear_error();

    return good;
}


void
ag_key_free(ag_key_t *key)
{
    size_t i;

    for (i = 0; i < ag_countof(key->verifiers); i++) {
        EVP_PKEY_CTX_free(key->verifiers[i]);
    }

    EVP_PKEY_free(key->pkey);

    *key = (ag_key_t){ 0 };
}


/* RFC 9421 sends r and s side by side, and OpenSSL wants them in DER. */
static bool
ag_key_verify_ecdsa(EVP_PKEY_CTX *ctx, ag_str_t hash, ag_str_t signature)
{
    int        half, len = 0;
    bool       valid;
    BIGNUM    *r, *s;
    uint8_t   *der = NULL;
    ECDSA_SIG *pair;

    half = (int) signature.len / 2;

    r = BN_bin2bn(signature.data, half, NULL);
    s = BN_bin2bn(signature.data + half, half, NULL);
    pair = ECDSA_SIG_new();

    if (pair != NULL && ECDSA_SIG_set0(pair, r, s)) {
        len = i2d_ECDSA_SIG(pair, &der);

    } else {
        BN_free(r);
        BN_free(s);
    }

    valid =
        len > 0
        && EVP_PKEY_verify(ctx, der, (size_t) len, hash.data, hash.len) == 1;

    OPENSSL_free(der);
    ECDSA_SIG_free(pair);

    return valid;
}


static bool
ag_key_verify_with(const ag_key_t *key, ag_algorithm_t algorithm, ag_str_t base,
                   ag_str_t signature)
{
    bool                       valid;
    size_t                     size;
    uint8_t                    buffer[AG_SHA2_MAX_SIZE];
    ag_str_t                   hash;
    const ag_algorithm_info_t *info;

    info = ag_algorithm_info(algorithm);

    size = info->type == AG_KEY_RSA ? (size_t) EVP_PKEY_get_size(key->pkey)
                                    : 2 * info->size;
    if (signature.len != size) {
        return false;
    }

    if (info->type == AG_KEY_OKP) {
        return crypto_sign_ed25519_verify_detached(signature.data, base.data,
                                                   base.len, key->ed25519)
               == 0;
    }

    hash = ag_sha2_hash(info->hash, base, buffer);

    if (hash.len == 0) {
        valid = false;

    } else if (info->type == AG_KEY_EC) {
        valid = ag_key_verify_ecdsa(key->verifiers[algorithm], hash, signature);

    } else {
        valid = EVP_PKEY_verify(key->verifiers[algorithm], signature.data,
                                signature.len, hash.data, hash.len)
                == 1;
    }

    ERR_clear_error();

    return valid;
}


ag_reason_t
ag_key_verify(const ag_key_t *key, ag_algorithm_t algorithm, ag_str_t base,
              ag_str_t signature)
{
    unsigned       wanted;
    ag_algorithm_t a;

    wanted = key->algorithms & (algorithm ? 1U << algorithm : ~0U);
    if (wanted == 0) {
        return AG_REASON_ALGORITHM_MISMATCH;
    }

    for (a = AG_ALGORITHM_FIRST; a <= AG_ALGORITHM_LAST; a++) {
        if ((wanted & 1U << a) && ag_key_verify_with(key, a, base, signature)) {
            return AG_REASON_SIGNATURE_VALID;
        }
    }

    return AG_REASON_SIGNATURE_MISMATCH;
}
