/*
 * The lines of several logs, plain or gzip, in the order of their first times.
 */

#ifndef AG_LOG_INPUT_H
#define AG_LOG_INPUT_H

#include "cli/command.h"
#include "cli/log/progress.h"
#include "cli/log/stream.h"
#include "core/error.h"


#define AG_LOG_MAX_LINE ((size_t) 4 << 20)

/* For a command's "operands"; none, like "-", is standard input. */
#define AG_LOG_OPERANDS "[LOG]..."

typedef struct {
    const char *file;  /* escaped as in JSON, and so fit for a terminal */
    uint64_t    line;  /* from 1; 0 for the file as a whole */
    uint64_t    order; /* grows from line to line, across the files */
} ag_log_place_t;

typedef enum {
    AG_LOG_INPUT_END = 0,
    AG_LOG_INPUT_LINE,
    AG_LOG_INPUT_EMPTY,  /* a file has ended without a line */
    AG_LOG_INPUT_PROBLEM /* a line, or the rest of a file, cannot be read */
} ag_log_input_event_t;

typedef struct ag_log_file_s ag_log_file_t;

typedef struct {
    ag_log_place_t place;
    ag_str_t       text;       /* lasts until the next call */
    bool           unfinished; /* no line feed has followed it */
    ag_error_t     problem;
    size_t         nfiles;

    /* Private. */
    ag_log_file_t *files;
    size_t         opened;
    ag_stream_t   *stream;
    bool           drained;
    bool           has_lines;
    uint8_t       *buffer;
    ag_str_t       rest;
    uint64_t       done; /* bytes of the earlier files */
    ag_progress_t  progress;
} ag_log_input_t;


/* The logs are the call's operands.  Fails if one of them cannot be opened. */
bool ag_log_input_open(ag_log_input_t *input, const ag_call_t *call,
                       ag_error_t *error);

/*
 * Passes over blank lines, byte order marks and carriage returns.  All is
 * closed once it has given AG_LOG_INPUT_END.
 */
ag_log_input_event_t ag_log_input_next(ag_log_input_t *input);

/* FILE:LINE, or FILE alone. */
void ag_log_place_print(FILE *out, const ag_log_place_t *place);

#endif /* AG_LOG_INPUT_H */
