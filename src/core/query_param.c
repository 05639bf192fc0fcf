#include "core/query_param.h"

#include "core/ascii.h"
#include "core/target.h"


/* Takes one byte's worth of a text that is not empty, and spells it anew. */
static ag_str_t
ag_query_param_next(ag_str_t *text, uint8_t spelling[3])
{
    uint8_t c;

    static const uint8_t hex[] = "0123456789ABCDEF";

    c = ag_target_take_form(text);

    if (ag_ascii_is(c, AG_ASCII_LETTER | AG_ASCII_DIGIT) || c == '*' || c == '-'
        || c == '.' || c == '_')
    {
        spelling[0] = c;
        return ag_str(spelling, 1);
    }

    spelling[0] = '%';
    spelling[1] = hex[c >> 4];
    spelling[2] = hex[c & 0xf];

    return ag_str(spelling, 3);
}


static bool
ag_query_param_is_named(ag_str_t sent, ag_str_t name)
{
    uint8_t  spelling[3];
    ag_str_t piece;

    while (sent.len) {
        piece = ag_query_param_next(&sent, spelling);

        if (!ag_str_starts(name, piece)) {
            return false;
        }

        name = ag_str_skip(name, piece.len);
    }

    return name.len == 0;
}


ag_reason_t
ag_query_param_write(ag_buffer_t *out, ag_str_t query, ag_str_t name)
{
    bool     found = false;
    uint8_t  spelling[3];
    ag_str_t pair, value = { 0 };

    while (query.len) {
        pair = ag_str_cut(&query, '&');

        if (pair.len && ag_query_param_is_named(ag_str_cut(&pair, '='), name)) {
            if (found) {
                return AG_REASON_COMPONENT_INVALID;
            }

            found = true;
            value = pair;
        }
    }

    while (value.len) {
        ag_buffer_add(out, ag_query_param_next(&value, spelling));
    }

    return found ? AG_REASON_NONE : AG_REASON_COMPONENT_MISSING;
}
