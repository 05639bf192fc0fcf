#include "http/identity/module.h"
#include "http/conf.h"
#include "http/server_names.h"
#include "http/identity/variables.h"


#define NGX_HTTP_AG_DEFAULT_MAX_AGE (24 * 3600)
#define NGX_HTTP_AG_DEFAULT_SKEW    60
#define NGX_HTTP_AG_MAX_SKEW        (24 * 3600)


static const char *
ngx_http_ag_param_scheme(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_uint_t index;

    static const char *schemes[] = { "https", "http", NULL };

    if (value->data[0] != '$'
        && !ngx_http_ag_conf_choice(value, schemes, &index)) {
        return "write https, http, or a variable such as $scheme";
    }

    return ngx_http_ag_param_complex(cf, value, field);
}


static const char *
ngx_http_ag_param_replay(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    static const char *words[] = { "off", "writes", "all", NULL };

    return ngx_http_ag_conf_choice(value, words, field)
               ? NGX_CONF_OK
               : "write writes, all or off";
}


static char *
ngx_http_ag_signature(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_ag_identity_srv_conf_t *iscf = conf;

    static const ngx_http_ag_param_t params[] = {
        { "max_age", ngx_http_ag_param_seconds,
          offsetof(ngx_http_ag_identity_srv_conf_t, max_age), false },
        { "skew", ngx_http_ag_param_seconds,
          offsetof(ngx_http_ag_identity_srv_conf_t, skew), false },
        { "scheme", ngx_http_ag_param_scheme,
          offsetof(ngx_http_ag_identity_srv_conf_t, scheme), false },
        { "replay", ngx_http_ag_param_replay,
          offsetof(ngx_http_ag_identity_srv_conf_t, replay), false },
        { NULL },
    };

    if (iscf->given) {
        return "is duplicate";
    }

    iscf->given = true;

    if (ngx_http_ag_conf_params(cf, 1, params, NULL, iscf) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (iscf->max_age == 0) {
        return "needs a max_age= of 1s or more";
    }

    return iscf->skew > NGX_HTTP_AG_MAX_SKEW ? "needs a skew= of 24h or less"
                                             : NGX_CONF_OK;
}


static char *
ngx_http_ag_discovery(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_ag_identity_main_conf_t *imcf = conf;

    ngx_str_t *value = cf->args->elts;

    static const char *words[] = { "listed", "open", NULL };

    if (imcf->open_discovery != NGX_CONF_UNSET_UINT) {
        return "is duplicate";
    }

    return ngx_http_ag_conf_choice(&value[1], words, &imcf->open_discovery)
               ? NGX_CONF_OK
               : "must be \"listed\" or \"open\"";
}


static void *
ngx_http_ag_identity_create_main_conf(ngx_conf_t *cf)
{
    ngx_http_ag_identity_main_conf_t *imcf;

    imcf = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_identity_main_conf_t));
    if (imcf == NULL) {
        return NULL;
    }

    imcf->open_discovery = NGX_CONF_UNSET_UINT;

    return imcf;
}


static char *
ngx_http_ag_identity_init_main_conf(ngx_conf_t *cf, void *conf)
{
    ngx_http_ag_identity_main_conf_t *imcf = conf;

    const ag_catalog_t *catalog = &ngx_http_ag_main_conf(cf)->catalog;

    ngx_conf_init_uint_value(imcf->open_discovery, 0);

    ngx_http_ag_bots_want_sources(catalog);

    if (ngx_http_ag_identity_add_metrics(cf) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    return ngx_http_ag_crawlers_init(cf, &imcf->crawlers, catalog) == NGX_OK
               ? NGX_CONF_OK
               : NGX_CONF_ERROR;
}


static void *
ngx_http_ag_identity_create_srv_conf(ngx_conf_t *cf)
{
    ngx_http_ag_identity_srv_conf_t *conf;

    conf = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_identity_srv_conf_t));
    if (conf == NULL) {
        return NULL;
    }

    conf->max_age = NGX_CONF_UNSET;
    conf->skew = NGX_CONF_UNSET;
    conf->scheme = NGX_CONF_UNSET_PTR;
    conf->replay = NGX_CONF_UNSET_UINT;

    return conf;
}


static char *
ngx_http_ag_identity_merge_srv_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_identity_srv_conf_t *prev = parent;
    ngx_http_ag_identity_srv_conf_t *conf = child;

    ngx_conf_merge_sec_value(conf->max_age, prev->max_age,
                             NGX_HTTP_AG_DEFAULT_MAX_AGE);
    ngx_conf_merge_sec_value(conf->skew, prev->skew, NGX_HTTP_AG_DEFAULT_SKEW);
    ngx_conf_merge_ptr_value(conf->scheme, prev->scheme, NULL);
    ngx_conf_merge_uint_value(conf->replay, prev->replay,
                              NGX_HTTP_AG_REPLAY_WRITES);

    return ngx_http_ag_server_names_copy(cf, &conf->names) == NGX_OK
               ? NGX_CONF_OK
               : NGX_CONF_ERROR;
}


static ngx_int_t
ngx_http_ag_identity_find_realip(ngx_conf_t *cf)
{
    ngx_http_ag_identity_main_conf_t *imcf;

    imcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_identity_module);

    return ngx_http_ag_realip_find(cf, &imcf->realip);
}


static ngx_int_t
ngx_http_ag_identity_init_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_signatures_init_process();

    return NGX_OK;
}


static char *
ngx_http_ag_identity_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_identity_main_conf_t *imcf;

    imcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_identity_module);
    ngx_http_ag_realip_note(cf, &imcf->realip);

    return NGX_CONF_OK;
}


static void
ngx_http_ag_identity_exit_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_signatures_exit_process();
}


static ngx_command_t ngx_http_ag_identity_commands[] = {

    { ngx_string("agent_bot"), NGX_HTTP_MAIN_CONF | NGX_CONF_1MORE,
      ngx_http_ag_bot, NGX_HTTP_MAIN_CONF_OFFSET, 0, NULL },

    { ngx_string("agent_discovery"), NGX_HTTP_MAIN_CONF | NGX_CONF_TAKE1,
      ngx_http_ag_discovery, NGX_HTTP_MAIN_CONF_OFFSET, 0, NULL },

    { ngx_string("agent_signature"),
      NGX_HTTP_MAIN_CONF | NGX_HTTP_SRV_CONF | NGX_CONF_ANY,
      ngx_http_ag_signature, NGX_HTTP_SRV_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_identity_module_ctx = {
    .preconfiguration = ngx_http_ag_identity_add_variables,
    .postconfiguration = ngx_http_ag_identity_find_realip,
    .create_main_conf = ngx_http_ag_identity_create_main_conf,
    .init_main_conf = ngx_http_ag_identity_init_main_conf,
    .create_srv_conf = ngx_http_ag_identity_create_srv_conf,
    .merge_srv_conf = ngx_http_ag_identity_merge_srv_conf,
    .merge_loc_conf = ngx_http_ag_identity_merge_loc_conf,
};


ngx_module_t ngx_http_ag_identity_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_identity_module_ctx,
    .commands = ngx_http_ag_identity_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_identity_init_process,
    .exit_process = ngx_http_ag_identity_exit_process,
};
