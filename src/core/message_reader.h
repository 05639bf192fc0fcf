/*
 * Reads a request's fields for its signatures.  Every byte that is scanned or
 * allocated comes out of one allowance, which bounds both the time and the
 * memory that a request can cost.
 */

#ifndef AG_MESSAGE_READER_H
#define AG_MESSAGE_READER_H

#include "core/message.h"
#include "core/pool.h"
#include "core/reason.h"
#include "core/sf.h"


#define AG_READER_ALLOWANCE ((size_t) 256 * 1024)
#define AG_READER_MAX_ITEMS 512 /* in a field, parameters included */

/* What parsing a byte takes from the allowance; copying it takes 1. */
#define AG_READER_PARSE_COST 4

/* Enough for ordinary requests to need no items from the pool. */
#define AG_READER_OWN_ITEMS 48

typedef struct {
    const ag_message_t *message;
    ag_pool_t           pool;      /* within the allowance; has no "defer" */
    bool                no_memory; /* the caller's pool has refused */

    const ag_pool_t *parent;
    size_t           allowance;
    ag_sf_space_t    space;
    ag_sf_item_t     items[AG_READER_OWN_ITEMS];
} ag_reader_t;


/* The reader must stay where it is for as long as its items are in use. */
void ag_reader_init(ag_reader_t *reader, const ag_pool_t *pool,
                    const ag_message_t *message);

/* False, and nothing is spent, when less is left. */
bool ag_reader_spend(ag_reader_t *reader, size_t bytes);

/*
 * The next line of a field, trimmed; false after the last.  *at starts as 0.
 * Spends nothing, so call ag_reader_field() first.
 */
bool ag_reader_line(const ag_reader_t *reader, ag_str_t name, size_t *at,
                    ag_str_t *line);

/*
 * The following return AG_REASON_NONE, AG_REASON_SIGNATURE_TOO_LARGE, or the
 * fault that they name.
 */

/* A field's lines, joined with ", ".  AG_REASON_COMPONENT_MISSING. */
ag_reason_t ag_reader_field(ag_reader_t *reader, ag_str_t name,
                            ag_str_t *value);

/* As ag_sf_parse(), for a value just read.  The fault is "malformed". */
ag_reason_t ag_reader_parse(ag_reader_t *reader, ag_str_t value,
                            ag_sf_field_t field, ag_reason_t malformed,
                            const ag_sf_item_t **first);

/* As ag_sf_decode(), with a copy only where one is needed. */
ag_reason_t ag_reader_decode(ag_reader_t *reader, const ag_sf_item_t *item,
                             ag_str_t *value);

#endif /* AG_MESSAGE_READER_H */
