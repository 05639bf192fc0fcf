/* The machine's bans, and what the files of this folder share. */

#ifndef NGX_HTTP_AG_LOCKDOWN_MODULE_H
#define NGX_HTTP_AG_LOCKDOWN_MODULE_H

#include "core/ban_list.h"
#include "http/api.h"
#include "http/metrics.h"


/* A server's own configuration is an array of its names. */
typedef struct {
    ngx_shm_zone_t *zone;
    char           *path;
    bool            has_sessions;
    bool            has_accounts;
} ngx_http_ag_lockdown_conf_t;

/* How far the machine has read Redis's list, and the last nonce there. */
typedef struct {
    size_t position;
    size_t mark_len;
    u_char mark[AG_SEAL_NONCE];
} ngx_http_ag_ban_cursor_t;

/* It lies in a zone of its own, and changes under that zone's lock. */
typedef struct {
    ngx_shmtx_t *mutex;

    ngx_http_ag_ban_cursor_t cursor;
    volatile ngx_msec_t      polled;

    uint64_t  saved;    /* the list's "changes" that the file has */
    uint32_t  saved_in; /* a hash of its path, which a reload can change */
    ngx_pid_t saver;
    time_t    save_failed; /* when; 0 after a success */

    ag_ban_list_t list;
} ngx_http_ag_bans_t;

/* A call of the API, from its request to its answer. */
typedef struct ngx_http_ag_ban_call_s ngx_http_ag_ban_call_t;

typedef void (*ngx_http_ag_ban_step_pt)(ngx_http_ag_ban_call_t *bc);

struct ngx_http_ag_ban_call_s {
    ngx_http_ag_api_call_t *call;
    ag_ban_t                ban;

    /*
     * Makes the change under the lock, unless it stands: before Redis is asked,
     * so that an outage delays nothing, and once more with what Redis knew.
     */
    void (*change)(ngx_http_ag_ban_call_t *bc, ag_ban_list_t *list);

    ngx_http_ag_ban_step_pt answer;
    const char             *warning;

    bool made;
    bool shared;
    bool waits_for_disk;

    /* While it waits. */
    ngx_queue_t             link;
    ngx_http_ag_ban_step_pt next;
    uint64_t                since;
};


extern ngx_module_t          ngx_http_ag_lockdown_module;
extern ngx_http_ag_bans_t   *ngx_http_ag_bans;
extern ngx_http_ag_counter_t ngx_http_ag_ban_refusals;

extern const ngx_http_ag_api_route_t ngx_http_ag_lockdown_routes[];
extern const ngx_http_ag_api_route_t ngx_http_ag_block_routes[];


static ngx_inline ag_ban_list_t *
ngx_http_ag_bans_lock(void)
{
    ngx_shmtx_lock(ngx_http_ag_bans->mutex);

    return &ngx_http_ag_bans->list;
}


static ngx_inline void
ngx_http_ag_bans_unlock(void)
{
    ngx_shmtx_unlock(ngx_http_ag_bans->mutex);
}


/* call.c */

/* NULL once it has failed the call. */
ngx_http_ag_ban_call_t *ngx_http_ag_ban_call(ngx_http_ag_api_call_t *call);

/* Reads "ttl" into bc->ban.  False once it has failed the call. */
bool ngx_http_ag_ban_call_ttl(ngx_http_ag_ban_call_t *bc, time_t max);

/* Changes, shares, saves and answers. */
void ngx_http_ag_ban_call_run(ngx_http_ag_ban_call_t *bc);

/* For a "change", under the lock: adds bc->ban, or fails the call. */
void ngx_http_ag_ban_call_add(ngx_http_ag_ban_call_t *bc, ag_ban_list_t *list);

/* Sets going the calls of a queue that have waited since then or earlier. */
void ngx_http_ag_ban_calls_resume(ngx_queue_t *queue, uint64_t since,
                                  bool shared);

/* Adds "expires" and "change" to an object, and gives it. */
json_t *ngx_http_ag_ban_describe(ngx_http_ag_api_call_t *call,
                                 const ag_ban_t *ban, json_t *object);

/* Adds "shared" and "warning" to an object, and answers with it. */
void ngx_http_ag_ban_call_answer(ngx_http_ag_ban_call_t *bc, ngx_uint_t status,
                                 json_t *object);

/* share.c: "next" follows once Redis and the machine agree, or cannot. */
void ngx_http_ag_bans_share(ngx_http_ag_ban_call_t *bc);
void ngx_http_ag_bans_poll(void);

/* disk.c: "next" follows once the file has the change, or cannot. */
void ngx_http_ag_bans_await_disk(ngx_http_ag_ban_call_t *bc);
void ngx_http_ag_bans_load(ngx_http_ag_bans_t *bans, const char *path,
                           ngx_log_t *log);
void ngx_http_ag_bans_start_saving(ngx_cycle_t *cycle, const char *path);
void ngx_http_ag_bans_save(void);
void ngx_http_ag_bans_stop_saving(void);

/* enforce.c */
void ngx_http_ag_lockdowns_free(void);

#endif /* NGX_HTTP_AG_LOCKDOWN_MODULE_H */
