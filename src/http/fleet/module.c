#include "http/fleet/module.h"
#include "core/file.h"
#include "http/conf.h"
#include "http/store.h"
#include "http/thread.h"


extern ngx_module_t ngx_http_ag_fleet_module;

const ngx_http_ag_fleet_conf_t *ngx_http_ag_fleet_conf;


bool
ngx_http_ag_fleet_is_configured(ngx_conf_t *cf)
{
    ngx_http_ag_fleet_conf_t *conf;

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_fleet_module);

    return conf->place.len != 0;
}


void
ngx_http_ag_fleet_keep_records(ngx_conf_t *cf, time_t ttl)
{
    ngx_http_ag_fleet_conf_t *conf;

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_fleet_module);
    conf->longest_record = ngx_max(conf->longest_record, ttl);
}


bool
ngx_http_ag_fleet_secret(ngx_conf_t *cf, const char *directory,
                         ag_secret_t *secret, ag_error_t *error)
{
    char                      path[NGX_MAX_PATH], text[AG_SECRET_TEXT_SIZE];
    ag_error_t                cause;
    ngx_http_ag_fleet_conf_t *conf;

    const ag_str_t line[] = { ag_str(text, sizeof(text) - 1), ag_string("\n") };

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_fleet_module);

    if (conf->nsecrets) {
        *secret = conf->secrets[0];
        return true;
    }

    (void) snprintf(path, sizeof(path), "%s/secret", directory);
    ag_secret_generate(text);

    if ((access(path, F_OK) == 0
         || ag_file_write(path, line, ag_countof(line), false, &cause)
         || errno == EEXIST)
        && ag_secret_read(path, secret, &cause))
    {
        return true;
    }

    return ag_error_set(error, "cannot use the secret \"%s\": %s", path,
                        cause.text);
}


static char *
ngx_http_ag_fleet_read_secrets(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_fleet_conf_t *conf = data;

    char      *path;
    ngx_str_t *value = cf->args->elts;
    ngx_uint_t i;
    ag_error_t error;

    if (conf->nsecrets) {
        return "is duplicate";
    }

    for (i = 1; i < cf->args->nelts; i++) {
        if (ngx_http_ag_param_file(cf, &value[i], &path) != NGX_CONF_OK) {
            return NGX_CONF_ERROR;
        }

        if (!ag_secret_read(path, &conf->secrets[conf->nsecrets++], &error)) {
            return ngx_http_ag_conf_error(
                cf, "cannot use the secret \"%s\": %s", path, error.text);
        }
    }

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_fleet_create_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_fleet_conf_t));
}


static char *
ngx_http_ag_fleet_init_conf(ngx_conf_t *cf, void *data)
{
    ngx_http_ag_fleet_conf_t *conf = data;

    if (conf->place.len == 0) {
        return NGX_CONF_OK;
    }

    if (conf->nsecrets == 0) {
        ngx_log_error(
            NGX_LOG_EMERG, cf->log, 0,
            "\"agent_redis\" needs \"agent_secret FILE\", the same on "
            "every machine; make one with \"agent-guard secret FILE\", "
            "for the directive in %*s",
            ngx_http_ag_fmt(conf->place));
        return NGX_CONF_ERROR;
    }

    conf->redis.post = ngx_http_ag_thread_post;

    if (ngx_http_ag_fleet_add_metrics(cf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_ag_fleet_init_process(ngx_cycle_t *cycle)
{
    if (!ngx_http_ag_store_serves()) {
        return NGX_OK;
    }

    ngx_http_ag_fleet_conf =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_ag_fleet_module);

    return ngx_http_ag_fleet_conf->place.len ? ngx_http_ag_fleet_start(cycle)
                                             : NGX_OK;
}


static void
ngx_http_ag_fleet_exit_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_fleet_stop();
}


static ngx_command_t ngx_http_ag_fleet_commands[] = {

    { ngx_string("agent_redis"), NGX_HTTP_MAIN_CONF | NGX_CONF_1MORE,
      ngx_http_ag_fleet_redis, NGX_HTTP_MAIN_CONF_OFFSET, 0, NULL },

    { ngx_string("agent_secret"), NGX_HTTP_MAIN_CONF | NGX_CONF_TAKE12,
      ngx_http_ag_fleet_read_secrets, NGX_HTTP_MAIN_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_fleet_module_ctx = {
    .create_main_conf = ngx_http_ag_fleet_create_conf,
    .init_main_conf = ngx_http_ag_fleet_init_conf,
};


ngx_module_t ngx_http_ag_fleet_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_fleet_module_ctx,
    .commands = ngx_http_ag_fleet_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_fleet_init_process,
    .exit_process = ngx_http_ag_fleet_exit_process,
};
