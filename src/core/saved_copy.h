/*
 * The last good copy of a fetched document, kept in the state directory.
 *
 * Each URL has one file, HOST-HASH.copy, where HASH is the first 32 hex digits
 * of the URL's SHA-256.  It holds this line, then the body as it was fetched:
 *
 *     agent-guard-copy version=1 confirmed=UNIX_TIME length=BYTES url=URL
 */

#ifndef AG_SAVED_COPY_H
#define AG_SAVED_COPY_H

#include "core/file.h"


typedef struct {
    int64_t   confirmed; /* when it was fetched */
    ag_str_t  body;      /* inside file.content */
    ag_file_t file;
} ag_saved_copy_t;

typedef enum {
    AG_SAVED_COPY_OK = 0,
    AG_SAVED_COPY_NONE,
    AG_SAVED_COPY_BAD /* unreadable, damaged, or of an unknown version */
} ag_saved_copy_result_t;


bool ag_saved_copy_write(const char *directory, const char *url,
                         int64_t confirmed, ag_str_t body, ag_error_t *error);

/* After AG_SAVED_COPY_OK the caller frees copy->file.content.data. */
ag_saved_copy_result_t ag_saved_copy_read(const char *directory,
                                          const char *url, size_t max_size,
                                          ag_saved_copy_t *copy,
                                          ag_error_t      *error);

#endif /* AG_SAVED_COPY_H */
