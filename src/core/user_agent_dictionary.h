/* Finds which of many phrases a text holds, at a few nanoseconds a word. */

#ifndef AG_USER_AGENT_DICTIONARY_H
#define AG_USER_AGENT_DICTIONARY_H

#include "core/pool.h"
#include "core/str.h"


/* A word is a run of ASCII letters.  Their case never counts. */

#define AG_PHRASE_PREFIX_MIN 4
#define AG_PHRASE_SUFFIX_MIN 3

typedef struct ag_dictionary_s ag_dictionary_t;

typedef enum {
    AG_PHRASE_WHOLE,  /* one word or more, and any other bytes; cuts no word */
    AG_PHRASE_PREFIX, /* letters that begin a word */
    AG_PHRASE_SUFFIX  /* letters that end a word */
} ag_phrase_form_t;

typedef struct {
    ag_str_t         text;
    ag_phrase_form_t form;
    unsigned         kind;  /* the caller's */
    const void      *value; /* the caller's */
} ag_phrase_t;

/* Offsets in the text. */
typedef struct {
    size_t start;
    size_t word; /* the start of the first word that the phrase touches */
    size_t end;
} ag_phrase_place_t;

typedef void (*ag_phrase_handler_pt)(void *data, const ag_phrase_t *phrase,
                                     const ag_phrase_place_t *place);


static inline bool
ag_is_letter(uint8_t c)
{
    return (uint8_t) ((c | 0x20) - 'a') < 26;
}


/* NULL when there is no memory. */
ag_dictionary_t *ag_dictionary_create(const ag_pool_t *pool);

/*
 * The phrase's text must hold a letter, be no shorter than its form's minimum,
 * and outlive the dictionary.  False when there is no memory.
 */
bool ag_dictionary_add(ag_dictionary_t *dictionary, const ag_pool_t *pool,
                       const ag_phrase_t *phrase);

/*
 * Calls the handler for every occurrence of every phrase, word by word.  At
 * one word whole phrases come first, the longer before the shorter, and the
 * later added before the earlier.
 */
void ag_dictionary_scan(const ag_dictionary_t *dictionary, ag_str_t text,
                        ag_phrase_handler_pt handler, void *data);

#endif /* AG_USER_AGENT_DICTIONARY_H */
