/* Reads a User-Agent in one pass: a catalog's token, or a general sign. */

#ifndef AG_USER_AGENT_H
#define AG_USER_AGENT_H

#include "core/error.h"
#include "core/pool.h"
#include "core/str.h"


typedef struct ag_user_agent_index_s ag_user_agent_index_t;

typedef struct {
    ag_str_t    text;
    const void *bot;  /* the caller's; handed back on a match */
    bool        weak; /* an HTTP library: any other token outranks it */
    bool        app; /* in a web view it is the app of that name, not its bot */
} ag_user_agent_token_t;

typedef struct {
    const void *bot;       /* NULL when no token names the client */
    bool        automated; /* always true with a bot */
} ag_user_agent_t;


/* Whether the text can be a token; if not, the error gives the cure. */
bool ag_user_agent_token_check(ag_str_t text, ag_error_t *error);

/*
 * Indexes checked tokens, whose text must outlive the index.  Of two equal
 * tokens the later counts.  NULL when there is no memory.
 */
ag_user_agent_index_t *ag_user_agent_index_create(
    const ag_pool_t *pool, const ag_user_agent_token_t *tokens, size_t count);

/* Allocates nothing; time is linear in the text, which may be any bytes. */
ag_user_agent_t ag_user_agent_read(const ag_user_agent_index_t *index,
                                   ag_str_t                     text);

#endif /* AG_USER_AGENT_H */
