/* Whole files, read and written in one step. */

#ifndef AG_FILE_H
#define AG_FILE_H

#include "core/error.h"
#include "core/str.h"


typedef struct {
    ag_str_t content; /* the caller frees content.data with free() */
    int64_t  modified;
} ag_file_t;


/*
 * A NUL, which is not counted, follows the content.  On failure errno is set
 * too: ENOENT, or EFBIG past max_size, say.
 */
bool ag_file_read(const char *path, size_t max_size, ag_file_t *file,
                  ag_error_t *error);

/*
 * Writes the parts to a file of mode 0600 and syncs it.  It appears whole or
 * not at all.  Without "replace", an existing file is kept, and errno is
 * EEXIST.
 */
bool ag_file_write(const char *path, const ag_str_t *parts, size_t count,
                   bool replace, ag_error_t *error);

#endif /* AG_FILE_H */
