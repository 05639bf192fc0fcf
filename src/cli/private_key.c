#include "cli/private_key.h"

#include "core/file.h"
#include "core/jwks.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <sodium.h>
#include <stdlib.h>


#define AG_PRIVATE_KEY_RSA_BITS 3072

/* A number's name in a JWK, and in OpenSSL. */
typedef struct {
    const char *member;
    const char *param;
} ag_key_number_t;

static const ag_key_number_t ag_ec_numbers[] = {
    { "x", OSSL_PKEY_PARAM_EC_PUB_X },
    { "y", OSSL_PKEY_PARAM_EC_PUB_Y },
    { "d", OSSL_PKEY_PARAM_PRIV_KEY },
    { NULL, NULL },
};

static const ag_key_number_t ag_rsa_numbers[] = {
    { "n", OSSL_PKEY_PARAM_RSA_N },
    { "e", OSSL_PKEY_PARAM_RSA_E },
    { "d", OSSL_PKEY_PARAM_RSA_D },
    { "p", OSSL_PKEY_PARAM_RSA_FACTOR1 },
    { "q", OSSL_PKEY_PARAM_RSA_FACTOR2 },
    { "dp", OSSL_PKEY_PARAM_RSA_EXPONENT1 },
    { "dq", OSSL_PKEY_PARAM_RSA_EXPONENT2 },
    { "qi", OSSL_PKEY_PARAM_RSA_COEFFICIENT1 },
    { NULL, NULL },
};


static bool
ag_private_key_generate_ed25519(json_t *jwk)
{
    uint8_t x[crypto_sign_ed25519_PUBLICKEYBYTES];
    uint8_t d[crypto_sign_ed25519_SECRETKEYBYTES]; /* the seed comes first */

    return crypto_sign_ed25519_keypair(x, d) == 0
           && ag_jwk_set_bytes(jwk, "x", ag_str(x, sizeof(x)))
           && ag_jwk_set_bytes(jwk, "d",
                               ag_str(d, crypto_sign_ed25519_SEEDBYTES));
}


/* A size of 0 takes as few bytes as the number needs. */
static bool
ag_private_key_export(const EVP_PKEY *pkey, const ag_key_number_t *number,
                      size_t size, json_t *jwk)
{
    int     len = -1;
    BIGNUM *value = NULL;
    uint8_t bytes[AG_KEY_MAX_SIZE];

    if (EVP_PKEY_get_bn_param(pkey, number->param, &value)) {
        len =
            BN_bn2binpad(value, bytes, size ? (int) size : BN_num_bytes(value));
    }

    BN_clear_free(value);

    return len > 0
           && ag_jwk_set_bytes(jwk, number->member,
                               ag_str(bytes, (size_t) len));
}


static bool
ag_private_key_generate_openssl(const ag_algorithm_info_t *info, json_t *jwk)
{
    bool                   good;
    EVP_PKEY              *pkey;
    const ag_key_number_t *number;

    if (info->type == AG_KEY_EC) {
        pkey = EVP_PKEY_Q_keygen(NULL, NULL, "EC", info->crv);
        number = ag_ec_numbers;

    } else {
        pkey = EVP_PKEY_Q_keygen(NULL, NULL, "RSA",
                                 (size_t) AG_PRIVATE_KEY_RSA_BITS);
        number = ag_rsa_numbers;
    }

    for (good = pkey != NULL; good && number->member; number++) {
        good = ag_private_key_export(pkey, number, info->size, jwk);
    }

    EVP_PKEY_free(pkey);

    return good;
}


static json_t *
ag_private_key_id(const ag_private_key_t *secret)
{
    return json_stringn((const char *) secret->key.thumbprint,
                        AG_KEY_THUMBPRINT_LEN);
}


bool
ag_private_key_generate(ag_algorithm_t algorithm, ag_private_key_t *secret,
                        ag_error_t *error)
{
    json_t                    *jwk;
    const ag_algorithm_info_t *info;

    info = ag_algorithm_info(algorithm);

    jwk = json_pack("{ss ss* ss}", "kty", info->kty, "crv", info->crv, "alg",
                    info->alg);

    *secret = (ag_private_key_t){ .jwk = jwk };

    if ((info->type == AG_KEY_OKP ? ag_private_key_generate_ed25519(jwk)
                                  : ag_private_key_generate_openssl(info, jwk))
        && ag_jwk_read(jwk, &secret->key, error)
        && json_object_set_new(jwk, "kid", ag_private_key_id(secret)) == 0)
    {
        return true;
    }

    ag_private_key_free(secret);

    return ag_error_set(error, "no %s key could be made", info->alg);
}


static bool
ag_private_key_parse(ag_str_t text, ag_private_key_t *secret, ag_error_t *error)
{
    /* Jansson's account of a mistake would quote the key. */
    secret->jwk = ag_jwk_load_json(text, error);
    if (secret->jwk == NULL) {
        return ag_error_set(error, ag_jwk_is_pem(text) ? "it is PEM, not JSON"
                                                       : "it is not JSON");
    }

    if (json_object_get(secret->jwk, "keys")) {
        return ag_error_set(error, "it is a set of keys; give one private key, "
                                   "with its \"d\"");
    }

    if (json_object_get(secret->jwk, "d") == NULL) {
        return ag_error_set(error,
                            "it has no \"d\", so is at most a public key");
    }

    /* Web Crypto exports a private key for "sign" alone. */
    (void) json_object_del(secret->jwk, "key_ops");

    return ag_jwk_read(secret->jwk, &secret->key, error);
}


bool
ag_private_key_load(const char *path, ag_private_key_t *secret,
                    ag_error_t *error)
{
    bool       good;
    ag_file_t  file;
    ag_error_t cause;

    *secret = (ag_private_key_t){ 0 };

    if (!ag_file_read_text(path, AG_JWKS_MAX_SIZE, &file, error)) {
        return false;
    }

    good = ag_private_key_parse(file.content, secret, &cause);
    free((void *) file.content.data);

    if (good) {
        return true;
    }

    ag_private_key_free(secret);

    return ag_error_set(error, "\"%s\" is no private JWK as keygen makes: %s",
                        path, cause.text);
}


void
ag_private_key_free(ag_private_key_t *secret)
{
    ag_key_free(&secret->key);
    json_decref(secret->jwk);
}


json_t *
ag_private_key_public_jwks(const ag_private_key_t *secret)
{
    size_t  i;
    json_t *jwk, *value;

    static const char *const members[] = { "kty", "crv", "alg", "x",  "y",
                                           "n",   "e",   "nbf", "exp" };

    jwk = json_pack("{so ss}", "kid", ag_private_key_id(secret), "use", "sig");

    for (i = 0; i < ag_countof(members); i++) {
        value = json_object_get(secret->jwk, members[i]);

        if (value != NULL && json_object_set(jwk, members[i], value) != 0) {
            json_decref(jwk);
            return NULL;
        }
    }

    return json_pack("{s[o]}", "keys", jwk);
}


static size_t
ag_private_key_sign_ed25519(ag_str_t seed, ag_str_t base, uint8_t *out)
{
    uint8_t x[crypto_sign_ed25519_PUBLICKEYBYTES];
    uint8_t d[crypto_sign_ed25519_SECRETKEYBYTES];

    if (seed.len != crypto_sign_ed25519_SEEDBYTES
        || crypto_sign_ed25519_seed_keypair(x, d, seed.data) != 0
        || crypto_sign_ed25519_detached(out, NULL, base.data, base.len, d) != 0)
    {
        return 0;
    }

    return crypto_sign_ed25519_BYTES;
}


/* The public key together with d, which is all that signing needs. */
static EVP_PKEY *
ag_private_key_import(EVP_PKEY *public, ag_key_type_t type, ag_str_t d)
{
    BIGNUM         *number;
    EVP_PKEY       *pair = NULL;
    OSSL_PARAM     *known = NULL, *added = NULL, *all;
    EVP_PKEY_CTX   *ctx;
    OSSL_PARAM_BLD *builder;

    number = BN_bin2bn(d.data, (int) d.len, NULL);
    builder = OSSL_PARAM_BLD_new();

    if (number && builder
        && EVP_PKEY_todata(public, EVP_PKEY_PUBLIC_KEY, &known)
        && OSSL_PARAM_BLD_push_BN(builder,
                                  type == AG_KEY_EC ? OSSL_PKEY_PARAM_PRIV_KEY
                                                    : OSSL_PKEY_PARAM_RSA_D,
                                  number))
    {
        added = OSSL_PARAM_BLD_to_param(builder);
    }

    all = added ? OSSL_PARAM_merge(known, added) : NULL;
    ctx = EVP_PKEY_CTX_new_from_pkey(NULL, public, NULL);

    if (all && ctx && EVP_PKEY_fromdata_init(ctx) > 0) {
        (void) EVP_PKEY_fromdata(ctx, &pair, EVP_PKEY_KEYPAIR, all);
    }

    EVP_PKEY_CTX_free(ctx);
    OSSL_PARAM_free(all);
    OSSL_PARAM_free(added);
    OSSL_PARAM_free(known);
    OSSL_PARAM_BLD_free(builder);
    BN_clear_free(number);

    return pair;
}


/* From DER to r and s side by side, in place. */
static size_t
ag_private_key_unwrap_ecdsa(uint8_t *signature, size_t len, size_t size)
{
    bool           good;
    ECDSA_SIG     *pair;
    const uint8_t *der = signature;

    pair = d2i_ECDSA_SIG(NULL, &der, (long) len);

    good = pair != NULL
           && BN_bn2binpad(ECDSA_SIG_get0_r(pair), signature, (int) size) > 0
           && BN_bn2binpad(ECDSA_SIG_get0_s(pair), signature + size, (int) size)
                  > 0;

    ECDSA_SIG_free(pair);

    return good ? 2 * size : 0;
}


static size_t
ag_private_key_sign_openssl(const ag_key_t *key, ag_str_t d, ag_str_t base,
                            uint8_t *out)
{
    size_t                     len = AG_KEY_MAX_SIZE;
    uint8_t                    buffer[AG_SHA2_MAX_SIZE];
    ag_str_t                   hash;
    EVP_PKEY                  *pair;
    EVP_PKEY_CTX              *ctx;
    const ag_algorithm_info_t *info;

    info = ag_algorithm_info(ag_key_algorithm(key));
    hash = ag_sha2_hash(info->hash, base, buffer);

    pair = ag_private_key_import(key->pkey, info->type, d);
    ctx = pair ? EVP_PKEY_CTX_new_from_pkey(NULL, pair, NULL) : NULL;

    if (ctx == NULL || EVP_PKEY_sign_init(ctx) <= 0
        || !ag_algorithm_configure(ag_key_algorithm(key), ctx, true)
        || EVP_PKEY_sign(ctx, out, &len, hash.data, hash.len) <= 0)
    {
        len = 0;
    }

    EVP_PKEY_CTX_free(ctx);
    EVP_PKEY_free(pair);

    return info->type == AG_KEY_EC
               ? ag_private_key_unwrap_ecdsa(out, len, info->size)
               : len;
}


ag_str_t
ag_private_key_sign(const ag_private_key_t *secret, ag_str_t base,
                    uint8_t out[AG_KEY_MAX_SIZE])
{
    size_t          len;
    uint8_t         buffer[AG_KEY_MAX_SIZE + 1];
    ag_str_t        d;
    const ag_key_t *key = &secret->key;

    d = ag_jwk_get_bytes(secret->jwk, "d", buffer);

    len = ag_key_algorithm(key) == AG_ALGORITHM_ED25519
              ? ag_private_key_sign_ed25519(d, base, out)
              : ag_private_key_sign_openssl(key, d, base, out);

    if (ag_key_verify(key, ag_key_algorithm(key), base, ag_str(out, len))
        != AG_REASON_SIGNATURE_VALID)
    {
        len = 0;
    }

    return ag_str(out, len);
}
