#include "http/status/module.h"
#include "http/store.h"


extern ngx_module_t ngx_http_ag_status_module;


static void *
ngx_http_ag_status_create_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_status_conf_t));
}


static ngx_int_t
ngx_http_ag_status_finish_conf(ngx_conf_t *cf)
{
    ngx_str_t                  action = ngx_string("agent_action");
    ngx_str_t                  rule = ngx_string("agent_rule");
    ngx_http_ag_status_conf_t *conf;

    static const ngx_http_ag_api_route_t routes[] = {
        { .method = NGX_HTTP_GET,
          .path = "status",
          .handler = ngx_http_ag_get_status },
        { .method = NGX_HTTP_GET,
          .path = "traffic",
          .handler = ngx_http_ag_get_traffic },
        { .path = NULL },
    };

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_status_module);
    conf->wanted = (ngx_http_ag_main_conf(cf)->needs & NGX_HTTP_AG_FOR_ADMIN);

    if (!conf->wanted) {
        return NGX_OK;
    }

    conf->action = ngx_http_get_variable_index(cf, &action);
    conf->rule = ngx_http_get_variable_index(cf, &rule);

    if (conf->action == NGX_ERROR || conf->rule == NGX_ERROR) {
        return NGX_ERROR;
    }

    return ngx_http_ag_api_add(cf, routes);
}


static ngx_int_t
ngx_http_ag_status_init_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_status_conf_t *conf;

    conf =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_ag_status_module);

    if (!ngx_http_ag_store_serves() || !conf->wanted) {
        return NGX_OK;
    }

    if (ngx_http_ag_tally_start(cycle, conf) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_ag_sampler_start(cycle);
}


static ngx_http_module_t ngx_http_ag_status_module_ctx = {
    .postconfiguration = ngx_http_ag_status_finish_conf,
    .create_main_conf = ngx_http_ag_status_create_conf,
};


ngx_module_t ngx_http_ag_status_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_status_module_ctx,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_status_init_process,
    .exit_process = ngx_http_ag_sampler_stop,
};
