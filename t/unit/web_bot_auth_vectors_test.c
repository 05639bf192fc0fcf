/* The signatures that the drafts and Cloudflare's library publish. */

#include "request.h"

#include "core/jwk.h"
#include "core/signature_base.h"
#include "core/web_bot_auth.h"

#include <sodium.h>


static const ag_wba_clock_t when_made = { .now = 1735689600, .max_age = 60 };


static const ag_wba_signature_t *
read_one(const ag_message_t *message)
{
    ag_wba_signatures_t signatures;

    assert_true(ag_wba_read(&unit_pool, message, &when_made, &signatures));
    assert_int_equal(signatures.count, 1);

    return signatures.items;
}


static void
check_signature(const ag_wba_signature_t *signature, const json_t *jwk)
{
    ag_key_t   key;
    ag_error_t error;

    assert_true(ag_jwk_read(jwk, &key, &error));
    assert_true(key.published);
    assert_true(ag_str_equal(signature->keyid,
                             ag_str(key.thumbprint, AG_KEY_THUMBPRINT_LEN)));
    assert_reason(ag_key_verify(&key, signature->algorithm, signature->base,
                                signature->value),
                  AG_REASON_SIGNATURE_VALID);
    ag_key_free(&key);
}


static void
check_draft(const char *name)
{
    size_t                    i, checked = 0;
    json_t                   *file;
    const json_t             *vectors, *vector;
    const ag_wba_signature_t *signature;

    file = vector_load(name);
    vectors = json_object_get(file, "vectors");

    for (i = 0; (vector = json_array_get(vectors, i)) != NULL; i++) {
        if (json_object_get(vector, "response") != NULL) {
            continue;
        }

        signature = read_one(vector_request(vector));

        assert_reason(signature->fault, AG_REASON_NONE);
        assert_str(signature->agent, "https://signature-agent.test");
        assert_str(signature->base, vector_text(vector, "signature_base"));
        check_signature(signature, vector_public_jwk(file, vector));
        checked++;
    }

    json_decref(file);

    assert_int_equal(checked, 4);
}


static void
test_the_drafts(void **state)
{
    check_draft("signatures/draft-ietf-protocol-01/appendix-e.json");
    check_draft("signatures/draft-meunier-protocol-02/appendix-e.json");
}


/* One without an agent is sound by RFC 9421, but is nobody's. */
static void
check_without_agent(const ag_message_t *message, const json_t *vector)
{
    ag_reader_t         reader;
    ag_components_t     components;
    ag_wba_signature_t  signature = { 0 };
    const ag_sf_item_t *input, *value;

    assert_reason(read_one(message)->fault, AG_REASON_AGENT_MISSING);

    ag_reader_init(&reader, &unit_pool, message);

    assert_false(ag_reader_parse(
        &reader, ag_cstr(vector_text(vector, "signature_input")),
        AG_SF_FIELD_DICTIONARY, AG_REASON_SIGNATURE_MALFORMED, &input));
    assert_false(ag_reader_parse(
        &reader, ag_cstr(vector_text(vector, "signature")),
        AG_SF_FIELD_DICTIONARY, AG_REASON_SIGNATURE_MALFORMED, &value));
    assert_false(ag_components_read(input, &components));
    assert_false(
        ag_signature_base(&reader, input, &components, &signature.base));
    assert_false(ag_reader_decode(&reader, value, &signature.value));

    signature.keyid = ag_sf_find(input->params, ag_literal("keyid"))->text;

    check_signature(&signature, json_object_get(vector, "key"));
}


static void
check_cloudflare(const char *name)
{
    size_t        i;
    json_t       *vectors;
    const char   *agent;
    const json_t *vector;
    ag_message_t *message;

    vectors = vector_load(name);

    for (i = 0; (vector = json_array_get(vectors, i)) != NULL; i++) {
        assert_string_equal(vector_text(vector, "target_url"),
                            "https://example.com/path/to/resource");

        agent = vector_text(vector, "signature_agent");

        message = request_parse(ag_cstr(request_format(
            "GET /path/to/resource\nHost: example.com\n"
            "Signature: %s\nSignature-Input: %s\n%s%s",
            vector_text(vector, "signature"),
            vector_text(vector, "signature_input"),
            agent ? "Signature-Agent: " : "", agent ? agent : "")));

        if (agent == NULL) {
            check_without_agent(message, vector);

        } else {
            check_signature(read_one(message), json_object_get(vector, "key"));
        }
    }

    json_decref(vectors);

    assert_int_equal(i, 4);
}


static void
test_cloudflare(void **state)
{
    check_cloudflare("signatures/cloudflare/web_bot_auth_architecture_v1.json");
    check_cloudflare("signatures/cloudflare/web_bot_auth_architecture_v2.json");
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_drafts),
        cmocka_unit_test(test_cloudflare),
    };

    if (sodium_init() < 0) {
        return 1;
    }

    return cmocka_run_group_tests(tests, NULL, NULL);
}
