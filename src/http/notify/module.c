/* The "agent_notify" directive. */

#include "http/notify/module.h"
#include "core/fetch.h"
#include "http/conf.h"
#include "http/store.h"


#define NGX_HTTP_AG_NOTIFY_TICK    500
#define NGX_HTTP_AG_DEFAULT_OUTAGE 10

extern ngx_module_t ngx_http_ag_notify_module;

const ngx_http_ag_notify_conf_t *ngx_http_ag_notify_conf;
ngx_http_ag_outbox_t            *ngx_http_ag_outbox;


static const char *
ngx_http_ag_param_events(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_str_t   rest = ngx_http_ag_str(*value);
    ngx_str_t  word;
    ngx_uint_t event, events = 0;

    static const char *words[] = { "approval", "outcome", "lockdown", "redis",
                                   NULL };

    while (rest.len) {
        word = ngx_http_ag_ngx_str(ag_str_cut(&rest, ','));

        if (!ngx_http_ag_conf_choice(&word, words, &event)) {
            return "the events are approval, outcome, lockdown and redis";
        }

        events |= (ngx_uint_t) 1 << event;

        if (event == NGX_HTTP_AG_NOTIFY_REDIS_DOWN) {
            events |= 1 << NGX_HTTP_AG_NOTIFY_REDIS_UP;
        }
    }

    *(ngx_uint_t *) field = events;

    return NGX_CONF_OK;
}


/* Not quoted, as others are: it may be the URL, out of its place. */
static const char *
ngx_http_ag_param_stray(ngx_conf_t *cf, ngx_str_t *arg, void *conf)
{
    return ngx_http_ag_conf_error(
        cf,
        "parameter %ui of \"agent_notify\" is unknown: it takes one URL, then "
        "events=, console=, outage=, proxy= or ca=",
        (ngx_uint_t) (arg - (ngx_str_t *) cf->args->elts));
}


#define ngx_http_ag_notify_field(member)                                       \
    offsetof(ngx_http_ag_notify_conf_t, member)

static const ngx_http_ag_param_t ngx_http_ag_notify_params[] = {
    { "events", ngx_http_ag_param_events, ngx_http_ag_notify_field(events),
      false },
    { "console", ngx_http_ag_param_text, ngx_http_ag_notify_field(console),
      false },
    { "outage", ngx_http_ag_param_seconds, ngx_http_ag_notify_field(outage),
      false },
    { "proxy", ngx_http_ag_param_proxy, ngx_http_ag_notify_field(proxy),
      false },
    { "ca", ngx_http_ag_param_file, ngx_http_ag_notify_field(ca), false },
    { NULL },
};


static char *
ngx_http_ag_notify_directive(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_notify_conf_t *conf = data;

    ngx_str_t *value = cf->args->elts;
    ag_error_t error;

    if (conf->url) {
        return "is duplicate";
    }

    conf->url = (char *) value[1].data;
    conf->events = (1 << NGX_HTTP_AG_NOTIFY_COUNT) - 1;
    conf->outage = NGX_HTTP_AG_DEFAULT_OUTAGE;

    if (!ag_fetch_url_check(conf->url, &error)) {
        return ngx_http_ag_conf_error(
            cf, "\"agent_notify\" must begin with the webhook's URL: %s",
            error.text);
    }

    return ngx_http_ag_conf_params(cf, 2, ngx_http_ag_notify_params,
                                   ngx_http_ag_param_stray, conf);
}


static void *
ngx_http_ag_notify_create_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_notify_conf_t));
}


static char *
ngx_http_ag_notify_init_conf(ngx_conf_t *cf, void *data)
{
    ngx_http_ag_notify_conf_t *conf = data;

    return (conf->url && ngx_http_ag_courier_add_metrics(cf) != NGX_OK)
               ? NGX_CONF_ERROR
               : NGX_CONF_OK;
}


static void
ngx_http_ag_notify_tick(ngx_event_t *ev)
{
    if (ngx_exiting) {
        return;
    }

    ngx_http_ag_notify_watch_redis();
    ngx_http_ag_notify_omissions();
    ngx_http_ag_courier_send();

    ngx_add_timer(ev, NGX_HTTP_AG_NOTIFY_TICK);
}


static ngx_int_t
ngx_http_ag_notify_init_process(ngx_cycle_t *cycle)
{
    ag_error_t                 error;
    ngx_http_ag_notify_conf_t *conf;

    static ngx_event_t tick;

    conf =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_ag_notify_module);

    if (!ngx_http_ag_store_serves() || conf->url == NULL) {
        return NGX_OK;
    }

    if (!ag_fetch_init(&error)) {
        ngx_log_error(NGX_LOG_EMERG, cycle->log, 0, "agent guard: %s",
                      error.text);
        return NGX_ERROR;
    }

    ngx_http_ag_notify_conf = conf;
    ngx_http_ag_outbox = ngx_http_ag_store_root(NGX_HTTP_AG_ROOT_NOTIFY,
                                                sizeof(ngx_http_ag_outbox_t));
    if (ngx_http_ag_outbox == NULL) {
        ngx_log_error(NGX_LOG_ERR, cycle->log, 0,
                      "agent guard: no room for \"agent_notify\"; raise "
                      "\"agent_memory\"");
        return NGX_OK;
    }

    tick.handler = ngx_http_ag_notify_tick;
    tick.data = cycle;
    tick.log = cycle->log;
    tick.cancelable = 1;

    ngx_add_timer(&tick, NGX_HTTP_AG_NOTIFY_TICK);

    return NGX_OK;
}


/* Requests that end after this have nobody to post for them. */
static void
ngx_http_ag_notify_exit_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_courier_stop();
    ngx_http_ag_outbox = NULL;
}


static ngx_command_t ngx_http_ag_notify_commands[] = {

    { ngx_string("agent_notify"), NGX_HTTP_MAIN_CONF | NGX_CONF_1MORE,
      ngx_http_ag_notify_directive, NGX_HTTP_MAIN_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_notify_module_ctx = {
    .create_main_conf = ngx_http_ag_notify_create_conf,
    .init_main_conf = ngx_http_ag_notify_init_conf,
};


ngx_module_t ngx_http_ag_notify_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_notify_module_ctx,
    .commands = ngx_http_ag_notify_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_notify_init_process,
    .exit_process = ngx_http_ag_notify_exit_process,
};
