#include "core/target.h"
#include "core/ascii.h"


/* Takes one byte, or one escape, from text that is not empty. */
static uint8_t
ag_target_take(ag_str_t *text, bool *escaped)
{
    int     decoded;
    uint8_t c;

    c = text->data[0];
    decoded =
        (c == '%' && text->len >= 3) ? ag_ascii_unhex(text->data + 1) : -1;

    *escaped = (decoded >= 0);
    *text = ag_str_skip(*text, *escaped ? 3 : 1);

    return *escaped ? (uint8_t) decoded : c;
}


uint8_t
ag_target_take_form(ag_str_t *text)
{
    bool    escaped;
    uint8_t c;

    c = ag_target_take(text, &escaped);

    return (c == '+' && !escaped) ? ' ' : c;
}


static bool
ag_target_segment_is_plain(ag_str_t segment)
{
    bool    escaped, dots, parameters;
    uint8_t c;

    /* Servlet containers drop ";parameters", and so read "..;x" as "..". */
    dots = true;
    parameters = false;

    while (segment.len) {
        c = ag_target_take(&segment, &escaped);

        if (c == '/' || c == '\\' || c == '%' || c == '#' || c < ' '
            || (c == '?' && escaped))
        {
            return false;
        }

        parameters |= (c == ';');
        dots &= (parameters || c == '.');
    }

    return !dots;
}


bool
ag_target_is_plain(ag_str_t target)
{
    ag_str_t path;

    path = ag_str_cut(&target, '?');

    if (!ag_str_starts(path, ag_literal("/"))) {
        return false;
    }

    for (path = ag_str_skip(path, 1); path.len; /* void */) {
        if (!ag_target_segment_is_plain(ag_str_cut(&path, '/'))) {
            return false;
        }
    }

    return true;
}


bool
ag_target_has_dialects(ag_str_t path)
{
    bool    escaped;
    uint8_t c;

    while (path.len) {
        c = ag_target_take(&path, &escaped);

        if (c == ';' || c == '\\') {
            return true;
        }
    }

    return false;
}


/* The length of a path once a final "." or ".." is resolved. */
static size_t
ag_target_resolve_dots(const uint8_t *path, size_t len)
{
    if (len >= 2 && memcmp(path + len - 2, "/.", 2) == 0) {
        return len - 1;
    }

    if (len >= 3 && memcmp(path + len - 3, "/..", 3) == 0) {
        len = (len == 3) ? 1 : len - 3;

        while (path[len - 1] != '/') {
            len--;
        }
    }

    return len;
}


ag_str_t
ag_target_read_path(ag_str_t path, unsigned dialect, uint8_t *out)
{
    bool    escaped, parameters;
    size_t  len;
    uint8_t c;

    out[0] = '/';
    len = 1;
    escaped = false;
    parameters = false;

    while (path.len) {
        if (dialect & AG_DIALECT_DECODED) {
            c = path.data[0];
            path = ag_str_skip(path, 1);

        } else {
            c = ag_target_take(&path, &escaped);
        }

        if (c == '\\' && (dialect & AG_DIALECT_BACKSLASH)) {
            c = '/';
        }

        /* Parameters are dropped before anything is decoded. */
        if (!escaped && (dialect & AG_DIALECT_PARAMETERS)) {
            parameters = (c == ';') || (parameters && c != '/');
        }

        if (parameters) {
            continue;
        }

        if (c == '/') {
            len = ag_target_resolve_dots(out, len);
        }

        if (c != '/' || out[len - 1] != '/') {
            out[len++] = c;
        }
    }

    return ag_str(out, ag_target_resolve_dots(out, len));
}


static bool
ag_target_decodes_to(ag_str_t encoded, ag_str_t text, bool caseless)
{
    size_t  i;
    uint8_t c;

    for (i = 0; i < text.len && encoded.len; i++) {
        c = ag_target_take_form(&encoded);

        if (caseless ? ag_lower(c) != ag_lower(text.data[i])
                     : c != text.data[i]) {
            return false;
        }
    }

    return i == text.len && encoded.len == 0;
}


ag_target_args_t
ag_target_count_args(ag_str_t target, ag_str_t name, ag_str_t value)
{
    ag_str_t         query, arg, key;
    ag_target_args_t count = { 0 };

    (void) ag_str_cut(&target, '?');
    query = ag_str_cut(&target, '#');

    while (query.len) {
        arg = ag_str_cut(&query, '&');
        key = ag_str_cut(&arg, '=');

        if (ag_target_decodes_to(key, name, true)) {
            count.named++;
            count.recased += !ag_target_decodes_to(key, name, false);
            count.equal += ag_target_decodes_to(arg, value, false);
        }
    }

    return count;
}
