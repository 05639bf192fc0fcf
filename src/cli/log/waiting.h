/* Intents whose outcomes are yet to be read.  The oldest go when it is full. */

#ifndef AG_LOG_WAITING_H
#define AG_LOG_WAITING_H

#include "cli/log/record.h"

#include <sys/queue.h>


typedef struct ag_log_intent_s {
    ag_str_t       id;
    ag_str_t       text;
    ag_log_place_t place;
    bool           matches;

    TAILQ_ENTRY(ag_log_intent_s) queue;
} ag_log_intent_t;

/* All zeros is an empty one. */
typedef struct {
    void  *tree;
    size_t size;

    TAILQ_HEAD(, ag_log_intent_s) queue;
} ag_log_waiting_t;


/* Copies the line. */
void ag_log_waiting_add(ag_log_waiting_t *waiting, ag_str_t text,
                        const ag_log_place_t *place, bool matches);

/* The intent of that outcome, for the caller to free(), or NULL. */
ag_log_intent_t *ag_log_waiting_take(ag_log_waiting_t *waiting,
                                     ag_str_t          outcome);

void ag_log_waiting_free(ag_log_waiting_t *waiting);

#endif /* AG_LOG_WAITING_H */
