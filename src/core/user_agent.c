#include "core/user_agent.h"

#include "core/user_agent_context.h"
#include "core/user_agent_dictionary.h"
#include "core/user_agent_signs.h"


#define AG_TOKEN_MAX 128

/* Phrases of any other kind are signs. */
#define AG_PHRASE_TOKEN 0

typedef enum {
    AG_RANK_NONE,
    AG_RANK_LIBRARY,
    AG_RANK_ADDRESS,
    AG_RANK_NAME
} ag_rank_t;

struct ag_user_agent_index_s {
    ag_dictionary_t      *dictionary;
    ag_user_agent_token_t tokens[];
};

typedef struct {
    ag_str_t          text;
    ag_signs_t        signs;
    ag_name_context_t context;
    size_t            token_end;  /* of the last token found, or 0 */
    bool              surely_bot; /* a token that is no app's was found */
    ag_rank_t         rank;
    const void       *bot;
} ag_reading_t;


bool
ag_user_agent_token_check(ag_str_t text, ag_error_t *error)
{
    bool   letter;
    size_t i;

    if (text.len > AG_TOKEN_MAX) {
        return ag_error_set(error,
                            "the token is longer than %d characters; keep "
                            "only the part that names the bot",
                            AG_TOKEN_MAX);
    }

    letter = false;

    for (i = 0; i < text.len; i++) {

        if (text.data[i] < ' ' || text.data[i] > '~') {
            return ag_error_set(error, "the token is not printable ASCII; "
                                       "use match= for other characters");
        }

        letter |= ag_is_letter(text.data[i]);
    }

    if (!letter) {
        return ag_error_set(error, "the token has no letter; add the word "
                                   "next to it, or use match=");
    }

    if (text.data[0] == ' ' || text.data[text.len - 1] == ' ') {
        return ag_error_set(error,
                            "the token begins or ends with a space; remove "
                            "it, since tokens match whole words anyway");
    }

    return true;
}


ag_user_agent_index_t *
ag_user_agent_index_create(const ag_pool_t             *pool,
                           const ag_user_agent_token_t *tokens, size_t count)
{
    size_t                 i;
    ag_phrase_t            phrase;
    ag_user_agent_index_t *index;

    index = ag_pool_alloc(pool, sizeof(*index) + count * sizeof(*tokens));
    if (index == NULL) {
        return NULL;
    }

    index->dictionary = ag_dictionary_create(pool);

    if (index->dictionary == NULL || !ag_signs_add(index->dictionary, pool)) {
        return NULL;
    }

    for (i = 0; i < count; i++) {
        index->tokens[i] = tokens[i];

        phrase = (ag_phrase_t){ tokens[i].text, AG_PHRASE_WHOLE,
                                AG_PHRASE_TOKEN, &index->tokens[i] };

        if (!ag_dictionary_add(index->dictionary, pool, &phrase)) {
            return NULL;
        }
    }

    return index;
}


static bool
ag_is_alphanumeric(uint8_t c)
{
    return ag_is_letter(c) || (c >= '0' && c <= '9');
}


/* To a token, unlike a sign, digits are part of a word. */
static bool
ag_cuts_word(ag_str_t text, size_t at)
{
    return at != 0 && at != text.len && ag_is_alphanumeric(text.data[at - 1])
           && ag_is_alphanumeric(text.data[at]);
}


static ag_rank_t
ag_token_rank(const ag_user_agent_token_t *token, ag_name_use_t use)
{
    if (use == AG_NAME_MENTIONED) {
        return AG_RANK_NONE;
    }

    /* Only a token with a dot, such as "yandex.com/bots", means an address. */
    if (use == AG_NAME_IN_ADDRESS
        && memchr(token->text.data, '.', token->text.len) == NULL)
    {
        return AG_RANK_NONE;
    }

    if (token->weak) {
        return AG_RANK_LIBRARY;
    }

    return use == AG_NAME_IN_ADDRESS ? AG_RANK_ADDRESS : AG_RANK_NAME;
}


static void
ag_reading_note_token(ag_reading_t *reading, const ag_user_agent_token_t *token,
                      const ag_phrase_place_t *place)
{
    ag_rank_t rank;

    if (place->word < reading->token_end
        || ag_cuts_word(reading->text, place->start)
        || ag_cuts_word(reading->text, place->end))
    {
        return;
    }

    reading->token_end = place->end;
    reading->surely_bot |= !token->app;

    rank = ag_token_rank(token,
                         ag_name_use(&reading->context, reading->text, place));

    if (rank > reading->rank) {
        reading->rank = rank;
        reading->bot = token->bot;

    } else if (rank == AG_RANK_NAME && token->bot != reading->bot) {
        /* Previewers list bots to get what those get, and are none of them. */
        reading->bot = NULL;
    }
}


ag_hot static void
ag_reading_note(void *data, const ag_phrase_t *phrase,
                const ag_phrase_place_t *place)
{
    ag_reading_t *reading = data;

    if (phrase->kind == AG_PHRASE_TOKEN) {
        ag_reading_note_token(reading, phrase->value, place);

    } else {
        ag_signs_note(&reading->signs, reading->text, phrase, place);
    }
}


ag_user_agent_t
ag_user_agent_read(const ag_user_agent_index_t *index, ag_str_t text)
{
    ag_reading_t reading = { .text = text };

    ag_dictionary_scan(index->dictionary, text, ag_reading_note, &reading);

    if (reading.token_end != 0
        && (reading.surely_bot || ag_signs_automated(&reading.signs, text)
            || !ag_signs_web_view(&reading.signs, text)))
    {
        return (ag_user_agent_t){ .bot = reading.bot, .automated = true };
    }

    return (ag_user_agent_t){
        .automated = ag_signs_automated(&reading.signs, text),
    };
}
