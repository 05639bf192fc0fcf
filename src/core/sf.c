#include "core/sf.h"

#include "core/sf_bare_item.h"


typedef struct {
    const uint8_t *p;
    const uint8_t *end;
    ag_sf_space_t  space;
    bool           no_space;
    size_t         oddities; /* places so far that may not be canonical */
} ag_sf_parser_t;

/* A chain of items that is being built. */
typedef struct {
    ag_sf_item_t **first;
    ag_sf_item_t **tail;
} ag_sf_chain_t;

/* To be copied: clearing an item in place compiles to a slow "rep stos". */
static const ag_sf_item_t ag_sf_blank;


static bool
ag_sf_take(ag_sf_parser_t *parser, uint8_t c)
{
    if (parser->p == parser->end || *parser->p != c) {
        return false;
    }

    parser->p++;

    return true;
}


static size_t
ag_sf_skip_spaces(ag_sf_parser_t *parser)
{
    const uint8_t *start;

    start = parser->p;

    while (ag_sf_take(parser, ' ')) {
        /* void */
    }

    return (size_t) (parser->p - start);
}


static void
ag_sf_skip_whitespace(ag_sf_parser_t *parser)
{
    while (ag_sf_take(parser, ' ') || ag_sf_take(parser, '\t')) {
        /* void */
    }
}


/*
 * Keys form a digital search tree whose root is the first item: at each depth
 * one more bit of the key picks the branch.  No search is longer than its key
 * has bits, however many keys there are and whoever chose them.
 */
static unsigned
ag_sf_branch(ag_str_t key, size_t depth)
{
    return depth / 8 < key.len ? (key.data[depth / 8] >> depth % 8) & 1 : 0;
}


const ag_sf_item_t *
ag_sf_find(const ag_sf_item_t *first, ag_str_t key)
{
    size_t depth;

    for (depth = 0; first && !ag_str_equal(first->key, key); depth++) {
        first = first->branch[ag_sf_branch(key, depth)];
    }

    return first;
}


static ag_sf_item_t *
ag_sf_append(ag_sf_parser_t *parser, ag_sf_chain_t *chain)
{
    ag_sf_item_t *item;

    if (parser->space.count == 0) {
        parser->no_space = true;
        return NULL;
    }

    item = parser->space.items++;
    parser->space.count--;

    *item = ag_sf_blank;

    *chain->tail = item;
    chain->tail = &item->next;

    return item;
}


/* Reads a key, and gives its item, new or used, the value true. */
static ag_sf_item_t *
ag_sf_parse_key(ag_sf_parser_t *parser, ag_sf_chain_t *chain)
{
    size_t        depth;
    ag_str_t      key;
    ag_sf_item_t *item, **link;

    parser->p = ag_sf_read_key(parser->p, parser->end, &key);
    if (parser->p == NULL) {
        return NULL;
    }

    link = chain->first;

    for (depth = 0; *link && !ag_str_equal((*link)->key, key); depth++) {
        link = &(*link)->branch[ag_sf_branch(key, depth)];
    }

    parser->oddities += *link != NULL;

    item = *link ? *link : ag_sf_append(parser, chain);
    if (item == NULL) {
        return NULL;
    }

    *link = item;

    item->key = key;
    item->type = AG_SF_BOOLEAN;
    item->escaped = false;
    item->number = 1;
    item->canonical.len = 0;
    item->params = NULL;

    return item;
}


static bool
ag_sf_parse_bare_item(ag_sf_parser_t *parser, ag_sf_item_t *item)
{
    const uint8_t *start = parser->p;

    parser->p = ag_sf_read_bare_item(start, parser->end, item);
    if (parser->p == NULL) {
        return false;
    }

    /* Strings, tokens and integers from "1" up have only one spelling. */
    parser->oddities += item->type != AG_SF_STRING && item->type != AG_SF_TOKEN
                        && (item->type != AG_SF_INTEGER || *start < '1');

    return true;
}


static bool
ag_sf_parse_params(ag_sf_parser_t *parser, ag_sf_item_t *item)
{
    ag_sf_item_t *param;
    ag_sf_chain_t chain = { &item->params, &item->params };

    while (ag_sf_take(parser, ';')) {
        parser->oddities += ag_sf_skip_spaces(parser);

        param = ag_sf_parse_key(parser, &chain);
        if (param == NULL) {
            return false;
        }

        if (ag_sf_take(parser, '=') && !ag_sf_parse_bare_item(parser, param)) {
            return false;
        }
    }

    return true;
}


/* "start" and "oddities" are from before the item's value. */
static bool
ag_sf_finish_item(ag_sf_parser_t *parser, ag_sf_item_t *item,
                  const uint8_t *start, size_t oddities)
{
    if (!ag_sf_parse_params(parser, item)) {
        return false;
    }

    if (parser->oddities == oddities) {
        item->canonical = ag_str(start, (size_t) (parser->p - start));
    }

    return true;
}


static bool
ag_sf_parse_item(ag_sf_parser_t *parser, ag_sf_item_t *item)
{
    size_t         oddities = parser->oddities;
    const uint8_t *start = parser->p;

    return item != NULL && ag_sf_parse_bare_item(parser, item)
           && ag_sf_finish_item(parser, item, start, oddities);
}


static bool
ag_sf_parse_item_or_inner_list(ag_sf_parser_t *parser, ag_sf_item_t *member)
{
    size_t         spaces, oddities = parser->oddities;
    const uint8_t *start = parser->p;
    ag_sf_chain_t  chain = { &member->items, &member->items };

    if (!ag_sf_take(parser, '(')) {
        return ag_sf_parse_item(parser, member);
    }

    member->type = AG_SF_INNER_LIST;
    member->items = NULL;

    for (;;) {
        spaces = ag_sf_skip_spaces(parser);

        if (ag_sf_take(parser, ')')) {
            parser->oddities += spaces;
            return ag_sf_finish_item(parser, member, start, oddities);
        }

        if (member->items != NULL && spaces == 0) {
            return false;
        }

        parser->oddities += spaces - (member->items != NULL);

        if (!ag_sf_parse_item(parser, ag_sf_append(parser, &chain))) {
            return false;
        }
    }
}


static bool
ag_sf_parse_member(ag_sf_parser_t *parser, ag_sf_field_t field,
                   ag_sf_chain_t *chain)
{
    ag_sf_item_t *member;

    member = field == AG_SF_FIELD_LIST ? ag_sf_append(parser, chain)
                                       : ag_sf_parse_key(parser, chain);
    if (member == NULL) {
        return false;
    }

    return field == AG_SF_FIELD_LIST || ag_sf_take(parser, '=')
               ? ag_sf_parse_item_or_inner_list(parser, member)
               : ag_sf_parse_params(parser, member);
}


static bool
ag_sf_parse_field(ag_sf_parser_t *parser, ag_sf_field_t field,
                  ag_sf_chain_t *chain)
{
    ag_sf_skip_spaces(parser);

    if (field == AG_SF_FIELD_ITEM) {
        if (!ag_sf_parse_item(parser, ag_sf_append(parser, chain))) {
            return false;
        }

        ag_sf_skip_spaces(parser);

        return parser->p == parser->end;
    }

    if (parser->p == parser->end) {
        return true;
    }

    while (ag_sf_parse_member(parser, field, chain)) {
        ag_sf_skip_whitespace(parser);

        if (!ag_sf_take(parser, ',')) {
            return parser->p == parser->end;
        }

        ag_sf_skip_whitespace(parser);
    }

    return false;
}


ag_sf_result_t
ag_sf_parse(ag_str_t text, ag_sf_field_t field, ag_sf_space_t *space,
            const ag_sf_item_t **first)
{
    ag_sf_item_t  *head = NULL;
    ag_sf_chain_t  chain = { &head, &head };
    ag_sf_parser_t parser;

    text = text.len ? text : ag_literal("");
    parser = (ag_sf_parser_t){ .p = text.data,
                               .end = text.data + text.len,
                               .space = *space };

    if (!ag_sf_parse_field(&parser, field, &chain)) {
        *first = NULL;
        return parser.no_space ? AG_SF_NO_SPACE : AG_SF_MALFORMED;
    }

    *first = head;
    *space = parser.space;

    return AG_SF_OK;
}
