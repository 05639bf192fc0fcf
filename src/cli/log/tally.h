/* Counts of texts, in bounded memory, and their tables. */

#ifndef AG_TALLY_H
#define AG_TALLY_H

#include "cli/command.h"


typedef struct {
    const char *name; /* in JSON */
    const char *title;
    size_t      rows; /* at most, on a terminal */

    /* Private. */
    json_t    *counts;
    json_int_t slack; /* by how much a count may fall short */
} ag_tally_t;


/* The text is printable, and escaped as in JSON. */
void ag_tally_add(ag_tally_t *tally, ag_str_t text, json_int_t count);

/* As a table, if it has rows; or as a JSON member, after a comma. */
void ag_tally_print(const ag_tally_t *tally, const ag_call_t *call);

void ag_tally_free(ag_tally_t *tally);

#endif /* AG_TALLY_H */
