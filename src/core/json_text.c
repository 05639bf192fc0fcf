#include "core/json_text.h"
#include "core/ascii.h"

#include <openssl/evp.h>


/* Takes the character at p, which is before the end. */
static uint32_t
ag_json_take(const uint8_t **p, const uint8_t *end)
{
    size_t         i, more;
    uint32_t       c;
    const uint8_t *s = (*p)++;

    static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };

    more = (*s >= 0xc0) + (*s >= 0xe0) + (*s >= 0xf0);

    if (more == 0 || *s >= 0xf8 || (size_t) (end - s) <= more) {
        return *s;
    }

    for (i = 1, c = *s & (0x3f >> more); i <= more; i++) {
        if ((s[i] & 0xc0) != 0x80) {
            return *s;
        }

        c = c << 6 | (s[i] & 0x3f);
    }

    if (c < least[more] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff)) {
        return *s;
    }

    *p += more;

    return c;
}


static void
ag_json_add_unit(ag_buffer_t *out, uint32_t unit)
{
    static const char hex[] = "0123456789abcdef";

    const char text[] = { '\\',
                          'u',
                          hex[unit >> 12],
                          hex[unit >> 8 & 15],
                          hex[unit >> 4 & 15],
                          hex[unit & 15] };

    ag_buffer_add(out, ag_str(text, sizeof(text)));
}


/* The first byte from p that needs an escape, or "end". */
static const uint8_t *
ag_json_span(const uint8_t *p, const uint8_t *end)
{
    uint64_t word;

    const uint64_t ones = UINT64_MAX / 255;

    /* Eight at a time: any such byte sets a top bit in one of the terms. */
    for (/* void */; end - p >= 8; p += 8) {
        memcpy(&word, p, sizeof(word));

        if ((word | (word + ones) | (word - ' ' * ones)
             | ((word ^ '"' * ones) - ones) | ((word ^ '\\' * ones) - ones))
            & 0x80 * ones)
        {
            break;
        }
    }

    return ag_ascii_span(p, end, AG_ASCII_SF_STRING);
}


void
ag_json_escape(ag_buffer_t *out, ag_str_t text)
{
    uint32_t       c;
    const uint8_t *p, *end, *plain;

    if (text.len == 0) {
        return;
    }

    for (p = text.data, end = p + text.len;;) {
        plain = ag_json_span(p, end);
        ag_buffer_add(out, ag_str(p, (size_t) (plain - p)));

        if (plain == end) {
            return;
        }

        p = plain;
        c = ag_json_take(&p, end);

        if (c == '"' || c == '\\') {
            ag_buffer_add_byte(out, '\\');
            ag_buffer_add_byte(out, (uint8_t) c);

        } else if (c > 0xffff) {
            ag_json_add_unit(out, 0xd800 + ((c - 0x10000) >> 10));
            ag_json_add_unit(out, 0xdc00 + (c & 0x3ff));

        } else {
            ag_json_add_unit(out, c);
        }
    }
}


void
ag_json_add_number(ag_buffer_t *out, uint64_t number)
{
    uint8_t digits[20], *p = digits + sizeof(digits);

    do {
        *--p = (uint8_t) ('0' + number % 10);
    } while (number /= 10);

    ag_buffer_add(out, ag_str(p, (size_t) (digits + sizeof(digits) - p)));
}


void
ag_json_add_base64(ag_buffer_t *out, ag_str_t bytes)
{
    uint8_t *p = ag_buffer_reserve(out, (bytes.len + 2) / 3 * 4);

    if (p) {
        out->len += (size_t) EVP_EncodeBlock(p, bytes.data, (int) bytes.len);
    }
}


void
ag_json_member_string(ag_buffer_t *out, ag_str_t key, ag_str_t text)
{
    if (text.len) {
        ag_buffer_add(out, key);
        ag_json_escape(out, text);
        ag_buffer_add(out, ag_literal("\","));
    }
}


void
ag_json_member_number(ag_buffer_t *out, ag_str_t key, uint64_t number)
{
    ag_buffer_add(out, key);
    ag_json_add_number(out, number);
    ag_buffer_add_byte(out, ',');
}
