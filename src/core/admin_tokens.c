#include "core/admin_tokens.h"

#include "core/ascii.h"

#include <sodium.h>


bool
ag_admin_name_is_valid(ag_str_t name)
{
    size_t i;

    for (i = 0; i < name.len; i++) {
        if (name.data[i] < ' ' || name.data[i] == 0x7f || name.data[i] == ':') {
            return false;
        }
    }

    return name.len && name.len <= AG_ADMIN_MAX_NAME && name.data[0] != '#';
}


static ag_str_t
ag_admin_tokens_next_line(ag_str_t *text)
{
    ag_str_t line = ag_str(text->data, 0);

    while (line.len < text->len && line.data[line.len] != '\r'
           && line.data[line.len] != '\n')
    {
        line.len++;
    }

    *text = ag_str_skip(*text, line.len);
    *text = ag_str_skip(
        *text, ag_str_starts(*text, ag_literal("\r\n")) ? 2 : text->len != 0);

    /* Of any line, since files get joined. */
    if (ag_str_starts(line, ag_literal("\xef\xbb\xbf"))) {
        line = ag_str_skip(line, 3);
    }

    return ag_ascii_trim(line);
}


/* NULL when it is sound. */
static const char *
ag_admin_token_read(ag_admin_token_t *token, ag_str_t line)
{
    uint8_t                 nothing[AG_ADMIN_HASH_SIZE];
    ag_str_t                hex;
    const ag_admin_token_t *other;

    token->name = ag_ascii_trim(ag_str_cut(&line, ':'));
    hex = ag_ascii_trim(ag_str_cut(&line, '#'));

    /* What sha256sum calls its standard input. */
    if (hex.len > 1 && hex.data[hex.len - 1] == '-') {
        hex.len -= 1U + (hex.data[hex.len - 2] == '*');
        hex = ag_ascii_trim(hex);
    }

    if (!ag_admin_name_is_valid(token->name)
        || hex.len != 2 * sizeof(token->hash)
        || sodium_hex2bin(token->hash, sizeof(token->hash),
                          (const char *) hex.data, hex.len, NULL, NULL, NULL)
               != 0)
    {
        return "is not a name, a colon and a token's SHA-256 in hexadecimal, "
               "as \"agent-guard token NAME\" writes it";
    }

    /* What a script leaves when its variable was not set. */
    (void) crypto_hash_sha256(nothing, (const uint8_t *) "", 0);

    if (memcmp(token->hash, nothing, sizeof(nothing)) == 0) {
        return "has the hash of an empty token";
    }

    for (other = token->next; other; other = other->next) {
        if (memcmp(token->hash, other->hash, sizeof(token->hash)) == 0
            && !ag_str_equal(token->name, other->name))
        {
            return "has another admin's token; give each their own";
        }
    }

    return NULL;
}


const ag_admin_token_t *
ag_admin_tokens_parse(const ag_pool_t *pool, ag_str_t text, ag_error_t *error)
{
    size_t            number;
    ag_str_t          line;
    const char       *fault;
    ag_admin_token_t *token, *tokens = NULL;

    if (text.len && memchr(text.data, '\0', text.len)) {
        ag_error_set(error, "it is UTF-16, or not text; save it as UTF-8");
        return NULL;
    }

    for (number = 1; text.len; number++) {
        line = ag_admin_tokens_next_line(&text);

        if (line.len == 0 || line.data[0] == '#') {
            continue;
        }

        token = ag_pool_alloc(pool, sizeof(ag_admin_token_t));
        if (token == NULL) {
            ag_error_set(error, "out of memory");
            return NULL;
        }

        token->next = tokens;
        tokens = token;

        fault = ag_admin_token_read(token, line);
        if (fault) {
            ag_error_set(error, "line %zu %s", number, fault);
            return NULL;
        }
    }

    if (tokens == NULL) {
        ag_error_set(
            error, "it has no token; make one with \"agent-guard token NAME\"");
    }

    return tokens;
}


ag_str_t
ag_admin_tokens_find(const ag_admin_token_t *tokens, ag_str_t token)
{
    uint8_t hash[AG_ADMIN_HASH_SIZE];

    (void) crypto_hash_sha256(hash, token.data, token.len);

    while (tokens && sodium_memcmp(hash, tokens->hash, sizeof(hash)) != 0) {
        tokens = tokens->next;
    }

    return tokens ? tokens->name : ag_literal("");
}
