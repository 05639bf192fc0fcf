/* Borrowed byte strings: a length and a pointer, with no terminator. */

#ifndef AG_STR_H
#define AG_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>


typedef struct {
    size_t         len;
    const uint8_t *data;
} ag_str_t;


/* An initializer, and an expression, for a string literal. */
/* clang-format off */
#define ag_string(text)  { sizeof(text) - 1, (const uint8_t *) (text) }
#define ag_literal(text) ((ag_str_t) ag_string(text))
/* clang-format on */

/* For what every request runs, so that it lies on few pages. */
#define ag_hot __attribute__((hot))

#define ag_countof(array) (sizeof(array) / sizeof((array)[0]))


static inline ag_str_t
ag_str(const void *data, size_t len)
{
    return (ag_str_t){ len, data };
}


static inline ag_str_t
ag_cstr(const char *text)
{
    return ag_str(text, strlen(text));
}


static inline uint8_t
ag_lower(uint8_t c)
{
    return (c >= 'A' && c <= 'Z') ? (uint8_t) (c | 0x20) : c;
}


static inline bool
ag_str_starts(ag_str_t s, ag_str_t prefix)
{
    return s.len >= prefix.len
           && (prefix.len == 0 || memcmp(s.data, prefix.data, prefix.len) == 0);
}


static inline bool
ag_str_equal(ag_str_t a, ag_str_t b)
{
    return a.len == b.len && ag_str_starts(a, b);
}


static inline bool
ag_str_contains(ag_str_t s, ag_str_t part)
{
    return part.len == 0
           || (s.len >= part.len && memmem(s.data, s.len, part.data, part.len));
}


/* Equal but for the case of ASCII letters. */
static inline bool
ag_str_case_equal(ag_str_t a, ag_str_t b)
{
    size_t i;

    if (a.len != b.len) {
        return false;
    }

    for (i = 0; i < a.len; i++) {
        if (a.data[i] != b.data[i]
            && ag_lower(a.data[i]) != ag_lower(b.data[i])) {
            return false;
        }
    }

    return true;
}


static inline bool
ag_str_case_among(ag_str_t s, const ag_str_t *list, size_t count)
{
    while (count && !ag_str_case_equal(s, list[count - 1])) {
        count--;
    }

    return count != 0;
}


/* All but the first n bytes; n is at most s.len. */
static inline ag_str_t
ag_str_skip(ag_str_t s, size_t n)
{
    return n ? ag_str(s.data + n, s.len - n) : s;
}


/* Takes from *rest all before the first separator, and drops the separator. */
static inline ag_str_t
ag_str_cut(ag_str_t *rest, uint8_t separator)
{
    ag_str_t       all = *rest;
    const uint8_t *p;

    p = all.len ? memchr(all.data, separator, all.len) : NULL;

    if (p == NULL) {
        *rest = ag_str_skip(all, all.len);
        return all;
    }

    *rest = ag_str(p + 1, (size_t) (all.data + all.len - (p + 1)));

    return ag_str(all.data, (size_t) (p - all.data));
}

#endif /* AG_STR_H */
