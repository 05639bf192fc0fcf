#include "unit.h"

#include "core/pattern.h"


#define ROUNDS 5000


static ag_error_t error;


static const ag_pattern_t *
compile(const char *text, bool caseless)
{
    return ag_pattern_compile(&unit_pool, unit_copy(ag_cstr(text)), caseless,
                              &error);
}


/* Fails unless the answer is a decided one. */
static bool
matches(const ag_pattern_t *pattern, ag_str_t subject)
{
    bool answer;

    assert_non_null(pattern);

    answer = ag_pattern_match(pattern, subject, false);
    assert_int_equal(ag_pattern_match(pattern, subject, true), answer);

    return answer;
}


static void
minds_letter_case_unless_told(void **state)
{
    assert_true(matches(compile("^Till", false), ag_literal("Till/1")));
    assert_false(matches(compile("^Till", false), ag_literal("till/1")));
    assert_true(matches(compile("^Till", true), ag_literal("till/1")));
}


static void
matches_with_any_number_of_groups(void **state)
{
    assert_true(
        matches(compile("(a)(b)(?<c>c)\\1", false), ag_literal("abca")));
}


static void
takes_any_bytes_and_none(void **state)
{
    assert_true(matches(compile("^a..z$", false), ag_literal("a\0\xffz")));
    assert_true(matches(compile("^$", false), ag_str(NULL, 0)));
    assert_false(matches(compile("b", false), ag_str("ab", 1)));
}


static void
says_where_a_pattern_is_wrong(void **state)
{
    assert_null(compile("ab(c", false));
    assert_string_equal(
        error.text,
        "missing closing parenthesis at offset 4 of the regular expression");
}


static void
leaves_endless_backtracking_undecided(void **state)
{
    ag_str_t            subject;
    const ag_pattern_t *pattern;

    pattern = compile("^(a+)+$", false);
    subject = ag_literal("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!");

    assert_true(ag_pattern_match(pattern, subject, true));
    assert_false(ag_pattern_match(pattern, subject, false));
    assert_true(matches(pattern, ag_literal("aaa")));
}


static void
finds_a_word_where_memmem_does(void **state)
{
    size_t              round;
    ag_str_t            subject;
    const ag_pattern_t *pattern;

    pattern = compile("Till/", false);

    for (round = 0; round < ROUNDS; round++) {
        subject = unit_mutate(ag_literal("Shop (Till/1.0)"));

        assert_int_equal(matches(pattern, subject),
                         memmem(subject.data, subject.len, "Till/", 5) != NULL);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(minds_letter_case_unless_told),
        cmocka_unit_test(matches_with_any_number_of_groups),
        cmocka_unit_test(takes_any_bytes_and_none),
        cmocka_unit_test(says_where_a_pattern_is_wrong),
        cmocka_unit_test(leaves_endless_backtracking_undecided),
        cmocka_unit_test(finds_a_word_where_memmem_does),
    };

    return cmocka_run_group_tests_name("pattern", tests, NULL, NULL);
}
