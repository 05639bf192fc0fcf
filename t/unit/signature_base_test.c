#include "request.h"

#include "core/jwk.h"
#include "core/signature_base.h"

#include <sodium.h>


static ag_reader_t reader;


static const ag_sf_item_t *
only_member(ag_str_t field)
{
    const ag_sf_item_t *member;

    assert_reason(ag_reader_parse(&reader, field, AG_SF_FIELD_DICTIONARY,
                                  AG_REASON_SIGNATURE_MALFORMED, &member),
                  AG_REASON_NONE);

    return member;
}


static ag_reason_t
build(const ag_message_t *message, const char *input, ag_str_t *base)
{
    ag_components_t     components;
    const ag_sf_item_t *member;

    ag_reader_init(&reader, &unit_pool, message);

    member = only_member(ag_cstr(input));
    assert_reason(ag_components_read(member, &components), AG_REASON_NONE);

    *base = ag_literal("");

    return ag_signature_base(&reader, member, &components, base);
}


static void
check_message(const ag_message_t *message, const char *id, const char *value)
{
    ag_str_t base;

    assert_reason(build(message, request_format("s=(%s)", id), &base),
                  AG_REASON_NONE);
    assert_str(base, request_format("%s: %s\n\"@signature-params\": (%s)", id,
                                    value, id));
}


static void
check(const char *request, const char *id, const char *value)
{
    check_message(request_parse(ag_cstr(request)), id, value);
}


static void
check_fault(const char *request, const char *id, ag_reason_t fault)
{
    ag_str_t base;

    assert_reason(build(request_parse(ag_cstr(request)),
                        request_format("s=(%s)", id), &base),
                  fault);
}


static void
test_derived_components(void **state)
{
    const char *request =
        "patch /a%2fb/../c?d=%41?&e=f+g\nHost: a.example:8443";

    check(request, "\"@method\"", "patch");
    check(request, "\"@scheme\"", "https");
    check(request, "\"@authority\"", "a.example:8443");
    check(request, "\"@target-uri\"",
          "https://a.example:8443/a%2fb/../c?d=%41?&e=f+g");
    check(request, "\"@request-target\"", "/a%2fb/../c?d=%41?&e=f+g");
    check(request, "\"@path\"", "/a%2fb/../c");
    check(request, "\"@query\"", "?d=%41?&e=f+g");
    check(request, "\"@query-param\";name=\"e\"", "f%20g");

    check("GET /a", "\"@query\"", "?");
    check("GET ?a", "\"@path\"", "/");

    check_fault("GET /", "\"@authority\"", AG_REASON_COMPONENT_MISSING);
    check_fault("GET /", "\"@target-uri\"", AG_REASON_COMPONENT_MISSING);
}


static void
test_an_absolute_target_is_only_the_request_target(void **state)
{
    ag_message_t *message =
        request_parse(ag_literal("GET /a\nHost: b.example"));

    message->request_target = ag_literal("http://b.example/a");

    check_message(message, "\"@request-target\"", "http://b.example/a");
    check_message(message, "\"@target-uri\"", "https://b.example/a");
    check_message(message, "\"@path\"", "/a");
}


static void
test_fields(void **state)
{
    check("GET /\nA:  b \t c ", "\"a\"", "b \t c");
    check("GET /\nA: b\nX: y\nA: c, d", "\"a\"", "b, c, d");
    check("GET /\nA:", "\"a\"", "");
    check_fault("GET /\nB: c", "\"a\"", AG_REASON_COMPONENT_MISSING);
}


static void
test_structured_fields(void **state)
{
    const char *request = "GET /\nA: b=01,  c=( d  e );f\nA: g;h=?1, b=2";

    check(request, "\"a\";sf", "b=2, c=(d e);f, g;h");
    check(request, "\"a\";key=\"b\"", "2");
    check(request, "\"a\";key=\"c\"", "(d e);f");
    check(request, "\"a\";key=\"g\"", "?1;h");
    check(request, "\"a\";key=\"b\";sf", "2");
    check_fault(request, "\"a\";key=\"z\"", AG_REASON_COMPONENT_MISSING);

    check("GET /\nA: 1.50; b", "\"a\";sf", "1.5;b");
    check("GET /\nA: b,b", "\"a\";sf", "b, b");
    check_fault("GET /\nA: b c", "\"a\";sf", AG_REASON_COMPONENT_INVALID);
    check_fault("GET /\nA: 1", "\"a\";key=\"b\"", AG_REASON_COMPONENT_INVALID);
}


static void
test_only_wrapped_values_may_hold_any_byte(void **state)
{
    check("GET /\nA: b, c\nA: \xe9\nA:", "\"a\";bs", ":YiwgYw==:, :6Q==:, ::");

    check_fault("GET /\nA: \xe9", "\"a\"", AG_REASON_COMPONENT_INVALID);
    check_fault("GET /\nA: b\rc", "\"a\"", AG_REASON_COMPONENT_INVALID);
    check_fault("GET /\xe9", "\"@path\"", AG_REASON_COMPONENT_INVALID);
}


static void
test_the_input_is_written_canonically_in_its_own_order(void **state)
{
    ag_str_t base;

    assert_reason(
        build(request_parse(ag_literal("GET /\nA: 1")),
              "s=(  \"a\"; sf=?1   \"@path\" ); z=1;created=007;z=2.50", &base),
        AG_REASON_NONE);
    assert_str(base,
               "\"a\";sf: 1\n\"@path\": /\n"
               "\"@signature-params\": (\"a\";sf \"@path\");z=2.5;created=7");
}


static void
test_the_size_has_a_limit(void **state)
{
    const char *most = request_repeat("b", AG_SIGNATURE_BASE_MAX - 100);

    check(request_format("GET /\nA: %s", most), "\"a\"", most);
    check_fault(request_format("GET /\nA: %s%.100s", most, most), "\"a\"",
                AG_REASON_SIGNATURE_TOO_LARGE);
}


static void
check_vector(const json_t *file, const json_t *vector)
{
    ag_key_t       key;
    ag_str_t       base, value;
    ag_error_t     error;
    ag_algorithm_t algorithm;

    assert_reason(build(vector_request(vector),
                        vector_text(vector, "signature_input"), &base),
                  AG_REASON_NONE);
    assert_str(base, vector_text(vector, "signature_base"));

    algorithm = ag_algorithm_find(ag_cstr(vector_text(vector, "alg")));

    if (algorithm == AG_ALGORITHM_NONE) {
        assert_string_equal(vector_text(vector, "alg"), "hmac-sha256");
        return;
    }

    assert_reason(
        ag_reader_decode(&reader,
                         only_member(ag_cstr(vector_text(vector, "signature"))),
                         &value),
        AG_REASON_NONE);

    assert_true(ag_jwk_read(vector_public_jwk(file, vector), &key, &error));
    assert_reason(ag_key_verify(&key, algorithm, base, value),
                  json_is_true(json_object_get(vector, "valid"))
                      ? AG_REASON_SIGNATURE_VALID
                      : AG_REASON_SIGNATURE_MISMATCH);
    ag_key_free(&key);
}


static void
test_the_request_vectors_of_rfc_9421(void **state)
{
    size_t        i, checked = 0;
    json_t       *file;
    const json_t *vectors, *vector;

    file = vector_load("signatures/rfc9421/appendix-b.json");
    vectors = json_object_get(file, "vectors");

    for (i = 0; (vector = json_array_get(vectors, i)) != NULL; i++) {
        if (json_object_get(vector, "response") == NULL) {
            check_vector(file, vector);
            checked++;
        }
    }

    json_decref(file);

    assert_int_equal(checked, 12);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_derived_components),
        cmocka_unit_test(test_an_absolute_target_is_only_the_request_target),
        cmocka_unit_test(test_fields),
        cmocka_unit_test(test_structured_fields),
        cmocka_unit_test(test_only_wrapped_values_may_hold_any_byte),
        cmocka_unit_test(
            test_the_input_is_written_canonically_in_its_own_order),
        cmocka_unit_test(test_the_size_has_a_limit),
        cmocka_unit_test(test_the_request_vectors_of_rfc_9421),
    };

    if (sodium_init() < 0) {
        return 1;
    }

    return cmocka_run_group_tests(tests, NULL, NULL);
}
