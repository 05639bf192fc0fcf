#include "http/log/module.h"
#include "http/conf.h"
#include "http/fleet/fleet.h"
#include "http/selector_conf.h"
#include "http/store.h"


#define NGX_HTTP_AG_MAX_LOGGED_BODY (64 * 1024)
#define NGX_HTTP_AG_MAX_FIELDS      32

#define NGX_HTTP_AG_FIELD_NAME_CHARS                                           \
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"


static const char *
ngx_http_ag_param_field(ngx_conf_t *cf, ngx_str_t *value, void *data)
{
    ngx_array_t *fields = data;

    ag_str_t                 name, rest;
    ngx_str_t                text;
    ngx_uint_t               i;
    ngx_http_ag_log_field_t *field = fields->elts;

    rest = ngx_http_ag_str(*value);
    name = ag_str_cut(&rest, ':');

    if (name.len == 0 || rest.len == 0
        || strspn((char *) name.data, NGX_HTTP_AG_FIELD_NAME_CHARS) != name.len)
    {
        return "write field=NAME:VALUE, with a name of letters, digits, \"_\" "
               "and \"-\"";
    }

    for (i = 0; i < fields->nelts; i++) {
        if (ag_str_equal(field[i].name, name)) {
            return "another field has that name";
        }
    }

    if (fields->nelts == NGX_HTTP_AG_MAX_FIELDS) {
        return "a log takes up to 32 fields";
    }

    field = ngx_http_ag_conf_push(cf, fields, sizeof(ngx_http_ag_log_field_t));
    if (field == NULL) {
        return NGX_CONF_ERROR;
    }

    field->name = name;
    text = ngx_http_ag_ngx_str(rest);

    return ngx_http_ag_param_complex(cf, &text, &field->value);
}


static const char *
ngx_http_ag_param_bodies(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ssize_t size = ngx_parse_size(value);

    *(size_t *) field = size;

    return (size >= 0 && size <= NGX_HTTP_AG_MAX_LOGGED_BODY)
               ? NGX_CONF_OK
               : "write a size from 0 to 64k";
}


static const char *
ngx_http_ag_param_on_error(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    static const char *words[] = { "continue", "deny", NULL };

    return ngx_http_ag_conf_choice(value, words, field)
               ? NGX_CONF_OK
               : "write continue or deny";
}


static char *
ngx_http_ag_log_find_chain(ngx_conf_t *cf, ngx_str_t name,
                           ngx_http_ag_chain_t **chain)
{
    ngx_uint_t                   i;
    ngx_http_ag_chain_t        **chains, **slot;
    ngx_http_ag_log_main_conf_t *lmcf;

    if (name.len == 0 || strpbrk((char *) name.data, "$=")
        || ag_str_starts(ngx_http_ag_str(name), ag_literal("syslog:"))
        || ngx_strcasecmp(name.data, (u_char *) "on") == 0
        || ngx_strcmp(name.data, "stderr") == 0
        || ag_str_starts(ngx_http_ag_str(name), ag_literal("/dev/std")))
    {
        return "begins with \"off\" or a regular file's name, with no "
               "variables";
    }

    if (ngx_conf_full_name(cf->cycle, &name, 0) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    lmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_log_module);
    chains = lmcf->chains.elts;

    for (i = 0; i < lmcf->chains.nelts; i++) {
        if (ngx_strcmp(chains[i]->name.data, name.data) == 0) {
            *chain = chains[i];
            return NGX_CONF_OK;
        }
    }

    *chain = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_chain_t));
    slot = ngx_http_ag_conf_push(cf, &lmcf->chains, sizeof(void *));

    if (*chain == NULL || slot == NULL) {
        return NGX_CONF_ERROR;
    }

    *slot = *chain;

    (*chain)->name = name;
    (*chain)->key = &lmcf->key;
    (*chain)->rules = &ngx_http_ag_main_conf(cf)->rules;

    return NGX_CONF_OK;
}


static char *
ngx_http_ag_log(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_log_loc_conf_t *lcf = data;

    char                        *rv;
    ngx_str_t                   *value = cf->args->elts;
    ngx_http_ag_log_conf_t      *conf, **slot;
    ngx_http_ag_log_main_conf_t *lmcf;

    static const ngx_http_ag_param_t params[] = {
        { "field", ngx_http_ag_param_field,
          offsetof(ngx_http_ag_log_conf_t, fields), true },
        { "bodies", ngx_http_ag_param_bodies,
          offsetof(ngx_http_ag_log_conf_t, bodies), false },
        { "on_error", ngx_http_ag_param_on_error,
          offsetof(ngx_http_ag_log_conf_t, deny_on_error), false },
        { NULL },
    };

    if (lcf->settings) {
        return "is duplicate";
    }

    conf = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_log_conf_t));
    if (conf == NULL) {
        return NGX_CONF_ERROR;
    }

    lcf->settings = conf;
    conf->of_location = (cf->cmd_type == NGX_HTTP_LOC_CONF);

    if (ag_str_case_equal(ngx_http_ag_str(value[1]), ag_literal("off"))) {
        return cf->args->nelts > 2 ? "takes nothing after \"off\""
                                   : NGX_CONF_OK;
    }

    rv = ngx_http_ag_log_find_chain(cf, value[1], &conf->chain);
    if (rv != NGX_CONF_OK) {
        return rv;
    }

    lmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_log_module);

    slot = ngx_http_ag_conf_push(cf, &lmcf->logs, sizeof(void *));
    if (slot == NULL || ngx_http_ag_conf_place(cf, &conf->place) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    *slot = conf;

    ag_selector_init(&conf->selector, false);

    /* The selector is the first member. */
    rv = ngx_http_ag_conf_params(cf, 2, params, ngx_http_ag_param_selector,
                                 conf);

    ngx_http_ag_use(cf, conf->selector.has_class || conf->selector.has_name);
    ngx_http_ag_need(cf, NGX_HTTP_AG_FOR_LOG);

    return rv;
}


static char *
ngx_http_ag_redact(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_ag_log_main_conf_t *lmcf = conf;

    ag_str_t  *name;
    ngx_str_t *value = cf->args->elts;
    ngx_uint_t i;

    for (i = 1; i < cf->args->nelts; i++) {
        if (value[i].len == 0 || strpbrk((char *) value[i].data, ",=$*")) {
            return "takes the names of arguments and fields, with spaces "
                   "between them";
        }

        name = ngx_http_ag_conf_push(cf, &lmcf->names, sizeof(ag_str_t));
        if (name == NULL) {
            return NGX_CONF_ERROR;
        }

        *name = ngx_http_ag_str(value[i]);
    }

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_log_create_main_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_log_main_conf_t));
}


/* Once the http block is read, so that any other log has named its file. */
static bool
ngx_http_ag_log_open(ngx_conf_t *cf, ngx_http_ag_chain_t *chain,
                     const char *directory, ag_error_t *error)
{
    ag_pool_t pool = ngx_http_ag_pool(cf->pool);

    chain->file = ngx_conf_open_file(cf->cycle, &chain->name);
    if (chain->file == NULL) {
        return ag_error_set(error, "out of memory");
    }

    /* nginx keeps the name of whoever asked first. */
    if (chain->file->name.data != chain->name.data) {
        return ag_error_set(error,
                            "\"%s\" is another log too; give each its own file",
                            chain->name.data);
    }

    chain->file->data = chain;
    chain->file->flush = ngx_http_ag_chain_close;

    chain->series =
        ag_log_series_map(directory, (char *) chain->name.data, error);

    return chain->series
           && (ag_pool_defer(&pool, ag_log_series_unmap, chain->series)
               || ag_error_set(error, "out of memory"));
}


static bool
ngx_http_ag_log_load_state(ngx_conf_t *cf, ngx_http_ag_log_main_conf_t *lmcf,
                           const char **directory, ag_error_t *error)
{
    ag_secret_t secret;

    *directory = ngx_http_ag_store_make_directory(cf, error);

    if (*directory == NULL
        || !ngx_http_ag_fleet_secret(cf, *directory, &secret, error)
        || !ag_log_key_provide(*directory, &lmcf->key, error))
    {
        return false;
    }

    lmcf->redactor = ag_redactor_create(&secret);
    lmcf->redactor.names = lmcf->names.elts;
    lmcf->redactor.nnames = lmcf->names.nelts;
    lmcf->redacts_account =
        ag_redact_is_secret(&lmcf->redactor, ag_literal("account"));
    lmcf->evidence_key =
        ag_secret_derive(&secret, ag_literal(AG_LOG_EVIDENCE_USE));

    return true;
}


static ngx_int_t
ngx_http_ag_log_index_variables(ngx_conf_t                  *cf,
                                ngx_http_ag_log_main_conf_t *lmcf)
{
    size_t i;

    static ngx_str_t names[NGX_HTTP_AG_LOG_VARIABLES] = {
        [NGX_HTTP_AG_LOG_CLASS] = ngx_string("agent_class"),
        [NGX_HTTP_AG_LOG_REASON] = ngx_string("agent_reason"),
        [NGX_HTTP_AG_LOG_NAME] = ngx_string("agent_name"),
        [NGX_HTTP_AG_LOG_OPERATOR] = ngx_string("agent_operator"),
        [NGX_HTTP_AG_LOG_PURPOSE] = ngx_string("agent_purpose"),
        [NGX_HTTP_AG_LOG_SIGNATURE] = ngx_string("agent_signature"),
        [NGX_HTTP_AG_LOG_SIGNER] = ngx_string("agent_signer"),
        [NGX_HTTP_AG_LOG_KEY] = ngx_string("agent_key"),
        [NGX_HTTP_AG_LOG_ACTION] = ngx_string("agent_action"),
        [NGX_HTTP_AG_LOG_LIMIT] = ngx_string("agent_limit_status"),
        [NGX_HTTP_AG_LOG_IDEMPOTENCY] = ngx_string("agent_idempotency_status"),
        [NGX_HTTP_AG_LOG_APPROVAL] = ngx_string("agent_approval"),
        [NGX_HTTP_AG_LOG_APPROVAL_STATUS] = ngx_string("agent_approval_status"),
        [NGX_HTTP_AG_LOG_SANDBOX] = ngx_string("agent_sandbox"),
        [NGX_HTTP_AG_LOG_SANDBOX_PARENT] = ngx_string("agent_sandbox_parent"),
        [NGX_HTTP_AG_LOG_CHALLENGE] = ngx_string("agent_challenge_status"),
        [NGX_HTTP_AG_LOG_PASS_STATUS] = ngx_string("agent_pass_status"),
        [NGX_HTTP_AG_LOG_PASS] = ngx_string("agent_pass"),
        [NGX_HTTP_AG_LOG_RULE] = ngx_string("agent_rule"),
    };

    for (i = 0; i < NGX_HTTP_AG_LOG_VARIABLES; i++) {
        lmcf->variables[i] = ngx_http_get_variable_index(cf, &names[i]);

        if (lmcf->variables[i] == NGX_ERROR) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static char *
ngx_http_ag_log_init_main_conf(ngx_conf_t *cf, void *conf)
{
    ngx_http_ag_log_main_conf_t *lmcf = conf;

    ngx_uint_t               i, j;
    ag_error_t               error;
    const char              *directory = NULL;
    ngx_http_ag_log_conf_t **logs = lmcf->logs.elts;
    ngx_http_ag_log_field_t *fields;

    if (lmcf->logs.nelts == 0) {
        return NGX_CONF_OK;
    }

    for (i = 0; i < lmcf->logs.nelts; i++) {
        if ((i == 0
             && !ngx_http_ag_log_load_state(cf, lmcf, &directory, &error))
            || (logs[i]->chain->file == NULL
                && !ngx_http_ag_log_open(cf, logs[i]->chain, directory,
                                         &error)))
        {
            ngx_log_error(NGX_LOG_EMERG, cf->log, 0,
                          "%s, for \"agent_log\" in %*s", error.text,
                          ngx_http_ag_fmt(logs[i]->place));
            return NGX_CONF_ERROR;
        }

        if (ngx_http_ag_selector_bind(cf, &logs[i]->selector, logs[i]->place)
            != NGX_OK) {
            return NGX_CONF_ERROR;
        }

        fields = logs[i]->fields.elts;

        for (j = 0; j < logs[i]->fields.nelts; j++) {
            fields[j].secret =
                ag_redact_is_secret(&lmcf->redactor, fields[j].name);
        }
    }

    if (ngx_http_ag_log_index_variables(cf, lmcf) != NGX_OK
        || ngx_http_ag_chains_add_metrics(cf) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_log_create_srv_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_log_srv_conf_t));
}


static void *
ngx_http_ag_log_create_loc_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_log_loc_conf_t));
}


static char *
ngx_http_ag_log_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_log_loc_conf_t *prev = parent;
    ngx_http_ag_log_loc_conf_t *conf = child;

    ngx_http_ag_log_srv_conf_t *scf;

    if (conf->settings == NULL) {
        conf->settings = prev->settings;
    }

    if (conf->settings && conf->settings->chain) {
        scf = ngx_http_conf_get_module_srv_conf(cf, ngx_http_ag_log_module);
        scf->logged = true;

        ngx_http_ag_watch_server(cf);
    }

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_ag_log_init_process(ngx_cycle_t *cycle)
{
    ngx_uint_t                   i;
    ngx_http_ag_chain_t        **chains;
    ngx_http_ag_log_main_conf_t *lmcf;

    if (!ngx_http_ag_store_serves()) {
        return NGX_OK;
    }

    lmcf = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_ag_log_module);
    chains = lmcf->chains.elts;

    for (i = 0; i < lmcf->chains.nelts; i++) {
        if (ngx_http_ag_chain_start(chains[i], cycle) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static ngx_command_t ngx_http_ag_log_commands[] = {

    { ngx_string("agent_log"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_1MORE,
      ngx_http_ag_log, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    { ngx_string("agent_redact"), NGX_HTTP_MAIN_CONF | NGX_CONF_1MORE,
      ngx_http_ag_redact, NGX_HTTP_MAIN_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_log_module_ctx = {
    .create_main_conf = ngx_http_ag_log_create_main_conf,
    .init_main_conf = ngx_http_ag_log_init_main_conf,
    .create_srv_conf = ngx_http_ag_log_create_srv_conf,
    .create_loc_conf = ngx_http_ag_log_create_loc_conf,
    .merge_loc_conf = ngx_http_ag_log_merge_loc_conf,
};


ngx_module_t ngx_http_ag_log_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_log_module_ctx,
    .commands = ngx_http_ag_log_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_log_init_process,
};
