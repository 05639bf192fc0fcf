#include "cli/log/progress.h"
#include "core/clock.h"

#include <inttypes.h>
#include <langinfo.h>
#include <string.h>
#include <time.h>
#include <unistd.h>


#define AG_PROGRESS_AFTER (500 * AG_MILLISECOND)
#define AG_PROGRESS_EVERY (100 * AG_MILLISECOND)
#define AG_PROGRESS_WIDTH 30
#define AG_MEGABYTE       1000000

#define AG_CLEAR_LINE "\r\033[K"


static int64_t
ag_progress_now(void)
{
    struct timespec now;

    (void) clock_gettime(CLOCK_MONOTONIC, &now);

    return now.tv_sec * AG_SECOND + now.tv_nsec;
}


ag_progress_t
ag_progress_start(void)
{
    return (ag_progress_t){ .due = ag_progress_now() + AG_PROGRESS_AFTER,
                            .wanted = isatty(STDERR_FILENO) };
}


void
ag_progress_show(ag_progress_t *progress, uint64_t done)
{
    int     taken;
    int64_t now = ag_progress_now();

    if (now < progress->due) {
        return;
    }

    progress->due = now + AG_PROGRESS_EVERY;
    progress->shown = true;

    (void) fputs(AG_CLEAR_LINE, stderr);

    if (done <= progress->total) {
        (void) fputc('[', stderr);
        taken = ag_bar_print(stderr, done, progress->total, AG_PROGRESS_WIDTH);
        (void) fprintf(stderr, "%*s] %3" PRIu64 "%%  ",
                       AG_PROGRESS_WIDTH - taken, "",
                       done ? done * 100 / progress->total : 0);
    }

    (void) fprintf(stderr, "%" PRIu64 " MB", done / AG_MEGABYTE);
}


void
ag_progress_hide(ag_progress_t *progress)
{
    if (progress->shown) {
        progress->shown = false;
        (void) fputs(AG_CLEAR_LINE, stderr);
    }
}


int
ag_bar_print(FILE *out, uint64_t part, uint64_t whole, int width)
{
    int  i, cells;
    bool blocks = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;

    cells = part ? (int) ((part * (uint64_t) width + whole - 1) / whole) : 0;

    for (i = 0; i < cells; i++) {
        (void) fputs(blocks ? "\u2587" : "#", out);
    }

    return cells;
}
