#include "cli/admin/visible.h"

#include "core/ascii.h"

#include <langinfo.h>
#include <openssl/asn1.h>
#include <wchar.h>
#include <wctype.h>


#define AG_VISIBLE_MAX_BYTES 4

/* Letters that show as a blank, or that turn the text around them about. */
static const struct {
    unsigned long first;
    unsigned long last;
} ag_visible_deceivers[] = {
    { 0x0590, 0x08FF },   { 0x115F, 0x1160 },   { 0x3164, 0x3164 },
    { 0xFB1D, 0xFEFF },   { 0xFFA0, 0xFFA0 },   { 0x10800, 0x10FFF },
    { 0x13441, 0x13442 }, { 0x1E800, 0x1EFFF },
};


/* 0 if it must be spelled. */
static size_t
ag_visible_width(unsigned long c)
{
    int    width;
    size_t i;

    if (c < 0x80) {
        return ag_ascii_is((uint8_t) c, AG_ASCII_PRINTABLE);
    }

    for (i = 0; i < ag_countof(ag_visible_deceivers); i++) {
        if (c >= ag_visible_deceivers[i].first
            && c <= ag_visible_deceivers[i].last) {
            return 0;
        }
    }

    width = wcwidth((wchar_t) c);

    return (width > 0 && iswalnum((wint_t) c)
            && strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
               ? (size_t) width
               : 0;
}


size_t
ag_visible_add(ag_buffer_t *out, ag_str_t text)
{
    int           len;
    size_t        before, width, columns = 0;
    unsigned long c;

    for (/* void */; text.len; text = ag_str_skip(text, (size_t) len)) {
        len = UTF8_getc(text.data,
                        text.len < AG_VISIBLE_MAX_BYTES ? (int) text.len
                                                        : AG_VISIBLE_MAX_BYTES,
                        &c);

        width = (len > 0 && !ag_str_starts(text, ag_literal("<U+")))
                    ? ag_visible_width(c)
                    : 0;

        if (len <= 0) {
            len = 1;
            c = text.data[0];
        }

        if (width) {
            ag_buffer_add(out, ag_str(text.data, (size_t) len));

        } else {
            before = out->len;
            ag_buffer_printf(out, "<U+%04lX>", c);
            width = out->len - before;
        }

        columns += width;
    }

    return columns;
}
