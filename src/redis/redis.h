/*
 * An asynchronous client for Redis or Valkey: one server, Sentinel or Cluster.
 *
 * The commands of one turn of the event loop leave in one write.  A command is
 * never sent again once it may have run.  After a timeout a server counts as
 * down, and commands for it fail at once until a probe has been answered.
 */

#ifndef NGX_AG_REDIS_H
#define NGX_AG_REDIS_H

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>
#include <ngx_thread_pool.h>

#include "core/redis_url.h"

#include <hiredis/hiredis.h>


#define NGX_AG_REDIS_SHA_LEN 40

typedef struct ngx_ag_redis_s ngx_ag_redis_t;

typedef struct {
    ngx_array_t urls;     /* of ag_redis_url_t; the first has the settings */
    ag_str_t    sentinel; /* the primary's name; empty without Sentinel */
    bool        cluster;
    ag_str_t    password; /* for the data servers, in place of the URL's */
    ngx_msec_t  timeout;
    bool        durable; /* a careful client shuns a server that can forget */

    /* Runs a task on a thread, to look a name up. */
    ngx_int_t (*post)(ngx_thread_task_t *task);

#if (NGX_SSL)
    ngx_ssl_t ssl;
#endif
} ngx_ag_redis_conf_t;

typedef struct {
    ag_str_t source;
    u_char   sha[NGX_AG_REDIS_SHA_LEN]; /* filled in on first use */
    bool plain; /* no script at all: "source" names a command with one key */
} ngx_ag_redis_script_t;

/* The reply is NULL after any failure, and is freed when this returns. */
typedef void (*ngx_ag_redis_handler_pt)(void *data, const redisReply *reply);

/* One run of a script.  On Cluster all its keys must lie in one slot. */
typedef struct {
    ngx_ag_redis_script_t *script;
    const ag_str_t *words; /* the keys, at least one, then the arguments */
    size_t          nwords;
    size_t          nkeys;

    ngx_ag_redis_handler_pt handler; /* may be NULL */
    void                   *data;

    /*
     * A reply of 1 means "written", and comes only once a replica has that too.
     */
    bool confirm;

    bool background; /* a worker that is quitting need not wait for it */
} ngx_ag_redis_call_t;

typedef enum {
    NGX_AG_REDIS_ROUTE_CHANGED = 0, /* a server has come, gone or moved */
    NGX_AG_REDIS_SERVER_SILENT,     /* one that was up has timed out */
    NGX_AG_REDIS_COMMAND_FAILED
} ngx_ag_redis_event_t;

/* "server" is the same number for that server in every process. */
typedef void (*ngx_ag_redis_observer_pt)(ngx_ag_redis_event_t event,
                                         uint32_t             server);


/* Empty for a reply that has none. */
static ngx_inline ag_str_t
ngx_ag_redis_text(const redisReply *reply)
{
    return ag_str(reply->str, reply->len);
}


/*
 * In a worker; it begins to connect.  Only a "careful" client can confirm,
 * which holds up its other commands.  NULL when there is no memory.
 */
ngx_ag_redis_t *ngx_ag_redis_create(const ngx_ag_redis_conf_t *conf,
                                    ngx_ag_redis_observer_pt   observer,
                                    bool                       careful);

/* Fails what is pending. */
void ngx_ag_redis_destroy(ngx_ag_redis_t *redis);

/* At exit, once every client and every thread is gone. */
void ngx_ag_redis_finish_lookups(void);

/*
 * Copies the words.  After NGX_OK the handler is called once, and never from
 * within this call.  After NGX_DECLINED nothing was sent, and it is not called.
 */
ngx_int_t ngx_ag_redis_call(ngx_ag_redis_t            *redis,
                            const ngx_ag_redis_call_t *call);

/* Writes now what would leave at the end of this turn.  Not from a handler. */
void ngx_ag_redis_flush(ngx_ag_redis_t *redis);

/* Another process found it silent, so it counts as down until it answers. */
void ngx_ag_redis_suspect(ngx_ag_redis_t *redis, uint32_t server);

/* Whether every server that holds data is connected. */
bool ngx_ag_redis_is_up(const ngx_ag_redis_t *redis);

/* Whether a first attempt to find or reach a server is still under way. */
bool ngx_ag_redis_is_arriving(const ngx_ag_redis_t *redis);

#endif /* NGX_AG_REDIS_H */
