#include "http/sandbox/module.h"
#include "http/conf.h"
#include "http/fleet/fleet.h"
#include "http/store.h"


enum {
    NGX_HTTP_AG_VARIABLE_SANDBOX,
    NGX_HTTP_AG_VARIABLE_SANDBOX_PARENT,
    NGX_HTTP_AG_VARIABLE_SANDBOX_TTL
};


static const ngx_http_ag_sandbox_conf_t ngx_http_ag_sandbox_defaults = {
    .ttl = (time_t) 30 * 86400,
    .max = 100000,
    .per_client = 100,
};


static const char *
ngx_http_ag_sandbox_param_ttl(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    return ngx_http_ag_conf_lifetime(cf, value, field, "10y") == NGX_CONF_OK
               ? NGX_CONF_OK
               : "write a time above zero and up to 10y, or \"ephemeral\" to "
                 "keep nothing";
}


static const char *
ngx_http_ag_sandbox_param_count(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    return ngx_http_ag_conf_count(cf, value, field, 10000000);
}


static const char *
ngx_http_ag_sandbox_param_word(ngx_conf_t *cf, ngx_str_t *arg, void *data)
{
    ngx_http_ag_sandbox_conf_t *conf = data;

    if (!ag_str_case_equal(ngx_http_ag_str(*arg), ag_literal("ephemeral"))) {
        return "\"agent_sandbox\" takes ttl=, max= and per_client=, or "
               "ephemeral";
    }

    if (cf->args->nelts > 2) {
        return "it keeps nothing, so it takes no other parameter";
    }

    conf->ttl = 0;

    return NGX_CONF_OK;
}


static char *
ngx_http_ag_sandbox(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_sandbox_loc_conf_t *lcf = data;

    ngx_http_ag_sandbox_conf_t *conf;

    static const ngx_http_ag_param_t params[] = {
        { "ttl", ngx_http_ag_sandbox_param_ttl,
          offsetof(ngx_http_ag_sandbox_conf_t, ttl), false },
        { "max", ngx_http_ag_sandbox_param_count,
          offsetof(ngx_http_ag_sandbox_conf_t, max), false },
        { "per_client", ngx_http_ag_sandbox_param_count,
          offsetof(ngx_http_ag_sandbox_conf_t, per_client), false },
        { NULL },
    };

    if (lcf->settings) {
        return "is duplicate";
    }

    conf = ngx_palloc(cf->pool, sizeof(ngx_http_ag_sandbox_conf_t));
    if (conf == NULL) {
        return NGX_CONF_ERROR;
    }

    *conf = ngx_http_ag_sandbox_defaults;
    conf->of_location = (cf->cmd_type == NGX_HTTP_LOC_CONF);

    lcf->settings = conf;

    return ngx_http_ag_conf_params(cf, 1, params,
                                   ngx_http_ag_sandbox_param_word, conf);
}


static ngx_int_t
ngx_http_ag_sandbox_variable(ngx_http_request_t        *r,
                             ngx_http_variable_value_t *v, uintptr_t data)
{
    u_char                      *p;
    ngx_http_ag_request_t       *rq = ngx_http_ag_request_find(r);
    const ngx_http_ag_sandbox_t *sandbox;

    if (rq == NULL || rq->sandbox_name.len == 0) {
        return ngx_http_ag_variable_is(v, ag_literal(""));
    }

    sandbox = rq->sandbox;

    if (data == NGX_HTTP_AG_VARIABLE_SANDBOX) {
        return ngx_http_ag_variable_is(
            v, ngx_http_ag_sandbox_text(&sandbox->name));
    }

    if (data == NGX_HTTP_AG_VARIABLE_SANDBOX_PARENT) {
        return ngx_http_ag_variable_is(
            v, sandbox->has_parent ? ngx_http_ag_sandbox_text(&sandbox->parent)
                                   : ag_literal(""));
    }

    p = ngx_pnalloc(r->pool, NGX_TIME_T_LEN);
    if (p == NULL) {
        return NGX_ERROR;
    }

    return ngx_http_ag_variable_is(
        v, ag_str(p, ngx_sprintf(p, "%T", sandbox->conf->ttl) - p));
}


static ngx_int_t
ngx_http_ag_sandbox_add_variables(ngx_conf_t *cf)
{
    static const ngx_http_ag_variable_t variables[] = {
        { ngx_string("agent_sandbox"), NGX_HTTP_AG_VARIABLE_SANDBOX },
        { ngx_string("agent_sandbox_parent"),
          NGX_HTTP_AG_VARIABLE_SANDBOX_PARENT },
        { ngx_string("agent_sandbox_ttl"), NGX_HTTP_AG_VARIABLE_SANDBOX_TTL },
        { ngx_null_string, 0 },
    };

    return ngx_http_ag_conf_variables(cf, variables,
                                      ngx_http_ag_sandbox_variable);
}


static void *
ngx_http_ag_sandbox_create_main_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_sandbox_main_conf_t));
}


static ngx_int_t
ngx_http_ag_sandbox_derive_names(ngx_conf_t *cf, const ag_rule_t *rule,
                                 ag_secret_t *names)
{
    ag_error_t  error;
    ag_secret_t secret;
    const char *directory = ngx_http_ag_store_make_directory(cf, &error);

    if (!directory || !ngx_http_ag_fleet_secret(cf, directory, &secret, &error))
    {
        ngx_log_error(NGX_LOG_EMERG, cf->log, 0, "%s, for the rule in %*s",
                      error.text, ngx_http_ag_fmt(rule->place));
        return NGX_ERROR;
    }

    *names = ag_secret_derive(&secret, ag_literal("sandbox names"));

    return NGX_OK;
}


static char *
ngx_http_ag_sandbox_init_main_conf(ngx_conf_t *cf, void *data)
{
    ngx_http_ag_sandbox_main_conf_t *conf = data;

    const ag_rule_t *rule = ngx_http_ag_find_rule(cf, AG_ACTION_SANDBOX);

    /* The admin's machine need have no such rule of its own. */
    if (ngx_http_ag_sandbox_add_routes(cf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    conf->in_use = (rule && ngx_http_ag_in_use(cf));

    if (!conf->in_use) {
        return NGX_CONF_OK;
    }

    if (ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_sandbox_requests)
            != NGX_OK
        || ngx_http_ag_metrics_add_counter(cf,
                                           &ngx_http_ag_sandbox_confinements)
               != NGX_OK
        || (!ngx_http_ag_fleet_is_configured(cf)
            && ngx_http_ag_sandbox_derive_names(cf, rule, &conf->names)
                   != NGX_OK))
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_sandbox_create_loc_conf(ngx_conf_t *cf)
{
    ngx_http_ag_sandbox_loc_conf_t *conf;

    conf = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_sandbox_loc_conf_t));
    if (conf == NULL) {
        return NULL;
    }

    conf->safe = NGX_CONF_UNSET;

    return conf;
}


static bool
ngx_http_ag_sandbox_is_named_by_rule(ngx_conf_t *cf, ag_str_t location)
{
    ngx_uint_t         i;
    const ngx_array_t *rules = &ngx_http_ag_main_conf(cf)->rules;

    for (i = 0; location.len && i < rules->nelts; i++) {
        if (ag_str_equal(((ag_rule_t **) rules->elts)[i]->sandbox, location)) {
            return true;
        }
    }

    return false;
}


static char *
ngx_http_ag_sandbox_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_sandbox_loc_conf_t *prev = parent;
    ngx_http_ag_sandbox_loc_conf_t *conf = child;

    ngx_http_core_loc_conf_t *clcf;

    ngx_conf_merge_value(conf->safe, prev->safe, 0);

    if (conf->settings == NULL) {
        conf->settings =
            prev->settings ? prev->settings : &ngx_http_ag_sandbox_defaults;
    }

    clcf = ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module);

    if (clcf->noname) {
        conf->location = prev->location;

    } else if (clcf->named) {
        conf->location = ngx_http_ag_str(clcf->name);
    }

    if (ngx_http_ag_sandbox_is_named_by_rule(cf, conf->location)) {
        ngx_http_ag_sandbox_stop_caching(cf);
    }

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_ag_sandbox_init(ngx_conf_t *cf)
{
    ngx_http_ag_sandbox_main_conf_t *conf;

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_sandbox_module);

    return conf->in_use ? ngx_http_ag_sandbox_add_confinement(cf) : NGX_OK;
}


static ngx_command_t ngx_http_ag_sandbox_commands[] = {

    { ngx_string("agent_sandbox"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_ANY,
      ngx_http_ag_sandbox, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    { ngx_string("agent_sandbox_safe"), NGX_HTTP_LOC_CONF | NGX_CONF_FLAG,
      ngx_conf_set_flag_slot, NGX_HTTP_LOC_CONF_OFFSET,
      offsetof(ngx_http_ag_sandbox_loc_conf_t, safe), NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_sandbox_module_ctx = {
    .preconfiguration = ngx_http_ag_sandbox_add_variables,
    .postconfiguration = ngx_http_ag_sandbox_init,
    .create_main_conf = ngx_http_ag_sandbox_create_main_conf,
    .init_main_conf = ngx_http_ag_sandbox_init_main_conf,
    .create_loc_conf = ngx_http_ag_sandbox_create_loc_conf,
    .merge_loc_conf = ngx_http_ag_sandbox_merge_loc_conf,
};


ngx_module_t ngx_http_ag_sandbox_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_sandbox_module_ctx,
    .commands = ngx_http_ag_sandbox_commands,
    .type = NGX_HTTP_MODULE,
};
