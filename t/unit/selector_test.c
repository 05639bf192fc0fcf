#include "unit.h"

#include "core/selector.h"

#include <stdio.h>


static ag_error_t   error;
static ag_catalog_t catalog;

static ag_bot_t bots[] = {
    { ag_string("Finder"), ag_string("Acme"), .purpose = AG_PURPOSE_SEARCH },
    { ag_string("Learner"), ag_string("Acme"), .purpose = AG_PURPOSE_TRAINING },
    { ag_string("Buyer"), ag_string("Bolt"), .purpose = AG_PURPOSE_AGENT },
};

static const char *const terms[] = {
    "class=signed,browser", "purpose=search,agent",
    "bot=Finder,buyer",     "operator=ACME",
    "method=read,DELETE",   "from=192.0.2.0/25,2001:db8::/32",
    "covers=nonce,@path",   "path=/a",
    "path=~*^/A.b$",        "arg=do:buy",
};

/* The first so many are lists. */
#define LISTS 7


static int
make_catalog(void **state)
{
    size_t i;

    for (i = 0; i < ag_countof(bots); i++) {
        ag_catalog_add(&catalog, &bots[i]);
    }

    return ag_catalog_finish(&catalog, &unit_pool) ? 0 : -1;
}


/* Terms with spaces between. */
static bool
parse(ag_selector_t *selector, bool favours, ag_str_t text)
{
    ag_selector_init(selector, favours);
    error.text[0] = '\0';

    while (text.len) {
        if (!ag_selector_parse(selector, &unit_pool,
                               unit_copy(ag_str_cut(&text, ' ')), &error))
        {
            return false;
        }
    }

    return ag_selector_bind(selector, &catalog, &error);
}


static bool
matches(ag_str_t text, bool favours, const ag_subject_t *subject)
{
    ag_subject_t  asked = *subject;
    ag_readings_t readings = { .pool = unit_pool };
    ag_selector_t selector;

    assert_true(parse(&selector, favours, text));

    asked.readings = &readings;

    return ag_selector_match(&selector, &asked);
}


static ag_str_t
join(ag_str_t a, const char *between, ag_str_t b)
{
    char text[256];

    (void) snprintf(text, sizeof(text), "%.*s%s%.*s", (int) a.len, a.data,
                    between, (int) b.len, b.data);

    return unit_copy(ag_cstr(text));
}


static ag_subject_t
random_subject(void)
{
    size_t       bot = unit_random(ag_countof(bots) + 1);
    ag_subject_t subject = { .class_id = unit_random(AG_CLASS_COUNT) };

    static const char *methods[] = { "GET", "POST", "DELETE", "READ" };
    static const char *targets[][2] = {
        { "/a/b", "/a/b?do=buy" },
        { "/a/b", "/x/../a/b?do=buy&do=look" },
        { "/b", "/b?DO=buy" },
    };

    const char **target = targets[unit_random(ag_countof(targets))];

    ag_subject_name(&subject, bot < ag_countof(bots) ? &bots[bot] : NULL);

    assert_true(
        ag_address_parse(ag_cstr(unit_random(2) ? "192.0.2.1" : "192.0.2.200"),
                         &subject.address));

    subject.method = ag_cstr(methods[unit_random(ag_countof(methods))]);
    subject.write = ag_method_is_write(subject.method);
    subject.covers_all = unit_random(2);
    subject.path = ag_cstr(target[0]);
    subject.target = ag_cstr(target[1]);

    return subject;
}


static void
a_name_earns_a_favour_only_with_proof(void **state)
{
    ag_subject_t subject = { 0 };

    ag_subject_name(&subject, &bots[0]);

    for (/* void */; subject.class_id < AG_CLASS_COUNT; subject.class_id++) {
        assert_true(matches(ag_literal("bot=Finder"), false, &subject));
        assert_true(
            matches(ag_literal("class=any bot=Finder"), true, &subject));

        assert_int_equal(matches(ag_literal("bot=Finder"), true, &subject),
                         ag_subject_is_proven(&subject));
        assert_int_equal(matches(ag_literal("purpose=!agent"), true, &subject),
                         ag_subject_is_proven(&subject));
        assert_int_equal(matches(ag_literal("class=signed,unlisted bot=Finder"),
                                 true, &subject),
                         subject.class_id == AG_CLASS_SIGNED);
    }
}


static void
a_pattern_that_gives_up_favours_nobody(void **state)
{
    ag_str_t     slow = ag_string("path=~^/(a|aa)+$");
    ag_subject_t subject = { 0 };

    subject.path = ag_literal("/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!");
    subject.target = subject.path;

    assert_true(matches(slow, false, &subject));
    assert_false(matches(slow, true, &subject));
}


static void
a_negated_list_is_its_complement(void **state)
{
    int          i;
    ag_str_t     term, name, rest;
    ag_subject_t subject;

    for (i = 0; i < 5000; i++) {
        subject = random_subject();
        term = ag_cstr(terms[unit_random(LISTS)]);

        rest = term;
        name = ag_str_cut(&rest, '=');

        assert_int_not_equal(matches(term, false, &subject),
                             matches(join(name, "=!", rest), false, &subject));
    }
}


static void
all_terms_must_hold_and_a_favour_is_never_wider(void **state)
{
    int          i, matched;
    bool         all;
    size_t       j, first;
    ag_str_t     text, term;
    ag_subject_t subject;

    for (i = 0, matched = 0; i < 3000; i++) {
        subject = random_subject();
        text = ag_literal("class=any");
        first = unit_random(ag_countof(terms));

        for (j = 0, all = true; j < ag_countof(terms); j++) {
            term = ag_cstr(terms[(first + j) % ag_countof(terms)]);

            if (unit_random(4) == 0) {
                text = join(text, " ", term);
                all &= matches(term, false, &subject);
            }
        }

        assert_int_equal(matches(text, false, &subject), all);
        assert_true(all || !matches(text, true, &subject));

        matched += all;
    }

    assert_in_range(matched, 300, 2700);
}


static void
every_mutant_parses_or_says_why_not(void **state)
{
    int           i, parsed;
    ag_str_t      text;
    ag_subject_t  subject;
    ag_readings_t readings;
    ag_selector_t selector;

    for (i = 0, parsed = 0; i < 30000; i++) {
        text = unit_mutate(ag_cstr(terms[unit_random(ag_countof(terms))]));

        if (parse(&selector, unit_random(2), text)) {
            readings = (ag_readings_t){ .pool = unit_pool };
            subject = random_subject();
            subject.readings = &readings;
            (void) ag_selector_match(&selector, &subject);
            parsed++;

        } else {
            assert_true(strlen(error.text) > 10);
        }
    }

    assert_in_range(parsed, 300, 27000);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_earns_a_favour_only_with_proof),
        cmocka_unit_test(a_pattern_that_gives_up_favours_nobody),
        cmocka_unit_test(a_negated_list_is_its_complement),
        cmocka_unit_test(all_terms_must_hold_and_a_favour_is_never_wider),
        cmocka_unit_test(every_mutant_parses_or_says_why_not),
    };

    return cmocka_run_group_tests_name("selector", tests, make_catalog, NULL);
}
