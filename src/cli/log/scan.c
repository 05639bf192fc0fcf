#include "cli/log/scan.h"
#include "core/ascii.h"


#define AG_SCAN_MAX_DEPTH 8

/* An array or an object that has begun. */
typedef struct {
    const ag_scan_member_t *member; /* NULL if nothing in it is wanted */
    const uint8_t          *start;
    uint8_t                 closer;
} ag_scan_level_t;

typedef struct {
    const uint8_t  *p;
    const uint8_t  *end;
    ag_str_t       *values;
    size_t          depth;
    ag_scan_level_t levels[AG_SCAN_MAX_DEPTH];
} ag_scanner_t;


static bool
ag_scan_take(ag_scanner_t *s, uint8_t c)
{
    bool there = (s->p < s->end && *s->p == c);

    s->p += there;

    return there;
}


static bool
ag_scan_word(ag_scanner_t *s, ag_str_t word)
{
    bool there = ag_str_starts(ag_str(s->p, (size_t) (s->end - s->p)), word);

    s->p += there ? word.len : 0;

    return there;
}


/* What follows a backslash. */
static bool
ag_scan_escape(ag_scanner_t *s)
{
    if (!ag_scan_take(s, 'u')) {
        return s->p < s->end && *s->p && strchr("\"\\/bfnrt", *s->p++);
    }

    if (s->end - s->p < 4 || ag_ascii_unhex(s->p) < 0
        || ag_ascii_unhex(s->p + 2) < 0)
    {
        return false;
    }

    s->p += 4;

    return true;
}


/* What follows an opening quote. */
static bool
ag_scan_string(ag_scanner_t *s, ag_str_t *text)
{
    text->data = s->p;

    for (;;) {
        s->p = ag_ascii_span(s->p, s->end, AG_ASCII_SF_STRING);
        text->len = (size_t) (s->p - text->data);

        if (ag_scan_take(s, '"')) {
            return true;
        }

        if (!ag_scan_take(s, '\\') || !ag_scan_escape(s)) {
            return false;
        }
    }
}


static void
ag_scan_keep(ag_scanner_t *s, const ag_scan_member_t *member,
             ag_scan_type_t type, ag_str_t value)
{
    if (member && member->type == type) {
        s->values[member->index] = value;
    }
}


static bool
ag_scan_scalar(ag_scanner_t *s, const ag_scan_member_t *member)
{
    ag_str_t value = ag_str(s->p, 0);

    if (ag_scan_take(s, '"')) {
        if (!ag_scan_string(s, &value)) {
            return false;
        }

        ag_scan_keep(s, member, AG_SCAN_STRING, value);
        return true;
    }

    s->p = ag_ascii_span(s->p, s->end, AG_ASCII_DIGIT);
    value.len = (size_t) (s->p - value.data);

    if (value.len) {
        ag_scan_keep(s, member, AG_SCAN_NUMBER, value);
        return value.len == 1 || value.data[0] != '0';
    }

    if (ag_scan_word(s, ag_literal("true"))) {
        ag_scan_keep(s, member, AG_SCAN_TRUE, ag_literal("true"));
        return true;
    }

    return ag_scan_word(s, ag_literal("false"))
           || ag_scan_word(s, ag_literal("null"));
}


/* Reads up to the next value of the innermost level, and finds its member. */
static bool
ag_scan_name(ag_scanner_t *s, const ag_scan_member_t **member)
{
    ag_str_t                name;
    const ag_scan_level_t  *level = &s->levels[s->depth - 1];
    const ag_scan_member_t *m;

    *member = NULL;

    if (level->closer == ']') {
        return true;
    }

    if (!ag_scan_take(s, '"') || !ag_scan_string(s, &name)) {
        return false;
    }

    for (m = level->member ? level->member->members : NULL; m && m->name.len;
         m++) {
        if (ag_str_equal(m->name, name)) {
            *member = m;
            break;
        }
    }

    return ag_scan_take(s, ':');
}


/* Leaves each level that ends here. */
static void
ag_scan_close(ag_scanner_t *s)
{
    const ag_scan_level_t *level;

    while (s->depth && ag_scan_take(s, s->levels[s->depth - 1].closer)) {
        level = &s->levels[--s->depth];

        if (level->closer == ']') {
            ag_scan_keep(s, level->member, AG_SCAN_ARRAY,
                         ag_str(level->start, (size_t) (s->p - level->start)));
        }
    }
}


bool
ag_scan(ag_str_t text, const ag_scan_member_t *members, ag_str_t *values)
{
    bool                    more;
    ag_scanner_t            s = { .p = text.data, .values = values };
    const ag_scan_member_t  root = { .members = members };
    const ag_scan_member_t *member = &root;

    if (!ag_str_starts(text, ag_literal("{"))) {
        return false;
    }

    s.end = text.data + text.len;

    do {
        more = false;

        if (ag_scan_take(&s, '{') || ag_scan_take(&s, '[')) {
            if (s.depth == AG_SCAN_MAX_DEPTH) {
                return false;
            }

            s.levels[s.depth] =
                (ag_scan_level_t){ member, s.p - 1,
                                   (uint8_t) (s.p[-1] == '{' ? '}' : ']') };
            more = (s.p < s.end && *s.p != s.levels[s.depth].closer);
            s.depth++;

        } else if (!ag_scan_scalar(&s, member)) {
            return false;
        }

        if (!more) {
            ag_scan_close(&s);

            if (s.depth == 0) {
                return s.p == s.end;
            }

            more = ag_scan_take(&s, ',');
        }
    } while (more && ag_scan_name(&s, &member));

    return false;
}


uint64_t
ag_scan_number(ag_str_t digits)
{
    size_t   i;
    uint64_t number = 0;

    for (i = 0; i < digits.len; i++) {
        if (__builtin_mul_overflow(number, 10, &number)
            || __builtin_add_overflow(number, digits.data[i] - '0', &number))
        {
            return UINT64_MAX;
        }
    }

    return number;
}
