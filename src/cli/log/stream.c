#include "cli/log/stream.h"
#include "cli/command.h"

#include <errno.h>
#include <stdlib.h>


#define AG_GZIP_FIRST_BYTE 0x1f
#define AG_GZIP_WINDOW     (MAX_WBITS + 16)


ag_stream_t *
ag_stream_open(const char *path)
{
    FILE        *file = path ? fopen(path, "rbe") : stdin;
    ag_stream_t *stream;

    if (file == NULL) {
        return NULL;
    }

    stream = ag_command_need(calloc(1, sizeof(ag_stream_t)));
    stream->file = file;
    stream->packed = (ungetc(getc(file), file) == AG_GZIP_FIRST_BYTE);

    if (stream->packed && inflateInit2(&stream->zlib, AG_GZIP_WINDOW) != Z_OK) {
        stream->fault = "zlib cannot start";
    }

    return stream;
}


static size_t
ag_stream_read_file(ag_stream_t *stream, uint8_t *out, size_t size)
{
    size = fread(out, 1, size, stream->file);
    stream->offset += size;

    if (ferror(stream->file)) {
        stream->fault = strerror(errno);
    }

    return size;
}


/* False at the end of the file. */
static bool
ag_stream_inflate(ag_stream_t *stream)
{
    int       code;
    z_stream *zlib = &stream->zlib;
    bool      between_members = (zlib->total_in == 0);

    if (zlib->avail_in == 0) {
        zlib->next_in = stream->input;
        zlib->avail_in = (uInt) ag_stream_read_file(stream, stream->input,
                                                    sizeof(stream->input));
    }

    if (between_members && zlib->avail_in == 0) {
        return false;
    }

    if (between_members && zlib->next_in[0] != AG_GZIP_FIRST_BYTE) {
        stream->fault =
            "the file goes on after its gzip data; name the files one by one";
        return false;
    }

    code = inflate(zlib, Z_NO_FLUSH);

    if (code == Z_STREAM_END) {
        code = inflateReset(zlib);
    }

    if (code != Z_OK && stream->fault == NULL) {
        stream->fault = (code == Z_BUF_ERROR) ? "the gzip data is cut short"
                                              : "the gzip data is damaged";
    }

    return true;
}


size_t
ag_stream_read(ag_stream_t *stream, uint8_t *out, size_t size)
{
    if (!stream->packed) {
        return stream->fault ? 0 : ag_stream_read_file(stream, out, size);
    }

    stream->zlib.next_out = out;
    stream->zlib.avail_out = (uInt) size;

    while (stream->zlib.avail_out && stream->fault == NULL
           && ag_stream_inflate(stream))
    {
        /* void */
    }

    return size - stream->zlib.avail_out;
}


void
ag_stream_close(ag_stream_t *stream)
{
    if (stream->packed) {
        (void) inflateEnd(&stream->zlib);
    }

    if (stream->file != stdin) {
        (void) fclose(stream->file);
    }

    free(stream);
}
