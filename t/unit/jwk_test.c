#include "request.h"

#include "core/jwk.h"

#include <sodium.h>


/* Made with Node, as were their thumbprints. */
#define OKP           "'kty':'OKP','crv':'Ed25519'"
#define ED            OKP ",'x':'ytz4ovZ4gGBHlOFENJTLGQqjcUxlymbGp1ANA32-BXA'"
#define ED_THUMBPRINT "RBNkepc60556lLB67kSmIvHOu69tONvKk04BSzxaYHk"
#define EC                                                                     \
    "'kty':'EC','crv':'P-256',"                                                \
    "'x':'f6L_BeEDkSAYsTQC1_OLVoexBYLzivI0iz6iratvqbg',"                       \
    "'y':'w6V3jPIxk-kDdpXp7vgw2RZ9QK4kdi8mVxBurSjGNBg'"
#define EC_THUMBPRINT "TQzZKSZXY7E-khqKwt_yrjyGWiS5LXVRe9z0U2MhCrM"

#define BIT(name) (1U << AG_ALGORITHM_##name)

static ag_key_t   key;
static ag_error_t error;


/* The members of a JWK, with ' for each ". */
static bool
read_members(const char *members)
{
    bool    good;
    char   *text, *p;
    json_t *jwk;

    text = (char *) request_format("{%s}", members);

    for (p = text; (p = strchr(p, '\'')) != NULL;) {
        *p = '"';
    }

    jwk = ag_jwk_load_json(ag_cstr(text), &error);
    assert_non_null(jwk);

    ag_key_free(&key);
    good = ag_jwk_read(jwk, &key, &error);
    json_decref(jwk);

    return good;
}


static unsigned
algorithms(const char *members)
{
    return read_members(members) ? key.algorithms : 0;
}


static const char *
rsa(const char *before_n, const char *members)
{
    return request_format("'kty':'RSA','e':'AQAB','n':'%s%s'%s", before_n,
                          request_repeat("____", 86), members);
}


static ag_str_t
thumbprint(const char *members)
{
    assert_true(read_members(members));

    return unit_copy(ag_str(key.thumbprint, AG_KEY_THUMBPRINT_LEN));
}


static void
test_a_thumbprint_depends_on_the_key_alone(void **state)
{
    ag_str_t plain = thumbprint(rsa("", ""));

    assert_str(thumbprint(ED), ED_THUMBPRINT);
    assert_str(thumbprint("'kid':'a'," EC ",'alg':'ES256'"), EC_THUMBPRINT);
    assert_str(
        thumbprint(OKP ",'x':'ytz4ovZ4gGBHlOFENJTLGQqjcUxlymbGp1ANA32-BXA='"),
        ED_THUMBPRINT);
    assert_true(ag_str_equal(thumbprint(rsa("AAAA", "")), plain));
}


static void
test_alg_is_honoured(void **state)
{
    assert_int_equal(algorithms(ED ",'alg':'EdDSA'"), BIT(ED25519));
    assert_int_equal(algorithms(ED ",'alg':'Ed25519'"), BIT(ED25519));
    assert_int_equal(algorithms(ED ",'alg':'ed25519'"), BIT(ED25519));
    assert_int_equal(algorithms(ED ",'alg':null"), BIT(ED25519));
    assert_int_equal(algorithms(ED ",'alg':'ES256'"), 0);
    assert_int_equal(algorithms(EC), BIT(ECDSA_P256_SHA256));
    assert_int_equal(algorithms(EC ",'alg':'ES384'"), 0);
    assert_int_equal(algorithms(rsa("", ",'alg':'PS512'")),
                     BIT(RSA_PSS_SHA512));
    assert_int_equal(algorithms(rsa("", ",'alg':'RS256'")),
                     BIT(RSA_V1_5_SHA256));
    assert_int_equal(algorithms(rsa("", ",'alg':'RSA-OAEP'")), 0);
    assert_int_equal(algorithms(rsa("", "")),
                     BIT(RSA_PSS_SHA512) | BIT(RSA_V1_5_SHA256));
}


static void
test_a_key_must_be_for_verifying(void **state)
{
    assert_true(read_members(ED ",'use':'sig','key_ops':['sign','verify']"));
    assert_false(read_members(ED ",'use':'enc'"));
    assert_false(read_members(ED ",'key_ops':['sign']"));
    assert_false(read_members(ED ",'key_ops':[]"));
    assert_false(read_members(ED ",'key_ops':'verify'"));
}


static void
test_unusable_keys_say_why(void **state)
{
    assert_false(read_members("'kty':'oct','k':'c2VjcmV0'"));
    assert_non_null(strstr(error.text, "\"kty\""));

    assert_false(read_members(OKP ",'x':'not base64'"));
    assert_non_null(strstr(error.text, "\"x\""));

    assert_false(read_members(OKP));
    assert_false(read_members(OKP ",'x':1"));
    assert_false(read_members("'kty':'RSA','e':'AA','n':'AQAB'"));
    assert_false(read_members(rsa(request_repeat("____", 300), "")));
}


static void
test_times_in_seconds_or_milliseconds(void **state)
{
    assert_true(read_members(ED));
    assert_int_equal(key.not_before, 0);
    assert_int_equal(key.expires, INT64_MAX);

    assert_true(read_members(ED ",'nbf':1735689600.5,'exp':1767225600123"));
    assert_int_equal(key.not_before, 1735689600);
    assert_int_equal(key.expires, 1767225600);

    assert_true(read_members(ED ",'exp':1e300"));
    assert_true(key.expires > 99999999999);

    assert_false(read_members(ED ",'exp':'tomorrow'"));
    assert_false(read_members(ED ",'nbf':-1"));
}


static void
test_a_key_whose_private_half_is_known_is_marked(void **state)
{
    assert_true(read_members(ED) && !key.published);
    assert_true(read_members(ED ",'d':'AQAB'") && key.published);
    assert_true(read_members(rsa("", ",'p':'AQAB'")) && key.published);

    /* RFC 9421's and RFC 8037's. */
    assert_true(read_members(
        OKP ",'x':'JrQLj5P_89iXES9-vFgrIy29clF9CC_oPPsw3c5D0bs='"));
    assert_true(key.published);
    assert_true(
        read_members(OKP ",'x':'11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo'"));
    assert_true(key.published);
}


static void
check_published(const json_t *jwk, const json_t *vector)
{
    ag_key_free(&key);

    assert_true(ag_jwk_read(jwk, &key, &error));
    assert_true(key.published);
    assert_str(ag_str(key.thumbprint, AG_KEY_THUMBPRINT_LEN),
               vector_text(vector, "thumbprint"));
}


static void
test_published_thumbprints(void **state)
{
    size_t      i, checked = 0;
    json_t     *file, *vector, *jwk;
    const char *name;

    file = vector_load("signatures/cloudflare/jwk_thumbprint_vectors.json");

    for (i = 0; (vector = json_array_get(file, i)) != NULL; i++, checked++) {
        jwk = json_loads(vector_text(vector, "jwk"), 0, NULL);
        check_published(jwk, vector);
        json_decref(jwk);
    }

    json_decref(file);
    file = vector_load("signatures/rfc9421/appendix-b.json");

    json_object_foreach(json_object_get(file, "keys"), name, vector)
    {
        if (strcmp(name, "test-shared-secret") != 0) {
            check_published(json_object_get(vector, "public_jwk"), vector);
            checked++;
        }
    }

    json_decref(file);

    assert_int_equal(checked, 6);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_thumbprint_depends_on_the_key_alone),
        cmocka_unit_test(test_alg_is_honoured),
        cmocka_unit_test(test_a_key_must_be_for_verifying),
        cmocka_unit_test(test_unusable_keys_say_why),
        cmocka_unit_test(test_times_in_seconds_or_milliseconds),
        cmocka_unit_test(test_a_key_whose_private_half_is_known_is_marked),
        cmocka_unit_test(test_published_thumbprints),
    };

    if (sodium_init() < 0) {
        return 1;
    }

    return cmocka_run_group_tests(tests, NULL, NULL);
}
