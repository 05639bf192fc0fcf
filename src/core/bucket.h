/*
 * Token buckets in a table.  A bucket is one number, the time at which it will
 * be full again; its "debt" is how far off that is.  A full one has no entry.
 */

#ifndef AG_BUCKET_H
#define AG_BUCKET_H

#include "core/error.h"
#include "core/table.h"


typedef struct {
    int64_t interval; /* for one token to come back */
    int64_t capacity; /* the debt of an empty bucket */
    int64_t burst;
    int64_t window; /* whole seconds in which an empty one fills */
} ag_rate_t;


/* From "20r/s", with s, m, h or d, and a burst. */
bool ag_rate_parse(ag_str_t text, int64_t burst, ag_rate_t *rate,
                   ag_error_t *error);


static inline int64_t
ag_rate_tokens_left(const ag_rate_t *rate, int64_t debt)
{
    return debt < rate->capacity ? (rate->capacity - debt) / rate->interval : 0;
}


/* Takes all the tokens or none.  Either way it gives the debt that is left. */
bool ag_bucket_take(const ag_table_t *table, ag_table_key_t key,
                    const ag_rate_t *rate, int64_t tokens, int64_t now,
                    int64_t *debt);

void ag_bucket_give_back(const ag_table_t *table, ag_table_key_t key,
                         const ag_rate_t *rate, int64_t tokens, int64_t now);

/* Learns that the bucket will be full no sooner than this, or exactly then. */
void ag_bucket_learn(const ag_table_t *table, ag_table_key_t key, int64_t full,
                     bool exactly, int64_t now);

/* Guards the bucket against a flood of new keys, if there is room. */
void ag_bucket_keep(const ag_table_t *table, ag_table_key_t key, int64_t now);

#endif /* AG_BUCKET_H */
