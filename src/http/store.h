/* What the workers share: one zone of memory, and the state directory. */

#ifndef NGX_HTTP_AG_STORE_H
#define NGX_HTTP_AG_STORE_H

#include "core/error.h"
#include "core/table.h"
#include "http/bridge.h"


/* The parts that keep structures of their own in the zone's slab. */
typedef enum {
    NGX_HTTP_AG_ROOT_SOURCES = 0,
    NGX_HTTP_AG_ROOT_METRICS,
    NGX_HTTP_AG_ROOT_NOTIFY,
    NGX_HTTP_AG_ROOT_TRAFFIC,
    NGX_HTTP_AG_ROOT_COUNT
} ngx_http_ag_root_t;

/* It lies in the zone.  The table and the slab are used under its lock. */
typedef struct {
    ngx_slab_pool_t *slab;
    size_t           slab_size;
    ag_table_t       table;
    ngx_atomic_t     serial; /* of reservations */
    ag_table_key_t   seed;
    void            *roots[NGX_HTTP_AG_ROOT_COUNT];

    /* How often a worker has found a Redis server silent, and which last. */
    ngx_atomic_t      silences;
    volatile uint32_t silent_server;
} ngx_http_ag_store_t;


/* Set in a worker whose configuration uses the module. */
extern ngx_http_ag_store_t *ngx_http_ag_store;


/* False too in nginx's cache manager and loader, which serve no requests. */
static ngx_inline bool
ngx_http_ag_store_serves(void)
{
    return ngx_http_ag_store && ngx_process != NGX_PROCESS_HELPER;
}


static ngx_inline void
ngx_http_ag_store_lock(void)
{
    ngx_shmtx_lock(&ngx_http_ag_store->slab->mutex);
}


static ngx_inline void
ngx_http_ag_store_unlock(void)
{
    ngx_shmtx_unlock(&ngx_http_ag_store->slab->mutex);
}


/*
 * A key for these parts, the first of which says what kind of thing it names.
 */
ag_table_key_t ngx_http_ag_store_key(const ag_str_t *parts, size_t count);

/* A part's structure, all zeros when new.  NULL when the slab is full. */
void *ngx_http_ag_store_root(ngx_http_ag_root_t root, size_t size);

/*
 * The state directory, once the http block is read.  For one who "writes",
 * nginx makes it and gives it to the workers' user.  NULL on failure.
 */
const char *ngx_http_ag_store_directory(ngx_conf_t *cf, bool writes);

/* The same, made now, for what must be put there while nginx loads. */
const char *ngx_http_ag_store_make_directory(ngx_conf_t *cf, ag_error_t *error);

#endif /* NGX_HTTP_AG_STORE_H */
