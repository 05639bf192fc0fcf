#include "request.h"

#include "core/jwks.h"

#include <sodium.h>


#define KEY(x, more)                                                           \
    "{\"kty\":\"OKP\",\"crv\":\"Ed25519\",\"x\":\"" x "\"" more "}"
#define SET(keys) "{\"keys\":[" keys "]}"
#define KID(kid)  ",\"kid\":\"" kid "\""
#define SYMMETRIC "{\"kty\":\"oct\",\"k\":\"c2VjcmV0\"}"

/* Made with Node, as were their thumbprints. */
#define A    "ytz4ovZ4gGBHlOFENJTLGQqjcUxlymbGp1ANA32-BXA"
#define A_ID "RBNkepc60556lLB67kSmIvHOu69tONvKk04BSzxaYHk"
#define B    "imLxeECKAZsjHs56l4-1lW73TYoj2hX5gttFFvsA9mQ"
#define B_ID "YUV8eJ-w0AC0GCc5FPVvMBEW04LZwbOXBYm8TeLvZdQ"

static ag_jwks_t *jwks;
static ag_error_t error;


static bool
parse(const char *text)
{
    ag_jwks_free(jwks);
    jwks = ag_jwks_parse(unit_copy(ag_cstr(text)), &error);

    return jwks != NULL;
}


/* The thumbprint of the key that is found, or nothing. */
static ag_str_t
find(const char *keyid)
{
    const ag_key_t *key = ag_jwks_find(jwks, ag_cstr(keyid));

    return key ? ag_str(key->thumbprint, AG_KEY_THUMBPRINT_LEN)
               : ag_literal("");
}


static void
check_refused(const char *text, const char *cause)
{
    assert_false(parse(text));

    if (strstr(error.text, cause) == NULL) {
        fail_msg("\"%s\" lacks \"%s\"", error.text, cause);
    }
}


static void
test_keys_are_found_by_thumbprint_and_by_kid(void **state)
{
    assert_true(parse(SET(KEY(A, KID("Ab3-_x")) "," KEY(B, ""))));
    assert_int_equal(ag_jwks_count(jwks), 2);

    assert_str(find(A_ID), A_ID);
    assert_str(find("Ab3-_x"), A_ID);
    assert_str(find(B_ID), B_ID);
    assert_str(find("Ab3-_"), "");
    assert_str(find(""), "");
}


static void
test_a_kid_cannot_shadow_a_thumbprint(void **state)
{
    assert_true(parse(SET(KEY(A, KID(B_ID)) "," KEY(B, ""))));
    assert_str(find(B_ID), B_ID);
}


static void
test_a_bare_key_with_a_byte_order_mark(void **state)
{
    assert_true(parse("\xef\xbb\xbf\r\n" KEY(A, "\r\n") "\r\n"));
    assert_str(find(A_ID), A_ID);
}


static void
test_useless_keys_are_passed_over(void **state)
{
    assert_true(
        parse(SET(SYMMETRIC ",7," KEY("AQAB", "") "," KEY(B, ",\"kid\":1"))));
    assert_int_equal(ag_jwks_count(jwks), 1);
    assert_str(find(B_ID), B_ID);
}


static void
test_an_empty_set_revokes_and_a_broken_one_does_not(void **state)
{
    assert_true(parse(SET("")));
    assert_int_equal(ag_jwks_count(jwks), 0);

    check_refused("", "bad JSON");
    check_refused("<html>", "bad JSON");
    check_refused(SET("") "x", "bad JSON");
    check_refused("{\"keys\":[],\"keys\":[]}", "duplicate");
    check_refused(request_repeat("[", 60000), "bad JSON");
    check_refused("{}", "\"keys\" array");
    check_refused("[]", "\"keys\" array");
    check_refused("{\"keys\":null}", "\"keys\" array");
    check_refused(SET(SYMMETRIC), "no usable key");
    check_refused(KEY("AQAB", ""), "no Ed25519 public key");
}


static void
test_limits(void **state)
{
    const char *keys =
        request_repeat(KEY(A, KID("#")) ",", AG_JWKS_MAX_KEYS - 1);

    assert_true(parse(request_format(SET("%s" KEY(B, KID("last"))), keys)));
    assert_str(find("last"), B_ID);

    check_refused(request_format(SET("%s{},{}"), keys), "65 keys");
    check_refused(request_format("%*s", (int) AG_JWKS_MAX_SIZE + 1, SET("")),
                  "bytes");
}


static void
test_a_private_half_spoils_every_copy_of_its_key(void **state)
{
    assert_true(
        parse(SET(KEY(A, "") "," KEY(B, "") "," KEY(A, ",\"d\":\"AQAB\""))));
    assert_true(ag_jwks_find(jwks, ag_literal(A_ID))->published);
    assert_false(ag_jwks_find(jwks, ag_literal(B_ID))->published);
}


static void
test_any_text_gives_keys_or_a_cause(void **state)
{
    int        i, parsed = 0;
    ag_jwks_t *set;

    for (i = 0; i < 5000; i++) {
        error.text[0] = '\0';

        set = ag_jwks_parse(unit_mutate(ag_literal(SET(
                                KEY(A, KID("a") ",\"exp\":1767225600") "," KEY(
                                    B, ",\"key_ops\":[\"verify\"]")))),
                            &error);

        assert_true(set ? ag_jwks_count(set) <= 6 : error.text[0] != '\0');
        parsed += set != NULL;

        ag_jwks_free(set);
        unit_pool_reset();
    }

    assert_true(parsed > 100);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_keys_are_found_by_thumbprint_and_by_kid),
        cmocka_unit_test(test_a_kid_cannot_shadow_a_thumbprint),
        cmocka_unit_test(test_a_bare_key_with_a_byte_order_mark),
        cmocka_unit_test(test_useless_keys_are_passed_over),
        cmocka_unit_test(test_an_empty_set_revokes_and_a_broken_one_does_not),
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_a_private_half_spoils_every_copy_of_its_key),
        cmocka_unit_test(test_any_text_gives_keys_or_a_cause),
    };

    if (sodium_init() < 0) {
        return 1;
    }

    return cmocka_run_group_tests(tests, NULL, NULL);
}
