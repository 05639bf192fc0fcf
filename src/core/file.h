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

/* The same, but fails with EILSEQ on UTF-16, which PowerShell's ">" writes. */
bool ag_file_read_text(const char *path, size_t max_size, ag_file_t *file,
                       ag_error_t *error);

/* Asks for more than the mark, with which random bytes may begin too. */
bool ag_file_is_utf16(ag_str_t content);

/*
 * Writes the parts to a file of mode 0600 and syncs it.  It appears whole or
 * not at all.  Without "replace", an existing file is kept, and errno is
 * EEXIST.
 */
bool ag_file_write(const char *path, const ag_str_t *parts, size_t count,
                   bool replace, ag_error_t *error);

#endif /* AG_FILE_H */
