/* Bars: of progress, on standard error, and of the charts in tables. */

#ifndef AG_PROGRESS_H
#define AG_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>


typedef struct {
    uint64_t total; /* bytes; 0 if that is not known */
    int64_t  due;
    bool     wanted; /* standard error is a terminal */
    bool     shown;
} ag_progress_t;


ag_progress_t ag_progress_start(void);

/* Shows nothing in a run's first half second. */
void ag_progress_show(ag_progress_t *progress, uint64_t done);

/* Clears the line for a message. */
void ag_progress_hide(ag_progress_t *progress);

/* Any part above zero is visible.  Gives the columns that it has taken. */
int ag_bar_print(FILE *out, uint64_t part, uint64_t whole, int width);

#endif /* AG_PROGRESS_H */
