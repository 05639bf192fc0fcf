#include "http/lockdown/module.h"
#include "http/caller.h"
#include "http/lockdown/lockdown.h"
#include "http/server_names.h"
#include "http/store.h"

#include <sodium.h>


#define NGX_HTTP_AG_BANS_TICK       250
#define NGX_HTTP_AG_BANS_FIRST_TICK 10


ngx_http_ag_bans_t      *ngx_http_ag_bans;
const volatile unsigned *ngx_http_ag_bans_in_force;

static ngx_event_t ngx_http_ag_bans_timer;


static void
ngx_http_ag_bans_tick(ngx_event_t *ev)
{
    int64_t                  now = ngx_http_ag_now();
    ag_ban_list_t           *list = &ngx_http_ag_bans->list;
    ngx_http_ag_main_conf_t *mcf = ev->data;

    if (list->due && list->due <= now) {
        ag_ban_list_review(ngx_http_ag_bans_lock(), now);
        ngx_http_ag_bans_unlock();
    }

    /* One that guards nothing has only its own admins' bans to see to. */
    if (mcf->switched_on.len || list->remembered) {
        ngx_http_ag_bans_poll();
    }

    ngx_http_ag_bans_save();

    ngx_add_timer(ev, ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_ARRIVING
                          ? NGX_HTTP_AG_BANS_FIRST_TICK
                          : NGX_HTTP_AG_BANS_TICK);
}


static void
ngx_http_ag_bans_collect(const ngx_http_ag_gauge_t *gauge, ag_buffer_t *out)
{
    size_t         kind, counts[AG_BAN_KINDS];
    ag_ban_list_t *list = ngx_http_ag_bans_lock();

    ngx_memcpy(counts, list->counts, sizeof(counts));
    ngx_http_ag_bans_unlock();

    for (kind = 0; kind < AG_BAN_KINDS; kind++) {
        ngx_http_ag_metrics_sample(out, gauge, "kind", ag_ban_kind_names[kind],
                                   (int64_t) counts[kind]);
    }
}


static void
ngx_http_ag_bans_collect_unshared(const ngx_http_ag_gauge_t *gauge,
                                  ag_buffer_t               *out)
{
    size_t count;

    if (ngx_http_ag_fleet.state != NGX_HTTP_AG_FLEET_NONE) {
        count = ngx_http_ag_bans_lock()->unshared;
        ngx_http_ag_bans_unlock();

        ngx_http_ag_metrics_sample(out, gauge, NULL, ag_literal(""),
                                   (int64_t) count);
    }
}


static void
ngx_http_ag_bans_collect_unsaved(const ngx_http_ag_gauge_t *gauge,
                                 ag_buffer_t               *out)
{
    ngx_http_ag_metrics_sample(out, gauge, NULL, ag_literal(""),
                               ngx_http_ag_bans->save_failed != 0);
}


static ngx_int_t
ngx_http_ag_bans_add_metrics(ngx_conf_t *cf)
{
    size_t i;

    static const ngx_http_ag_gauge_t gauges[] = {
        { "agent_guard_bans", "Lockdowns and blocks that are in force.",
          ngx_http_ag_bans_collect },
        { "agent_guard_bans_unshared",
          "Changes of lockdowns and blocks that Redis does not have.",
          ngx_http_ag_bans_collect_unshared },
        { "agent_guard_bans_unsaved",
          "1 if lockdowns and blocks cannot be saved in the state directory.",
          ngx_http_ag_bans_collect_unsaved },
    };

    for (i = 0; i < ag_countof(gauges); i++) {
        if (ngx_http_ag_metrics_add_gauge(cf, &gauges[i]) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_ban_refusals);
}


static ngx_int_t
ngx_http_ag_bans_init_zone(ngx_shm_zone_t *zone, void *old)
{
    const char         *path = zone->data;
    ngx_slab_pool_t    *slab = (ngx_slab_pool_t *) zone->shm.addr;
    ngx_http_ag_bans_t *bans = old;

    if (bans == NULL) {

        /* Fresh pages are zeros, and cost nothing until they are used. */
        bans = ngx_slab_alloc(slab, sizeof(ngx_http_ag_bans_t));
        if (bans == NULL) {
            return NGX_ERROR;
        }

        bans->mutex = &slab->mutex;
        randombytes_buf(&bans->list.seed, sizeof(bans->list.seed));

        /* Whoever tests a configuration may have no right to the file. */
        if (!ngx_test_config) {
            ngx_http_ag_bans_load(bans, path, zone->shm.log);
        }
    }

    zone->data = bans;

    return NGX_OK;
}


static void *
ngx_http_ag_lockdown_create_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_lockdown_conf_t));
}


static char *
ngx_http_ag_lockdown_init_conf(ngx_conf_t *cf, void *data)
{
    ngx_http_ag_lockdown_conf_t *conf = data;

    size_t      size;
    ngx_str_t   name = ngx_string("agent_guard_bans");
    const char *directory;

    if (!ngx_http_ag_in_use(cf)) {
        return NGX_CONF_OK;
    }

    conf->has_sessions =
        ngx_http_ag_caller_is_configured(cf, NGX_HTTP_AG_SESSION);
    conf->has_accounts =
        ngx_http_ag_caller_is_configured(cf, NGX_HTTP_AG_ACCOUNT);

    /* "agent_admin", the other source of bans, asks for the directory too. */
    directory = ngx_http_ag_store_directory(
        cf, ngx_http_ag_fleet_is_configured(cf)
                && ngx_http_ag_main_conf(cf)->switched_on.len);
    if (directory == NULL) {
        return NGX_CONF_ERROR;
    }

    conf->path = ngx_pnalloc(cf->pool, ngx_strlen(directory) + sizeof("/bans"));

    /* Its size never changes, so nginx keeps it through every reload. */
    size = sizeof(ngx_http_ag_bans_t) / 64 * 65 + 8 * ngx_pagesize;
    conf->zone = ngx_shared_memory_add(cf, &name, ngx_align(size, ngx_pagesize),
                                       &ngx_http_ag_lockdown_module);

    if (conf->path == NULL || conf->zone == NULL) {
        return NGX_CONF_ERROR;
    }

    ngx_sprintf((u_char *) conf->path, "%s/bans%Z", directory);

    conf->zone->init = ngx_http_ag_bans_init_zone;
    conf->zone->data = conf->path;

    return (ngx_http_ag_api_add(cf, ngx_http_ag_lockdown_routes) == NGX_OK
            && ngx_http_ag_api_add(cf, ngx_http_ag_block_routes) == NGX_OK
            && ngx_http_ag_bans_add_metrics(cf) == NGX_OK)
               ? NGX_CONF_OK
               : NGX_CONF_ERROR;
}


static void *
ngx_http_ag_lockdown_create_names(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_array_t));
}


static char *
ngx_http_ag_lockdown_merge_names(ngx_conf_t *cf, void *parent, void *names)
{
    return ngx_http_ag_server_names_copy(cf, names) == NGX_OK ? NGX_CONF_OK
                                                              : NGX_CONF_ERROR;
}


static ngx_int_t
ngx_http_ag_lockdown_init_process(ngx_cycle_t *cycle)
{
    ngx_event_t                 *timer = &ngx_http_ag_bans_timer;
    ngx_http_ag_lockdown_conf_t *conf;

    if (!ngx_http_ag_store_serves()) {
        return NGX_OK;
    }

    conf =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_ag_lockdown_module);

    ngx_http_ag_bans = conf->zone->data;
    ngx_http_ag_bans_in_force = &ngx_http_ag_bans->list.kinds;

    ngx_http_ag_bans_start_saving(cycle, conf->path);

    timer->handler = ngx_http_ag_bans_tick;
    timer->data =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_agent_guard_module);
    timer->log = cycle->log;
    timer->cancelable = 1;

    ngx_add_timer(timer, NGX_HTTP_AG_BANS_FIRST_TICK);

    return NGX_OK;
}


static void
ngx_http_ag_lockdown_exit_process(ngx_cycle_t *cycle)
{
    if (ngx_http_ag_bans) {
        ngx_http_ag_bans_stop_saving();
        ngx_http_ag_lockdowns_free();
    }
}


static ngx_http_module_t ngx_http_ag_lockdown_module_ctx = {
    .create_main_conf = ngx_http_ag_lockdown_create_conf,
    .init_main_conf = ngx_http_ag_lockdown_init_conf,
    .create_srv_conf = ngx_http_ag_lockdown_create_names,
    .merge_srv_conf = ngx_http_ag_lockdown_merge_names,
};


ngx_module_t ngx_http_ag_lockdown_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_lockdown_module_ctx,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_lockdown_init_process,
    .exit_process = ngx_http_ag_lockdown_exit_process,
};
