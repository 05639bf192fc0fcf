/* Tells a client's own name from a name that it only refers to. */

#ifndef AG_USER_AGENT_CONTEXT_H
#define AG_USER_AGENT_CONTEXT_H

#include "core/user_agent_dictionary.h"


typedef enum {
    AG_NAME_CLAIMED,
    AG_NAME_MENTIONED, /* "like Twitterbot" */
    AG_NAME_IN_ADDRESS /* part of a URL or an e-mail address */
} ag_name_use_t;

/* What is known of one user agent, so no part is read twice.  Starts as 0. */
typedef struct {
    size_t mention_end;
    size_t field_end;
    size_t address_start;
} ag_name_context_t;


/* Takes the names of one user agent from left to right. */
ag_name_use_t ag_name_use(ag_name_context_t *context, ag_str_t text,
                          const ag_phrase_place_t *name);

#endif /* AG_USER_AGENT_CONTEXT_H */
