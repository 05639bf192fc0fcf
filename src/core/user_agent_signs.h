/* Tells a program from a browser where no token names the client. */

#ifndef AG_USER_AGENT_SIGNS_H
#define AG_USER_AGENT_SIGNS_H

#include "core/user_agent_dictionary.h"


/* The signs of one user agent so far.  Starts as zeros. */
typedef struct {
    unsigned seen;
    size_t   harmless_end;
} ag_signs_t;


/* Adds phrases whose kind is never 0.  False when there is no memory. */
bool ag_signs_add(ag_dictionary_t *dictionary, const ag_pool_t *pool);

/* Takes those phrases in the order in which the scan finds them. */
void ag_signs_note(ag_signs_t *signs, ag_str_t text, const ag_phrase_t *phrase,
                   const ag_phrase_place_t *place);

/* Whether it is a page inside an app, which adds what it likes. */
bool ag_signs_web_view(const ag_signs_t *signs, ag_str_t text);

bool ag_signs_automated(const ag_signs_t *signs, ag_str_t text);

#endif /* AG_USER_AGENT_SIGNS_H */
