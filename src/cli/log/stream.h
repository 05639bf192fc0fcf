/*
 * A file's bytes, unpacked if it is gzip.  Not by gzread(), which drops in
 * silence whatever follows the gzip data.
 */

#ifndef AG_STREAM_H
#define AG_STREAM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <zlib.h>


typedef struct {
    uint64_t    offset; /* in the file */
    const char *fault;  /* why it has ended early, or NULL */

    /* Private. */
    FILE    *file;
    bool     packed;
    z_stream zlib;
    uint8_t  input[32768];
} ag_stream_t;


/* Standard input for no path.  NULL, with errno, if it cannot be opened. */
ag_stream_t *ag_stream_open(const char *path);

/* 0 at the end. */
size_t ag_stream_read(ag_stream_t *stream, uint8_t *out, size_t size);

void ag_stream_close(ag_stream_t *stream);

#endif /* AG_STREAM_H */
