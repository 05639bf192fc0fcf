#include "core/log_series.h"
#include "core/ascii.h"
#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>


#define AG_LOG_LOCK_TRIES 1000
#define AG_LOG_LOCK_PAUSE 1000 /* microseconds */

const char *const ag_log_chain_states[3] = { "open", "closed", "dead" };


/* Every byte is written, so that a full disk cannot fault the mapping later. */
static bool
ag_log_series_create(const char *path, ag_error_t *error)
{
    bool             made;
    char             name[AG_LOG_SERIES_LEN + 1];
    uint8_t          random[AG_LOG_SERIES_LEN / 2];
    ag_log_series_t *series;

    series = calloc(1, sizeof(ag_log_series_t));
    if (series == NULL) {
        return ag_error_set(error, "out of memory");
    }

    randombytes_buf(random, sizeof(random));

    memcpy(series->magic, AG_LOG_SERIES_MAGIC, sizeof(AG_LOG_SERIES_MAGIC));
    memcpy(series->name,
           sodium_bin2hex(name, sizeof(name), random, sizeof(random)),
           AG_LOG_SERIES_LEN);

    made =
        ag_file_write(path, &(ag_str_t){ sizeof(*series), (uint8_t *) series },
                      1, false, error)
        || errno == EEXIST;

    free(series);

    return made;
}


static bool
ag_log_series_is_sound(const ag_log_series_t *series)
{
    return memcmp(series->magic, AG_LOG_SERIES_MAGIC,
                  sizeof(AG_LOG_SERIES_MAGIC))
               == 0
           && ag_ascii_all(ag_str(series->name, AG_LOG_SERIES_LEN),
                           AG_ASCII_BASE64);
}


/* A power cut may have left half a line, which must not swallow the next. */
static void
ag_log_series_check_end(ag_log_series_t *series, const char *log)
{
    int                  fd;
    char                 last;
    struct stat          st;
    const ag_log_slot_t *slot;

    /* A write that is under way would look the same. */
    for (slot = series->slots; slot < series->slots + AG_LOG_SERIES_SLOTS;
         slot++) {
        if (slot->number && slot->state == AG_LOG_CHAIN_OPEN
            && kill(slot->pid, 0) == 0) {
            return;
        }
    }

    fd = open(log, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd == -1) {
        return;
    }

    if (fstat(fd, &st) == 0 && pread(fd, &last, 1, st.st_size - 1) == 1) {
        series->torn = (last == '\n') ? 0 : st.st_ino;
    }

    (void) close(fd);
}


ag_log_series_t *
ag_log_series_map(const char *directory, const char *log, ag_error_t *error)
{
    int              fd;
    char             path[PATH_MAX], name[2 * crypto_generichash_BYTES_MIN + 1];
    uint8_t          hash[crypto_generichash_BYTES_MIN];
    struct stat      st;
    ag_log_series_t *series;

    crypto_generichash(hash, sizeof(hash), (const uint8_t *) log, strlen(log),
                       NULL, 0);
    (void) snprintf(path, sizeof(path), "%s/log-%s.chains", directory,
                    sodium_bin2hex(name, sizeof(name), hash, sizeof(hash)));

    if (access(path, F_OK) != 0 && !ag_log_series_create(path, error)) {
        return NULL;
    }

    /* The master is root, and the directory is the workers'. */
    fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd == -1) {
        ag_error_set(error, "cannot open \"%s\": %s", path, strerror(errno));
        return NULL;
    }

    series = (fstat(fd, &st) == 0 && st.st_size == sizeof(ag_log_series_t))
                 ? mmap(NULL, sizeof(ag_log_series_t), PROT_READ | PROT_WRITE,
                        MAP_SHARED, fd, 0)
                 : MAP_FAILED;

    (void) close(fd);

    if (series != MAP_FAILED) {
        if (ag_log_series_is_sound(series)) {
            ag_log_series_check_end(series, log);
            return series;
        }

        ag_log_series_unmap(series);
    }

    ag_error_set(error,
                 "\"%s\" is damaged, or of a later release; remove it to begin "
                 "a new series of chains",
                 path);
    return NULL;
}


void
ag_log_series_unmap(void *series)
{
    (void) munmap(series, sizeof(ag_log_series_t));
}


/* A holder that has died, or is stuck for a second, loses the lock. */
static void
ag_log_series_lock(ag_log_series_t *series)
{
    int64_t  holder;
    unsigned tries;

    for (tries = 0, holder = 0;
         !atomic_compare_exchange_strong(&series->joining, &holder, getpid());
         tries++)
    {
        if (holder > 0 && kill((pid_t) holder, 0) == 0
            && tries < AG_LOG_LOCK_TRIES) {
            holder = 0;
            (void) usleep(AG_LOG_LOCK_PAUSE);
        }
    }
}


/* Notes that it is dead, or that a new and shorter file now has its inode. */
static void
ag_log_slot_tidy(ag_log_series_t *series, ag_log_slot_t *slot,
                 const struct stat *log)
{
    /*
     * An equal pid is from before a restart: this process has closed its own.
     */
    if (slot->state == AG_LOG_CHAIN_OPEN
        && (slot->pid == getpid() || kill(slot->pid, 0) != 0))
    {
        slot->state = AG_LOG_CHAIN_DEAD;
        slot->stamp = ++series->last_stamp;
    }

    if (slot->state != AG_LOG_CHAIN_OPEN && slot->inode == log->st_ino
        && S_ISREG(log->st_mode) && slot->size > (uint64_t) log->st_size)
    {
        slot->inode = 0;
    }
}


ag_log_slot_t *
ag_log_series_join(ag_log_series_t *series, int fd)
{
    uint64_t       file;
    struct stat    log;
    ag_log_slot_t *slot, *own;

    ag_log_series_lock(series);

    if (fstat(fd, &log) != 0) {
        series->joining = 0;
        return NULL;
    }

    if (log.st_size == 0 && series->torn == log.st_ino) {
        series->torn = 0;
    }

    file = series->last_number + 1;
    own = NULL;

    for (slot = series->slots; slot < series->slots + AG_LOG_SERIES_SLOTS;
         slot++) {
        if (slot->number) {
            ag_log_slot_tidy(series, slot, &log);

            if (slot->inode == log.st_ino) {
                file = slot->file;
            }
        }

        if ((slot->number == 0 || slot->state != AG_LOG_CHAIN_OPEN)
            && (own == NULL || slot->stamp < own->stamp))
        {
            own = slot;
        }
    }

    if (own) {
        own->number = 0;
        own->sealed = 0;
        own->file = file;
        own->state = AG_LOG_CHAIN_OPEN;
        own->pid = getpid();
        own->inode = log.st_ino;
        own->size = (uint64_t) log.st_size + 1;
        own->number = ++series->last_number;
    }

    series->joining = 0;

    return own;
}


void
ag_log_series_sealed(ag_log_series_t *series, ag_log_slot_t *own, uint64_t seq,
                     ag_log_chain_state_t state)
{
    own->sealed = seq;
    own->stamp = ++series->last_stamp;
    own->state = state;
}


void
ag_log_series_name_others(const ag_log_series_t *series,
                          const ag_log_slot_t *own, uint64_t since,
                          ag_buffer_t *out)
{
    uint32_t             state;
    uint64_t             number, sealed;
    const char          *comma = "";
    const ag_log_slot_t *slot;

    ag_buffer_add(out, ag_literal("\"others\":["));

    for (slot = series->slots; slot < series->slots + AG_LOG_SERIES_SLOTS;
         slot++) {
        number = slot->number;
        state = slot->state;
        sealed = slot->sealed;

        /*
         * The number is read again, lest the slot have changed hands meanwhile.
         */
        if (slot == own || sealed == 0 || state > AG_LOG_CHAIN_DEAD
            || slot->file != own->file
            || (state != AG_LOG_CHAIN_OPEN && slot->stamp <= since)
            || number == 0 || number != slot->number)
        {
            continue;
        }

        ag_buffer_printf(out, "%s[%" PRIu64 ",%" PRIu64 ",\"%s\"]", comma,
                         number, sealed, ag_log_chain_states[state]);
        comma = ",";
    }

    ag_buffer_add(out, ag_literal("],"));
}
