#include "unit.h"

#include "core/admin_tokens.h"


/* The SHA-256 of "a", of "b" and of nothing. */
#define A "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
#define B "3E23E8160039594A33894F6564E1B1348BBD7A0088D42C4ACB73EEAED59C009D"
#define NOTHING                                                                \
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

static ag_error_t error;


static const ag_admin_token_t *
parse(ag_str_t text)
{
    return ag_admin_tokens_parse(&unit_pool, unit_copy(text), &error);
}


static void
a_file_is_read_as_people_save_it(void **state)
{
    size_t                  i;
    const ag_admin_token_t *tokens;

    static const char *const files[] = {
        "ops:" A "\non call:" B "\n",
        "ops:" A "\r\non call:" B,
        "ops:" A "\ron call:" B "\r",
        "\xef\xbb\xbfops:" A "\n\xef\xbb\xbfon call:" B,
        "# staff\n\n \tops : " A " # laptop\n  # old:" B "\non call:" B
        "\t\n\n",
        "ops:" A "  -\non call:" B " *-\n",
        "ops:" A "\nops:" A "\non call:" B,
    };

    for (i = 0; i < ag_countof(files); i++) {
        tokens = parse(ag_cstr(files[i]));

        assert_str(ag_admin_tokens_find(tokens, ag_literal("a")), "ops");
        assert_str(ag_admin_tokens_find(tokens, ag_literal("b")), "on call");
        assert_str(ag_admin_tokens_find(tokens, ag_literal("A")), "");
        assert_str(ag_admin_tokens_find(tokens, ag_literal(A)), "");
        assert_str(ag_admin_tokens_find(tokens, ag_literal("")), "");
    }
}


static void
a_mistake_is_named_but_not_quoted(void **state)
{
    size_t i;

    static const struct {
        ag_str_t    text;
        const char *cause;
    } cases[] = {
        { ag_string(""), "has no token" },
        { ag_string("# ops:" A), "has no token" },
        { ag_string("ops:hunter2"), "line 1 is not" },
        { ag_string("ops:" A "\r\n\r\n" B), "line 3 is not" },
        { ag_string(":" A), "line 1 is not" },
        { ag_string("o\x1bps:" A), "line 1 is not" },
        { ag_string("ops:" A "0"), "line 1 is not" },
        { ag_string("ops:" A ":" B), "line 1 is not" },
        { ag_string("ops:-"), "line 1 is not" },
        { ag_string("ops:" NOTHING), "empty token" },
        { ag_string("ops:" A "\ndev:" A), "line 2 has another admin's" },
        { ag_string("\xff\xfeo\0p\0s\0"), "UTF-16" },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_null(parse(cases[i].text));
        assert_non_null(strstr(error.text, cases[i].cause));
        assert_null(strstr(error.text, "hunter2"));
    }
}


static void
no_mutant_admits_a_stranger(void **state)
{
    int                     i;
    ag_str_t                name;
    const ag_admin_token_t *tokens;

    for (i = 0; i < 5000; i++) {
        tokens = parse(unit_mutate(ag_literal("# staff\r\nops:" A "  -\n")));
        name = ag_admin_tokens_find(tokens, ag_literal("a"));

        assert_true(name.len == 0 || ag_admin_name_is_valid(name));
        assert_str(ag_admin_tokens_find(tokens, ag_literal("b")), "");

        unit_pool_reset();
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_read_as_people_save_it),
        cmocka_unit_test(a_mistake_is_named_but_not_quoted),
        cmocka_unit_test(no_mutant_admits_a_stranger),
    };

    return cmocka_run_group_tests_name("admin_tokens", tests, NULL, NULL);
}
