/* Questions about a request target: a path and a query, still encoded. */

#ifndef AG_TARGET_H
#define AG_TARGET_H

#include "core/str.h"


/* Ways to read a path, which combine. */
enum {
    AG_DIALECT_PARAMETERS =
        1, /* drops ";parameters", as servlet containers do */
    AG_DIALECT_BACKSLASH = 2, /* takes it for a slash, as IIS does */
    AG_DIALECT_DECODED = 4,   /* the text has no escapes left */
    AG_DIALECT_COUNT = 8
};

typedef struct {
    size_t named;   /* arguments with the name */
    size_t equal;   /* those of them that have the value too */
    size_t recased; /* those of them whose name is in another letter case */
} ag_target_args_t;


/*
 * Whether every server reads the path alike: it has no dot segment, empty
 * segment or backslash, and no escape that could become one.  nginx matches
 * a normalised path but forwards the raw one, so only a plain path may earn
 * a request any favour.
 */
bool ag_target_is_plain(ag_str_t target);

/* Whether an encoded path has what the dialects differ over. */
bool ag_target_has_dialects(ag_str_t path);

/* Decodes and normalises it into "out", which has room for one byte more. */
ag_str_t ag_target_read_path(ag_str_t path, unsigned dialect, uint8_t *out);

/* Takes one byte, decoded as a form's is, from text that is not empty. */
uint8_t ag_target_take_form(ag_str_t *text);

/* Decodes as a form does.  Names match in any letter case, values exactly. */
ag_target_args_t ag_target_count_args(ag_str_t target, ag_str_t name,
                                      ag_str_t value);

#endif /* AG_TARGET_H */
