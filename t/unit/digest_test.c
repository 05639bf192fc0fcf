#include "request.h"

#include "core/digest.h"


/* Of "abc". */
#define SHA256 "sha-256=:ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=:"
#define SHA512                                                                 \
    "sha-512=:3a81oZNherrMQXNJriBBMRLm+k6JqX6iCp7u5ktV05ohkpkqJ0/BqDa6PCOj/uu" \
    "9RU1EI2Q86A4qmslPpUyknw==:"


/* Feeds the body a byte at a time. */
static ag_digest_result_t
compare(ag_str_t field, const char *body)
{
    ag_digest_t *digest = ag_digest_start(unit_copy(field));

    assert_non_null(digest);

    for (; *body; body++) {
        ag_digest_update(digest, ag_str(body, 1));
    }

    return ag_digest_finish(digest);
}


static void
check(const char *field, const char *body, ag_digest_result_t expected)
{
    assert_int_equal(compare(ag_cstr(field), body), expected);
}


static void
test_every_known_member_must_match(void **state)
{
    check(SHA256, "abc", AG_DIGEST_MATCH);
    check("md5=:AAAA:, " SHA512 ", " SHA256, "abc", AG_DIGEST_MATCH);

    check(SHA256, "abd", AG_DIGEST_MISMATCH);
    check(SHA512, "", AG_DIGEST_MISMATCH);
    check(SHA256 ", sha-512=:AAAA:", "abc", AG_DIGEST_MISMATCH);
    check("sha-256=::, " SHA512, "abc", AG_DIGEST_MISMATCH);
    check("sha-256=:ungWv48B:", "abc", AG_DIGEST_MISMATCH);
    check(request_format("sha-256=:%s:", request_repeat("AAAA", 99)), "abc",
          AG_DIGEST_MISMATCH);
}


static void
test_fields_that_prove_nothing(void **state)
{
    check("", "abc", AG_DIGEST_UNUSABLE);
    check("md5=:kAFQmDzST7DWlj99KOF/cg==:", "abc", AG_DIGEST_UNUSABLE);
    check(SHA256 ",", "abc", AG_DIGEST_UNUSABLE);
    check(SHA256 ", sha-512=1", "abc", AG_DIGEST_UNUSABLE);
}


static void
test_no_changed_field_fits_another_body(void **state)
{
    int i;

    for (i = 0; i < 10000; i++) {
        assert_int_not_equal(
            compare(unit_mutate(ag_literal(SHA256 ", " SHA512)), "abd"),
            AG_DIGEST_MATCH);
        unit_pool_reset();
    }
}


static void
test_the_vectors_of_rfc_9530(void **state)
{
    size_t        i;
    json_t       *vectors;
    const json_t *vector;

    vectors = vector_load("signatures/rfc9530/digests.json");

    for (i = 0; (vector = json_array_get(vectors, i)) != NULL; i++) {
        check(vector_text(vector, "field_value"), vector_text(vector, "body"),
              AG_DIGEST_MATCH);
    }

    json_decref(vectors);

    assert_int_equal(i, 7);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_known_member_must_match),
        cmocka_unit_test(test_fields_that_prove_nothing),
        cmocka_unit_test(test_no_changed_field_fits_another_body),
        cmocka_unit_test(test_the_vectors_of_rfc_9530),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
