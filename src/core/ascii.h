/* The classes of bytes in HTTP's grammars, whatever the locale. */

#ifndef AG_ASCII_H
#define AG_ASCII_H

#include "core/str.h"


enum {
    AG_ASCII_PRINTABLE = 1 << 0, /* space to tilde */
    AG_ASCII_DIGIT = 1 << 1,
    AG_ASCII_LETTER = 1 << 2,
    AG_ASCII_BASE64 = 1 << 3,
    AG_ASCII_FIELD_NAME = 1 << 4, /* a tchar that is no capital */
    AG_ASCII_SF_KEY = 1 << 5,
    AG_ASCII_SF_TOKEN = 1 << 6,
    AG_ASCII_SF_STRING = 1 << 7 /* printable, and needs no backslash */
};

extern const uint8_t ag_ascii_classes[256];


static inline bool
ag_ascii_is(uint8_t c, unsigned classes)
{
    return ag_ascii_classes[c] & classes;
}


/* The first byte from p that is not of this one class, or "end". */
static inline const uint8_t *
ag_ascii_span(const uint8_t *p, const uint8_t *end, unsigned class)
{
    const uint8_t *t = ag_ascii_classes;

    while (end - p >= 4 && (t[p[0]] & t[p[1]] & t[p[2]] & t[p[3]] & class)) {
        p += 4;
    }

    while (p < end && (t[*p] & class)) {
        p++;
    }

    return p;
}


static inline bool
ag_ascii_all(ag_str_t s, unsigned class)
{
    return s.len == 0
           || ag_ascii_span(s.data, s.data + s.len, class) == s.data + s.len;
}


/* Without the spaces and tabs at its ends. */
static inline ag_str_t
ag_ascii_trim(ag_str_t s)
{
    while (s.len && (s.data[0] == ' ' || s.data[0] == '\t')) {
        s = ag_str_skip(s, 1);
    }

    while (s.len && (s.data[s.len - 1] == ' ' || s.data[s.len - 1] == '\t')) {
        s.len--;
    }

    return s;
}


/* Whether it is not empty, and has only letters, digits and these others. */
bool ag_ascii_is_word(ag_str_t s, const char *others);

/* The byte that two hexadecimal digits of either case spell, or -1. */
int ag_ascii_unhex(const uint8_t digits[2]);

#endif /* AG_ASCII_H */
