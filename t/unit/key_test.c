#include "request.h"

#include "core/key.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>
#include <sodium.h>


#define BIT(name) (1U << AG_ALGORITHM_##name)
#define BOTH_RSA  (BIT(RSA_PSS_SHA512) | BIT(RSA_V1_5_SHA256))

#define NO_PSS 0

static const ag_str_t base = ag_string("\"@signature-params\": ()");


static ag_str_t
number(const EVP_PKEY *pkey, const char *name, int size)
{
    BIGNUM  *value = NULL;
    uint8_t *bytes = ag_pool_alloc(&unit_pool, (size_t) size);

    assert_true(EVP_PKEY_get_bn_param(pkey, name, &value));
    assert_int_equal(BN_bn2binpad(value, bytes, size), size);
    BN_free(value);

    return ag_str(bytes, (size_t) size);
}


static ag_str_t
sign(EVP_PKEY *pkey, const char *hash, int salt)
{
    size_t        len = AG_KEY_MAX_SIZE;
    uint8_t       out[AG_KEY_MAX_SIZE];
    EVP_MD_CTX   *md = EVP_MD_CTX_new();
    EVP_PKEY_CTX *ctx;

    assert_true(EVP_DigestSignInit_ex(md, &ctx, hash, NULL, NULL, pkey, NULL));

    if (salt != NO_PSS) {
        assert_true(EVP_PKEY_CTX_set_rsa_padding(ctx, RSA_PKCS1_PSS_PADDING));
        assert_true(EVP_PKEY_CTX_set_rsa_pss_saltlen(ctx, salt));
    }

    assert_true(EVP_DigestSign(md, out, &len, base.data, base.len));
    EVP_MD_CTX_free(md);

    return unit_copy(ag_str(out, len));
}


static void
check_verifies(const ag_key_t *key, ag_algorithm_t algorithm,
               ag_str_t signature)
{
    int      i;
    ag_str_t other;

    static const uint8_t zeros[AG_KEY_MAX_SIZE];

    assert_reason(
        ag_key_verify(key, algorithm, ag_str_skip(base, 1), signature),
        AG_REASON_SIGNATURE_MISMATCH);
    assert_reason(ag_key_verify(key, algorithm, base, ag_literal("")),
                  AG_REASON_SIGNATURE_MISMATCH);

    other = ag_str(zeros, signature.len);

    for (i = 0; i < 100; i++, other = unit_mutate(signature)) {
        if (!ag_str_equal(other, signature)) {
            assert_reason(ag_key_verify(key, algorithm, base, other),
                          AG_REASON_SIGNATURE_MISMATCH);
            assert_int_equal(ERR_peek_error(), 0);
        }
    }

    assert_reason(ag_key_verify(key, algorithm, base, signature),
                  AG_REASON_SIGNATURE_VALID);
    assert_reason(ag_key_verify(key, AG_ALGORITHM_NONE, base, signature),
                  AG_REASON_SIGNATURE_VALID);
}


static bool
is_sound(unsigned algorithms, ag_str_t first, ag_str_t second)
{
    bool       sound;
    ag_key_t   key = { 0 };
    ag_error_t error;

    sound =
        ag_key_init(&key, algorithms, (ag_str_t[]){ first, second }, &error);
    assert_int_equal(ERR_peek_error(), 0);

    if (sound) {
        ag_key_free(&key);
    }

    return sound;
}


static void
test_ed25519(void **state)
{
    size_t     len = 32;
    uint8_t    x[32];
    ag_key_t   key = { 0 };
    ag_str_t   numbers[2] = { { sizeof(x), x } };
    EVP_PKEY  *pkey = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    ag_error_t error;

    assert_true(EVP_PKEY_get_raw_public_key(pkey, x, &len));
    assert_true(ag_key_init(&key, BIT(ED25519), numbers, &error));
    assert_int_equal(key.cost, 1);

    check_verifies(&key, AG_ALGORITHM_ED25519, sign(pkey, NULL, NO_PSS));
    assert_reason(ag_key_verify(&key, AG_ALGORITHM_ECDSA_P256_SHA256, base,
                                sign(pkey, NULL, NO_PSS)),
                  AG_REASON_ALGORITHM_MISMATCH);

    assert_false(is_sound(BIT(ED25519), ag_str(x, 31), numbers[1]));

    /* The neutral point, under which one signature fits every message. */
    memset(x, 0, sizeof(x));
    x[0] = 1;
    assert_false(is_sound(BIT(ED25519), numbers[0], numbers[1]));

    ag_key_free(&key);
    EVP_PKEY_free(pkey);
}


static void
check_ecdsa(ag_algorithm_t algorithm, const char *curve, const char *hash,
            int size)
{
    uint8_t        raw[96];
    ag_key_t       key = { 0 };
    ag_str_t       numbers[2], der;
    EVP_PKEY      *pkey = EVP_PKEY_Q_keygen(NULL, NULL, "EC", curve);
    ECDSA_SIG     *pair;
    ag_error_t     error;
    const uint8_t *p;

    numbers[0] = number(pkey, OSSL_PKEY_PARAM_EC_PUB_X, size);
    numbers[1] = number(pkey, OSSL_PKEY_PARAM_EC_PUB_Y, size);
    assert_true(ag_key_init(&key, 1U << algorithm, numbers, &error));

    der = sign(pkey, hash, NO_PSS);
    p = der.data;
    pair = d2i_ECDSA_SIG(NULL, &p, (long) der.len);
    BN_bn2binpad(ECDSA_SIG_get0_r(pair), raw, size);
    BN_bn2binpad(ECDSA_SIG_get0_s(pair), raw + size, size);

    check_verifies(&key, algorithm, ag_str(raw, 2 * (size_t) size));
    assert_reason(ag_key_verify(&key, algorithm, base, der),
                  AG_REASON_SIGNATURE_MISMATCH);

    assert_false(is_sound(1U << algorithm, numbers[1], numbers[0]));
    assert_false(
        is_sound(1U << algorithm, numbers[0], ag_str_skip(numbers[1], 1)));

    ECDSA_SIG_free(pair);
    ag_key_free(&key);
    EVP_PKEY_free(pkey);
}


static void
test_ecdsa(void **state)
{
    check_ecdsa(AG_ALGORITHM_ECDSA_P256_SHA256, "P-256", "SHA256", 32);
    check_ecdsa(AG_ALGORITHM_ECDSA_P384_SHA384, "P-384", "SHA384", 48);
}


static void
test_rsa(void **state)
{
    ag_key_t   both = { 0 }, pss = { 0 };
    ag_str_t   numbers[2], v1_5;
    EVP_PKEY  *pkey = EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t) 2048);
    ag_error_t error;

    numbers[0] = number(pkey, OSSL_PKEY_PARAM_RSA_N, 256);
    numbers[1] = number(pkey, OSSL_PKEY_PARAM_RSA_E, 3);
    assert_true(ag_key_init(&both, BOTH_RSA, numbers, &error));
    assert_true(ag_key_init(&pss, BIT(RSA_PSS_SHA512), numbers, &error));
    assert_int_equal(both.cost, 2 * pss.cost);

    v1_5 = sign(pkey, "SHA256", NO_PSS);

    check_verifies(&both, AG_ALGORITHM_RSA_V1_5_SHA256, v1_5);
    check_verifies(&both, AG_ALGORITHM_RSA_PSS_SHA512,
                   sign(pkey, "SHA512", 64));
    check_verifies(&pss, AG_ALGORITHM_RSA_PSS_SHA512,
                   sign(pkey, "SHA512", RSA_PSS_SALTLEN_MAX));

    assert_reason(ag_key_verify(&both, AG_ALGORITHM_RSA_PSS_SHA512, base, v1_5),
                  AG_REASON_SIGNATURE_MISMATCH);
    assert_reason(ag_key_verify(&pss, AG_ALGORITHM_NONE, base, v1_5),
                  AG_REASON_SIGNATURE_MISMATCH);
    assert_reason(ag_key_verify(&pss, AG_ALGORITHM_RSA_V1_5_SHA256, base, v1_5),
                  AG_REASON_ALGORITHM_MISMATCH);

    ag_key_free(&both);
    ag_key_free(&pss);
    EVP_PKEY_free(pkey);
}


static void
test_the_bounds_of_rsa(void **state)
{
    uint8_t  n[1025];
    ag_str_t e = ag_string("\1\0\1");

    memset(n, 0xff, sizeof(n));

    assert_true(is_sound(BOTH_RSA, ag_str(n, 256), ag_literal("\3")));
    assert_true(is_sound(BOTH_RSA, ag_str(n, 1024), ag_str(n, 4)));
    assert_false(is_sound(BOTH_RSA, ag_str(n, 1025), e));
    assert_false(is_sound(BOTH_RSA, ag_str(n, 256), ag_str(n, 5)));
    assert_false(is_sound(BOTH_RSA, ag_str(n, 256), ag_literal("\1")));
    assert_false(is_sound(BOTH_RSA, ag_str(n, 256), ag_literal("\4")));

    n[0] = 0x7f;
    assert_false(is_sound(BOTH_RSA, ag_str(n, 256), e));

    n[300] = 0xfe;
    assert_false(is_sound(BOTH_RSA, ag_str(n, 301), e));
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ed25519),
        cmocka_unit_test(test_ecdsa),
        cmocka_unit_test(test_rsa),
        cmocka_unit_test(test_the_bounds_of_rsa),
    };

    if (sodium_init() < 0) {
        return 1;
    }

    return cmocka_run_group_tests(tests, NULL, NULL);
}
