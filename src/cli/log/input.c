#include "cli/log/input.h"
#include "cli/log/record.h"
#include "core/json_text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>


/* Small enough to stay in the processor's cache. */
#define AG_LOG_CHUNK (128 * 1024)
#define AG_LOG_PEEK  4096

struct ag_log_file_s {
    const char *path; /* NULL for standard input */
    const char *name;
    struct stat status;
    char        first_time[AG_LOG_TIME_LEN + 1];
};

static const struct {
    ag_str_t    magic;
    const char *cause;
} ag_log_other_forms[] = {
    { ag_string("\xff\xfe"), "in UTF-16; pipe it through iconv -f UTF-16" },
    { ag_string("\xfe\xff"), "in UTF-16; pipe it through iconv -f UTF-16" },
    { ag_string("\x28\xb5\x2f\xfd"),
      "packed by zstd; pipe it through zstdcat" },
    { ag_string("\xfd\x37zXZ"), "packed by xz; pipe it through xzcat" },
    { ag_string("BZh"), "packed by bzip2; pipe it through bzcat" },
};


/* A pipe can be read only once, so it keeps a time that sorts last. */
static bool
ag_log_file_examine(ag_log_file_t *file)
{
    size_t       n;
    ag_stream_t *stream;
    uint8_t      head[AG_LOG_PEEK];
    ag_str_t     time;

    file->first_time[0] = '~';

    if (file->path == NULL) {
        return fstat(STDIN_FILENO, &file->status) == 0;
    }

    if (stat(file->path, &file->status) != 0) {
        return false;
    }

    if (!S_ISREG(file->status.st_mode)) {
        errno = EISDIR;
        return !S_ISDIR(file->status.st_mode);
    }

    stream = ag_stream_open(file->path);
    if (stream == NULL) {
        return false;
    }

    n = ag_stream_read(stream, head, sizeof(head));
    time = ag_log_peek(ag_str(head, n), ag_literal(AG_LOG_LINE_START));

    if (time.len == AG_LOG_TIME_LEN) {
        memcpy(file->first_time, time.data, time.len);
    }

    ag_stream_close(stream);

    return true;
}


static int
ag_log_file_compare(const void *one, const void *other)
{
    const ag_log_file_t *a = one, *b = other;
    int                  order = strcmp(a->first_time, b->first_time);

    return order ? order : strcmp(a->name, b->name);
}


static bool
ag_log_input_has(const ag_log_input_t *input, const ag_log_file_t *file)
{
    const ag_log_file_t *other;

    for (other = input->files; other < file; other++) {
        if (other->status.st_ino == file->status.st_ino
            && other->status.st_dev == file->status.st_dev)
        {
            return true;
        }
    }

    return false;
}


static bool
ag_log_input_add(ag_log_input_t *input, const ag_pool_t *pool, const char *path,
                 ag_error_t *error)
{
    ag_buffer_t    name = ag_buffer_create(pool, strlen(path) + 2);
    ag_log_file_t *file = &input->files[input->nfiles];

    *file = (ag_log_file_t){ .path = strcmp(path, "-") != 0 ? path : NULL };

    ag_json_escape(&name, ag_cstr(file->path ? path : "(standard input)"));
    ag_buffer_add_byte(&name, '\0');
    file->name = (const char *) name.data;

    if (!ag_log_file_examine(file)) {
        return ag_error_set(error, "cannot read \"%s\": %s", path,
                            strerror(errno));
    }

    /* Patterns such as "*.jsonl agents.*" overlap. */
    if (!ag_log_input_has(input, file)) {
        input->progress.total += (uint64_t) file->status.st_size;
        input->nfiles++;
    }

    return true;
}


bool
ag_log_input_open(ag_log_input_t *input, const ag_call_t *call,
                  ag_error_t *error)
{
    size_t i, count = call->operands.count;

    *input = (ag_log_input_t){
        .files = ag_pool_alloc(call->pool, (count + 1) * sizeof(ag_log_file_t)),
        .buffer = ag_pool_alloc(call->pool, AG_LOG_MAX_LINE + AG_LOG_CHUNK),
        .progress = ag_progress_start(),
    };

    if (count == 0) {
        return isatty(STDIN_FILENO)
                   ? ag_error_set(error, "name a LOG, or pipe one in")
                   : ag_log_input_add(input, call->pool, "-", error);
    }

    for (i = 0; i < count; i++) {
        if (!ag_log_input_add(input, call->pool, call->operands.items[i],
                              error)) {
            return false;
        }
    }

    qsort(input->files, input->nfiles, sizeof(ag_log_file_t),
          ag_log_file_compare);

    return true;
}


/* Reads on behind what is left in the buffer. */
static void
ag_log_input_fill(ag_log_input_t *input)
{
    size_t n;

    if (input->rest.len && input->rest.data != input->buffer) {
        memmove(input->buffer, input->rest.data, input->rest.len);
    }

    n = ag_stream_read(input->stream, input->buffer + input->rest.len,
                       AG_LOG_CHUNK);

    input->drained = (n == 0);
    input->rest = ag_str(input->buffer, input->rest.len + n);

    if (input->progress.wanted) {
        ag_progress_show(&input->progress, input->done + input->stream->offset);
    }
}


static void
ag_log_input_close_file(ag_log_input_t *input)
{
    ag_stream_close(input->stream);

    input->stream = NULL;
    input->done += (uint64_t) input->files[input->opened - 1].status.st_size;
}


static bool
ag_log_input_begin_file(ag_log_input_t *input)
{
    size_t               i;
    const ag_log_file_t *file = &input->files[input->opened++];

    input->place = (ag_log_place_t){ file->name, 0, input->place.order + 1 };
    input->rest.len = 0;
    input->has_lines = false;
    input->stream = ag_stream_open(file->path);

    if (input->stream == NULL) {
        return ag_error_set(&input->problem, "the file cannot be opened: %s",
                            strerror(errno));
    }

    ag_log_input_fill(input);

    for (i = 0; i < ag_countof(ag_log_other_forms); i++) {
        if (ag_str_starts(input->rest, ag_log_other_forms[i].magic)) {
            ag_log_input_close_file(input);

            return ag_error_set(&input->problem, "the file is %s",
                                ag_log_other_forms[i].cause);
        }
    }

    return true;
}


/* Gives AG_LOG_INPUT_END if there is nothing to say of the file. */
static ag_log_input_event_t
ag_log_input_end_file(ag_log_input_t *input)
{
    const char *fault = input->stream->fault;

    ag_log_input_close_file(input);

    if (fault == NULL) {
        input->place.line = 0;
        return input->has_lines ? AG_LOG_INPUT_END : AG_LOG_INPUT_EMPTY;
    }

    ag_error_set(&input->problem, "nothing can be read after this line: %s",
                 fault);

    return AG_LOG_INPUT_PROBLEM;
}


static ag_str_t
ag_log_input_trim(ag_str_t text)
{
    const ag_str_t mark = ag_string("\xef\xbb\xbf");

    if (ag_str_starts(text, mark)) {
        text = ag_str_skip(text, mark.len);
    }

    while (text.len && text.data[text.len - 1]
           && strchr(" \t\r", text.data[text.len - 1]))
    {
        text.len--;
    }

    return text;
}


/* False for a line that is too long, of which nothing is kept. */
static bool
ag_log_input_take_line(ag_log_input_t *input)
{
    bool           fits = true;
    size_t         len = 0;
    const uint8_t *end;

    while (!(end = memchr(input->rest.data + len, '\n', input->rest.len - len))
           && !input->drained)
    {
        if (input->rest.len > AG_LOG_MAX_LINE) {
            input->rest.len = 0;
            fits = false;
        }

        len = input->rest.len;
        ag_log_input_fill(input);
    }

    len = end ? (size_t) (end - input->rest.data) : input->rest.len;

    input->text = ag_log_input_trim(ag_str(input->rest.data, len));
    input->unfinished = (end == NULL);
    input->rest = ag_str_skip(input->rest, len + (end != NULL));
    input->place.line++;
    input->place.order++;
    input->has_lines |= !fits || input->text.len;

    return (fits && len <= AG_LOG_MAX_LINE)
           || ag_error_set(&input->problem,
                           "the line is longer than any record: over %zu MiB",
                           AG_LOG_MAX_LINE >> 20);
}


ag_log_input_event_t
ag_log_input_next(ag_log_input_t *input)
{
    ag_log_input_event_t event = AG_LOG_INPUT_END;

    while (event == AG_LOG_INPUT_END) {
        if (input->stream == NULL) {
            if (input->opened == input->nfiles) {
                ag_progress_hide(&input->progress);
                break;
            }

            if (!ag_log_input_begin_file(input)) {
                event = AG_LOG_INPUT_PROBLEM;
            }

        } else if (input->rest.len == 0 && !input->drained) {
            ag_log_input_fill(input);

        } else if (input->rest.len == 0) {
            event = ag_log_input_end_file(input);

        } else if (!ag_log_input_take_line(input)) {
            event = AG_LOG_INPUT_PROBLEM;

        } else if (input->text.len) {
            event = AG_LOG_INPUT_LINE;
        }
    }

    return event;
}


void
ag_log_place_print(FILE *out, const ag_log_place_t *place)
{
    (void) fputs(place->file, out);

    if (place->line) {
        (void) fprintf(out, ":%" PRIu64, place->line);
    }
}
