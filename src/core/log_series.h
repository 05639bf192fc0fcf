/*
 * The chains of one log on one machine.  It lies in a file of the state
 * directory that every worker maps, and so outlasts crashes and restarts.  Only
 * joining takes a lock: after that a worker writes to its own slot alone.
 *
 * The file is this structure, in the machine's byte order.
 */

#ifndef AG_LOG_SERIES_H
#define AG_LOG_SERIES_H

#include "core/log_line.h"

#include <stdatomic.h>


#define AG_LOG_SERIES_MAGIC "agent-guard chains 1\n"
#define AG_LOG_SERIES_SLOTS 1024

typedef enum {
    AG_LOG_CHAIN_OPEN = 0,
    AG_LOG_CHAIN_CLOSED,
    AG_LOG_CHAIN_DEAD /* its worker has gone without closing it */
} ag_log_chain_state_t;

typedef struct {
    _Atomic uint64_t number; /* 0 while the slot is free or changing hands */
    _Atomic uint64_t sealed; /* the seq of its last seal; 0 before the first */
    _Atomic uint64_t stamp;  /* the series' count of seals at that time */
    _Atomic uint64_t file;   /* the number of the first chain in its file */
    _Atomic uint32_t state;
    _Atomic int32_t  pid;
    _Atomic uint64_t inode;
    _Atomic uint64_t size; /* the file's least, once the chain has opened */
} ag_log_slot_t;

typedef struct {
    char             magic[24];
    uint8_t          name[AG_LOG_SERIES_LEN];
    _Atomic int64_t  joining; /* the pid that holds the lock, or 0 */
    _Atomic uint64_t last_number;
    _Atomic uint64_t last_stamp;
    _Atomic uint64_t torn; /* the inode of a log that ends in mid-line, or 0 */
    _Atomic uint64_t lost; /* records that an ended chain could not own up to */
    ag_log_slot_t    slots[AG_LOG_SERIES_SLOTS];
} ag_log_series_t;


extern const char *const ag_log_chain_states[3];


/*
 * Maps the series of the log at that path, and makes it if need be.  NULL on
 * failure.
 */
ag_log_series_t *ag_log_series_map(const char *directory, const char *log,
                                   ag_error_t *error);

void ag_log_series_unmap(void *series);

/*
 * Gives this process the next chain, in the file that is open as fd.  NULL on
 * failure.
 */
ag_log_slot_t *ag_log_series_join(ag_log_series_t *series, int fd);

/* Publishes a seal that has been written. */
void ag_log_series_sealed(ag_log_series_t *series, ag_log_slot_t *own,
                          uint64_t seq, ag_log_chain_state_t state);

/*
 * Writes "others":[[number,seq,"state"],...], and a comma: the other chains of
 * the same file that are open, or that have ended after the stamp "since".
 */
void ag_log_series_name_others(const ag_log_series_t *series,
                               const ag_log_slot_t *own, uint64_t since,
                               ag_buffer_t *out);

#endif /* AG_LOG_SERIES_H */
