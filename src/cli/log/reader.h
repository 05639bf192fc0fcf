/*
 * The records of several logs.  What is no record gets a message, and is passed
 * over.
 */

#ifndef AG_LOG_READER_H
#define AG_LOG_READER_H

#include "cli/log/record.h"


typedef struct {
    const ag_call_t *call;
    ag_log_input_t   input;
    uint64_t         complaints;
} ag_log_reader_t;


bool ag_log_reader_open(ag_log_reader_t *reader, const ag_call_t *call,
                        ag_error_t *error);

/* The next line that begins and ends as a record does; false after the last. */
bool ag_log_reader_next(ag_log_reader_t *reader, ag_str_t *text);

/* Parses a line, and complains if it is no record. */
bool ag_log_reader_parse(ag_log_reader_t *reader, ag_str_t text,
                         const ag_log_place_t *place, ag_log_record_t *record);

/* Prints "FILE:LINE: CAUSE" to stderr, for the first few, and counts it. */
void ag_log_reader_complain(ag_log_reader_t      *reader,
                            const ag_log_place_t *place, const char *cause);

/* Says how many complaints were not printed.  Any complaint is a finding. */
ag_exit_t ag_log_reader_finish(const ag_log_reader_t *reader);

#endif /* AG_LOG_READER_H */
