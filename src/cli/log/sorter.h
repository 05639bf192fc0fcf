/* Sorts more than fits in memory, in runs that a temporary file holds. */

#ifndef AG_SORTER_H
#define AG_SORTER_H

#include "core/error.h"
#include "core/str.h"

#include <stdio.h>


#define AG_SORTER_KEY_SIZE 88

/* Compared as bytes. */
typedef struct {
    uint8_t bytes[AG_SORTER_KEY_SIZE];
} ag_sorter_key_t;

typedef struct ag_sorter_item_s ag_sorter_item_t;
typedef struct ag_sorter_run_s  ag_sorter_run_t;

/* All zeros but for "memory" is an empty one. */
typedef struct {
    size_t memory; /* bytes; no item may be larger */

    /* Private. */
    uint8_t           *arena;
    size_t             used;
    ag_sorter_item_t **items;
    size_t             nitems;
    FILE              *spill;
    ag_sorter_run_t   *runs;
    size_t             nruns;
} ag_sorter_t;

/* The bytes are aligned for any structure, and last for the call. */
typedef bool (*ag_sorter_visit_pt)(void *data, const ag_sorter_key_t *key,
                                   ag_str_t bytes, ag_error_t *error);


/* The item is the parts, one after the other. */
bool ag_sorter_add(ag_sorter_t *sorter, const ag_sorter_key_t *key,
                   const ag_str_t *parts, size_t count, ag_error_t *error);

/* Visits each item in the order of the keys, once.  A visit may fail it. */
bool ag_sorter_drain(ag_sorter_t *sorter, ag_sorter_visit_pt visit, void *data,
                     ag_error_t *error);

void ag_sorter_free(ag_sorter_t *sorter);

#endif /* AG_SORTER_H */
