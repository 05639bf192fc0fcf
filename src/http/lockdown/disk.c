/*
 * The file "bans" in the state directory: a line that names its version, and
 * then the bans as core/ban.h has them.  A thread writes it, whole each time.
 */

#include "core/buffer.h"
#include "core/file.h"
#include "http/lockdown/module.h"
#include "http/thread.h"


#define NGX_HTTP_AG_BANS_HEADER "agent-guard-bans version=1\n"

/* Seconds between attempts after a failure. */
#define NGX_HTTP_AG_BANS_RETRY 2

/* Milliseconds for which an answer waits for a disk that hangs. */
#define NGX_HTTP_AG_BANS_DISK_PATIENCE 10000

static struct {
    const char *path;
    ngx_queue_t calls;
    ngx_msec_t  awaited; /* since when the first of the calls waits */
    time_t      warned;

    /* The write that is under way, while there is a pool. */
    ngx_thread_task_t task;
    ngx_pool_t       *pool;
    ag_str_t          content;
    uint64_t          changes;
    bool              written;
    ag_error_t        error;
} ngx_http_ag_disk;


static uint32_t
ngx_http_ag_disk_hash(const char *path)
{
    return ngx_murmur_hash2((u_char *) path, ngx_strlen(path));
}


void
ngx_http_ag_bans_load(ngx_http_ag_bans_t *bans, const char *path,
                      ngx_log_t *log)
{
    bool       sound;
    int64_t    now = ngx_http_ag_now();
    ag_ban_t   ban;
    ag_str_t   rest, header = ag_string(NGX_HTTP_AG_BANS_HEADER);
    ag_file_t  file;
    ag_error_t error;

    if (!ag_file_read(path, sizeof(ag_ban_list_t), &file, &error)) {
        if (errno != ENOENT) {
            ngx_log_error(
                NGX_LOG_ERR, log, 0,
                "agent guard: cannot restore lockdowns and blocks: %s",
                error.text);
        }

        return;
    }

    sound = ag_str_starts(file.content, header);
    rest = ag_str_skip(file.content, sound ? header.len : 0);

    while (sound && rest.len) {
        sound = ag_ban_read(&rest, &ban)
                && ag_ban_list_merge(&bans->list, &ban, false, now);
    }

    free((void *) file.content.data);

    ag_ban_list_review(&bans->list, now);
    bans->saved = bans->list.changes;
    bans->saved_in = ngx_http_ag_disk_hash(path);

    if (!sound) {
        ngx_log_error(
            NGX_LOG_ERR, log, 0,
            "agent guard: \"%s\" is damaged or of a later version, so "
            "lockdowns and blocks may be missing; %uz were read",
            path, bans->list.remembered);
    }
}


static bool
ngx_http_ag_disk_is_behind(void)
{
    const ngx_http_ag_bans_t *bans = ngx_http_ag_bans;

    return bans->saved != bans->list.changes
           || (bans->saved && !ngx_exiting
               && bans->saved_in
                      != ngx_http_ag_disk_hash(ngx_http_ag_disk.path));
}


/* One worker writes at a time, so that no older file replaces a newer. */
static bool
ngx_http_ag_disk_is_taken(void)
{
    ngx_pid_t saver = ngx_http_ag_bans->saver;

    return saver && saver != ngx_pid && kill(saver, 0) == 0;
}


static bool
ngx_http_ag_disk_prepare(void)
{
    size_t         i;
    u_char         bytes[AG_BAN_SIZE];
    int64_t        now = ngx_http_ag_now();
    ag_ban_t       ban;
    ag_pool_t      pool;
    ag_buffer_t    out;
    ag_ban_list_t *list = ngx_http_ag_bans_lock();

    if (ngx_http_ag_disk_is_behind() && !ngx_http_ag_disk_is_taken()) {
        ngx_http_ag_disk.pool = ngx_create_pool(ngx_pagesize, ngx_cycle->log);
    }

    if (ngx_http_ag_disk.pool == NULL) {
        ngx_http_ag_bans_unlock();
        return false;
    }

    pool = ngx_http_ag_pool(ngx_http_ag_disk.pool);
    out = ag_buffer_create(&pool, ngx_pagesize + 128 * list->remembered);

    ag_buffer_add(&out, ag_literal(NGX_HTTP_AG_BANS_HEADER));

    for (i = 0; i < list->end; i++) {
        if (ag_ban_list_get(list, i, now, &ban)) {
            ag_buffer_add(&out, ag_ban_write(&ban, bytes));
        }
    }

    ngx_http_ag_bans->saver = ngx_pid;
    ngx_http_ag_disk.changes = list->changes;
    ngx_http_ag_bans_unlock();

    ngx_http_ag_disk.content =
        out.failed ? ag_literal("") : ag_buffer_text(&out);
    ngx_http_ag_disk.written =
        ag_error_set(&ngx_http_ag_disk.error, "out of memory or threads");

    return true;
}


static void
ngx_http_ag_disk_write(void *data, ngx_log_t *log)
{
    ngx_http_ag_disk.written =
        ngx_http_ag_disk.content.len
        && ag_file_write(ngx_http_ag_disk.path, &ngx_http_ag_disk.content, 1,
                         true, &ngx_http_ag_disk.error);
}


static void
ngx_http_ag_disk_finish(void)
{
    ngx_destroy_pool(ngx_http_ag_disk.pool);
    ngx_http_ag_disk.pool = NULL;

    (void) ngx_http_ag_bans_lock();

    if (ngx_http_ag_disk.written) {
        ngx_http_ag_bans->saved = ngx_http_ag_disk.changes;
        ngx_http_ag_bans->saved_in =
            ngx_http_ag_disk_hash(ngx_http_ag_disk.path);
    }

    ngx_http_ag_bans->save_failed = ngx_http_ag_disk.written ? 0 : ngx_time();
    ngx_http_ag_bans->saver = 0;

    ngx_http_ag_bans_unlock();

    if (!ngx_http_ag_disk.written
        && ngx_http_ag_warning_due(&ngx_http_ag_disk.warned))
    {
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                      "agent guard: cannot save lockdowns and blocks, which a "
                      "restart may then lose: %s",
                      ngx_http_ag_disk.error.text);
    }
}


static void
ngx_http_ag_disk_resume(void)
{
    bool hopeless = ngx_http_ag_bans->save_failed
                    || ngx_current_msec - ngx_http_ag_disk.awaited
                           > NGX_HTTP_AG_BANS_DISK_PATIENCE;

    ngx_http_ag_ban_calls_resume(
        &ngx_http_ag_disk.calls,
        hopeless ? UINT64_MAX : ngx_http_ag_bans->saved, true);
}


static void
ngx_http_ag_disk_done(ngx_event_t *ev)
{
    ngx_http_ag_disk_finish();
    ngx_http_ag_disk_resume();

    if (!ngx_queue_empty(&ngx_http_ag_disk.calls)) {
        ngx_http_ag_bans_save();
    }
}


void
ngx_http_ag_bans_save(void)
{
    if (ngx_http_ag_disk_is_behind() && ngx_http_ag_disk.pool == NULL
        && ngx_time() - ngx_http_ag_bans->save_failed >= NGX_HTTP_AG_BANS_RETRY
        && ngx_http_ag_disk_prepare()
        && ngx_http_ag_thread_post(&ngx_http_ag_disk.task) != NGX_OK)
    {
        ngx_http_ag_disk_finish();
    }

    ngx_http_ag_disk_resume();
}


void
ngx_http_ag_bans_await_disk(ngx_http_ag_ban_call_t *bc)
{
    if (ngx_queue_empty(&ngx_http_ag_disk.calls)) {
        ngx_http_ag_disk.awaited = ngx_current_msec;
    }

    bc->since = ngx_http_ag_bans->list.changes;
    ngx_queue_insert_tail(&ngx_http_ag_disk.calls, &bc->link);

    ngx_http_ag_bans_save();
}


void
ngx_http_ag_bans_start_saving(ngx_cycle_t *cycle, const char *path)
{
    ngx_queue_init(&ngx_http_ag_disk.calls);

    ngx_http_ag_disk.path = path;

    ngx_http_ag_disk.task.handler = ngx_http_ag_disk_write;
    ngx_http_ag_disk.task.event.handler = ngx_http_ag_disk_done;
    ngx_http_ag_disk.task.event.data = cycle;
    ngx_http_ag_disk.task.event.log = cycle->log;
}


/* The thread has ended by now. */
void
ngx_http_ag_bans_stop_saving(void)
{
    if (ngx_http_ag_disk.pool) {
        ngx_http_ag_disk_finish();
    }

    while (ngx_http_ag_disk_prepare()) {
        ngx_http_ag_disk_write(NULL, ngx_cycle->log);
        ngx_http_ag_disk_finish();

        if (!ngx_http_ag_disk.written) {
            break;
        }
    }
}
