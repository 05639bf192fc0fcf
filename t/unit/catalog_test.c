#include "unit.h"

#include "core/catalog.h"


#define ROUNDS 200


static ag_catalog_t catalog;
static ag_error_t   error;


static int
empty_catalog(void **state)
{
    unit_pool_reset();
    memset(&catalog, 0, sizeof(catalog));

    return 0;
}


/* Its name is its token. */
static ag_bot_t *
add(const char *name, const char *operator_name, ag_purpose_t purpose)
{
    ag_bot_t *bot;

    bot = ag_pool_calloc(&unit_pool, sizeof(ag_bot_t));
    bot->name = ag_cstr(name);
    bot->operator_name = ag_cstr(operator_name);
    bot->purpose = purpose;
    bot->tokens = &bot->name;
    bot->ntokens = 1;

    ag_catalog_add(&catalog, bot);

    return bot;
}


static ag_bot_t *
add_pattern(const char *name, const char *pattern)
{
    ag_bot_t *bot;

    bot = add(name, "Shop", AG_PURPOSE_TOOL);
    bot->pattern =
        ag_pattern_compile(&unit_pool, ag_cstr(pattern), false, &error);
    assert_non_null(bot->pattern);

    return bot;
}


static const ag_bot_t *
match(const char *user_agent)
{
    return ag_catalog_match(&catalog, unit_copy(ag_cstr(user_agent))).bot;
}


static void
reads_every_purpose_and_lists_them_for_a_wrong_one(void **state)
{
    ag_purpose_t each, purpose;

    assert_false(ag_purpose_parse(ag_literal(""), &purpose, &error));
    assert_false(ag_purpose_parse(ag_literal("searc"), &purpose, &error));

    for (each = AG_PURPOSE_NONE + 1; each < AG_PURPOSE_COUNT; each++) {
        assert_non_null(
            strstr(error.text, (const char *) ag_purpose_names[each].data));
        assert_true(ag_purpose_parse(ag_purpose_names[each], &purpose, &error));
        assert_int_equal(purpose, each);
    }

    assert_true(ag_purpose_parse(ag_literal("AI_Search"), &purpose, &error));
    assert_int_equal(purpose, AG_PURPOSE_AI_SEARCH);
}


static void
knows_automation_with_no_entries(void **state)
{
    assert_true(ag_catalog_finish(&catalog, &unit_pool));

    assert_null(match("SomeBot/1.0"));
    assert_true(
        ag_catalog_match(&catalog, ag_literal("SomeBot/1.0")).automated);
    assert_null(ag_catalog_find_bot(&catalog, ag_literal("SomeBot")));
    assert_null(ag_catalog_find_operator(&catalog, ag_literal("")));
}


static void
gives_the_bots_of_an_operator_one_id(void **state)
{
    ag_bot_t *a, *b, *c;

    a = add("Alpha", "Finder", AG_PURPOSE_SEARCH);
    b = add("Beta", "Rival", AG_PURPOSE_SEARCH);
    c = add("Gamma", "FINDER", AG_PURPOSE_FEED);
    assert_true(ag_catalog_finish(&catalog, &unit_pool));

    assert_ptr_equal(a->operator_id, c->operator_id);
    assert_ptr_not_equal(a->operator_id, b->operator_id);
    assert_ptr_equal(ag_catalog_find_operator(&catalog, ag_literal("finder")),
                     a->operator_id);
}


static void
forgets_all_of_a_replaced_entry(void **state)
{
    ag_bot_t *latest;

    add_pattern("Alpha", "^old")->signs = true;
    latest = add("ALPHA", "Finder", AG_PURPOSE_SEARCH);
    assert_true(ag_catalog_finish(&catalog, &unit_pool));

    assert_ptr_equal(match("Alpha/1.0"), latest);
    assert_null(match("old"));
    assert_null(catalog.latest_signer);
    assert_null(ag_catalog_find_operator(&catalog, ag_literal("Shop")));
}


static void
ranks_patterns_then_tokens_then_tools(void **state)
{
    ag_bot_t *early, *late, *reader, *library;

    early = add_pattern("Early", "^till-");
    late = add_pattern("Late", "^till-9");
    reader = add("Reader", "News", AG_PURPOSE_FEED);
    library = add("Library", "Anyone", AG_PURPOSE_TOOL);
    assert_true(ag_catalog_finish(&catalog, &unit_pool));

    assert_ptr_equal(match("till-9 Reader"), late);
    assert_ptr_equal(match("till-1 Reader"), early);
    assert_ptr_equal(match("TILL-1 Library Reader"), reader);
    assert_ptr_equal(match("Library"), library);
}


static void
gives_a_shared_token_to_the_later_entry(void **state)
{
    ag_bot_t *first, *second;

    first = add("First", "Finder", AG_PURPOSE_SEARCH);
    second = add("Second", "Finder", AG_PURPOSE_SEARCH);
    second->tokens = first->tokens;
    assert_true(ag_catalog_finish(&catalog, &unit_pool));

    assert_ptr_equal(match("First/1.0"), second);
}


static void
holds_the_last_entry_of_each_name(void **state)
{
    size_t round, i, n;

    static const char *const names[][2] = {
        { "Alpha", "alpha" },
        { "Alphas", "ALPHAS" },
        { "Beta", "BETA" },
        { "Gamma", "gaMMa" },
    };

    for (round = 0; round < ROUNDS; round++) {
        const ag_bot_t *last[ag_countof(names)] = { NULL };

        empty_catalog(state);

        for (i = unit_random(12); i > 0; i--) {
            n = unit_random(ag_countof(names));
            last[n] =
                add(names[n][unit_random(2)], "Finder", AG_PURPOSE_SEARCH);
        }

        assert_true(ag_catalog_finish(&catalog, &unit_pool));

        for (n = 0; n < ag_countof(names); n++) {
            assert_ptr_equal(
                ag_catalog_find_bot(&catalog, ag_cstr(names[n][0])), last[n]);
            assert_ptr_equal(match(names[n][1]), last[n]);
        }
    }
}


#define catalog_test(test) cmocka_unit_test_setup(test, empty_catalog)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        catalog_test(reads_every_purpose_and_lists_them_for_a_wrong_one),
        catalog_test(knows_automation_with_no_entries),
        catalog_test(gives_the_bots_of_an_operator_one_id),
        catalog_test(forgets_all_of_a_replaced_entry),
        catalog_test(ranks_patterns_then_tokens_then_tools),
        catalog_test(gives_a_shared_token_to_the_later_entry),
        catalog_test(holds_the_last_entry_of_each_name),
    };

    return cmocka_run_group_tests_name("catalog", tests, NULL, NULL);
}
