#include "unit.h"

#include "core/user_agent_dictionary.h"


#define PHRASES  40
#define TEXT_MAX 200

/* How often each phrase was found starting at each offset. */
typedef uint8_t found_t[PHRASES][TEXT_MAX];

/* Few letters, so that phrases do occur; then the bytes next to letters. */
static const ag_str_t letters = ag_string("aAzZ");
static const ag_str_t any_bytes = ag_string("aAzZaAzZaAzZ  -1@[`{\0\xc1\xfa");


static ag_str_t
random_text(ag_str_t alphabet, size_t len)
{
    size_t  i;
    uint8_t text[TEXT_MAX];

    for (i = 0; i < len; i++) {
        text[i] = alphabet.data[unit_random(alphabet.len)];
    }

    return unit_copy(ag_str(text, len));
}


static bool
letter_at(ag_str_t text, size_t at)
{
    return at < text.len && ag_lower(text.data[at]) >= 'a'
           && ag_lower(text.data[at]) <= 'z';
}


static ag_phrase_t
random_phrase(unsigned kind)
{
    ag_phrase_t phrase = { .form = unit_random(3), .kind = kind };

    if (phrase.form == AG_PHRASE_PREFIX) {
        phrase.text =
            random_text(letters, AG_PHRASE_PREFIX_MIN + unit_random(3));

    } else if (phrase.form == AG_PHRASE_SUFFIX) {
        phrase.text =
            random_text(letters, AG_PHRASE_SUFFIX_MIN + unit_random(3));

    } else {
        do {
            phrase.text = random_text(any_bytes, 1 + unit_random(10));
        } while (!letter_at(phrase.text, 0) && !letter_at(phrase.text, 1));
    }

    return phrase;
}


static bool
naive_occurs(const ag_phrase_t *phrase, ag_str_t text, size_t start)
{
    bool   cuts_start, cuts_end;
    size_t end;

    end = start + phrase->text.len;

    if (end > text.len
        || !ag_str_case_equal(ag_str(text.data + start, phrase->text.len),
                              phrase->text))
    {
        return false;
    }

    cuts_start = letter_at(text, start - 1) && letter_at(text, start);
    cuts_end = letter_at(text, end - 1) && letter_at(text, end);

    return (!cuts_start || phrase->form == AG_PHRASE_SUFFIX)
           && (!cuts_end || phrase->form == AG_PHRASE_PREFIX);
}


static void
count_phrase(void *data, const ag_phrase_t *phrase,
             const ag_phrase_place_t *place)
{
    found_t *found = data;

    assert_int_equal(place->end - place->start, phrase->text.len);

    (*found)[phrase->kind][place->start]++;
}


/* Returns the number of occurrences. */
static size_t
compare_with_naive(const ag_dictionary_t *dictionary,
                   const ag_phrase_t *phrases, ag_str_t text)
{
    size_t  i, at, total;
    found_t found = { 0 };

    ag_dictionary_scan(dictionary, text, count_phrase, &found);

    total = 0;

    for (i = 0; i < PHRASES; i++) {
        for (at = 0; at < text.len; at++) {
            assert_int_equal(found[i][at], naive_occurs(&phrases[i], text, at));
            total += found[i][at];
        }
    }

    return total;
}


static void
test_agrees_with_naive_search_at_every_length(void **state)
{
    size_t           round, len, total;
    unsigned         i;
    ag_phrase_t      phrases[PHRASES];
    ag_dictionary_t *dictionary;

    total = 0;

    for (round = 0; round < 30; round++) {
        dictionary = ag_dictionary_create(&unit_pool);

        for (i = 0; i < PHRASES; i++) {
            phrases[i] = random_phrase(i);
            assert_true(ag_dictionary_add(dictionary, &unit_pool, &phrases[i]));
        }

        for (len = 0; len < TEXT_MAX; len++) {
            total += compare_with_naive(dictionary, phrases,
                                        random_text(any_bytes, len));
            total += compare_with_naive(dictionary, phrases,
                                        random_text(letters, len));
        }

        unit_pool_reset();
    }

    assert_true(total > 10000);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_agrees_with_naive_search_at_every_length),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
