/* The "agent_fetch" directive, and the sources that a configuration names. */

#include "core/fetch.h"
#include "core/file.h"
#include "http/conf.h"
#include "http/identity/source_internal.h"
#include "http/metrics.h"
#include "http/store.h"


#define NGX_HTTP_AG_DEFAULT_REFRESH (12 * 3600)

extern ngx_module_t ngx_http_ag_source_module;

const ngx_http_ag_source_conf_t *ngx_http_ag_source_conf;


static void
ngx_http_ag_source_cleanup(void *data)
{
    ngx_http_ag_source_clear(data);
}


static bool
ngx_http_ag_source_read_file(ngx_http_ag_source_t *source, ag_error_t *error)
{
    bool      parsed;
    char      path[NGX_MAX_PATH];
    ag_str_t  content;
    ag_file_t file;

    (void) snprintf(path, sizeof(path), "%.*s",
                    (int) strcspn(source->name, "#"), source->name);

    if (!ag_file_read(path, ngx_http_ag_source_max_size(source), &file, error))
    {
        return false;
    }

    parsed = ngx_http_ag_source_parse(source, file.content, &content, error);
    free((void *) file.content.data);

    if (!parsed) {
        return false;
    }

    ngx_http_ag_source_adopt(source, content);
    source->state.confirmed = ngx_max(file.modified, 1);

    return true;
}


static ngx_http_ag_source_t *
ngx_http_ag_source_create(ngx_conf_t *cf, ngx_http_ag_source_kind_t kind,
                          const char *name, bool remote)
{
    ag_pool_t             pool;
    ag_error_t            error;
    ngx_http_ag_source_t *source;

    pool = ngx_http_ag_pool(cf->pool);
    source = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_source_t));

    if (!source || !ag_pool_defer(&pool, ngx_http_ag_source_cleanup, source)) {
        return NULL;
    }

    source->kind = kind;
    source->name = name;
    source->origin =
        remote ? NGX_HTTP_AG_SOURCE_LISTED : NGX_HTTP_AG_SOURCE_PINNED;

    if (remote ? ag_fetch_url_check(name, &error)
               : ngx_http_ag_source_read_file(source, &error))
    {
        return source;
    }

    ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "cannot use the %s \"%s\": %s",
                       kind == NGX_HTTP_AG_SOURCE_LIST ? "address list"
                                                       : "keys",
                       name, error.text);
    return NULL;
}


ngx_http_ag_source_t *
ngx_http_ag_source_add(ngx_conf_t *cf, ngx_http_ag_source_kind_t kind,
                       ag_str_t name)
{
    bool                       remote;
    ngx_str_t                  full;
    ngx_uint_t                 i;
    ngx_http_ag_source_t      *source, **sources;
    ngx_http_ag_source_conf_t *conf;

    full.len = name.len;
    full.data = ngx_pnalloc(cf->pool, name.len + 1);
    if (full.data == NULL) {
        return NULL;
    }

    *ngx_cpymem(full.data, name.data, name.len) = '\0';
    remote = (ngx_strstr(full.data, "://") != NULL);

    if (!remote && ngx_conf_full_name(cf->cycle, &full, 1) != NGX_OK) {
        return NULL;
    }

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_source_module);
    sources = conf->sources.elts;

    for (i = 0; i < conf->sources.nelts; i++) {
        if (sources[i]->kind == kind
            && !ngx_strcmp(sources[i]->name, full.data)) {
            return sources[i];
        }
    }

    source = ngx_http_ag_source_create(cf, kind, (char *) full.data, remote);
    sources = ngx_http_ag_conf_push(cf, &conf->sources, sizeof(void *));

    if (source == NULL || sources == NULL) {
        return NULL;
    }

    *sources = source;

    if (source->jwks && ag_jwks_has_private(source->jwks)) {
        ngx_conf_log_error(NGX_LOG_WARN, cf, 0,
                           "\"%s\" holds a private key, which only the signer "
                           "should have; give jwks= the public keys",
                           source->name);
    }

    return source;
}


static char *
ngx_http_ag_source_fetch(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_source_conf_t *conf = data;

    ngx_str_t *value = cf->args->elts;

    static const ngx_http_ag_param_t params[] = {
        { "proxy", ngx_http_ag_param_proxy,
          offsetof(ngx_http_ag_source_conf_t, proxy), false },
        { "ca", ngx_http_ag_param_file, offsetof(ngx_http_ag_source_conf_t, ca),
          false },
        { "allow", ngx_http_ag_param_range,
          offsetof(ngx_http_ag_source_conf_t, allow), true },
        { "refresh", ngx_http_ag_param_seconds,
          offsetof(ngx_http_ag_source_conf_t, refresh), false },
        { NULL },
    };

    if (conf->fetch != NGX_CONF_UNSET) {
        return "is duplicate";
    }

    if (ngx_http_ag_param_flag(cf, &value[1], &conf->fetch) != NGX_CONF_OK) {
        return "must begin with \"on\" or \"off\"";
    }

    if (ngx_http_ag_conf_params(cf, 2, params, NULL, conf) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (conf->refresh == 0) {
        return "needs a refresh= of 1s or more";
    }

    if (conf->refresh >= NGX_HTTP_AG_LIST_LIFETIME) {
        ngx_conf_log_error(NGX_LOG_WARN, cf, 0,
                           "a list disproves no name after 7 days; shorten "
                           "refresh=");
    }

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_source_create_conf(ngx_conf_t *cf)
{
    ngx_http_ag_source_conf_t *conf;

    conf = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_source_conf_t));
    if (conf == NULL) {
        return NULL;
    }

    conf->fetch = NGX_CONF_UNSET;
    conf->refresh = NGX_HTTP_AG_DEFAULT_REFRESH;

    return conf;
}


static void
ngx_http_ag_source_collect_ages(const ngx_http_ag_gauge_t *gauge,
                                ag_buffer_t               *out)
{
    time_t                 confirmed;
    ngx_uint_t             i;
    ngx_http_ag_source_t **sources = ngx_http_ag_source_conf->sources.elts;

    for (i = 0; i < ngx_http_ag_source_conf->sources.nelts; i++) {
        ngx_http_ag_source_sync(sources[i]);
        confirmed = sources[i]->state.confirmed;

        ngx_http_ag_metrics_sample(
            out, gauge, "source", ag_cstr(sources[i]->name),
            confirmed ? ngx_max(ngx_time() - confirmed, 0) : -1);
    }
}


static const ngx_http_ag_gauge_t ngx_http_ag_source_ages = {
    "agent_guard_list_age_seconds",
    "Since an address list or key directory was last good; -1 if it never was.",
    ngx_http_ag_source_collect_ages,
};


static void
ngx_http_ag_source_collect_failures(const ngx_http_ag_gauge_t *gauge,
                                    ag_buffer_t               *out)
{
    ngx_uint_t             i;
    ngx_http_ag_source_t **sources = ngx_http_ag_source_conf->sources.elts;

    for (i = 0; i < ngx_http_ag_source_conf->sources.nelts; i++) {
        if (ngx_http_ag_source_conf->fetch
            && sources[i]->origin == NGX_HTTP_AG_SOURCE_LISTED)
        {
            ngx_http_ag_source_sync(sources[i]);
            ngx_http_ag_metrics_sample(out, gauge, "source",
                                       ag_cstr(sources[i]->name),
                                       (int64_t) sources[i]->state.failures);
        }
    }
}


static const ngx_http_ag_gauge_t ngx_http_ag_source_failures = {
    "agent_guard_list_failures",
    "Fetches of an address list or key directory that have failed in a row.",
    ngx_http_ag_source_collect_failures,
};


/* After the catalog is whole, which decides what is wanted. */
static ngx_int_t
ngx_http_ag_source_finish_conf(ngx_conf_t *cf)
{
    bool                       remote = false;
    ngx_uint_t                 i, n;
    ngx_http_ag_source_t     **sources;
    ngx_http_ag_source_conf_t *conf;

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_source_module);
    sources = conf->sources.elts;

    for (i = 0, n = 0; i < conf->sources.nelts; i++) {
        if (sources[i]->wanted) {
            remote |= (sources[i]->origin == NGX_HTTP_AG_SOURCE_LISTED);
            sources[n++] = sources[i];
        }
    }

    conf->sources.nelts = n;
    conf->allow.nelts =
        ag_ranges_merge(conf->allow.elts, conf->allow.nelts).count;

    ngx_conf_init_value(conf->fetch, 1);
    conf->fetch = conf->fetch && ngx_http_ag_main_conf(cf)->identifies;

    conf->directory = ngx_http_ag_store_directory(cf, conf->fetch && remote);

    if (conf->directory == NULL) {
        return NGX_ERROR;
    }

    if (ngx_http_ag_metrics_add_gauge(cf, &ngx_http_ag_source_ages) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_ag_metrics_add_gauge(cf, &ngx_http_ag_source_failures);
}


static ngx_int_t
ngx_http_ag_source_init_process(ngx_cycle_t *cycle)
{
    ag_error_t error;

    if (!ngx_http_ag_store_serves()) {
        return NGX_OK;
    }

    ngx_http_ag_source_conf =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_ag_source_module);

    if (ngx_http_ag_source_conf->fetch && !ag_fetch_init(&error)) {
        ngx_log_error(NGX_LOG_EMERG, cycle->log, 0, "agent guard: %s",
                      error.text);
        return NGX_ERROR;
    }

    if (ngx_http_ag_records_init() != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_http_ag_schedule_start(cycle);

    return NGX_OK;
}


static void
ngx_http_ag_source_exit_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_fetches_finish();
    ngx_http_ag_sources_forget_discovered();
}


static ngx_command_t ngx_http_ag_source_commands[] = {

    { ngx_string("agent_fetch"), NGX_HTTP_MAIN_CONF | NGX_CONF_1MORE,
      ngx_http_ag_source_fetch, NGX_HTTP_MAIN_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_source_module_ctx = {
    .postconfiguration = ngx_http_ag_source_finish_conf,
    .create_main_conf = ngx_http_ag_source_create_conf,
};


ngx_module_t ngx_http_ag_source_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_source_module_ctx,
    .commands = ngx_http_ag_source_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_source_init_process,
    .exit_process = ngx_http_ag_source_exit_process,
};
