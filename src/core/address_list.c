#include "core/address_list.h"

#include "core/ascii.h"

#include <jansson.h>
#include <limits.h>
#include <stdlib.h>


#define AG_LIST_MIN_IPV4_PREFIX 8
#define AG_LIST_MIN_IPV6_PREFIX 16

/* Longer than any prefix, so what is cut to this length stays invalid. */
#define AG_LIST_ENTRY_MAX 64

#define AG_LIST_FIRST_CAPACITY 64

#define AG_LIST_ALNUM (AG_ASCII_LETTER | AG_ASCII_DIGIT)

/* A repeated key would hide entries; a huge number in another does no harm. */
#define AG_LIST_JSON_FLAGS (JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL)

#define AG_BOM              "\xef\xbb\xbf"
#define AG_ZERO_WIDTH_SPACE "\xe2\x80\x8b"
#define AG_NO_BREAK_SPACE   "\xc2\xa0"

#define AG_ENTITY_MAX sizeof("&#x0000200b;")


typedef struct {
    ag_range_t *items;
    size_t      count;
    size_t      capacity;
    ag_error_t *error;
} ag_list_t;


static const char *const ag_list_entry_keys[] = {
    "ipv4Prefix", "ipv6Prefix", "ip_prefix", "ipv4_prefix", "ipv6_prefix",
    "ip_address", "ip",         "cidr",      "prefix",
};


/* Drops the word from the start of the text, if it is there. */
static bool
ag_list_take(ag_str_t *text, ag_str_t word)
{
    if (!ag_str_starts(*text, word)) {
        return false;
    }

    *text = ag_str_skip(*text, word.len);

    return true;
}


/* Drops all up to the end of the word; false when the text ends first. */
static bool
ag_list_take_through(ag_str_t *text, ag_str_t word)
{
    for (; text->len > 0; *text = ag_str_skip(*text, 1)) {
        if (ag_list_take(text, word)) {
            return true;
        }
    }

    return false;
}


/* Drops what cannot be seen, and says whether any of it had a width. */
static bool
ag_list_take_blanks(ag_str_t *text)
{
    bool gap;

    gap = false;

    while (text->len > 0) {
        if (text->data[0] == ' '
            || (text->data[0] >= '\t' && text->data[0] <= '\r')) {
            *text = ag_str_skip(*text, 1);
            gap = true;

        } else if (ag_list_take(text, ag_literal(AG_NO_BREAK_SPACE))) {
            gap = true;

        } else if (!ag_list_take(text, ag_literal(AG_ZERO_WIDTH_SPACE))
                   && !ag_list_take(text, ag_literal(AG_BOM)))
        {
            break;
        }
    }

    return gap;
}


/*
 * Copies an entry without its blanks.  A space stays where closing it would
 * make another address, as in "192.0.2.1 24" or "2001:db8:: 32".
 */
static ag_str_t
ag_list_clean(ag_str_t text, uint8_t out[AG_LIST_ENTRY_MAX])
{
    bool   gap;
    size_t len;

    for (len = 0; len + 2 <= AG_LIST_ENTRY_MAX; text = ag_str_skip(text, 1)) {
        gap = ag_list_take_blanks(&text);

        if (text.len == 0) {
            break;
        }

        if (gap && len > 0 && ag_ascii_is(text.data[0], AG_LIST_ALNUM)
            && (ag_ascii_is(out[len - 1], AG_LIST_ALNUM)
                || (len > 1 && out[len - 1] == ':' && out[len - 2] == ':')))
        {
            out[len++] = ' ';
        }

        out[len++] = text.data[0] ? text.data[0] : '?';
    }

    return ag_str(out, len);
}


static bool
ag_list_is_too_wide(ag_range_t range)
{
    uint64_t high, low;

    high = range.first.high ^ range.last.high;
    low = range.first.low ^ range.last.low;

    /* All of IPv4 lies in ::/64, so "::/16" is held to IPv4's bound. */
    if (range.first.high == 0) {
        return high != 0 || low >> (32 - AG_LIST_MIN_IPV4_PREFIX) != 0;
    }

    return high >> (64 - AG_LIST_MIN_IPV6_PREFIX) != 0;
}


/* A blank adds nothing. */
static bool
ag_list_add(ag_list_t *list, ag_str_t text)
{
    uint8_t    buffer[AG_LIST_ENTRY_MAX];
    ag_range_t range, *grown;

    text = ag_list_clean(text, buffer);

    if (text.len == 0) {
        return true;
    }

    if (!ag_range_parse(text, &range, list->error)) {
        return false;
    }

    if (ag_list_is_too_wide(range)) {
        return ag_error_set(list->error,
                            "\"%.*s\" is too wide to be one operator's; the "
                            "widest is /%d for IPv4 and /%d for IPv6",
                            (int) text.len, (const char *) text.data,
                            AG_LIST_MIN_IPV4_PREFIX, AG_LIST_MIN_IPV6_PREFIX);
    }

    if (list->count == list->capacity) {
        list->capacity = list->count ? 2 * list->count : AG_LIST_FIRST_CAPACITY;

        grown = reallocarray(list->items, list->capacity, sizeof(ag_range_t));
        if (grown == NULL) {
            return ag_error_set(list->error, "out of memory");
        }

        list->items = grown;
    }

    list->items[list->count++] = range;

    return true;
}


/* Puts the place before the cause that is already set. */
static bool
ag_list_fail_at(ag_list_t *list, const char *unit, size_t number)
{
    ag_error_t cause;

    cause = *list->error;

    return ag_error_set(list->error, "%s %zu: %s", unit, number, cause.text);
}


static bool
ag_list_read_text(ag_list_t *list, ag_str_t text)
{
    size_t   number;
    ag_str_t line, part;

    for (number = 1; text.len > 0; number++) {
        line = ag_str_cut(&text, '\n');

        /* A lone CR ends a line too, or a comment would swallow the rest. */
        while (line.len > 0) {
            part = ag_str_cut(&line, '\r');

            if (!ag_list_add(list, ag_str_cut(&part, '#'))) {
                return ag_list_fail_at(list, "line", number);
            }

            number += line.len > 0;
        }
    }

    return true;
}


static bool
ag_list_read_string(ag_list_t *list, const json_t *value)
{
    if (!json_is_string(value)) {
        return ag_error_set(list->error, "an address must be a JSON string");
    }

    return ag_list_add(
        list, ag_str(json_string_value(value), json_string_length(value)));
}


static bool
ag_list_read_entry(ag_list_t *list, const json_t *entry)
{
    size_t        i, before;
    const json_t *value;

    if (!json_is_object(entry)) {
        return ag_list_read_string(list, entry);
    }

    before = list->count;

    for (i = 0; i < ag_countof(ag_list_entry_keys); i++) {
        value = json_object_get(entry, ag_list_entry_keys[i]);

        if (value != NULL && !json_is_null(value)
            && !ag_list_read_string(list, value)) {
            return false;
        }
    }

    return list->count > before
           || ag_error_set(list->error, "no address under a key such as "
                                        "\"ipv4Prefix\" or \"ipv6Prefix\"");
}


static bool
ag_list_read_array(ag_list_t *list, const json_t *array)
{
    size_t i;

    for (i = 0; i < json_array_size(array); i++) {
        if (!ag_list_read_entry(list, json_array_get(array, i))) {
            return ag_list_fail_at(list, "entry", i + 1);
        }
    }

    return true;
}


static bool
ag_list_read_object(ag_list_t *list, const json_t *object, ag_str_t member)
{
    const json_t *array;

    array = json_object_getn(object, (const char *) member.data, member.len);

    if (!json_is_array(array)) {
        return ag_error_set(list->error, "the JSON has no array \"%.*s\"",
                            (int) member.len, (const char *) member.data);
    }

    if (!ag_list_read_array(list, array)) {
        return false;
    }

    /* AWS keeps IPv6 in an array of its own. */
    return !ag_str_equal(member, ag_literal("prefixes"))
           || ag_list_read_array(list,
                                 json_object_get(object, "ipv6_prefixes"));
}


/* Reads the JSON at the start of the text, and drops it. */
static bool
ag_list_read_json(ag_list_t *list, ag_str_t *text, ag_str_t member,
                  size_t flags)
{
    bool         valid;
    json_t      *root;
    json_error_t problem;

    root = json_loadb((const char *) text->data, text->len,
                      AG_LIST_JSON_FLAGS | flags, &problem);
    if (root == NULL) {
        return ag_error_set(list->error, "line %d of the JSON: %s",
                            problem.line, problem.text);
    }

    *text = ag_str_skip(*text, (size_t) problem.position);

    valid = json_is_array(root) ? ag_list_read_array(list, root)
                                : ag_list_read_object(list, root, member);
    json_decref(root);

    return valid;
}


/* Takes "&#34;" or "&#x22;"; beyond ASCII, only blanks matter to a list. */
static bool
ag_list_take_reference(ag_str_t *html, uint8_t *byte)
{
    char          digits[AG_ENTITY_MAX] = "", *end;
    bool          hex;
    ag_str_t      rest;
    unsigned long code;

    rest = *html;

    if (!ag_list_take(&rest, ag_literal("&#"))) {
        return false;
    }

    memcpy(digits, rest.data,
           rest.len < sizeof(digits) ? rest.len : sizeof(digits) - 1);

    hex = ag_lower((uint8_t) digits[0]) == 'x';
    code = strtoul(digits + hex, &end, hex ? 16 : 10);

    if (*end != ';') {
        return false;
    }

    *html = ag_str_skip(rest, (size_t) (end + 1 - digits));
    *byte = code <= '~'                        ? (uint8_t) code
            : (code == 0xa0 || code == 0x200b) ? ' '
                                               : '?';

    return true;
}


/* Leaves what a reader of the page would see.  It is never the longer. */
static ag_str_t
ag_list_strip_markup(ag_str_t html, uint8_t *out)
{
    size_t len;

    for (len = 0; html.len > 0;) {
        if (ag_list_take(&html, ag_literal("<!--"))) {
            ag_list_take_through(&html, ag_literal("-->"));

        } else if (ag_list_take(&html, ag_literal("<"))) {
            ag_list_take_through(&html, ag_literal(">"));

        } else if (ag_list_take(&html, ag_literal("&quot;"))) {
            out[len++] = '"';

        } else if (ag_list_take(&html, ag_literal("&nbsp;"))
                   || ag_list_take(&html, ag_literal(AG_NO_BREAK_SPACE)))
        {
            out[len++] = ' ';

        } else if (ag_list_take_reference(&html, &out[len])) {
            len++;

        } else {
            out[len++] = html.data[0];
            html = ag_str_skip(html, 1);
        }
    }

    return ag_str(out, len);
}


/* Drops all before the next array that is the value of the member. */
static bool
ag_list_find_array(ag_str_t *text, ag_str_t member)
{
    while (ag_list_take_through(text, ag_literal("\""))) {
        if (!ag_list_take(text, member)
            || !ag_list_take(text, ag_literal("\""))) {
            continue;
        }

        ag_list_take_blanks(text);

        if (ag_list_take(text, ag_literal(":"))) {
            ag_list_take_blanks(text);

            if (ag_str_starts(*text, ag_literal("["))) {
                return true;
            }
        }
    }

    return false;
}


static bool
ag_list_read_html(ag_list_t *list, ag_str_t html, ag_str_t member)
{
    bool     valid;
    uint8_t *buffer;
    ag_str_t text;

    buffer = malloc(html.len);
    if (buffer == NULL) {
        return ag_error_set(list->error, "out of memory");
    }

    text = ag_list_strip_markup(html, buffer);
    valid = true;

    while (valid && ag_list_find_array(&text, member)) {
        valid = ag_list_read_json(list, &text, member, JSON_DISABLE_EOF_CHECK);
    }

    free(buffer);

    if (valid && list->count == 0) {
        return ag_error_set(list->error,
                            "an HTML page with no list of \"%.*s\" in it",
                            (int) member.len, (const char *) member.data);
    }

    return valid;
}


static bool
ag_list_read(ag_list_t *list, ag_str_t text, ag_str_t member)
{
    ag_str_t start;

    /* Jansson counts bytes in an int. */
    if (text.len > INT_MAX) {
        return ag_error_set(list->error, "the list is larger than 2 GB");
    }

    if (ag_str_starts(text, ag_literal("\xff\xfe"))
        || ag_str_starts(text, ag_literal("\xfe\xff")))
    {
        return ag_error_set(list->error,
                            "the list is UTF-16; save it as UTF-8");
    }

    ag_list_take(&text, ag_literal(AG_BOM));

    start = text;
    ag_list_take_blanks(&start);

    switch (start.len ? start.data[0] : '\0') {
    case '{':
    case '[':
        return ag_list_read_json(list, &text, member, 0);

    case '<':
        return ag_list_read_html(list, start, member);

    default:
        return ag_list_read_text(list, text);
    }
}


bool
ag_address_list_parse(ag_str_t text, ag_str_t member, ag_ranges_t *ranges,
                      ag_error_t *error)
{
    ag_list_t list = { .error = error };

    if (!ag_list_read(&list, text,
                      member.len ? member : ag_literal("prefixes"))) {
        free(list.items);
        return false;
    }

    if (list.count == 0) {
        return ag_error_set(error, "the list has no addresses");
    }

    *ranges = ag_ranges_merge(list.items, list.count);

    return true;
}
