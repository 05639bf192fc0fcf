#include "unit.h"

#include "core/rules.h"


static ag_rule_t *
add(ag_rule_block_t *block, ag_action_t action, const char *term)
{
    ag_rule_t *rule;
    ag_error_t error;

    rule = ag_pool_calloc(&unit_pool, sizeof(ag_rule_t));
    rule->action = action;

    ag_selector_init(&rule->selector, action <= AG_ACTION_ALLOW);
    assert_true(
        ag_selector_parse(&rule->selector, &unit_pool, ag_cstr(term), &error));

    ag_rules_add(block, rule);

    return rule;
}


static ag_action_t
judge(const ag_rule_block_t *block, const char *path, const char *target,
      bool write)
{
    ag_readings_t readings = { .pool = unit_pool };
    ag_subject_t  subject = { .readings = &readings,
                              .path = ag_cstr(path),
                              .target = ag_cstr(target),
                              .write = write };

    return ag_rules_judge(block, &subject).action;
}


static void
no_rules_allow(void **state)
{
    ag_subject_t subject = { 0 };
    ag_verdict_t verdict = ag_rules_judge(NULL, &subject);

    assert_int_equal(verdict.action, AG_ACTION_ALLOW);
    assert_null(verdict.rule);
}


static void
spares_only_plain_reads(void **state)
{
    const char     *robots = "/robots.txt";
    ag_rule_block_t block = { 0 };

    add(&block, AG_ACTION_HIDE, "class=any");

    assert_int_equal(judge(&block, robots, robots, false), AG_ACTION_ALLOW);
    assert_int_equal(judge(&block, robots, robots, true), AG_ACTION_HIDE);
    assert_int_equal(judge(&block, robots, "/a/../robots.txt", false),
                     AG_ACTION_HIDE);
}


static void
a_location_exempts_only_a_plain_path(void **state)
{
    ag_rule_block_t server = { 0 };
    ag_rule_block_t inner = { .outer = &server, .by_path = true };

    add(&server, AG_ACTION_DENY, "class=any");
    add(&inner, AG_ACTION_EXEMPT, "class=any");

    assert_int_equal(judge(&inner, "/a", "/a", false), AG_ACTION_EXEMPT);
    assert_int_equal(judge(&inner, "/a", "/b/../a", false), AG_ACTION_DENY);

    add(&server, AG_ACTION_EXEMPT, "class=any");

    assert_int_equal(judge(&inner, "/a", "/b/../a", false), AG_ACTION_EXEMPT);
}


/* Adds random rules, and gives what they alone say of a browser. */
static ag_action_t
fill(ag_rule_block_t *block)
{
    bool        match, decided, exempt;
    uint64_t    n;
    ag_action_t action, first;

    first = AG_ACTION_ALLOW;
    decided = false;
    exempt = false;

    for (n = unit_random(4); n > 0; n--) {
        action = unit_random(AG_ACTION_COUNT);
        match = unit_random(2);

        add(block, action, match ? "class=browser" : "class=automated");

        if (match && action == AG_ACTION_EXEMPT) {
            exempt = true;

        } else if (match && !decided) {
            first = action;
            decided = true;
        }
    }

    return exempt ? AG_ACTION_EXEMPT : first;
}


static void
only_an_exemption_loosens(void **state)
{
    int             i;
    size_t          j;
    ag_action_t     expected, own;
    ag_rule_block_t blocks[4];

    for (i = 0; i < 5000; i++) {
        expected = AG_ACTION_ALLOW;

        for (j = 0; j < ag_countof(blocks); j++) {
            blocks[j] = (ag_rule_block_t){ .outer = j ? &blocks[j - 1] : NULL };
            own = fill(&blocks[j]);

            if (own == AG_ACTION_EXEMPT
                || (expected != AG_ACTION_EXEMPT && own > expected)) {
                expected = own;
            }

            assert_int_equal(judge(&blocks[j], "/", "/", false), expected);
        }
    }
}


static void
an_allow_is_idle_until_it_shields_someone(void **state)
{
    ag_rule_t      *allow;
    ag_rule_block_t block = { 0 };

    allow = add(&block, AG_ACTION_ALLOW, "class=signed");
    assert_true(ag_rule_is_idle(allow));

    add(&block, AG_ACTION_ALLOW, "class=any");
    assert_false(ag_rule_is_idle(add(&block, AG_ACTION_DENY, "class=spoofed")));
    assert_true(ag_rule_is_idle(allow));

    add(&block, AG_ACTION_MASK, "purpose=agent");
    assert_false(ag_rule_is_idle(allow));
}


static bool
unawares(ag_action_t action, const char *term)
{
    ag_rule_block_t block = { 0 };

    return ag_rule_refuses_people_unawares(add(&block, action, term));
}


static void
negation_alone_refuses_people(void **state)
{
    assert_true(unawares(AG_ACTION_DENY, "purpose=!search"));
    assert_true(unawares(AG_ACTION_MASK, "operator=!Acme"));

    assert_false(unawares(AG_ACTION_DENY, "purpose=search"));
    assert_false(unawares(AG_ACTION_DENY, "bot=Finder"));
    assert_false(unawares(AG_ACTION_DENY, "class=any"));
    assert_false(unawares(AG_ACTION_ALLOW, "purpose=!search"));
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_rules_allow),
        cmocka_unit_test(spares_only_plain_reads),
        cmocka_unit_test(a_location_exempts_only_a_plain_path),
        cmocka_unit_test(only_an_exemption_loosens),
        cmocka_unit_test(an_allow_is_idle_until_it_shields_someone),
        cmocka_unit_test(negation_alone_refuses_people),
    };

    return cmocka_run_group_tests_name("rules", tests, NULL, NULL);
}
