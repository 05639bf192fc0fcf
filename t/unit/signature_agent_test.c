#include "request.h"

#include "core/signature_agent.h"


#define WHOLE     "\"signature-agent\""
#define KEY(name) WHOLE ";key=\"" name "\" "

#define A "https://a.example"
#define B "https://b.example/keys"


/* For a signature with the label "s". */
static void
check(const char *field, const char *covered, ag_reason_t fault,
      const char *url)
{
    ag_str_t              chosen = { 0 };
    ag_reader_t           reader;
    ag_components_t       components;
    const ag_sf_item_t   *input;
    ag_signature_agents_t agents;

    ag_reader_init(&reader, &unit_pool,
                   request_parse(ag_cstr(
                       request_format("GET /\nSignature-Agent: %s", field))));

    assert_reason(ag_reader_parse(
                      &reader, ag_cstr(request_format("(%s)", covered)),
                      AG_SF_FIELD_LIST, AG_REASON_SIGNATURE_MALFORMED, &input),
                  AG_REASON_NONE);
    assert_reason(ag_components_read(input, &components), AG_REASON_NONE);

    agents = ag_signature_agents_read(&reader);

    assert_reason(ag_signature_agents_choose(&reader, &agents, ag_literal("s"),
                                             &components, &chosen),
                  fault);
    assert_str(chosen, url);
}


static void
test_a_lone_url_must_be_covered_whole(void **state)
{
    check("\"" A "\"", WHOLE, AG_REASON_NONE, A);
    check(A, WHOLE, AG_REASON_NONE, A);
    check("\"" A "\"", WHOLE ";bs", AG_REASON_NONE, A);
    check("\"" A "\"", KEY("s"), AG_REASON_AGENT_NOT_COVERED, "");
    check(A, KEY(""), AG_REASON_AGENT_NOT_COVERED, "");
    check(A, "\"@path\"", AG_REASON_AGENT_NOT_COVERED, "");
}


static void
test_only_a_covered_member_counts(void **state)
{
    const char *field = "g=\"" A "\", s=\"" B "\"";

    check(field, KEY("g"), AG_REASON_NONE, A);
    check(field, KEY("s"), AG_REASON_NONE, B);
    check(field, KEY("z"), AG_REASON_AGENT_NOT_COVERED, "");
    check(field, "", AG_REASON_AGENT_NOT_COVERED, "");
}


static void
test_of_several_covered_members_the_label_picks(void **state)
{
    check("g=\"" A "\", s=\"" B "\"", WHOLE, AG_REASON_NONE, B);
    check("g=\"" A "\", s=\"" B "\"", KEY("g") KEY("s"), AG_REASON_NONE, B);
    check("g=\"" A "\", h=\"" B "\"", WHOLE, AG_REASON_NONE, A);
    check("g=\"" A "\";type=new, h=\"" B "\"", WHOLE, AG_REASON_NONE, B);
}


static void
test_a_repeated_member_is_the_one_in_the_base(void **state)
{
    check("s=\"" A "\"\nSignature-Agent: s=\"" B "\"", KEY("s"), AG_REASON_NONE,
          B);
}


static void
test_types(void **state)
{
    check("s=\"" A "\";type=directory", WHOLE, AG_REASON_NONE, A);
    check("s=\"" B "\";x=1;type=jwks_uri", KEY("s"), AG_REASON_NONE, B);
    check("s=\"" A "\";type=cimd", WHOLE, AG_REASON_AGENT_UNSUPPORTED, A);
    check("g=\"" A "\";type", WHOLE, AG_REASON_AGENT_UNSUPPORTED, A);
}


static void
test_malformed_fields(void **state)
{
    check("", WHOLE, AG_REASON_AGENT_MALFORMED, "");
    check("\"" A, WHOLE, AG_REASON_AGENT_MALFORMED, "");
    check("\"" A "\", \"" B "\"", WHOLE, AG_REASON_AGENT_MALFORMED, "");
    check(A ", " B, WHOLE, AG_REASON_AGENT_MALFORMED, "");
    check("a.example", WHOLE, AG_REASON_AGENT_MALFORMED, "");
    check("s=" A, KEY("s"), AG_REASON_AGENT_MALFORMED, "");
    check("s=(\"" A "\")", WHOLE, AG_REASON_AGENT_MALFORMED, "");
}


static void
test_the_count_has_a_limit(void **state)
{
    const char *others = request_repeat("a#, ", AG_SIGNATURE_AGENTS_MAX - 1);

    check(request_format("%ss=\"" A "\"", others), WHOLE, AG_REASON_NONE, A);
    check(request_format("%ss=\"" A "\", z", others), WHOLE,
          AG_REASON_SIGNATURE_TOO_LARGE, "");
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_lone_url_must_be_covered_whole),
        cmocka_unit_test(test_only_a_covered_member_counts),
        cmocka_unit_test(test_of_several_covered_members_the_label_picks),
        cmocka_unit_test(test_a_repeated_member_is_the_one_in_the_base),
        cmocka_unit_test(test_types),
        cmocka_unit_test(test_malformed_fields),
        cmocka_unit_test(test_the_count_has_a_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
