#include "core/sf_write.h"

#include "core/ascii.h"

#include <openssl/evp.h>
#include <stdlib.h>


void
ag_sf_write_integer(ag_buffer_t *out, int64_t number)
{
    size_t   at;
    uint8_t  digits[sizeof("-9223372036854775807")];
    uint64_t rest;

    at = sizeof(digits);
    rest = (uint64_t) llabs(number);

    do {
        digits[--at] = (uint8_t) ('0' + rest % 10);
        rest /= 10;
    } while (rest);

    if (number < 0) {
        digits[--at] = '-';
    }

    ag_buffer_add(out, ag_str(digits + at, sizeof(digits) - at));
}


static void
ag_sf_write_decimal(ag_buffer_t *out, int64_t thousandths)
{
    int64_t fraction;

    if (thousandths < 0) {
        ag_buffer_add_byte(out, '-');
    }

    ag_sf_write_integer(out, llabs(thousandths) / 1000);
    ag_buffer_add_byte(out, '.');

    fraction = llabs(thousandths) % 1000;

    do {
        ag_buffer_add_byte(out, (uint8_t) ('0' + fraction / 100));
        fraction = fraction % 100 * 10;
    } while (fraction);
}


void
ag_sf_write_string(ag_buffer_t *out, ag_str_t text)
{
    size_t i;

    ag_buffer_add_byte(out, '"');

    for (i = 0; i < text.len; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\') {
            ag_buffer_add_byte(out, '\\');
        }

        ag_buffer_add_byte(out, text.data[i]);
    }

    ag_buffer_add_byte(out, '"');
}


static void
ag_sf_write_base64(ag_buffer_t *out, ag_str_t bytes)
{
    uint8_t *p;

    p = ag_buffer_reserve(out, (bytes.len + 2) / 3 * 4 + 1);

    if (p != NULL) {
        out->len += (size_t) EVP_EncodeBlock(p, bytes.data, (int) bytes.len);
    }
}


void
ag_sf_write_bytes(ag_buffer_t *out, ag_str_t bytes)
{
    ag_buffer_add_byte(out, ':');
    ag_sf_write_base64(out, bytes);
    ag_buffer_add_byte(out, ':');
}


/* Only a short last group can differ from the canonical form. */
static void
ag_sf_write_parsed_bytes(ag_buffer_t *out, ag_str_t text)
{
    size_t       whole;
    uint8_t      bytes[3 + 2];
    ag_sf_item_t last = { .type = AG_SF_BYTES };

    whole = text.len - text.len % 4;
    last.text = ag_str_skip(text, whole);

    ag_buffer_add_byte(out, ':');
    ag_buffer_add(out, ag_str(text.data, whole));
    ag_sf_write_base64(out, ag_sf_decode(&last, bytes));
    ag_buffer_add_byte(out, ':');
}


/* Only a needless escape can differ from the canonical form. */
static void
ag_sf_write_display_string(ag_buffer_t *out, ag_str_t text)
{
    size_t  i;
    uint8_t c;

    ag_buffer_add(out, ag_literal("%\""));

    for (i = 0; i < text.len; i++) {
        c = text.data[i];

        if (c == '%') {
            c = (uint8_t) ag_ascii_unhex(&text.data[i + 1]);

            if (c != '%' && c != '"' && ag_ascii_is(c, AG_ASCII_PRINTABLE)) {
                i += 2;

            } else {
                c = '%';
            }
        }

        ag_buffer_add_byte(out, c);
    }

    ag_buffer_add_byte(out, '"');
}


static void
ag_sf_write_bare_item(ag_buffer_t *out, const ag_sf_item_t *item)
{
    switch (item->type) {
    case AG_SF_STRING:
        ag_buffer_add_byte(out, '"');
        ag_buffer_add(out, item->text);
        ag_buffer_add_byte(out, '"');
        break;

    case AG_SF_TOKEN:
        ag_buffer_add(out, item->text);
        break;

    case AG_SF_BYTES:
        ag_sf_write_parsed_bytes(out, item->text);
        break;

    case AG_SF_DISPLAY_STRING:
        ag_sf_write_display_string(out, item->text);
        break;

    case AG_SF_DECIMAL:
        ag_sf_write_decimal(out, item->number);
        break;

    case AG_SF_BOOLEAN:
        ag_buffer_add(out, item->number ? ag_literal("?1") : ag_literal("?0"));
        break;

    case AG_SF_DATE:
        ag_buffer_add_byte(out, '@');
        ag_sf_write_integer(out, item->number);
        break;

    default:
        ag_sf_write_integer(out, item->number);
    }
}


static void
ag_sf_write_params(ag_buffer_t *out, const ag_sf_item_t *param)
{
    for (; param; param = param->next) {
        ag_buffer_add_byte(out, ';');
        ag_buffer_add(out, param->key);

        if (!ag_sf_is_true(param)) {
            ag_buffer_add_byte(out, '=');
            ag_sf_write_bare_item(out, param);
        }
    }
}


static void
ag_sf_write_inner_list(ag_buffer_t *out, const ag_sf_item_t *item)
{
    ag_buffer_add_byte(out, '(');

    for (; item; item = item->next) {
        ag_sf_write_bare_item(out, item);
        ag_sf_write_params(out, item->params);

        if (item->next) {
            ag_buffer_add_byte(out, ' ');
        }
    }

    ag_buffer_add_byte(out, ')');
}


void
ag_sf_write_value(ag_buffer_t *out, const ag_sf_item_t *item)
{
    if (item->canonical.len != 0) {
        ag_buffer_add(out, item->canonical);
        return;
    }

    if (item->type == AG_SF_INNER_LIST) {
        ag_sf_write_inner_list(out, item->items);

    } else {
        ag_sf_write_bare_item(out, item);
    }

    ag_sf_write_params(out, item->params);
}


void
ag_sf_write_member(ag_buffer_t *out, const ag_sf_item_t *member)
{
    if (member->key.len != 0) {
        ag_buffer_add(out, member->key);

        if (ag_sf_is_true(member)) {
            ag_sf_write_params(out, member->params);
            return;
        }

        ag_buffer_add_byte(out, '=');
    }

    ag_sf_write_value(out, member);
}


void
ag_sf_write_field(ag_buffer_t *out, const ag_sf_item_t *first)
{
    for (; first; first = first->next) {
        ag_sf_write_member(out, first);

        if (first->next) {
            ag_buffer_add(out, ag_literal(", "));
        }
    }
}
