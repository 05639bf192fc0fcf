#include "core/ascii.h"


/* clang-format off */
#define IN(c, first, last) ((c) >= (first) && (c) <= (last))

#define DIGIT(c)     IN(c, '0', '9')
#define LOWER(c)     IN(c, 'a', 'z')
#define LETTER(c)    (LOWER(c) || IN(c, 'A', 'Z'))
#define PRINTABLE(c) IN(c, ' ', '~')
#define BASE64(c)    (LETTER(c) || DIGIT(c) || (c) == '+' || (c) == '/')
#define SF_KEY(c)    (LOWER(c) || DIGIT(c) || (c) == '_' || (c) == '-'         \
                      || (c) == '.' || (c) == '*')
#define NAME(c)      (SF_KEY(c) || (c) == '!' || IN(c, '#', '\'')              \
                      || (c) == '+' || (c) == '^' || (c) == '`'                \
                      || (c) == '|' || (c) == '~')
#define SF_TOKEN(c)  (NAME(c) || LETTER(c) || (c) == ':' || (c) == '/')
#define SF_STRING(c) (PRINTABLE(c) && (c) != '"' && (c) != '\\')

#define CLASSES(c)                                                             \
    (PRINTABLE(c) * AG_ASCII_PRINTABLE | DIGIT(c) * AG_ASCII_DIGIT             \
     | LETTER(c) * AG_ASCII_LETTER | BASE64(c) * AG_ASCII_BASE64               \
     | NAME(c) * AG_ASCII_FIELD_NAME | SF_KEY(c) * AG_ASCII_SF_KEY             \
     | SF_TOKEN(c) * AG_ASCII_SF_TOKEN | SF_STRING(c) * AG_ASCII_SF_STRING)

#define FOUR(c) CLASSES(c), CLASSES((c) + 1), CLASSES((c) + 2), CLASSES((c) + 3)
#define ROW(c)  FOUR(c), FOUR((c) + 4), FOUR((c) + 8), FOUR((c) + 12)

const uint8_t ag_ascii_classes[256] = {
    ROW(0x00), ROW(0x10), ROW(0x20), ROW(0x30),
    ROW(0x40), ROW(0x50), ROW(0x60), ROW(0x70)
};
/* clang-format on */


static int
ag_ascii_hex_digit(uint8_t c)
{
    if (DIGIT(c)) {
        return c - '0';
    }

    c = ag_lower(c);

    return IN(c, 'a', 'f') ? c - 'a' + 10 : -1;
}


int
ag_ascii_unhex(const uint8_t digits[2])
{
    int high, low;

    high = ag_ascii_hex_digit(digits[0]);
    low = ag_ascii_hex_digit(digits[1]);

    return high < 0 || low < 0 ? -1 : high * 16 + low;
}


bool
ag_ascii_is_word(ag_str_t s, const char *others)
{
    size_t i;

    for (i = 0; i < s.len; i++) {
        if (!ag_ascii_is(s.data[i], AG_ASCII_LETTER | AG_ASCII_DIGIT)
            && (s.data[i] == '\0' || strchr(others, s.data[i]) == NULL))
        {
            return false;
        }
    }

    return s.len != 0;
}
