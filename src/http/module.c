#include "http/module.h"
#include "http/conf.h"
#include "http/oversized.h"
#include "http/steps.h"

#include <sodium.h>


char *
ngx_http_ag_own_location(ngx_conf_t *cf, ngx_http_handler_pt handler)
{
    ngx_http_ag_loc_conf_t   *lcf;
    ngx_http_core_loc_conf_t *clcf;

    clcf = ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module);

    if (clcf->handler) {
        return "needs a location of its own";
    }

    clcf->handler = handler;

    lcf = ngx_http_conf_get_module_loc_conf(cf, ngx_http_agent_guard_module);
    lcf->own = handler;

    return NGX_CONF_OK;
}


const ag_rule_t *
ngx_http_ag_find_rule(ngx_conf_t *cf, ag_action_t action)
{
    ngx_uint_t         i;
    const ngx_array_t *rules = &ngx_http_ag_main_conf(cf)->rules;

    for (i = 0; i < rules->nelts; i++) {
        if (((ag_rule_t **) rules->elts)[i]->action == action) {
            return ((ag_rule_t **) rules->elts)[i];
        }
    }

    return NULL;
}


static char *
ngx_http_ag_switch(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_ag_loc_conf_t *lcf = conf;

    ngx_str_t               *value;
    ngx_http_ag_main_conf_t *mcf;

    static const char *modes[] = { "off", "dry_run", "on", NULL };

    if (lcf->mode != NGX_CONF_UNSET_UINT) {
        return "is duplicate";
    }

    value = cf->args->elts;

    if (!ngx_http_ag_conf_choice(&value[1], modes, &lcf->mode)) {
        return "must be \"on\", \"dry_run\" or \"off\"";
    }

    if (lcf->mode == NGX_HTTP_AG_OFF) {
        return NGX_CONF_OK;
    }

    ngx_http_ag_use(cf, true);
    mcf = ngx_http_ag_main_conf(cf);

    if (mcf->switched_on.len == 0
        && ngx_http_ag_conf_place(cf, &mcf->switched_on) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_create_main_conf(ngx_conf_t *cf)
{
    if (sodium_init() < 0) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "sodium_init() failed");
        return NULL;
    }

    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_main_conf_t));
}


static char *
ngx_http_ag_init_main_conf(ngx_conf_t *cf, void *conf)
{
    ngx_http_ag_main_conf_t *mcf = conf;

    ag_pool_t pool;
    ngx_str_t request_id = ngx_string("request_id");

    if (mcf->switched_on.len && mcf->catalog.latest == NULL) {
        ngx_log_error(NGX_LOG_EMERG, cf->log, 0,
                      "\"agent_guard\" knows no bots: add the catalog to the "
                      "http block, with \"include agent-guard/agents.conf;\", "
                      "for the switch in %*s",
                      ngx_http_ag_fmt(mcf->switched_on));
        return NGX_CONF_ERROR;
    }

    pool = ngx_http_ag_pool(cf->pool);

    /* Only once it is indexed does $request_id keep one value. */
    mcf->request_id = ngx_http_get_variable_index(cf, &request_id);

    if (mcf->request_id == NGX_ERROR
        || !ag_catalog_finish(&mcf->catalog, &pool)) {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_create_srv_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_srv_conf_t));
}


static void *
ngx_http_ag_create_loc_conf(ngx_conf_t *cf)
{
    ngx_http_ag_loc_conf_t *conf;

    conf = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_loc_conf_t));
    if (conf == NULL) {
        return NULL;
    }

    conf->mode = NGX_CONF_UNSET_UINT;

    return conf;
}


static char *
ngx_http_ag_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_loc_conf_t *prev = parent;
    ngx_http_ag_loc_conf_t *conf = child;

    ngx_http_core_loc_conf_t *clcf;

    ngx_conf_merge_uint_value(conf->mode, prev->mode, NGX_HTTP_AG_OFF);

    /* A later "proxy_pass" would silently take the location over. */
    clcf = ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module);

    if (conf->own && conf->own != clcf->handler) {
        return ngx_http_ag_conf_error(
            cf,
            "location \"%V\" has \"agent_admin\" or "
            "\"agent_metrics\", and can serve nothing else",
            &clcf->name);
    }

    if (clcf->noname) {
        conf->own = prev->own;
    }

    if (conf->mode != NGX_HTTP_AG_OFF) {
        ngx_http_ag_watch_server(cf);
    }

    if (conf->mode == NGX_HTTP_AG_ON) {
        ngx_http_ag_note_oversized(cf, clcf);
    }

    return NGX_CONF_OK;
}


static ngx_command_t ngx_http_ag_commands[] = {

    { ngx_string("agent_guard"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_TAKE1,
      ngx_http_ag_switch, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_module_ctx = {
    .postconfiguration = ngx_http_ag_steps_init,
    .create_main_conf = ngx_http_ag_create_main_conf,
    .init_main_conf = ngx_http_ag_init_main_conf,
    .create_srv_conf = ngx_http_ag_create_srv_conf,
    .create_loc_conf = ngx_http_ag_create_loc_conf,
    .merge_loc_conf = ngx_http_ag_merge_loc_conf,
};


ngx_module_t ngx_http_agent_guard_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_module_ctx,
    .commands = ngx_http_ag_commands,
    .type = NGX_HTTP_MODULE,
};
