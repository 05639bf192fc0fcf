#include "core/idempotency_key.h"
#include "core/ascii.h"


bool
ag_idempotency_key_parse(ag_str_t text, ag_idempotency_key_t *key)
{
    bool    quoted;
    size_t  i;
    uint8_t c;

    text = ag_ascii_trim(text);
    quoted = (text.len >= 2 && text.data[0] == '"'
              && text.data[text.len - 1] == '"');

    if (quoted) {
        text = ag_str(text.data + 1, text.len - 2);
    }

    for (i = 0, key->len = 0; i < text.len; i++) {
        c = text.data[i];

        if (quoted && c == '\\') {
            c = (++i < text.len) ? text.data[i] : '\0';

            if (c != '\\' && c != '"') {
                return false;
            }

        } else if (c == '"' || (c == ' ' && !quoted)) {
            return false;
        }

        if (!ag_ascii_is(c, AG_ASCII_PRINTABLE)
            || key->len == AG_IDEMPOTENCY_KEY_MAX) {
            return false;
        }

        key->data[key->len++] = c;
    }

    return key->len > 0;
}
