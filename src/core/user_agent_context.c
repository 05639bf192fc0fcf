#include "core/user_agent_context.h"


static const ag_str_t ag_mention_before[] = {
    ag_string("like "),
    ag_string("not "),
    ag_string("not-"),
    ag_string("fake-"),
    ag_string("following "),
    ag_string("similar to "),
    ag_string("compatible with "),
};

static const ag_str_t ag_mention_after[] = {
    ag_string("-like"),
    ag_string("-compatible"),
};


static bool
ag_has_at(ag_str_t text, size_t at, ag_str_t part)
{
    return text.len - at >= part.len
           && ag_str_case_equal(ag_str(text.data + at, part.len), part);
}


static bool
ag_is_mention(ag_str_t text, const ag_phrase_place_t *name)
{
    size_t i, at;

    for (i = 0; i < ag_countof(ag_mention_before); i++) {

        if (name->start < ag_mention_before[i].len) {
            continue;
        }

        at = name->start - ag_mention_before[i].len;

        if (ag_has_at(text, at, ag_mention_before[i])
            && (at == 0 || !ag_is_letter(text.data[at - 1])))
        {
            return true;
        }
    }

    for (i = 0; i < ag_countof(ag_mention_after); i++) {
        if (ag_has_at(text, name->end, ag_mention_after[i])) {
            return true;
        }
    }

    return false;
}


/* "like A, B and C" mentions all three. */
static size_t
ag_clause_end(ag_str_t text, size_t at)
{
    while (at < text.len && text.data[at] != ';' && text.data[at] != ')') {
        at++;
    }

    return at;
}


static bool
ag_parts_fields(uint8_t c)
{
    return c <= ' ' || c == ';' || c == ',' || c == '(' || c == ')';
}


/*
 * Where an address begins in a field, or the field's length.  "Bot/1.0" may
 * run straight into one, and a URL may lack its scheme.
 */
static size_t
ag_address_start(ag_str_t field)
{
    bool    dotted;
    size_t  at, segment;
    uint8_t c;

    dotted = false;
    segment = 0;

    for (at = 0; at + 1 < field.len; at++) {

        if (ag_has_at(field, at, ag_literal("://"))
            || ag_has_at(field, at, ag_literal("www.")))
        {
            return at;
        }

        c = field.data[at];

        /*
         * A letter tells "a.com/path" from "A.com/1.0", and "a@b" from "a@1".
         */
        if (ag_is_letter(field.data[at + 1])) {
            if (c == '@' || (c == '/' && dotted)) {
                return segment;
            }

            dotted |= c == '.';
        }

        if (c == '/') {
            segment = at + 1;
        }
    }

    return field.len;
}


static void
ag_context_enter_field(ag_name_context_t *context, ag_str_t text, size_t at)
{
    size_t start, end;

    start = at;
    end = at;

    while (start != 0 && !ag_parts_fields(text.data[start - 1])) {
        start--;
    }

    while (end < text.len && !ag_parts_fields(text.data[end])) {
        end++;
    }

    context->field_end = end;
    context->address_start =
        start + ag_address_start(ag_str(text.data + start, end - start));
}


ag_name_use_t
ag_name_use(ag_name_context_t *context, ag_str_t text,
            const ag_phrase_place_t *name)
{
    if (name->word < context->mention_end) {
        return AG_NAME_MENTIONED;
    }

    if (ag_is_mention(text, name)) {
        context->mention_end = ag_clause_end(text, name->end);
        return AG_NAME_MENTIONED;
    }

    if (name->word >= context->field_end) {
        ag_context_enter_field(context, text, name->word);
    }

    return name->word >= context->address_start ? AG_NAME_IN_ADDRESS
                                                : AG_NAME_CLAIMED;
}
