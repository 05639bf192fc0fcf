/* Turns "agent-guard NOUN VERB" into a call of the admin API, by a table. */

#ifndef AG_VERB_H
#define AG_VERB_H

#include "cli/admin/client.h"
#include "core/buffer.h"


/* A table of them begins with the default, and ends with a NULL name. */
typedef struct {
    const char *name;
    const char *operand; /* its name, if it takes one */
    const char *method;  /* NULL for GET */

    /* The operand goes after "path" and before "suffix". */
    const char *path;
    const char *suffix;

    const char *as; /* the member of the body that the verb's name goes in */

    /*
     * With spaces between.  Each goes by its name into the query of a GET, or
     * else into the body.
     */
    const char *options;

    /* A list is the member named as its path, and is fetched to its end. */
    const char *columns;

    /* Where a list's options are posted instead, if no URL may show them. */
    const char *search;

    void (*show)(ag_buffer_t *out, json_t *answer); /* NULL for its members */
    bool (*is_finding)(const json_t *answer);
} ag_verb_t;


/* For a command whose "data" is such a table. */
ag_exit_t ag_verb_run(const ag_call_t *call);

#endif /* AG_VERB_H */
