#include "core/sf_bare_item.h"

#include "core/ascii.h"

#include <openssl/evp.h>


#define AG_SF_INTEGER_DIGITS  15
#define AG_SF_WHOLE_DIGITS    12
#define AG_SF_FRACTION_DIGITS 3

/* What the rest of a UTF-8 sequence must look like. */
typedef struct {
    unsigned pending;
    uint8_t  low;
    uint8_t  high;
} ag_sf_utf8_t;


const uint8_t *
ag_sf_read_key(const uint8_t *p, const uint8_t *end, ag_str_t *key)
{
    if (p == end || !((*p >= 'a' && *p <= 'z') || *p == '*')) {
        return NULL;
    }

    end = ag_ascii_span(p, end, AG_ASCII_SF_KEY);
    *key = ag_str(p, (size_t) (end - p));

    return end;
}


/* Appends from one to "max" digits to *number. */
static const uint8_t *
ag_sf_read_digits(const uint8_t *p, const uint8_t *end, ptrdiff_t max,
                  int64_t *number)
{
    int64_t n;

    end = ag_ascii_span(p, end, AG_ASCII_DIGIT);
    if (end == p || end - p > max) {
        return NULL;
    }

    for (n = *number; p < end; p++) {
        n = n * 10 + (*p - '0');
    }

    *number = n;

    return end;
}


static const uint8_t *
ag_sf_read_number(const uint8_t *p, const uint8_t *end, ag_sf_item_t *item)
{
    bool           negative;
    ptrdiff_t      n;
    const uint8_t *start;

    negative = p < end && *p == '-';
    start = p + negative;

    item->type = AG_SF_INTEGER;
    item->number = 0;

    p = ag_sf_read_digits(start, end, AG_SF_INTEGER_DIGITS, &item->number);

    if (p != NULL && p < end && *p == '.') {
        if (p - start > AG_SF_WHOLE_DIGITS) {
            return NULL;
        }

        item->type = AG_SF_DECIMAL;
        start = p + 1;

        p = ag_sf_read_digits(start, end, AG_SF_FRACTION_DIGITS, &item->number);
        if (p == NULL) {
            return NULL;
        }

        for (n = p - start; n < AG_SF_FRACTION_DIGITS; n++) {
            item->number *= 10;
        }
    }

    if (negative) {
        item->number = -item->number;
    }

    return p;
}


static const uint8_t *
ag_sf_read_string(const uint8_t *start, const uint8_t *end, ag_sf_item_t *item)
{
    const uint8_t *p;

    p = ag_ascii_span(start, end, AG_ASCII_SF_STRING);

    while (end - p >= 2 && p[0] == '\\' && (p[1] == '"' || p[1] == '\\')) {
        item->escaped = true;
        p = ag_ascii_span(p + 2, end, AG_ASCII_SF_STRING);
    }

    item->type = AG_SF_STRING;
    item->text = ag_str(start, (size_t) (p - start));

    return p < end && *p == '"' ? p + 1 : NULL;
}


static const uint8_t *
ag_sf_read_token(const uint8_t *p, const uint8_t *end, ag_sf_item_t *item)
{
    end = ag_ascii_span(p, end, AG_ASCII_SF_TOKEN);

    item->type = AG_SF_TOKEN;
    item->text = ag_str(p, (size_t) (end - p));

    return end;
}


static const uint8_t *
ag_sf_read_bytes(const uint8_t *start, const uint8_t *end, ag_sf_item_t *item)
{
    size_t         n;
    const uint8_t *p;

    p = ag_ascii_span(start, end, AG_ASCII_BASE64);

    item->type = AG_SF_BYTES;
    item->text = ag_str(start, (size_t) (p - start));

    if (item->text.len % 4 == 1) {
        return NULL;
    }

    for (n = item->text.len; n % 4 != 0 && p < end && *p == '='; n++) {
        p++;
    }

    return p < end && *p == ':' ? p + 1 : NULL;
}


/* Table 3-7 of the Unicode standard: no overlong form, and no surrogate. */
static bool
ag_sf_utf8_accept(ag_sf_utf8_t *utf8, uint8_t c)
{
    bool good;

    if (utf8->pending) {
        good = c >= utf8->low && c <= utf8->high;
        *utf8 = (ag_sf_utf8_t){ utf8->pending - 1, 0x80, 0xbf };

        return good;
    }

    if (c < 0x80) {
        return true;
    }

    utf8->pending = 1 + (c >= 0xe0) + (c >= 0xf0);
    utf8->low = c == 0xe0 ? 0xa0 : (c == 0xf0 ? 0x90 : 0x80);
    utf8->high = c == 0xed ? 0x9f : (c == 0xf4 ? 0x8f : 0xbf);

    return c >= 0xc2 && c <= 0xf4;
}


static const uint8_t *
ag_sf_read_display_string(const uint8_t *start, const uint8_t *end,
                          ag_sf_item_t *item)
{
    int            c;
    ag_sf_utf8_t   utf8 = { 0 };
    const uint8_t *p;

    if (start == end || *start++ != '"') {
        return NULL;
    }

    for (p = start; p < end && *p != '"'; p++) {
        c = ag_ascii_is(*p, AG_ASCII_PRINTABLE) ? *p : -1;

        if (c == '%') {
            if (end - p < 3 || p[1] != ag_lower(p[1]) || p[2] != ag_lower(p[2]))
            {
                return NULL;
            }

            c = ag_ascii_unhex(p + 1);
            p += 2;
        }

        if (c < 0 || !ag_sf_utf8_accept(&utf8, (uint8_t) c)) {
            return NULL;
        }
    }

    item->type = AG_SF_DISPLAY_STRING;
    item->text = ag_str(start, (size_t) (p - start));

    return p < end && utf8.pending == 0 ? p + 1 : NULL;
}


static const uint8_t *
ag_sf_read_boolean(const uint8_t *p, const uint8_t *end, ag_sf_item_t *item)
{
    if (p == end || (*p != '0' && *p != '1')) {
        return NULL;
    }

    item->type = AG_SF_BOOLEAN;
    item->number = *p - '0';

    return p + 1;
}


static const uint8_t *
ag_sf_read_date(const uint8_t *p, const uint8_t *end, ag_sf_item_t *item)
{
    p = ag_sf_read_number(p, end, item);

    if (item->type != AG_SF_INTEGER) {
        return NULL;
    }

    item->type = AG_SF_DATE;

    return p;
}


const uint8_t *
ag_sf_read_bare_item(const uint8_t *p, const uint8_t *end, ag_sf_item_t *item)
{
    if (p == end) {
        return NULL;
    }

    switch (*p) {
    case '"':
        return ag_sf_read_string(p + 1, end, item);

    case ':':
        return ag_sf_read_bytes(p + 1, end, item);

    case '?':
        return ag_sf_read_boolean(p + 1, end, item);

    case '@':
        return ag_sf_read_date(p + 1, end, item);

    case '%':
        return ag_sf_read_display_string(p + 1, end, item);

    default:
        return *p == '*' || ag_ascii_is(*p, AG_ASCII_LETTER)
                   ? ag_sf_read_token(p, end, item)
                   : ag_sf_read_number(p, end, item);
    }
}


static ag_str_t
ag_sf_decode_bytes(ag_str_t text, uint8_t *out)
{
    size_t  whole;
    uint8_t last[4] = { 'A', 'A', 'A', 'A' };

    whole = text.len - text.len % 4;

    if (whole != 0) {
        (void) EVP_DecodeBlock(out, text.data, (int) whole);
    }

    if (whole != text.len) {
        memcpy(last, text.data + whole, text.len - whole);
        (void) EVP_DecodeBlock(out + whole / 4 * 3, last, sizeof(last));
    }

    return ag_str(out, text.len * 3 / 4);
}


ag_str_t
ag_sf_decode(const ag_sf_item_t *item, uint8_t *out)
{
    size_t         i, len;
    const uint8_t *text;

    if (item->type == AG_SF_BYTES) {
        return ag_sf_decode_bytes(item->text, out);
    }

    text = item->text.data;

    for (i = 0, len = 0; i < item->text.len; i++, len++) {
        if (item->type == AG_SF_DISPLAY_STRING && text[i] == '%') {
            out[len] = (uint8_t) ag_ascii_unhex(&text[i + 1]);
            i += 2;

        } else {
            i += item->escaped && text[i] == '\\';
            out[len] = text[i];
        }
    }

    return ag_str(out, len);
}
