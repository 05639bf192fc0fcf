/* The requests that a filter chooses, in the order in which they began. */

#ifndef AG_LOG_TIMELINE_H
#define AG_LOG_TIMELINE_H

#include "cli/log/filter.h"
#include "cli/log/reader.h"


/* The records last for the visit. */
typedef struct {
    const ag_log_record_t *intent;  /* NULL for a read, or a refused write */
    const ag_log_record_t *outcome; /* NULL if the logs do not have it */
    const ag_log_record_t *first;   /* has the sealed body and signature */
    const ag_log_record_t *last;    /* has the most of all else */
} ag_log_request_t;

typedef void (*ag_log_visit_pt)(void *data, const ag_log_request_t *request);


/*
 * Reads all the logs, then visits each request of which either record matches.
 * Memory is bounded; it fails only if a temporary file does.
 */
bool ag_log_timeline_walk(ag_log_reader_t       *reader,
                          const ag_log_filter_t *filter, ag_log_visit_pt visit,
                          void *data, ag_error_t *error);

#endif /* AG_LOG_TIMELINE_H */
