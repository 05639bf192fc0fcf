#include "http/store.h"
#include "http/conf.h"
#include "http/module.h"

#include <sodium.h>


#define NGX_HTTP_AG_DEFAULT_MEMORY ((size_t) 32 * 1024 * 1024)
#define NGX_HTTP_AG_MIN_MEMORY     ((size_t) 256 * 1024)

#ifndef NGX_HTTP_AG_STATE_PATH
#define NGX_HTTP_AG_STATE_PATH "/var/lib/nginx/agent-guard"
#endif

typedef struct {
    size_t          size;
    ngx_str_t       directory;
    ngx_shm_zone_t *zone;
} ngx_http_ag_store_conf_t;


extern ngx_module_t ngx_http_ag_store_module;

ngx_http_ag_store_t *ngx_http_ag_store;


ag_table_key_t
ngx_http_ag_store_key(const ag_str_t *parts, size_t count)
{
    return ag_table_key_extend(ngx_http_ag_store->seed, parts, count);
}


void *
ngx_http_ag_store_root(ngx_http_ag_root_t root, size_t size)
{
    void **slot = &ngx_http_ag_store->roots[root];

    ngx_http_ag_store_lock();

    if (*slot == NULL) {
        *slot = ngx_slab_calloc_locked(ngx_http_ag_store->slab, size);
    }

    ngx_http_ag_store_unlock();

    return *slot;
}


const char *
ngx_http_ag_store_directory(ngx_conf_t *cf, bool writes)
{
    ngx_path_t               *path;
    ngx_http_ag_store_conf_t *conf;

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_store_module);

    if (writes) {
        path = ngx_pcalloc(cf->pool, sizeof(ngx_path_t));
        if (path == NULL) {
            return NULL;
        }

        path->name = conf->directory;

        if (ngx_add_path(cf, &path) != NGX_OK) {
            return NULL;
        }
    }

    return (char *) conf->directory.data;
}


const char *
ngx_http_ag_store_make_directory(ngx_conf_t *cf, ag_error_t *error)
{
    const char *directory = ngx_http_ag_store_directory(cf, true);

    if (directory == NULL) {
        ag_error_set(error, "cannot use the state directory");
        return NULL;
    }

    if (ngx_create_dir(directory, S_IRWXU) == NGX_FILE_ERROR
        && ngx_errno != NGX_EEXIST)
    {
        ag_error_set(error,
                     "cannot make the state directory \"%s\" (%s); make it, or "
                     "set \"agent_state_path\"",
                     directory, strerror(ngx_errno));
        return NULL;
    }

    return directory;
}


/* The store of the configuration that a reload replaces, or NULL. */
static ngx_http_ag_store_t *
ngx_http_ag_store_previous(const ngx_shm_zone_t *zone)
{
    ngx_uint_t             i;
    ngx_shm_zone_t        *zones;
    const ngx_list_part_t *part;

    for (part = (const ngx_list_part_t *) &ngx_cycle->shared_memory.part; part;
         part = part->next)
    {
        zones = part->elts;

        for (i = 0; i < part->nelts; i++) {
            if (ag_str_equal(ngx_http_ag_str(zones[i].shm.name),
                             ngx_http_ag_str(zone->shm.name)))
            {
                return zones[i].data;
            }
        }
    }

    return NULL;
}


/* nginx gives a resized zone new memory, which would forget spent nonces. */
static void
ngx_http_ag_store_inherit(ngx_http_ag_store_t *store, ngx_http_ag_store_t *old,
                          ngx_log_t *log)
{
    size_t lost;

    store->seed = old->seed;

    /* The old workers go on counting for a while. */
    store->serial = old->serial + NGX_MAX_INT32_VALUE / 2;

    /* No lock: the master must never wait for a worker. */
    lost = ag_table_import(&store->table, &old->table, ngx_http_ag_now());

    if (lost) {
        ngx_log_error(NGX_LOG_WARN, log, 0,
                      "agent guard: the new \"agent_memory\" is too small for "
                      "%uz live nonces",
                      lost);
    }
}


static ngx_int_t
ngx_http_ag_store_init_zone(ngx_shm_zone_t *zone, void *data)
{
    size_t               table_size;
    ngx_slab_pool_t     *slab;
    ngx_http_ag_store_t *store, *old;

    if (data) {
        zone->data = data;
        return NGX_OK;
    }

    slab = (ngx_slab_pool_t *) zone->shm.addr;
    slab->log_nomem = 0;

    store = ngx_slab_calloc(slab, sizeof(ngx_http_ag_store_t));
    if (store == NULL) {
        return NGX_ERROR;
    }

    table_size = zone->shm.size / 4 * 3;

    store->slab = slab;
    store->slab_size = zone->shm.size - table_size;
    store->table.count = table_size / sizeof(ag_table_bucket_t);

    /* Fresh pages are zeros, and cost nothing until they are used. */
    store->table.buckets = ngx_slab_alloc(slab, table_size);
    if (store->table.buckets == NULL) {
        return NGX_ERROR;
    }

    old = ngx_http_ag_store_previous(zone);

    if (old) {
        ngx_http_ag_store_inherit(store, old, zone->shm.log);

    } else {
        randombytes_buf(&store->seed, sizeof(store->seed));
    }

    zone->data = store;

    return NGX_OK;
}


static char *
ngx_http_ag_store_check_size(ngx_conf_t *cf, void *post, void *field)
{
    return *(size_t *) field < NGX_HTTP_AG_MIN_MEMORY ? "must be 256k or more"
                                                      : NGX_CONF_OK;
}


static void *
ngx_http_ag_store_create_conf(ngx_conf_t *cf)
{
    ngx_http_ag_store_conf_t *conf;

    conf = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_store_conf_t));
    if (conf == NULL) {
        return NULL;
    }

    conf->size = NGX_CONF_UNSET_SIZE;

    return conf;
}


static char *
ngx_http_ag_store_init_conf(ngx_conf_t *cf, void *data)
{
    ngx_http_ag_store_conf_t *conf = data;

    ngx_str_t name = ngx_string("agent_guard");

    ngx_conf_init_size_value(conf->size, NGX_HTTP_AG_DEFAULT_MEMORY);

    if (conf->directory.len == 0) {
        ngx_str_set(&conf->directory, NGX_HTTP_AG_STATE_PATH);
    }

    if (ngx_conf_full_name(cf->cycle, &conf->directory, 0) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    if (!ngx_http_ag_in_use(cf)) {
        return NGX_CONF_OK;
    }

    conf->zone =
        ngx_shared_memory_add(cf, &name, conf->size, &ngx_http_ag_store_module);
    if (conf->zone == NULL) {
        return NGX_CONF_ERROR;
    }

    conf->zone->init = ngx_http_ag_store_init_zone;

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_ag_store_init_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_store_conf_t *conf;

    conf = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_ag_store_module);

    ngx_http_ag_store = (conf && conf->zone) ? conf->zone->data : NULL;

    return NGX_OK;
}


static ngx_conf_post_t ngx_http_ag_store_size_post = {
    ngx_http_ag_store_check_size
};


static ngx_command_t ngx_http_ag_store_commands[] = {

    { ngx_string("agent_memory"), NGX_HTTP_MAIN_CONF | NGX_CONF_TAKE1,
      ngx_conf_set_size_slot, NGX_HTTP_MAIN_CONF_OFFSET,
      offsetof(ngx_http_ag_store_conf_t, size), &ngx_http_ag_store_size_post },

    { ngx_string("agent_state_path"), NGX_HTTP_MAIN_CONF | NGX_CONF_TAKE1,
      ngx_conf_set_str_slot, NGX_HTTP_MAIN_CONF_OFFSET,
      offsetof(ngx_http_ag_store_conf_t, directory), NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_store_module_ctx = {
    .create_main_conf = ngx_http_ag_store_create_conf,
    .init_main_conf = ngx_http_ag_store_init_conf,
};


ngx_module_t ngx_http_ag_store_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_store_module_ctx,
    .commands = ngx_http_ag_store_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_store_init_process,
};
