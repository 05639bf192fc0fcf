#include "http/approval/hold.h"
#include "http/approval/routes.h"
#include "http/caller.h"
#include "http/conf.h"
#include "http/headers.h"


#define NGX_HTTP_AG_APPROVAL_MAX_BODY  ((ssize_t) 1024 * 1024)
#define NGX_HTTP_AG_APPROVAL_MAX_COUNT 100000

typedef struct {
    time_t longest_ttl;
} ngx_http_ag_approval_main_conf_t;

typedef struct {
    const ngx_http_ag_approval_conf_t *settings;
} ngx_http_ag_approval_loc_conf_t;


extern ngx_module_t ngx_http_ag_approval_module;

static const ngx_http_ag_approval_conf_t ngx_http_ag_approval_defaults = {
    .wait = 25000,
    .ttl = 3600,
    .status = NGX_HTTP_FORBIDDEN,
    .max_body = (size_t) 64 * 1024,
    .per_caller = 100,
    .max_pending = 10000,
};


const ngx_http_ag_approval_conf_t *
ngx_http_ag_approval_conf(ngx_http_request_t *r)
{
    ngx_http_ag_approval_loc_conf_t *lcf;

    lcf = ngx_http_get_module_loc_conf(r, ngx_http_ag_approval_module);

    return lcf->settings ? lcf->settings : &ngx_http_ag_approval_defaults;
}


static const char *
ngx_http_ag_approval_param_ttl(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    return ngx_http_ag_conf_lifetime(cf, value, field, "30d");
}


static const char *
ngx_http_ag_approval_param_status(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_int_t status = ngx_atoi(value->data, value->len);

    *(ngx_uint_t *) field = status;

    /* From 444 on, nginx gives statuses meanings of its own. */
    return (status == NGX_HTTP_ACCEPTED
            || status == NGX_HTTP_SERVICE_UNAVAILABLE
            || (status >= NGX_HTTP_BAD_REQUEST
                && status <= NGX_HTTP_TOO_MANY_REQUESTS
                && status != NGX_HTTP_REQUEST_TIME_OUT))
               ? NGX_CONF_OK
               : "write 202, 503, or a status from 400 to 429 other than 408";
}


static const char *
ngx_http_ag_approval_param_size(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ssize_t size = ngx_parse_size(value);

    *(size_t *) field = size;

    return (size >= 0 && size <= NGX_HTTP_AG_APPROVAL_MAX_BODY)
               ? NGX_CONF_OK
               : "write a size from 0 to 1m";
}


static const char *
ngx_http_ag_approval_param_count(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    return ngx_http_ag_conf_count(cf, value, field,
                                  NGX_HTTP_AG_APPROVAL_MAX_COUNT);
}


static const char *
ngx_http_ag_approval_param_header(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_str_t *name;

    ngx_strlow(value->data, value->data, value->len);

    if (value->len == 0
        || strspn((char *) value->data,
                  "abcdefghijklmnopqrstuvwxyz0123456789-_")
               != value->len)
    {
        return "write the name of one header, and repeat header= for more";
    }

    if (ngx_http_ag_header_is_credential(ngx_http_ag_str(*value))) {
        return "a credential would be stored and shown; derive "
               "\"agent_account\" or \"agent_session\" from it instead";
    }

    name = ngx_http_ag_conf_push(cf, field, sizeof(ag_str_t));
    if (name == NULL) {
        return NGX_CONF_ERROR;
    }

    *name = ngx_http_ag_str(*value);

    return NGX_CONF_OK;
}


#define ngx_http_ag_approval_field(member)                                     \
    offsetof(ngx_http_ag_approval_conf_t, member)

static const ngx_http_ag_param_t ngx_http_ag_approval_params[] = {
    { "wait", ngx_http_ag_param_wait, ngx_http_ag_approval_field(wait), false },
    { "ttl", ngx_http_ag_approval_param_ttl, ngx_http_ag_approval_field(ttl),
      false },
    { "status", ngx_http_ag_approval_param_status,
      ngx_http_ag_approval_field(status), false },
    { "max_body", ngx_http_ag_approval_param_size,
      ngx_http_ag_approval_field(max_body), false },
    { "per_caller", ngx_http_ag_approval_param_count,
      ngx_http_ag_approval_field(per_caller), false },
    { "max_pending", ngx_http_ag_approval_param_count,
      ngx_http_ag_approval_field(max_pending), false },
    { "header", ngx_http_ag_approval_param_header,
      ngx_http_ag_approval_field(headers), true },
    { NULL },
};


static char *
ngx_http_ag_approval(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_approval_loc_conf_t *lcf = data;

    ngx_http_ag_approval_conf_t      *conf;
    ngx_http_ag_approval_main_conf_t *mcf;

    if (lcf->settings) {
        return "is duplicate";
    }

    conf = ngx_palloc(cf->pool, sizeof(ngx_http_ag_approval_conf_t));
    if (conf == NULL) {
        return NGX_CONF_ERROR;
    }

    *conf = ngx_http_ag_approval_defaults;
    conf->of_location = (cf->cmd_type == NGX_HTTP_LOC_CONF);

    if (ngx_http_ag_conf_params(cf, 1, ngx_http_ag_approval_params, NULL, conf)
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    lcf->settings = conf;

    mcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_approval_module);
    mcf->longest_ttl = ngx_max(mcf->longest_ttl, conf->ttl);

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_approval_create_main_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_approval_main_conf_t));
}


static char *
ngx_http_ag_approval_init_main_conf(ngx_conf_t *cf, void *data)
{
    ngx_http_ag_approval_main_conf_t *mcf = data;

    const ag_rule_t *rule = ngx_http_ag_find_rule(cf, AG_ACTION_APPROVE);

    if (ngx_http_ag_api_add(cf, ngx_http_ag_approval_routes) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    if (rule == NULL) {
        return NGX_CONF_OK;
    }

    if (!ngx_http_ag_fleet_is_configured(cf)) {
        ngx_log_error(NGX_LOG_EMERG, cf->log, 0,
                      "approvals are kept in Redis: add \"agent_redis\" and "
                      "\"agent_secret\" to the http block, for the rule in %*s",
                      ngx_http_ag_fmt(rule->place));
        return NGX_CONF_ERROR;
    }

    if (!ngx_http_ag_caller_is_configured(cf, NGX_HTTP_AG_ACCOUNT)
        && !ngx_http_ag_caller_is_configured(cf, NGX_HTTP_AG_SESSION))
    {
        ngx_log_error(NGX_LOG_WARN, cf->log, 0,
                      "without \"agent_account\" or \"agent_session\", "
                      "\"approve\" denies all but proven agents in %*s",
                      ngx_http_ag_fmt(rule->place));
    }

    ngx_http_ag_fleet_keep_records(
        cf, ngx_max(mcf->longest_ttl, ngx_http_ag_approval_defaults.ttl));

    return ngx_http_ag_approval_add_metrics(cf) == NGX_OK ? NGX_CONF_OK
                                                          : NGX_CONF_ERROR;
}


static void *
ngx_http_ag_approval_create_loc_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_approval_loc_conf_t));
}


static char *
ngx_http_ag_approval_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_approval_loc_conf_t *prev = parent;
    ngx_http_ag_approval_loc_conf_t *conf = child;

    if (conf->settings == NULL) {
        conf->settings = prev->settings;
    }

    return NGX_CONF_OK;
}


static ngx_command_t ngx_http_ag_approval_commands[] = {

    { ngx_string("agent_approval"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_ANY,
      ngx_http_ag_approval, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_approval_module_ctx = {
    .preconfiguration = ngx_http_ag_approval_add_variables,
    .create_main_conf = ngx_http_ag_approval_create_main_conf,
    .init_main_conf = ngx_http_ag_approval_init_main_conf,
    .create_loc_conf = ngx_http_ag_approval_create_loc_conf,
    .merge_loc_conf = ngx_http_ag_approval_merge_loc_conf,
};


ngx_module_t ngx_http_ag_approval_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_approval_module_ctx,
    .commands = ngx_http_ag_approval_commands,
    .type = NGX_HTTP_MODULE,
};
