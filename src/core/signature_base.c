#include "core/signature_base.h"

#include "core/ascii.h"
#include "core/query_param.h"
#include "core/sf_write.h"


/* The base of a deployed signer's request, less the request's target. */
#define AG_SIGNATURE_BASE_USUAL 512


/* A line break would forge a line of the base, which must also be ASCII. */
static ag_reason_t
ag_base_add_text(ag_buffer_t *out, ag_str_t text)
{
    ag_str_t rest = text;

    if (!ag_ascii_all(text, AG_ASCII_PRINTABLE)) {
        while (rest.len) {
            if (!ag_ascii_all(ag_str_cut(&rest, '\t'), AG_ASCII_PRINTABLE)) {
                return AG_REASON_COMPONENT_INVALID;
            }
        }
    }

    ag_buffer_add(out, text);

    return AG_REASON_NONE;
}


static void
ag_base_add_wrapped_lines(ag_buffer_t *out, ag_reader_t *reader, ag_str_t name)
{
    size_t   at = 0;
    ag_str_t line, separator = { 0 };

    while (ag_reader_line(reader, name, &at, &line)) {
        ag_buffer_add(out, separator);
        ag_sf_write_bytes(out, line);
        separator = ag_literal(", ");
    }
}


static ag_reason_t
ag_base_add_member(ag_buffer_t *out, ag_reader_t *reader, ag_str_t value,
                   ag_str_t key)
{
    ag_reason_t         fault;
    const ag_sf_item_t *first, *member;

    fault = ag_reader_parse(reader, value, AG_SF_FIELD_DICTIONARY,
                            AG_REASON_COMPONENT_INVALID, &first);
    if (fault) {
        return fault;
    }

    member = ag_sf_find(first, key);
    if (member == NULL) {
        return AG_REASON_COMPONENT_MISSING;
    }

    ag_sf_write_value(out, member);

    return AG_REASON_NONE;
}


/*
 * The field's type need not be known.  An item reads as a list of one, and
 * what reads as both a list and a dictionary is written alike, but for a
 * repeated member, which the list keeps.
 */
static ag_reason_t
ag_base_add_structured(ag_buffer_t *out, ag_reader_t *reader, ag_str_t value)
{
    ag_reason_t         fault;
    const ag_sf_item_t *first;

    fault = ag_reader_parse(reader, value, AG_SF_FIELD_LIST,
                            AG_REASON_COMPONENT_INVALID, &first);

    if (fault == AG_REASON_COMPONENT_INVALID) {
        fault = ag_reader_parse(reader, value, AG_SF_FIELD_DICTIONARY,
                                AG_REASON_COMPONENT_INVALID, &first);
    }

    if (!fault) {
        ag_sf_write_field(out, first);
    }

    return fault;
}


static ag_reason_t
ag_base_add_field(ag_buffer_t *out, ag_reader_t *reader,
                  const ag_component_t *component)
{
    ag_str_t    value;
    ag_reason_t fault;

    fault = ag_reader_field(reader, component->id->text, &value);
    if (fault) {
        return fault;
    }

    if (component->bs) {
        ag_base_add_wrapped_lines(out, reader, component->id->text);
        return AG_REASON_NONE;
    }

    if (component->part) {
        return ag_base_add_member(out, reader, value, component->part->text);
    }

    return component->sf ? ag_base_add_structured(out, reader, value)
                         : ag_base_add_text(out, value);
}


static ag_reason_t
ag_base_add_from_target(ag_buffer_t *out, ag_reader_t *reader,
                        const ag_component_t *component)
{
    ag_str_t path, query;

    query = reader->message->target;

    if (!ag_reader_spend(reader, query.len * AG_READER_PARSE_COST)) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    path = ag_str_cut(&query, '?');

    switch (component->kind) {
    case AG_COMPONENT_PATH:
        return ag_base_add_text(out, path.len ? path : ag_literal("/"));

    case AG_COMPONENT_QUERY:
        ag_buffer_add_byte(out, '?');
        return ag_base_add_text(out, query);

    default:
        return ag_query_param_write(out, query, component->part->text);
    }
}


static ag_reason_t
ag_base_add_authority(ag_buffer_t *out, const ag_message_t *message)
{
    return message->authority.len ? ag_base_add_text(out, message->authority)
                                  : AG_REASON_COMPONENT_MISSING;
}


static ag_reason_t
ag_base_add_value(ag_buffer_t *out, ag_reader_t *reader,
                  const ag_component_t *component)
{
    ag_reason_t         fault;
    const ag_message_t *message = reader->message;

    switch (component->kind) {
    case AG_COMPONENT_FIELD:
        return ag_base_add_field(out, reader, component);

    case AG_COMPONENT_METHOD:
        return ag_base_add_text(out, message->method);

    case AG_COMPONENT_SCHEME:
        return ag_base_add_text(out, message->scheme);

    case AG_COMPONENT_AUTHORITY:
        return ag_base_add_authority(out, message);

    case AG_COMPONENT_REQUEST_TARGET:
        return ag_base_add_text(out, message->request_target);

    case AG_COMPONENT_TARGET_URI:
        ag_buffer_add(out, message->scheme);
        ag_buffer_add(out, ag_literal("://"));
        fault = ag_base_add_authority(out, message);
        return fault ? fault : ag_base_add_text(out, message->target);

    default:
        return ag_base_add_from_target(out, reader, component);
    }
}


static bool
ag_base_is_too_large(const ag_buffer_t *out)
{
    return out->failed || out->len > AG_SIGNATURE_BASE_MAX;
}


ag_reason_t
ag_signature_base(ag_reader_t *reader, const ag_sf_item_t *input,
                  const ag_components_t *components, ag_str_t *base)
{
    size_t      i;
    ag_buffer_t out;
    ag_reason_t fault;

    out = ag_buffer_create(&reader->pool, AG_SIGNATURE_BASE_USUAL
                                              + reader->message->target.len);

    for (i = 0; i < components->count && !ag_base_is_too_large(&out); i++) {
        ag_sf_write_value(&out, components->items[i].id);
        ag_buffer_add(&out, ag_literal(": "));

        fault = ag_base_add_value(&out, reader, &components->items[i]);
        if (fault) {
            return fault;
        }

        ag_buffer_add_byte(&out, '\n');
    }

    ag_buffer_add(&out, ag_literal("\"@signature-params\": "));
    ag_sf_write_value(&out, input);

    if (ag_base_is_too_large(&out)) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    *base = ag_buffer_text(&out);

    return AG_REASON_NONE;
}
