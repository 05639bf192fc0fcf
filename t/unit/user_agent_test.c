/* The reader, with tokens of the test's own. */

#include "unit.h"

#include "core/user_agent.h"

#include <ctype.h>
#include <time.h>


#define FIREFOX                                                                \
    "Mozilla/5.0 (X11; Linux; rv:140.0) Gecko/20100101 Firefox/140.0"

/* clang-format off */
#define strong(text) { ag_string(text), text, false }
#define weak(text)   { ag_string(text), text, true }
/* clang-format on */

static const ag_user_agent_token_t tokens[] = {
    strong("Alpha"),
    strong("Alpha-News"),
    strong("Beta Gamma"),
    strong("Gamma"),
    strong("360Delta"),
    strong("Omega/"),
    strong("LCC"),
    strong("x"),
    strong("a.example/bots"),
    weak("libfetch"),
    weak("Internationals"),
};

static ag_user_agent_index_t *shared_index;


static int
create_index(void **state)
{
    shared_index =
        ag_user_agent_index_create(&unit_pool, tokens, ag_countof(tokens));

    return shared_index == NULL;
}


static const char *
verdict(const char *text)
{
    ag_user_agent_t result;

    result = ag_user_agent_read(shared_index, unit_copy(ag_cstr(text)));

    if (result.bot != NULL) {
        assert_true(result.automated);
        return result.bot;
    }

    return result.automated ? "automated" : "browser";
}


static void
test_tokens_match_whole_words_in_any_case(void **state)
{
    assert_string_equal(verdict("aLPHA"), "Alpha");
    assert_string_equal(verdict(FIREFOX " (alpha/2.1)"), "Alpha");
    assert_string_equal(verdict("Alpha-Image/1.0"), "Alpha");
    assert_string_equal(verdict("Alpha.io/1.0"), "Alpha");
    assert_string_equal(verdict("360Delta"), "360Delta");
    assert_string_equal(verdict("Omega/1"), "Omega/");
    assert_string_equal(verdict("x"), "x");

    assert_string_equal(verdict(FIREFOX " Alphas Alpha2 2Alpha"), "browser");
    assert_string_equal(verdict(FIREFOX " SLCC1; SLCC"), "browser");
    assert_string_equal(verdict(FIREFOX " 1360Delta Delta Omega"), "browser");
}


static void
test_the_most_specific_token_wins(void **state)
{
    assert_string_equal(verdict("Alpha-News/1.0"), "Alpha-News");
    assert_string_equal(verdict("Alpha-Newsletter"), "Alpha");
    assert_string_equal(verdict("Beta Gamma"), "Beta Gamma");
    assert_string_equal(verdict("libfetch/2 Alpha/1"), "Alpha");
    assert_string_equal(verdict("Alpha/1 libfetch/2"), "Alpha");
    assert_string_equal(verdict("libfetch/2 Internationals/1"), "libfetch");
    assert_string_equal(verdict("Alpha (+http://a.example/bots)"), "Alpha");
    assert_string_equal(verdict("libfetch (+http://a.example/bots)"),
                        "a.example/bots");
}


static void
test_a_list_of_bots_names_none(void **state)
{
    assert_string_equal(verdict("Alpha/1 Gamma/1"), "automated");
    assert_string_equal(verdict("Alpha Gamma Alpha libfetch"), "automated");
    assert_string_equal(verdict("Alpha/1 (compatible; Alpha)"), "Alpha");
}


static void
test_a_mention_is_no_claim(void **state)
{
    assert_string_equal(verdict("Gamma (like Alpha)"), "Gamma");
    assert_string_equal(verdict("(like Alpha) Gamma"), "Gamma");
    assert_string_equal(verdict("Gamma (like Alpha, LCC and x)"), "Gamma");
    assert_string_equal(verdict("Gamma; Alpha-compatible"), "Gamma");
    assert_string_equal(verdict(FIREFOX " (not Alpha)"), "automated");
    assert_string_equal(verdict("(KHTML, like Gecko; Alpha/1)"), "Alpha");
    assert_string_equal(verdict("Knot Alpha/1"), "Alpha");
}


static void
test_an_address_is_no_claim(void **state)
{
    assert_string_equal(verdict("Z (+https://z.example/alpha)"), "automated");
    assert_string_equal(verdict("Z (z.example/alpha.html)"), "automated");
    assert_string_equal(verdict("Z (www.alpha.example)"), "automated");
    assert_string_equal(verdict("Z (alpha@z.example)"), "automated");
    assert_string_equal(verdict("Gamma (z@alpha.example)"), "Gamma");
    assert_string_equal(verdict("Alpha/1+http://z.example/gamma"), "Alpha");
    assert_string_equal(verdict("(http://z.example/) Alpha"), "Alpha");
    assert_string_equal(verdict("libfetch@1.2"), "libfetch");
}


static void
test_general_signs(void **state)
{
    assert_string_equal(verdict(FIREFOX), "browser");
    assert_string_equal(verdict(""), "automated");
    assert_string_equal(verdict("Mozilla/5.0"), "automated");
    assert_string_equal(verdict("Unheard-Of/1.0"), "automated");
    assert_string_equal(verdict(FIREFOX " NewBot/1"), "automated");
    assert_string_equal(verdict(FIREFOX " PriceMonitor"), "automated");
    assert_string_equal(verdict(FIREFOX " (compatible; Z)"), "automated");
    assert_string_equal(verdict(FIREFOX " (example.com)"), "automated");
    assert_string_equal(verdict(FIREFOX " .NET CLR a.NET4.0C"), "browser");
    assert_string_equal(verdict(FIREFOX " Both Bottle"), "browser");

    assert_string_equal(verdict("Shop/3.1 (iPhone; iOS 18.1)"), "browser");
    assert_string_equal(verdict("(Android; wv) Gecko Shop.com"), "browser");
    assert_string_equal(verdict("(Android; wv) Gecko ShopBot"), "automated");
}


static void
test_the_later_of_equal_tokens_counts(void **state)
{
    ag_user_agent_index_t      *index;
    const ag_user_agent_token_t twins[] = { strong("twin"), weak("TWIN") };

    index = ag_user_agent_index_create(&unit_pool, twins, 2);
    assert_string_equal(ag_user_agent_read(index, ag_literal("Twin")).bot,
                        "TWIN");

    index = ag_user_agent_index_create(&unit_pool, NULL, 0);
    assert_null(ag_user_agent_read(index, ag_literal("Twin")).bot);
}


static void
assert_refused(ag_str_t token, const char *cause)
{
    ag_error_t error;

    assert_false(ag_user_agent_token_check(token, &error));
    assert_non_null(strstr(error.text, cause));
}


static void
test_token_check(void **state)
{
    char       long_token[129];
    size_t     i;
    ag_error_t error;

    for (i = 0; i < ag_countof(tokens); i++) {
        assert_true(ag_user_agent_token_check(tokens[i].text, &error));
    }

    memset(long_token, 'a', sizeof(long_token));

    assert_refused(ag_str(long_token, sizeof(long_token)), "longer");
    assert_refused(ag_literal(""), "no letter");
    assert_refused(ag_literal("008/"), "no letter");
    assert_refused(ag_literal("bot "), "space");
    assert_refused(ag_literal("b\xc3\xb6t"), "ASCII");
}


static bool
naive_boundary(const char *text, size_t at)
{
    return at == 0 || !isalnum(text[at - 1]) || !isalnum(text[at]);
}


static const ag_user_agent_token_t *
naive_longest(const char *text, size_t at)
{
    const ag_user_agent_token_t *token, *longest;

    longest = NULL;

    for (token = tokens; token < tokens + ag_countof(tokens); token++) {
        if (strncasecmp(text + at, token->bot, token->text.len) == 0
            && naive_boundary(text, at)
            && naive_boundary(text, at + token->text.len)
            && (longest == NULL || token->text.len > longest->text.len))
        {
            longest = token;
        }
    }

    return longest;
}


/* For texts without mentions and addresses. */
static const void *
naive_bot(const char *text)
{
    size_t                       at;
    const void                  *name, *library;
    const ag_user_agent_token_t *token;

    name = NULL;
    library = NULL;

    for (at = 0; text[at] != '\0'; at += token ? token->text.len : 1) {
        token = naive_longest(text, at);

        if (token == NULL) {
            continue;
        }

        if (token->weak) {
            library = library ? library : token->bot;

        } else if (name != NULL && name != token->bot) {
            return NULL;

        } else {
            name = token->bot;
        }
    }

    return name ? name : library;
}


static void
test_agrees_with_a_naive_matcher(void **state)
{
    char        text[512], *end;
    size_t      round, count, named;
    const void *expected;

    static const char *const parts[] = {
        "alpha", "ALPHA", "News",  "Beta",     "Gamma",
        "360",   "Delta", "Omega", "S",        "LCC",
        "x",     "1",     "/",     "-",        " ",
        " ",     " ",     "; ",    "libfetch", "Internationals",
    };

    named = 0;

    for (round = 0; round < 50000; round++) {
        end = text;
        *end = '\0';

        for (count = unit_random(30); count != 0; count--) {
            end = stpcpy(end, parts[unit_random(ag_countof(parts))]);
        }

        expected = naive_bot(text);
        named += expected != NULL;

        if (ag_user_agent_read(shared_index, ag_cstr(text)).bot != expected) {
            fail_msg("disagrees on \"%s\"", text);
        }
    }

    assert_true(named > 10000);
}


static void
test_damaged_texts(void **state)
{
    size_t          round, named;
    ag_user_agent_t result;

    const ag_str_t text = ag_string("Alpha/1 (like Gamma; x@a.example/bots) "
                                    "www.a.com; Cubot Build/1");

    named = 0;

    for (round = 0; round < 20000; round++) {
        result = ag_user_agent_read(shared_index, unit_mutate(text));

        assert_true(result.automated || result.bot == NULL);
        named += result.bot != NULL;
    }

    assert_in_range(named, 1, round - 1);
}


/* The least of several timings, in clock ticks, of a part repeated. */
static clock_t
time_repeated(const char *part, size_t len)
{
    size_t   i, part_len;
    clock_t  start, spent, least;
    uint8_t *text;

    text = ag_pool_alloc(&unit_pool, len);
    part_len = strlen(part);
    least = 0;

    for (i = 0; i < len; i++) {
        text[i] = part[i % part_len];
    }

    for (i = 0; i < 5; i++) {
        start = clock();
        assert_true(
            ag_user_agent_read(shared_index, ag_str(text, len)).automated);
        spent = clock() - start;

        least = i == 0 || spent < least ? spent : least;
    }

    return least;
}


static void
test_time_is_linear(void **state)
{
    size_t i;

    static const char *const parts[] = {
        "a", "x-", "x ", "like x ", "x@", "bot ", "a.com ", "http://x/",
    };

    /* Sixteen times the text: 256 times the work, were it quadratic. */
    for (i = 0; i < ag_countof(parts); i++) {
        assert_in_range(time_repeated(parts[i], 131072), 0,
                        64 * (time_repeated(parts[i], 8192) + 1));
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tokens_match_whole_words_in_any_case),
        cmocka_unit_test(test_the_most_specific_token_wins),
        cmocka_unit_test(test_a_list_of_bots_names_none),
        cmocka_unit_test(test_a_mention_is_no_claim),
        cmocka_unit_test(test_an_address_is_no_claim),
        cmocka_unit_test(test_general_signs),
        cmocka_unit_test(test_the_later_of_equal_tokens_counts),
        cmocka_unit_test(test_token_check),
        cmocka_unit_test(test_agrees_with_a_naive_matcher),
        cmocka_unit_test(test_damaged_texts),
        cmocka_unit_test(test_time_is_linear),
    };

    return cmocka_run_group_tests(tests, create_index, NULL);
}
