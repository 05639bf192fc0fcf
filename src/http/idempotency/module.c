#include "http/caller.h"
#include "http/conf.h"
#include "http/fleet/fleet.h"
#include "http/idempotency/once.h"
#include "http/idempotency/outcomes.h"
#include "http/selector_conf.h"


#define NGX_HTTP_AG_DEFAULT_TTL          ((time_t) 24 * 3600)
#define NGX_HTTP_AG_DEFAULT_MAX_RESPONSE ((size_t) 1024 * 1024)
#define NGX_HTTP_AG_DEFAULT_MAX_STORED   ((size_t) 128 * 1024 * 1024)
#define NGX_HTTP_AG_MAX_RESPONSE         ((size_t) 64 * 1024 * 1024)
#define NGX_HTTP_AG_MIN_STORED           ((size_t) 4096)

typedef struct {
    ngx_array_t settings; /* of ngx_http_ag_once_conf_t *, but for "off" */
} ngx_http_ag_once_main_conf_t;


static const char *
ngx_http_ag_param_lifetime(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    return ngx_http_ag_conf_lifetime(cf, value, field, "1y");
}


static const char *
ngx_http_ag_param_size(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    off_t size = ngx_parse_offset(value);

    *(size_t *) field = size;

    return size >= 0 ? NGX_CONF_OK : "write a size, such as 64k or 1m";
}


static const char *
ngx_http_ag_param_fingerprint(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    static const char *words[] = { "bytes", "json", NULL };

    return ngx_http_ag_conf_choice(value, words, field) ? NGX_CONF_OK
                                                        : "write bytes or json";
}


static const char *
ngx_http_ag_param_unknown(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    static const char *words[] = { "hold", "forward", NULL };

    return ngx_http_ag_conf_choice(value, words, field)
               ? NGX_CONF_OK
               : "write hold or forward";
}


static const char *
ngx_http_ag_param_mismatch(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_int_t status = ngx_atoi(value->data, value->len);

    *(ngx_uint_t *) field = status;

    return (status == NGX_HTTP_BAD_REQUEST || status == NGX_HTTP_CONFLICT
            || status == NGX_HTTP_AG_UNPROCESSABLE)
               ? NGX_CONF_OK
               : "write 400, 409 or 422";
}


static const char *
ngx_http_ag_param_release(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    uint8_t *bits = field;

    ag_str_t  rest, word;
    ngx_int_t status, last;

    ngx_memzero(bits, NGX_HTTP_AG_STATUSES / 8);
    rest = ngx_http_ag_str(*value);

    if (ag_str_case_equal(rest, ag_literal("none"))) {
        return NGX_CONF_OK;
    }

    while (rest.len) {
        word = ag_str_cut(&rest, ',');

        if (word.len == 3
            && ag_str_case_equal(ag_str_skip(word, 1), ag_literal("xx"))) {
            status = (ngx_int_t) (word.data[0] - '0') * 100;
            last = status + 99;

        } else {
            status = last = ngx_atoi((u_char *) word.data, word.len);
        }

        /* To free the key of a success would let the order run again. */
        if (status < NGX_HTTP_SPECIAL_RESPONSE || last >= NGX_HTTP_AG_STATUSES)
        {
            return "write statuses from 300 to 599, a class such as 5xx, or "
                   "none";
        }

        for (/* void */; status <= last; status++) {
            bits[status / 8] |= 1 << status % 8;
        }
    }

    return NGX_CONF_OK;
}


#define ngx_http_ag_once_field(member) offsetof(ngx_http_ag_once_conf_t, member)

static const ngx_http_ag_param_t ngx_http_ag_once_params[] = {
    { "ttl", ngx_http_ag_param_lifetime, ngx_http_ag_once_field(ttl), false },
    { "wait", ngx_http_ag_param_wait, ngx_http_ag_once_field(wait), false },
    { "dedupe", ngx_http_ag_param_lifetime, ngx_http_ag_once_field(dedupe),
      false },
    { "fingerprint", ngx_http_ag_param_fingerprint,
      ngx_http_ag_once_field(json), false },
    { "release", ngx_http_ag_param_release, ngx_http_ag_once_field(release),
      false },
    { "mismatch", ngx_http_ag_param_mismatch, ngx_http_ag_once_field(mismatch),
      false },
    { "unknown", ngx_http_ag_param_unknown,
      ngx_http_ag_once_field(forward_unknown), false },
    { "max_response", ngx_http_ag_param_size,
      ngx_http_ag_once_field(max_response), false },
    { "max_stored", ngx_http_ag_param_size, ngx_http_ag_once_field(max_stored),
      false },
    { NULL },
};


static char *
ngx_http_ag_idempotency(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_once_loc_conf_t *lcf = data;

    ngx_str_t                    *value = cf->args->elts;
    ngx_str_t                     release = ngx_string("401,408,425,429");
    ngx_http_ag_once_conf_t      *conf, **slot;
    ngx_http_ag_once_main_conf_t *mcf;

    static const char *modes[] = { "off", "dry_run", "on", "required", NULL };

    if (lcf->settings) {
        return "is duplicate";
    }

    conf = ngx_palloc(cf->pool, sizeof(ngx_http_ag_once_conf_t));
    if (conf == NULL) {
        return NGX_CONF_ERROR;
    }

    *conf = (ngx_http_ag_once_conf_t){
        .of_location = (cf->cmd_type == NGX_HTTP_LOC_CONF),
        .ttl = NGX_HTTP_AG_DEFAULT_TTL,
        .mismatch = NGX_HTTP_AG_UNPROCESSABLE,
        .max_response = NGX_HTTP_AG_DEFAULT_MAX_RESPONSE,
        .max_stored = NGX_HTTP_AG_DEFAULT_MAX_STORED,
    };

    lcf->settings = conf;

    ag_selector_init(&conf->selector, false);
    (void) ngx_http_ag_param_release(cf, &release, conf->release);

    if (!ngx_http_ag_conf_choice(&value[1], modes, &conf->mode)) {
        return "must begin with \"on\", \"required\", \"dry_run\" or \"off\"";
    }

    if (conf->mode == NGX_HTTP_AG_ONCE_OFF) {
        return cf->args->nelts > 2 ? "takes nothing after \"off\""
                                   : NGX_CONF_OK;
    }

    /* The selector is the first member. */
    if (ngx_http_ag_conf_params(cf, 2, ngx_http_ag_once_params,
                                ngx_http_ag_param_selector, conf)
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (conf->max_response > NGX_HTTP_AG_MAX_RESPONSE) {
        return "needs a max_response= of 64m or less";
    }

    if (conf->max_stored < ngx_max(conf->max_response, NGX_HTTP_AG_MIN_STORED))
    {
        return "needs a max_stored= of 4k or more, and no less than "
               "max_response=";
    }

    mcf =
        ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_idempotency_module);

    slot = ngx_http_ag_conf_push(cf, &mcf->settings, sizeof(void *));
    if (slot == NULL || ngx_http_ag_conf_place(cf, &conf->place) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    *slot = conf;

    ngx_http_ag_use(cf, conf->selector.has_class || conf->selector.has_name);
    ngx_http_ag_need(cf, NGX_HTTP_AG_FOR_IDEMPOTENCY);
    ngx_http_ag_fleet_keep_records(cf, ngx_max(conf->ttl, conf->dedupe));

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_once_create_main_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_once_main_conf_t));
}


static char *
ngx_http_ag_once_init_main_conf(ngx_conf_t *cf, void *data)
{
    ngx_http_ag_once_main_conf_t *mcf = data;

    ngx_uint_t                i;
    ngx_http_ag_once_conf_t **all = mcf->settings.elts;

    if (mcf->settings.nelts == 0) {
        return NGX_CONF_OK;
    }

    if (!ngx_http_ag_fleet_is_configured(cf)) {
        ngx_log_error(
            NGX_LOG_EMERG, cf->log, 0,
            "\"agent_idempotency\" keeps its records in Redis: add "
            "\"agent_redis\" and \"agent_secret\" to the http block, for "
            "the directive in %*s",
            ngx_http_ag_fmt(all[0]->place));
        return NGX_CONF_ERROR;
    }

    for (i = 0; i < mcf->settings.nelts; i++) {
        if (ngx_http_ag_selector_bind(cf, &all[i]->selector, all[i]->place)
            != NGX_OK) {
            return NGX_CONF_ERROR;
        }

        if (all[i]->dedupe
            && !ngx_http_ag_caller_is_configured(cf, NGX_HTTP_AG_ACCOUNT)
            && !ngx_http_ag_caller_is_configured(cf, NGX_HTTP_AG_SESSION))
        {
            ngx_log_error(
                NGX_LOG_WARN, cf->log, 0,
                "\"dedupe=\" does nothing without \"agent_account\" or "
                "\"agent_session\" in %*s",
                ngx_http_ag_fmt(all[i]->place));
        }
    }

    return ngx_http_ag_once_add_metrics(cf) == NGX_OK ? NGX_CONF_OK
                                                      : NGX_CONF_ERROR;
}


static void *
ngx_http_ag_once_create_loc_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_once_loc_conf_t));
}


static char *
ngx_http_ag_once_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_once_loc_conf_t *prev = parent;
    ngx_http_ag_once_loc_conf_t *conf = child;

    if (conf->settings == NULL) {
        conf->settings = prev->settings;
    }

    if (conf->settings && conf->settings->mode != NGX_HTTP_AG_ONCE_OFF) {
        ngx_http_ag_watch_server(cf);
    }

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_ag_once_init(ngx_conf_t *cf)
{
    ngx_http_ag_once_main_conf_t *mcf;

    mcf =
        ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_idempotency_module);

    if (mcf->settings.nelts) {
        ngx_http_ag_capture_install();
    }

    return ngx_http_ag_outcomes_add_routes(cf);
}


static ngx_int_t
ngx_http_ag_once_init_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_sweep_start(cycle);

    return NGX_OK;
}


static void
ngx_http_ag_once_exit_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_ledger_stop();
}


static ngx_command_t ngx_http_ag_once_commands[] = {

    { ngx_string("agent_idempotency"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_1MORE,
      ngx_http_ag_idempotency, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_once_module_ctx = {
    .preconfiguration = ngx_http_ag_once_add_variables,
    .postconfiguration = ngx_http_ag_once_init,
    .create_main_conf = ngx_http_ag_once_create_main_conf,
    .init_main_conf = ngx_http_ag_once_init_main_conf,
    .create_loc_conf = ngx_http_ag_once_create_loc_conf,
    .merge_loc_conf = ngx_http_ag_once_merge_loc_conf,
};


ngx_module_t ngx_http_ag_idempotency_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_once_module_ctx,
    .commands = ngx_http_ag_once_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_once_init_process,
    .exit_process = ngx_http_ag_once_exit_process,
};
