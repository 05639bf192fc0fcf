/*
 * Named counts over the last day, at three resolutions, in a block of fixed
 * size that is made for shared memory.  It holds no pointers.  The caller
 * locks.
 */

#ifndef AG_HISTORY_H
#define AG_HISTORY_H

#include "core/str.h"


#define AG_HISTORY_NAME_SIZE 191
#define AG_HISTORY_MAX_ROWS  512
#define AG_HISTORY_WINDOWS   3
#define AG_HISTORY_MAX_STEPS 60
#define AG_HISTORY_CELLS     (60 + 60 + 48)

typedef struct {
    const char *name;
    int64_t     step; /* in seconds */
    size_t      steps;
    size_t      first_cell;
} ag_history_window_t;

typedef struct {
    uint8_t len;
    uint8_t data[AG_HISTORY_NAME_SIZE];
} ag_history_name_t;

typedef struct {
    ag_history_name_t name;
    uint32_t          cells[AG_HISTORY_CELLS];
} ag_history_row_t;

/* Apart from the rows, so that a search reads little memory. */
typedef struct {
    uint32_t hash;
    uint32_t weight; /* its counts, halved every hour; 0 for a free row */
    uint32_t news;
    bool     minor;
} ag_history_head_t;

/* All zeros, with a capacity, is an empty one. */
typedef struct {
    size_t            capacity;
    int64_t           now;
    ag_history_head_t heads[AG_HISTORY_MAX_ROWS];
    ag_history_row_t  rows[];
} ag_history_t;

/* "step" is 0 for the window's oldest.  The name lasts only for the call. */
typedef void (*ag_history_visitor_pt)(void *data, ag_str_t name, size_t step,
                                      int64_t count);


/* The shortest first. */
extern const ag_history_window_t ag_history_windows[AG_HISTORY_WINDOWS];


/* The number of the window's oldest step, counted from 1970. */
static inline int64_t
ag_history_first_step(const ag_history_window_t *window, int64_t now)
{
    return now / window->step - (int64_t) window->steps + 1;
}


static inline ag_str_t
ag_history_name_text(const ag_history_name_t *name)
{
    return ag_str(name->data, name->len);
}


/* Joins the parts with tabs.  One that does not fit loses its beginning. */
void ag_history_name(ag_history_name_t *name, const ag_str_t *parts,
                     size_t count);

uint32_t ag_history_hash(const ag_history_name_t *name);

/*
 * Moves on to a time in seconds, and forgets what has left each window.  A
 * clock that is set back by over a minute empties them all.
 */
void ag_history_advance(ag_history_t *history, int64_t now);

/*
 * Counts in the present step.  A new name that finds no free row takes that of
 * the least used one: a minor one if there is any, and no other if it is minor
 * itself.
 */
void ag_history_add(ag_history_t *history, const ag_history_name_t *name,
                    uint32_t count, bool minor);

/* Visits each count in the window that is not 0. */
void ag_history_read(const ag_history_t        *history,
                     const ag_history_window_t *window,
                     ag_history_visitor_pt visit, void *data);

/* Visits what has been added to each name since the last call. */
void ag_history_take_news(ag_history_t *history, ag_history_visitor_pt visit,
                          void *data);

#endif /* AG_HISTORY_H */
