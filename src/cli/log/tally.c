#include "cli/log/tally.h"
#include "cli/log/progress.h"

#include <stdlib.h>


#define AG_TALLY_MAX_TEXTS 50000
#define AG_TALLY_BAR_WIDTH 20

typedef struct {
    const char *text;
    json_int_t  count;
} ag_tally_row_t;


/* Misra and Gries: all lose one, so that the rare go and the frequent stay. */
static void
ag_tally_thin(ag_tally_t *tally)
{
    void   *entry, *next;
    json_t *count;

    tally->slack++;

    for (entry = json_object_iter(tally->counts); entry; entry = next) {
        next = json_object_iter_next(tally->counts, entry);
        count = json_object_iter_value(entry);

        if (json_integer_value(count) > 1) {
            json_integer_set(count, json_integer_value(count) - 1);

        } else {
            json_object_del(tally->counts, json_object_iter_key(entry));
        }
    }
}


void
ag_tally_add(ag_tally_t *tally, ag_str_t text, json_int_t count)
{
    json_t *value;

    if (tally->counts == NULL) {
        tally->counts = ag_command_need(json_object());
    }

    value = json_object_getn(tally->counts, (const char *) text.data, text.len);

    if (value) {
        json_integer_set(value, json_integer_value(value) + count);

    } else if (json_object_size(tally->counts) == AG_TALLY_MAX_TEXTS) {
        ag_tally_thin(tally);

    } else {
        json_object_setn_new_nocheck(tally->counts, (const char *) text.data,
                                     text.len,
                                     ag_command_need(json_integer(count)));
    }
}


static int
ag_tally_compare(const void *one, const void *other)
{
    const ag_tally_row_t *a = one, *b = other;

    return a->count == b->count  ? strcmp(a->text, b->text)
           : a->count < b->count ? 1
                                 : -1;
}


static void
ag_tally_print_table(const ag_tally_t *tally, const ag_tally_row_t *rows,
                     size_t count)
{
    int    width;
    size_t i;

    printf("\n%s\n", tally->title);

    for (i = 0; i < count && i < tally->rows; i++) {
        printf("%10lld  ", rows[i].count);

        width = ag_bar_print(stdout, (uint64_t) rows[i].count,
                             (uint64_t) rows[0].count, AG_TALLY_BAR_WIDTH);

        printf("%*s  %s%s\n", AG_TALLY_BAR_WIDTH - width, "", rows[i].text,
               rows[i].count ? "" : " (none of these requests)");
    }

    if (i < count) {
        printf("%*s... and %zu more\n", AG_TALLY_BAR_WIDTH + 14, "", count - i);
    }

    if (tally->slack) {
        printf("%*s(counts may be up to %lld short)\n", AG_TALLY_BAR_WIDTH + 14,
               "", tally->slack);
    }
}


void
ag_tally_print(const ag_tally_t *tally, const ag_call_t *call)
{
    void           *entry;
    size_t          i, count = 0;
    ag_tally_row_t *rows;

    rows = ag_pool_alloc(call->pool, json_object_size(tally->counts)
                                         * sizeof(ag_tally_row_t));

    for (entry = json_object_iter(tally->counts); entry;
         entry = json_object_iter_next(tally->counts, entry))
    {
        rows[count++] = (ag_tally_row_t){ json_object_iter_key(entry),
                                          json_integer_value(
                                              json_object_iter_value(entry)) };
    }

    qsort(rows, count, sizeof(ag_tally_row_t), ag_tally_compare);

    if (!call->json) {
        if (count) {
            ag_tally_print_table(tally, rows, count);
        }

        return;
    }

    printf(",\n\"%s\":{\"slack\":%lld,\"counts\":{", tally->name, tally->slack);

    for (i = 0; i < count; i++) {
        printf("%s\"%s\":%lld", i ? "," : "", rows[i].text, rows[i].count);
    }

    printf("}}");
}


void
ag_tally_free(ag_tally_t *tally)
{
    json_decref(tally->counts);
}
