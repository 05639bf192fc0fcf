#include "core/message_reader.h"

#include "core/ascii.h"
#include "core/buffer.h"


bool
ag_reader_spend(ag_reader_t *reader, size_t bytes)
{
    if (bytes > reader->allowance) {
        return false;
    }

    reader->allowance -= bytes;

    return true;
}


static void *
ag_reader_alloc(void *data, size_t size)
{
    void        *p;
    ag_reader_t *reader = data;

    if (!ag_reader_spend(reader, size)) {
        return NULL;
    }

    p = ag_pool_alloc(reader->parent, size);
    if (p == NULL) {
        reader->no_memory = true;
    }

    return p;
}


void
ag_reader_init(ag_reader_t *reader, const ag_pool_t *pool,
               const ag_message_t *message)
{
    reader->message = message;
    reader->pool = (ag_pool_t){ .alloc = ag_reader_alloc, .data = reader };
    reader->no_memory = false;
    reader->parent = pool;
    reader->allowance = AG_READER_ALLOWANCE;
    reader->space = (ag_sf_space_t){ reader->items, AG_READER_OWN_ITEMS };
}


/* The index of the field's next line from "at" on, or the count of lines. */
static size_t
ag_reader_seek(const ag_message_t *message, ag_str_t name, size_t at)
{
    while (at < message->nfields
           && !ag_str_equal(message->fields[at].name, name)) {
        at++;
    }

    return at;
}


bool
ag_reader_line(const ag_reader_t *reader, ag_str_t name, size_t *at,
               ag_str_t *line)
{
    *at = ag_reader_seek(reader->message, name, *at);
    if (*at == reader->message->nfields) {
        return false;
    }

    *line = ag_ascii_trim(reader->message->fields[(*at)++].value);

    return true;
}


static ag_reason_t
ag_reader_join(ag_reader_t *reader, ag_str_t name, size_t size, ag_str_t *value)
{
    size_t      at = 0;
    ag_str_t    line, separator = { 0 };
    ag_buffer_t joined;

    joined = ag_buffer_create(&reader->pool, size);

    while (ag_reader_line(reader, name, &at, &line)) {
        ag_buffer_add(&joined, separator);
        ag_buffer_add(&joined, line);
        separator = ag_literal(", ");
    }

    *value = ag_buffer_text(&joined);

    return joined.failed ? AG_REASON_SIGNATURE_TOO_LARGE : AG_REASON_NONE;
}


ag_reason_t
ag_reader_field(ag_reader_t *reader, ag_str_t name, ag_str_t *value)
{
    size_t              at, lines, size;
    const ag_message_t *message = reader->message;

    *value = ag_literal("");

    if (!ag_reader_spend(reader, message->nfields)) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    lines = 0;
    size = 0;

    for (at = ag_reader_seek(message, name, 0); at < message->nfields;
         at = ag_reader_seek(message, name, at + 1))
    {
        *value = message->fields[at].value;
        size += value->len + sizeof(", ") - 1;
        lines++;
    }

    if (lines == 0) {
        return AG_REASON_COMPONENT_MISSING;
    }

    if (!ag_reader_spend(reader, size)) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    if (lines > 1) {
        return ag_reader_join(reader, name, size, value);
    }

    *value = ag_ascii_trim(*value);

    return AG_REASON_NONE;
}


ag_reason_t
ag_reader_parse(ag_reader_t *reader, ag_str_t value, ag_sf_field_t field,
                ag_reason_t malformed, const ag_sf_item_t **first)
{
    ag_sf_item_t  *items;
    ag_sf_result_t result;

    if (!ag_reader_spend(reader, value.len * AG_READER_PARSE_COST)) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    result = ag_sf_parse(value, field, &reader->space, first);

    if (result == AG_SF_NO_SPACE && reader->space.count < AG_READER_MAX_ITEMS) {
        items = ag_pool_alloc(&reader->pool,
                              AG_READER_MAX_ITEMS * sizeof(ag_sf_item_t));
        if (items == NULL) {
            return AG_REASON_SIGNATURE_TOO_LARGE;
        }

        reader->space = (ag_sf_space_t){ items, AG_READER_MAX_ITEMS };
        result = ag_sf_parse(value, field, &reader->space, first);
    }

    switch (result) {
    case AG_SF_OK:
        return AG_REASON_NONE;

    case AG_SF_MALFORMED:
        return malformed;

    default:
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }
}


ag_reason_t
ag_reader_decode(ag_reader_t *reader, const ag_sf_item_t *item, ag_str_t *value)
{
    uint8_t *out;

    if (item->type == AG_SF_TOKEN
        || (item->type == AG_SF_STRING && !item->escaped)) {
        *value = item->text;
        return AG_REASON_NONE;
    }

    out = ag_pool_alloc(&reader->pool, item->text.len + 2);
    if (out == NULL) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    *value = ag_sf_decode(item, out);

    return AG_REASON_NONE;
}
