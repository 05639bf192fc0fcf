/*
 * A structured field of each kind.  What is written is read and written alike.
 */

#include "fuzz.h"

#include "core/sf_write.h"


#define MAX_ITEMS 256


static ag_sf_result_t
parse(ag_str_t text, ag_sf_field_t field, const ag_sf_item_t **first)
{
    ag_sf_space_t space = {
        ag_pool_alloc(&unit_pool, MAX_ITEMS * sizeof(ag_sf_item_t)), MAX_ITEMS
    };

    return ag_sf_parse(text, field, &space, first);
}


/* Also drops each shortcut, so that the writer must do all of its work. */
static void
check_items(const ag_sf_item_t *first) /* NOLINT(misc-no-recursion) */
{
    ag_str_t      sent;
    ag_buffer_t   written;
    ag_sf_item_t *item;

    for (item = (ag_sf_item_t *) first; item; item = item->next) {
        assert(item->key.len == 0 || ag_sf_find(first, item->key) == item);

        switch (item->type) {
        case AG_SF_STRING:
        case AG_SF_TOKEN:
        case AG_SF_BYTES:
        case AG_SF_DISPLAY_STRING:
            (void) ag_sf_decode(item,
                                ag_pool_alloc(&unit_pool, item->text.len + 2));
            break;

        case AG_SF_INNER_LIST:
            check_items(item->items);
            break;

        default:
            break;
        }

        check_items(item->params);

        sent = item->canonical;
        item->canonical = ag_literal("");

        written = fuzz_buffer();
        ag_sf_write_value(&written, item);
        assert(sent.len == 0 || ag_str_equal(sent, ag_buffer_text(&written)));
    }
}


static ag_str_t
write_field(const ag_sf_item_t *first)
{
    ag_buffer_t out = fuzz_buffer();

    ag_sf_write_field(&out, first);

    return unit_copy(ag_buffer_text(&out));
}


void
fuzz_one(ag_str_t input)
{
    ag_str_t            written;
    ag_sf_field_t       field;
    const ag_sf_item_t *first;

    for (field = AG_SF_FIELD_ITEM; field <= AG_SF_FIELD_DICTIONARY; field++) {
        if (parse(input, field, &first) != AG_SF_OK) {
            continue;
        }

        written = write_field(first);

        check_items(first);
        assert(ag_str_equal(written, write_field(first)));

        assert(parse(written, field, &first) == AG_SF_OK);
        assert(ag_str_equal(written, write_field(first)));
    }
}
