#include "request.h"

#include "core/message_reader.h"
#include "core/web_bot_auth.h"


#define START   "POST /a%2Fb?c=d\nHost: shop.example\n"
#define AGENT   "Signature-Agent: \"https://a.example\"\n"
#define VALUE   "Signature: s=:YWJj:\n"
#define COVERED "(\"@authority\" \"signature-agent\")"
#define TIMES   ";created=9900;expires=10200"
#define TAG     ";tag=\"web-bot-auth\""
#define PARAMS  TIMES ";keyid=\"k\"" TAG

#define assert_fault(fields, expected)                                         \
    assert_reason(read_one(fields)->fault, AG_REASON_##expected)

#define assert_input_fault(input, expected)                                    \
    assert_reason(read_input(input)->fault, AG_REASON_##expected)

static const ag_wba_clock_t usual = { .now = 10000,
                                      .max_age = 1000,
                                      .skew = 60 };

typedef struct {
    size_t calls_left;
    size_t bytes;
} meter_t;


static ag_wba_signatures_t
read_all(const char *fields)
{
    ag_message_t       *message;
    ag_wba_signatures_t signatures;

    message = request_parse(ag_cstr(request_format("%s%s", START, fields)));
    assert_true(ag_wba_read(&unit_pool, message, &usual, &signatures));

    return signatures;
}


static const ag_wba_signature_t *
read_one(const char *fields)
{
    ag_wba_signatures_t signatures = read_all(fields);

    assert_int_equal(signatures.count, 1);

    return signatures.items;
}


static const ag_wba_signature_t *
read_input(const char *input)
{
    return read_one(request_format(AGENT VALUE "Signature-Input: s=%s", input));
}


static const ag_wba_signature_t *
read_times(long created, long expires)
{
    return read_input(request_format(
        COVERED ";created=%ld;expires=%ld;keyid=\"k\"" TAG, created, expires));
}


/* The request has the fields, and the signature covers the components too. */
static const ag_wba_signature_t *
read_covering(const char *fields, const char *components)
{
    const ag_wba_signature_t *signature;

    signature = read_one(request_format(
        "%s" AGENT VALUE "Signature-Input: s=(%s \"signature-agent\")" PARAMS,
        fields, components));
    assert_reason(signature->fault, AG_REASON_NONE);

    return signature;
}


static void
test_the_form_of_chatgpt(void **state)
{
    const ag_wba_signature_t *s;

#define INPUT                                                                  \
    "(\"@authority\" \"@method\" \"@path\" \"signature-agent\")"               \
    ";created=9000;keyid=\"k\";expires=12600;nonce=\"n\"" TAG                  \
    ";alg=\"ed25519\""

    s = read_one("Signature-Agent: \"https://chatgpt.com\"\n"
                 "Forwarded: host=other.example;proto=http\n"
                 "X-Forwarded-Host: other.example\n"
                 "Signature: sig1=:YWJj:\nSignature-Input: sig1=" INPUT);

    assert_reason(s->fault, AG_REASON_NONE);
    assert_str(s->agent, "https://chatgpt.com");
    assert_str(s->keyid, "k");
    assert_str(s->nonce, "n");
    assert_str(s->value, "abc");
    assert_int_equal(s->algorithm, AG_ALGORITHM_ED25519);
    assert_false(s->covers_digest);
    assert_str(s->base, "\"@authority\": shop.example\n\"@method\": POST\n"
                        "\"@path\": /a%2Fb\n"
                        "\"signature-agent\": \"https://chatgpt.com\"\n"
                        "\"@signature-params\": " INPUT);
#undef INPUT
}


static void
test_the_form_of_google(void **state)
{
    const ag_wba_signature_t *s;

#define INPUT                                                                  \
    "(\"@target-uri\" \"@method\" \"signature-agent\";key=\"g\")" TAG          \
    ";keyid=\"Ab3-_x\"" TIMES

    s = read_one("Signature-Agent: g=\"https://agent.bot.goog\"\n"
                 "Signature: other=:YWJj:\nSignature-Input: other=" INPUT);

    assert_reason(s->fault, AG_REASON_NONE);
    assert_str(s->agent, "https://agent.bot.goog");
    assert_str(s->keyid, "Ab3-_x");
    assert_str(s->nonce, "");
    assert_int_equal(s->algorithm, AG_ALGORITHM_NONE);
    assert_str(s->base,
               "\"@target-uri\": https://shop.example/a%2Fb?c=d\n"
               "\"@method\": POST\n"
               "\"signature-agent\";key=\"g\": \"https://agent.bot.goog\"\n"
               "\"@signature-params\": " INPUT);
#undef INPUT
}


static void
test_the_form_of_the_universal_commerce_protocol(void **state)
{
    const ag_wba_signature_t *s;

    s = read_one(
        VALUE
        "Signature-Agent: s=\"https://a.example/ucp\";type=jwks_uri\n"
        "Content-Digest: sha-256=:YWJj:\nIdempotency-Key: 7f3c\n"
        "Signature-Input: s=(\"@authority\" \"signature-agent\";key=\"s\" "
        "\"content-digest\" \"idempotency-key\")" PARAMS
        ";alg=\"ecdsa-p256-sha256\"");

    assert_reason(s->fault, AG_REASON_NONE);
    assert_str(s->agent, "https://a.example/ucp");
    assert_int_equal(s->algorithm, AG_ALGORITHM_ECDSA_P256_SHA256);
    assert_true(s->covers_digest);
    assert_str(s->digest, "sha-256=:YWJj:");
    assert_true(ag_wba_covers(s, ag_literal("idempotency-key")));
}


static void
test_an_agent_without_quotes_is_signed_as_sent(void **state)
{
    const ag_wba_signature_t *s;

    s = read_one(VALUE "Signature-Agent: https://www.kernel.sh\n"
                       "Signature-Input: s=" COVERED PARAMS);

    assert_str(s->agent, "https://www.kernel.sh");
    assert_str(s->base, "\"@authority\": shop.example\n"
                        "\"signature-agent\": https://www.kernel.sh\n"
                        "\"@signature-params\": " COVERED PARAMS);
}


static void
test_other_uses_of_signatures_are_no_concern(void **state)
{
    assert_int_equal(read_all("").count, 0);
    assert_int_equal(read_all("Signature: keyId=\"a\",signature=\"b\"").count,
                     0);
    assert_int_equal(read_all(VALUE "Signature-Input: s=()" TIMES).count, 0);
    assert_int_equal(read_all("Signature-Input: s=();tag=\"other\"").count, 0);
}


static void
test_faults_of_the_fields_as_a_whole(void **state)
{
    assert_fault(AGENT, SIGNATURE_MISSING);
    assert_fault(AGENT VALUE "Signature-Input: s=" COVERED TIMES,
                 SIGNATURE_MISSING);
    assert_fault("Signature-Input: s=(", SIGNATURE_UNREADABLE);
    assert_fault("Signature-Input: s=(" TAG, SIGNATURE_MALFORMED);
    assert_fault(AGENT "Signature-Input: s=(", SIGNATURE_MALFORMED);
}


static void
test_the_value_must_be_there(void **state)
{
#define INPUT AGENT "Signature-Input: s=" COVERED PARAMS "\n"
    assert_fault(INPUT, SIGNATURE_MALFORMED);
    assert_fault(INPUT "Signature: t=:YWJj:", SIGNATURE_MALFORMED);
    assert_fault(INPUT "Signature: s=\"YWJj\"", SIGNATURE_MALFORMED);
    assert_fault(INPUT "Signature: s=:YWJj", SIGNATURE_MALFORMED);
    assert_str(read_one(INPUT "Signature: s=:")->agent, "https://a.example");
#undef INPUT
}


static void
test_what_must_be_covered(void **state)
{
    assert_input_fault("()" PARAMS, AUTHORITY_NOT_COVERED);
    assert_input_fault("(\"host\" \"signature-agent\")" PARAMS,
                       AUTHORITY_NOT_COVERED);
    assert_input_fault("(\"@authority\")" PARAMS, AGENT_NOT_COVERED);
    assert_str(read_input("(\"@authority\")" PARAMS)->agent, "");
    assert_fault(VALUE "Signature-Input: s=(\"@authority\")" PARAMS,
                 AGENT_MISSING);

    assert_input_fault("1" PARAMS, SIGNATURE_MALFORMED);
    assert_input_fault("(\"@authority\";req)" PARAMS, COMPONENT_INVALID);
    assert_input_fault("(\"@authority\" \"a\";tr)" PARAMS,
                       COMPONENT_UNSUPPORTED);
    assert_input_fault("(\"@authority\" \"signature-agent\" \"a\")" PARAMS,
                       COMPONENT_MISSING);
}


static void
test_parameters(void **state)
{
    const ag_wba_signature_t *s;

    assert_input_fault(COVERED TIMES TAG, PARAMETER_MISSING);
    assert_input_fault(COVERED PARAMS ";keyid=\"\"", PARAMETER_MISSING);
    assert_input_fault(COVERED ";created=9900;keyid=\"k\"" TAG,
                       PARAMETER_MISSING);
    assert_input_fault(COVERED ";expires=10200;keyid=\"k\"" TAG,
                       PARAMETER_MISSING);

    assert_input_fault(COVERED PARAMS ";created=\"9900\"", SIGNATURE_MALFORMED);
    assert_input_fault(COVERED PARAMS ";expires=10200.0", SIGNATURE_MALFORMED);
    assert_input_fault(COVERED PARAMS ";nonce=1", SIGNATURE_MALFORMED);
    assert_input_fault(COVERED PARAMS ";tag=web-bot-auth", SIGNATURE_MALFORMED);

    assert_input_fault(COVERED PARAMS ";alg=\"hmac-sha256\"",
                       ALGORITHM_FORBIDDEN);
    assert_input_fault(COVERED PARAMS ";alg=\"ml-dsa-44\"",
                       ALGORITHM_UNSUPPORTED);

    s = read_input(COVERED PARAMS ";new=:YQ==:;keyid=\"\\\"\";nonce=\"\\\\\"");
    assert_reason(s->fault, AG_REASON_NONE);
    assert_str(s->keyid, "\"");
    assert_str(s->nonce, "\\");
}


static void
test_times_to_the_second(void **state)
{
    assert_int_equal(read_times(10060, 10100)->good_until, 10160);
    assert_reason(read_times(10061, 10100)->fault,
                  AG_REASON_SIGNATURE_IN_FUTURE);

    assert_int_equal(read_times(9900, 9940)->good_until, 10000);
    assert_reason(read_times(9900, 9939)->fault, AG_REASON_SIGNATURE_EXPIRED);
    assert_str(read_times(9900, 9939)->agent, "https://a.example");

    /* Shopify's last for months, and count only as long as max_age allows. */
    assert_int_equal(read_times(9000, 999999999999999)->good_until, 10000);
    assert_reason(read_times(8999, 7785000)->fault,
                  AG_REASON_SIGNATURE_TOO_OLD);

    assert_reason(read_times(10010, 10009)->fault,
                  AG_REASON_SIGNATURE_MALFORMED);
}


static void
test_each_signature_stands_alone(void **state)
{
    ag_wba_signatures_t all;

    all = read_all(
        "Signature-Agent: a=\"https://a.example\", b=\"https://b.example\"\n"
        "Signature-Input: x=(\"@status\"), a=(\"signature-agent\")" PARAMS "\n"
        "Signature: b=:Yg==:, x=1\nSignature: a=:YQ==:\n"
        "Signature-Input: b=(\"@authority\" \"signature-agent\";key=\"b\" "
        "\"signature\";key=\"a\")" PARAMS);

    assert_int_equal(all.count, 2);
    assert_reason(all.items[0].fault, AG_REASON_AUTHORITY_NOT_COVERED);
    assert_str(all.items[0].agent, "https://a.example");
    assert_reason(all.items[1].fault, AG_REASON_NONE);
    assert_str(all.items[1].agent, "https://b.example");
    assert_str(all.items[1].value, "b");
}


static void
test_the_digest_has_only_covered_members(void **state)
{
    const char *field =
        "Content-Digest: a=:YQ==:,b=:Yg==:\nContent-Digest: c=1\n";

    assert_str(
        read_covering(field, "\"@authority\" \"content-digest\"")->digest,
        "a=:YQ==:,b=:Yg==:, c=1");
    assert_str(read_covering(field,
                             "\"@authority\" \"content-digest\";key=\"c\" "
                             "\"content-digest\";key=\"a\"")
                   ->digest,
               "a=:YQ==:, c=1");
    assert_false(read_covering(field, "\"@authority\"")->covers_digest);
}


static void
check_covers(const ag_wba_signature_t *signature, const char *yes,
             const char *no)
{
    ag_str_t names;

    for (names = ag_cstr(yes); names.len;) {
        assert_true(ag_wba_covers(signature, ag_str_cut(&names, ' ')));
    }

    for (names = ag_cstr(no); names.len;) {
        assert_false(ag_wba_covers(signature, ag_str_cut(&names, ' ')));
    }
}


static void
test_coverage(void **state)
{
    check_covers(read_covering("", "\"@target-uri\""),
                 "@target-uri @scheme @authority @path @query @request-target "
                 "signature-agent",
                 "@method @status host nonce content-digest");

    check_covers(read_covering("A: b\nC: d\nNonce: e\n",
                               "\"@authority\" \"@query-param\";name=\"c\" "
                               "\"a\";bs \"c\";key=\"d\" \"nonce\""),
                 "@authority @query-param a", "@target-uri @query c nonce");

    check_covers(read_input(COVERED PARAMS ";nonce=\"n\""), "nonce", "@path");
    check_covers(read_input(COVERED PARAMS ";nonce=\"\""), "@authority",
                 "nonce");
}


static const char *
many(size_t count, const char *components)
{
    return request_format(
        AGENT "%s%s", request_repeat("Signature: s#=:YWJj:\n", count),
        request_repeat(request_format("Signature-Input: s#=(\"@authority\" "
                                      "\"signature-agent\" %s)" PARAMS "\n",
                                      components),
                       count));
}


static void
test_limits(void **state)
{
    ag_wba_signatures_t all;

    all = read_all(many(AG_WBA_MAX_SIGNATURES, "\"@method\" \"@path\""));
    assert_int_equal(all.count, AG_WBA_MAX_SIGNATURES);
    assert_reason(all.items[all.count - 1].fault, AG_REASON_NONE);

    assert_fault(many(AG_WBA_MAX_SIGNATURES + 1, ""), SIGNATURE_TOO_LARGE);
    assert_fault(many(1, request_repeat("\"a#\" ", 63)), SIGNATURE_TOO_LARGE);
    assert_fault(many(1, request_repeat("1 ", 600)), SIGNATURE_TOO_LARGE);
    assert_fault(request_format("%sSignature: s0=:%s:", many(1, ""),
                                request_repeat("AAAA", 342)),
                 SIGNATURE_TOO_LARGE);
}


static void *
meter_alloc(void *data, size_t size)
{
    meter_t *meter = data;

    if (meter->calls_left == 0) {
        return NULL;
    }

    meter->calls_left--;
    meter->bytes += size;

    return ag_pool_alloc(&unit_pool, size);
}


static bool
read_metered(meter_t *meter, const char *fields, ag_wba_signatures_t *all)
{
    ag_pool_t pool = { .alloc = meter_alloc, .data = meter };

    return ag_wba_read(
        &pool, request_parse(ag_cstr(request_format("%s%s", START, fields))),
        &usual, all);
}


static void
test_memory_is_small_as_a_rule_and_always_bounded(void **state)
{
    meter_t             meter = { 0 };
    ag_wba_signatures_t all;

    assert_true(read_metered(&meter, "A: b", &all));

    meter.calls_left = 4;
    assert_true(read_metered(&meter, many(1, "\"@method\" \"@path\""), &all));
    assert_true(meter.bytes < 1024);

    meter = (meter_t){ .calls_left = SIZE_MAX };
    assert_true(
        read_metered(&meter,
                     request_format("%sA: %s", many(16, "\"a\" \"a\";bs"),
                                    request_repeat("a", 8000)),
                     &all));
    assert_true(meter.bytes < AG_READER_ALLOWANCE);
    assert_reason(all.items[0].fault, AG_REASON_NONE);
    assert_reason(all.items[15].fault, AG_REASON_SIGNATURE_TOO_LARGE);
}


static void
test_a_want_of_memory_is_never_a_verdict(void **state)
{
    size_t              calls, i;
    meter_t             meter = { 0 };
    const char         *fields;
    ag_wba_signatures_t all;

    fields = request_format("Content-Digest: a=1\nContent-Digest: b=2\n%s",
                            many(8, "\"content-digest\";key=\"a\""));

    for (calls = 1; !read_metered(&meter, fields, &all); calls++) {
        meter.calls_left = calls;
    }

    assert_int_equal(all.count, 8);

    for (i = 0; i < all.count; i++) {
        assert_str(all.items[i].digest, "a=1");
    }
}


/* Whatever is changed, an equal base means that the same was claimed. */
static void
test_the_base_binds_all_that_is_reported(void **state)
{
    int                       i, same = 0;
    size_t                    n;
    ag_wba_signatures_t       all;
    const ag_wba_signature_t *s;

#define INPUT                                                                  \
    "(\"@target-uri\" \"signature-agent\";key=\"g\" "                          \
    "\"content-digest\";key=\"a\")" PARAMS ";nonce=\"n\""

    const ag_str_t request = ag_string(
        START VALUE "Signature-Agent: s=\"https://b.example\", "
                    "g=\"https://a.example\", h=\"https://c.example\"\n"
                    "Content-Digest: z=:eg==:, a=:YQ==:, b=:Yg==:\n"
                    "Signature-Input: t=(\"a\";sf \"b\";bs), s=" INPUT);
    const ag_str_t base = ag_string(
        "\"@target-uri\": https://shop.example/a%2Fb?c=d\n"
        "\"signature-agent\";key=\"g\": \"https://a.example\"\n"
        "\"content-digest\";key=\"a\": :YQ==:\n\"@signature-params\": " INPUT);
#undef INPUT

    for (i = 0; i < 30000; i++) {
        assert_true(ag_wba_read(&unit_pool, request_parse(unit_mutate(request)),
                                &usual, &all));

        for (n = 0; n < all.count; n++) {
            s = &all.items[n];

            if (!s->fault && ag_str_equal(s->base, base)) {
                assert_str(s->agent, "https://a.example");
                assert_str(s->digest, "a=:YQ==:");
                assert_str(s->keyid, "k");
                assert_str(s->nonce, "n");
                assert_int_equal(s->good_until, 10260);
                same++;
            }
        }

        unit_pool_reset();
    }

    assert_true(same > 500);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_form_of_chatgpt),
        cmocka_unit_test(test_the_form_of_google),
        cmocka_unit_test(test_the_form_of_the_universal_commerce_protocol),
        cmocka_unit_test(test_an_agent_without_quotes_is_signed_as_sent),
        cmocka_unit_test(test_other_uses_of_signatures_are_no_concern),
        cmocka_unit_test(test_faults_of_the_fields_as_a_whole),
        cmocka_unit_test(test_the_value_must_be_there),
        cmocka_unit_test(test_what_must_be_covered),
        cmocka_unit_test(test_parameters),
        cmocka_unit_test(test_times_to_the_second),
        cmocka_unit_test(test_each_signature_stands_alone),
        cmocka_unit_test(test_the_digest_has_only_covered_members),
        cmocka_unit_test(test_coverage),
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_memory_is_small_as_a_rule_and_always_bounded),
        cmocka_unit_test(test_a_want_of_memory_is_never_a_verdict),
        cmocka_unit_test(test_the_base_binds_all_that_is_reported),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
