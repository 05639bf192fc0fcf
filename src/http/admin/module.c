#include "http/admin/module.h"
#include "http/conf.h"
#include "http/store.h"


static const char *
ngx_http_ag_admin_tokens(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_str_t    text;
    ag_pool_t   pool = ngx_http_ag_pool(cf->pool);
    ag_error_t  error;
    const char *path;

    const ag_admin_token_t **tokens = field;

    if (ngx_http_ag_param_file(cf, value, &path) != NGX_CONF_OK
        || ngx_http_ag_conf_read(cf, path, AG_ADMIN_TOKENS_MAX_SIZE, &text)
               != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    *tokens = ag_admin_tokens_parse(&pool, text, &error);

    return *tokens ? NGX_CONF_OK : ngx_http_ag_conf_cure(cf, error.text);
}


/* Such as $host or $remote_addr, which every request has. */
static bool
ngx_http_ag_admin_is_built_in(ngx_conf_t *cf, ag_str_t name)
{
    ngx_uint_t                 i;
    ngx_hash_key_t            *keys;
    ngx_http_variable_t       *v;
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    keys = cmcf->variables_keys->keys.elts;

    for (i = 0; i < cmcf->variables_keys->keys.nelts; i++) {
        v = keys[i].value;

        if (ag_str_case_equal(ngx_http_ag_str(v->name), name)) {
            return !(v->flags & NGX_HTTP_VAR_CHANGEABLE);
        }
    }

    return false;
}


static const char *
ngx_http_ag_admin_user(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    size_t   i;
    ag_str_t name = ngx_http_ag_str(*value);

    static const ag_str_t claims[] = { ag_string("$http_"), ag_string("$arg_"),
                                       ag_string("$cookie_") };

    if (!ngx_http_ag_is_variable(name)) {
        return "give one variable, which \"auth_request_set\" fills";
    }

    for (i = 0; i < ag_countof(claims); i++) {
        if (name.len > claims[i].len
            && ag_str_case_equal(ag_str(name.data, claims[i].len), claims[i]))
        {
            return "any client can send that; use a variable that "
                   "\"auth_request_set\" fills";
        }
    }

    if (!ag_str_case_equal(name, ag_literal("$remote_user"))
        && ngx_http_ag_admin_is_built_in(cf, ag_str_skip(name, 1)))
    {
        return "that proves nothing of a client; use a variable that "
               "\"auth_request_set\" fills";
    }

    return ngx_http_ag_param_complex(cf, value, field);
}


static char *
ngx_http_ag_admin(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_admin_conf_t *conf = data;

    ngx_http_core_loc_conf_t *clcf;

    static const ngx_http_ag_param_t params[] = {
        { "tokens", ngx_http_ag_admin_tokens,
          offsetof(ngx_http_ag_admin_conf_t, tokens), false },
        { "user", ngx_http_ag_admin_user,
          offsetof(ngx_http_ag_admin_conf_t, user), false },
        { NULL },
    };

    if (conf->prefix.len) {
        return "is duplicate";
    }

    if (ngx_http_ag_conf_params(cf, 1, params, NULL, conf) != NGX_CONF_OK
        || ngx_http_ag_conf_place(cf, &conf->place) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    if ((conf->tokens == NULL) == (conf->user == NULL)) {
        return "needs either tokens=FILE or user=$variable; it has no open "
               "mode";
    }

    clcf = ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module);
    conf->prefix = ngx_http_ag_str(clcf->name);

    if (!ag_str_starts(conf->prefix, ag_literal("/")) || clcf->exact_match
#if (NGX_PCRE)
        || clcf->regex
#endif
    )
    {
        return "needs a prefix location, such as \"location /guard/\"";
    }

    clcf->auto_redirect = (conf->prefix.data[conf->prefix.len - 1] == '/');

    ngx_http_ag_use(cf, false);
    ngx_http_ag_need(cf, NGX_HTTP_AG_FOR_ADMIN);
    ngx_http_ag_watch_server(cf);

    return ngx_http_ag_own_location(cf, ngx_http_ag_admin_handler);
}


static void *
ngx_http_ag_admin_create_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_admin_conf_t));
}


/* Whether no request gets here without the password of its $remote_user. */
static bool
ngx_http_ag_admin_checks_passwords(ngx_conf_t                     *cf,
                                   const ngx_http_core_loc_conf_t *clcf)
{
    char                     *conf;
    ngx_module_t             *basic;
    ngx_http_complex_value_t *realm;

    basic = ngx_http_ag_conf_find_module(cf, "ngx_http_auth_basic_module");

    if (basic == NULL || clcf->satisfy != NGX_HTTP_SATISFY_ALL) {
        return false;
    }

    /* Its first two directives are "auth_basic" and "auth_basic_user_file". */
    conf = ngx_http_conf_get_module_loc_conf(cf, (*basic));
    realm = *(void **) (conf + basic->commands[0].offset);

    return realm && realm->lengths == NULL
           && !ag_str_equal(ngx_http_ag_str(realm->value), ag_literal("off"))
           && *(void **) (conf + basic->commands[1].offset);
}


static bool
ngx_http_ag_admin_has_auth_request(ngx_conf_t *cf)
{
    ngx_str_t    *uri; /* the first member of its configuration */
    ngx_module_t *module;

    module = ngx_http_ag_conf_find_module(cf, "ngx_http_auth_request_module");
    uri = module ? ngx_http_conf_get_module_loc_conf(cf, (*module)) : NULL;

    return uri && uri->len;
}


static char *
ngx_http_ag_admin_merge_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_admin_conf_t *conf = child;

    ngx_http_core_loc_conf_t *clcf;

    clcf = ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module);

    /* An "if" or a "limit_except". */
    if (clcf->noname) {
        *conf = *(ngx_http_ag_admin_conf_t *) parent;
    }

    /* nginx does not carry a location's handler into the latter. */
    if (conf->prefix.len && clcf->lmt_excpt && clcf->handler == NULL) {
        clcf->handler = ngx_http_ag_admin_handler;
    }

    /* An admin's lockdowns and blocks are saved there. */
    if (conf->prefix.len && ngx_http_ag_store_directory(cf, true) == NULL) {
        return NGX_CONF_ERROR;
    }

    if (conf->user
        && ag_str_case_equal(ngx_http_ag_str(conf->user->value),
                             ag_literal("$remote_user"))
        && !ngx_http_ag_admin_checks_passwords(cf, clcf))
    {
        ngx_log_error(
            NGX_LOG_EMERG, cf->log, 0,
            "any client can choose its $remote_user, unless "
            "\"auth_basic\" and \"satisfy all\" hold here; add them, or "
            "use a variable that \"auth_request_set\" fills, in %*s",
            ngx_http_ag_fmt(conf->place));
        return NGX_CONF_ERROR;
    }

    /* Only a warning, since another module or a certificate may vouch. */
    if (conf->user && !clcf->noname && !ngx_http_ag_admin_has_auth_request(cf)
        && !ngx_http_ag_admin_checks_passwords(cf, clcf))
    {
        ngx_log_error(NGX_LOG_WARN, cf->log, 0,
                      "whoever has a %V is an admin, and neither "
                      "\"auth_request\" nor \"auth_basic\" checks it, in %*s",
                      &conf->user->value, ngx_http_ag_fmt(conf->place));
    }

    return NGX_CONF_OK;
}


static ngx_command_t ngx_http_ag_admin_commands[] = {

    { ngx_string("agent_admin"), NGX_HTTP_LOC_CONF | NGX_CONF_ANY,
      ngx_http_ag_admin, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_admin_module_ctx = {
    .create_loc_conf = ngx_http_ag_admin_create_conf,
    .merge_loc_conf = ngx_http_ag_admin_merge_conf,
};


ngx_module_t ngx_http_ag_admin_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_admin_module_ctx,
    .commands = ngx_http_ag_admin_commands,
    .type = NGX_HTTP_MODULE,
};
