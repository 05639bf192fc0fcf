/* Questions about a request target: a path and a query, still encoded. */

#ifndef AG_TARGET_H
#define AG_TARGET_H

#include "core/str.h"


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

/* Decodes as a form does.  Names match in any letter case, values exactly. */
ag_target_args_t ag_target_count_args(ag_str_t target, ag_str_t name,
                                      ag_str_t value);

#endif /* AG_TARGET_H */
