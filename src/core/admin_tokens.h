/* The file of "agent_admin tokens=": lines of NAME:SHA-256-IN-HEXADECIMAL. */

#ifndef AG_ADMIN_TOKENS_H
#define AG_ADMIN_TOKENS_H

#include "core/error.h"
#include "core/pool.h"
#include "core/str.h"


#define AG_ADMIN_TOKENS_MAX_SIZE ((size_t) 256 * 1024)
#define AG_ADMIN_MAX_NAME        128
#define AG_ADMIN_HASH_SIZE       32

typedef struct ag_admin_token_s ag_admin_token_t;

struct ag_admin_token_s {
    ag_admin_token_t *next;
    ag_str_t          name;
    uint8_t           hash[AG_ADMIN_HASH_SIZE];
};


/* Not empty, too long or a comment, and with no colon or control character. */
bool ag_admin_name_is_valid(ag_str_t name);

/*
 * Takes comments, blank lines, a BOM and any line end.  NULL for a mistake or
 * for a file with no token.  The names are borrowed from the text.
 */
const ag_admin_token_t *ag_admin_tokens_parse(const ag_pool_t *pool,
                                              ag_str_t text, ag_error_t *error);

/* Whose token it is; empty if nobody's. */
ag_str_t ag_admin_tokens_find(const ag_admin_token_t *tokens, ag_str_t token);

#endif /* AG_ADMIN_TOKENS_H */
