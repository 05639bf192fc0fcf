#include "cli/log/sorter.h"
#include "cli/command.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>


struct ag_sorter_item_s {
    ag_sorter_key_t key;
    size_t          len; /* of the bytes that follow */
};

/* Only its first item's key is in memory, however large the items are. */
struct ag_sorter_run_s {
    ag_sorter_item_t first;
    off_t            offset; /* of that item's bytes */
    size_t           left;   /* items, with that one */
};


static const char *
ag_sorter_directory(void)
{
    const char *directory = getenv("TMPDIR");

    return directory && *directory ? directory : "/tmp";
}


static bool
ag_sorter_fail(ag_error_t *error)
{
    return ag_error_set(error,
                        "cannot keep the matches in \"%s\": %s; narrow the "
                        "filters, or set TMPDIR",
                        ag_sorter_directory(), strerror(errno));
}


static FILE *
ag_sorter_make_file(void)
{
    int  fd;
    char path[PATH_MAX];

    (void) snprintf(path, sizeof(path), "%s/" AG_PROGRAM "-XXXXXX",
                    ag_sorter_directory());
    fd = mkstemp(path);

    return fd != -1 && unlink(path) == 0 ? fdopen(fd, "w") : NULL;
}


static int
ag_sorter_compare(const void *one, const void *other)
{
    const ag_sorter_item_t *const *a = one, *const *b = other;

    return memcmp(&(*a)->key, &(*b)->key, sizeof(ag_sorter_key_t));
}


static void
ag_sorter_sort(ag_sorter_t *sorter)
{
    if (sorter->nitems) {
        qsort(sorter->items, sorter->nitems, sizeof(void *), ag_sorter_compare);
    }
}


/* Keeps the runs in falling order: puts the last one where it belongs. */
static void
ag_sorter_place_run(ag_sorter_t *sorter)
{
    size_t          low = 0, high = sorter->nruns - 1, middle;
    ag_sorter_run_t run = sorter->runs[high], *runs = sorter->runs;

    while (low < high) {
        middle = (low + high) / 2;

        if (memcmp(&runs[middle].first.key, &run.first.key,
                   sizeof(ag_sorter_key_t))
            >= 0)
        {
            low = middle + 1;

        } else {
            high = middle;
        }
    }

    memmove(runs + low + 1, runs + low,
            (sorter->nruns - 1 - low) * sizeof(run));
    runs[low] = run;
}


static bool
ag_sorter_spill(ag_sorter_t *sorter)
{
    size_t i;

    if (sorter->spill == NULL && !(sorter->spill = ag_sorter_make_file())) {
        return false;
    }

    ag_sorter_sort(sorter);

    sorter->runs = ag_command_need(
        realloc(sorter->runs, (sorter->nruns + 1) * sizeof(ag_sorter_run_t)));
    sorter->runs[sorter->nruns++] = (ag_sorter_run_t){
        .first = *sorter->items[0],
        .offset = ftello(sorter->spill) + (off_t) sizeof(ag_sorter_item_t),
        .left = sorter->nitems,
    };
    ag_sorter_place_run(sorter);

    for (i = 0; i < sorter->nitems; i++) {
        (void) fwrite(sorter->items[i],
                      sizeof(ag_sorter_item_t) + sorter->items[i]->len, 1,
                      sorter->spill);
    }

    sorter->used = 0;
    sorter->nitems = 0;

    return fflush(sorter->spill) == 0 && !ferror(sorter->spill);
}


bool
ag_sorter_add(ag_sorter_t *sorter, const ag_sorter_key_t *key,
              const ag_str_t *parts, size_t count, ag_error_t *error)
{
    size_t            i, len = 0;
    uint8_t          *p;
    ag_sorter_item_t *item;

    if (sorter->arena == NULL) {
        sorter->arena = ag_command_need(malloc(sorter->memory + sizeof(*item)));
        sorter->items = ag_command_need(
            malloc((sorter->memory / sizeof(*item) + 1) * sizeof(void *)));
    }

    for (i = 0; i < count; i++) {
        len += parts[i].len;
    }

    if (sorter->used + len > sorter->memory && !ag_sorter_spill(sorter)) {
        return ag_sorter_fail(error);
    }

    item = (ag_sorter_item_t *) (sorter->arena + sorter->used);
    *item = (ag_sorter_item_t){ *key, len };

    for (i = 0, p = (uint8_t *) (item + 1); i < count; i++) {
        p = mempcpy(p, parts[i].data, parts[i].len);
    }

    sorter->items[sorter->nitems++] = item;
    sorter->used += (sizeof(*item) + len + sizeof(max_align_t) - 1)
                    & ~(sizeof(max_align_t) - 1);

    return true;
}


static bool
ag_sorter_merge(ag_sorter_t *sorter, ag_sorter_visit_pt visit, void *data,
                ag_error_t *error)
{
    size_t           len, size;
    ag_sorter_run_t *run;

    while (sorter->nruns) {
        run = &sorter->runs[sorter->nruns - 1];
        len = run->first.len;

        /* One read gives this item's bytes and the next one's key. */
        size = len + (--run->left ? sizeof(ag_sorter_item_t) : 0);

        if (pread(fileno(sorter->spill), sorter->arena, size, run->offset)
            != (ssize_t) size)
        {
            return ag_sorter_fail(error);
        }

        if (!visit(data, &run->first.key, ag_str(sorter->arena, len), error)) {
            return false;
        }

        if (run->left == 0) {
            sorter->nruns--;
            continue;
        }

        memcpy(&run->first, sorter->arena + len, sizeof(ag_sorter_item_t));
        run->offset += (off_t) size;
        ag_sorter_place_run(sorter);
    }

    return true;
}


bool
ag_sorter_drain(ag_sorter_t *sorter, ag_sorter_visit_pt visit, void *data,
                ag_error_t *error)
{
    size_t                  i;
    const ag_sorter_item_t *item;

    if (sorter->spill) {
        return ag_sorter_spill(sorter)
                   ? ag_sorter_merge(sorter, visit, data, error)
                   : ag_sorter_fail(error);
    }

    ag_sorter_sort(sorter);

    for (i = 0; i < sorter->nitems; i++) {
        item = sorter->items[i];

        if (!visit(data, &item->key, ag_str(item + 1, item->len), error)) {
            return false;
        }
    }

    return true;
}


void
ag_sorter_free(ag_sorter_t *sorter)
{
    if (sorter->spill) {
        (void) fclose(sorter->spill);
    }

    free(sorter->arena);
    free(sorter->items);
    free(sorter->runs);

    *sorter = (ag_sorter_t){ .memory = sorter->memory };
}
