#include "http/limit/module.h"
#include "http/caller.h"
#include "http/conf.h"
#include "http/fleet/fleet.h"
#include "http/limit/bill.h"
#include "http/selector_conf.h"
#include "http/store.h"


#define NGX_HTTP_AG_MAX_ZONE_NAME 64
#define NGX_HTTP_AG_MAX_TOKENS    1000000000

#define NGX_HTTP_AG_ZONE_NAME_CHARS                                            \
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

typedef struct {
    ngx_array_t zones;  /* of ngx_http_ag_zone_t * */
    ngx_array_t limits; /* of ngx_http_ag_limit_t *: those of every block */
} ngx_http_ag_limit_main_conf_t;

typedef struct {
    ngx_http_ag_zone_t zone;
    ag_str_t           rate;
    int64_t            burst;
} ngx_http_ag_zone_args_t;


const ag_str_t ngx_http_ag_limit_results[NGX_HTTP_AG_LIMIT_RESULTS] = {
    [NGX_HTTP_AG_LIMIT_PASSED] = ag_string("passed"),
    [NGX_HTTP_AG_LIMIT_LIMITED] = ag_string("limited"),
    [NGX_HTTP_AG_LIMIT_UNAVAILABLE] = ag_string("unavailable"),
};

static const ag_str_t ngx_http_ag_limit_deciders[NGX_HTTP_AG_LIMIT_DECIDERS] = {
    [NGX_HTTP_AG_BY_MACHINE] = ag_string("machine"),
    [NGX_HTTP_AG_BY_LEASE] = ag_string("lease"),
    [NGX_HTTP_AG_BY_REDIS] = ag_string("redis"),
    [NGX_HTTP_AG_BY_FALLBACK] = ag_string("fallback"),
};

ngx_http_ag_counter_t ngx_http_ag_limit_decisions = {
    .name = "agent_guard_limit_decisions_total",
    .help = "Answers for a zone, by where they came from.",
    .labels = { { "by", ngx_http_ag_limit_deciders,
                  NGX_HTTP_AG_LIMIT_DECIDERS } },
};


static const char *
ngx_http_ag_param_tokens(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_int_t n = ngx_atoi(value->data, value->len);

    *(int64_t *) field = n;

    return (n >= 1 && n <= NGX_HTTP_AG_MAX_TOKENS)
               ? NGX_CONF_OK
               : "write a whole number from 1 to 1000000000";
}


static const char *
ngx_http_ag_param_on_error(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    static const char *words[] = { "local", "deny", NULL };

    return ngx_http_ag_conf_choice(value, words, field) ? NGX_CONF_OK
                                                        : "write local or deny";
}


static const char *
ngx_http_ag_zone_add_key(ngx_conf_t *cf, ngx_http_ag_zone_t *zone,
                         ngx_str_t word)
{
    ngx_uint_t              kind;
    ngx_http_ag_zone_key_t *key, *first;

    static const char *kinds[] = { "ip",    "session", "account",
                                   "agent", "pass",    NULL };

    key =
        ngx_http_ag_conf_push(cf, &zone->keys, sizeof(ngx_http_ag_zone_key_t));
    if (key == NULL) {
        return NGX_CONF_ERROR;
    }

    if (!ngx_http_ag_conf_choice(&word, kinds, &kind)) {
        kind = NGX_HTTP_AG_KEY_VALUE;
    }

    *key =
        (ngx_http_ag_zone_key_t){ .kind = kind, .text = ngx_http_ag_str(word) };

    first = zone->keys.elts;

    /* These two are known before nginx's authentication, as the address is. */
    while (first < key
           && (first->kind == NGX_HTTP_AG_KEY_AGENT
               || first->kind == NGX_HTTP_AG_KEY_PASS))
    {
        first++;
    }

    if (kind == NGX_HTTP_AG_KEY_IP && key == first) {
        zone->by_address = true;
    }

    if (kind != NGX_HTTP_AG_KEY_VALUE) {
        key->text = ag_cstr(kinds[kind]);
        return NGX_CONF_OK;
    }

    if (word.len == 0 || memchr(word.data, '$', word.len) == NULL) {
        return "a key is ip, session, account, agent or pass, or a value with "
               "a "
               "variable";
    }

    return ngx_http_ag_param_complex(cf, &word, &key->value);
}


static const char *
ngx_http_ag_param_keys(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_str_t    rest = ngx_http_ag_str(*value);
    ag_str_t    word;
    const char *cure;

    do {
        word = ag_str_cut(&rest, ',');
        cure = ngx_http_ag_zone_add_key(cf, field, ngx_http_ag_ngx_str(word));
    } while (cure == NGX_CONF_OK
             && word.data + word.len < value->data + value->len);

    return cure;
}


/* A bucket is a time, which at another rate would mean other tokens. */
static char *
ngx_http_ag_zone_scope_keys(ngx_conf_t *cf, const ngx_http_ag_zone_t *zone)
{
    u_char                 *scope, *last;
    ngx_uint_t              i;
    ngx_http_ag_zone_key_t *keys = zone->keys.elts;

    for (i = 0; i < zone->keys.nelts; i++) {
        scope = ngx_pnalloc(cf->pool, zone->name.len + NGX_INT64_LEN
                                          + keys[i].text.len + 2);
        if (scope == NULL) {
            return NGX_CONF_ERROR;
        }

        last = ngx_sprintf(scope, "%*s %L %*s", ngx_http_ag_fmt(zone->name),
                           zone->rate.interval, ngx_http_ag_fmt(keys[i].text));
        keys[i].scope = ag_str(scope, last - scope);
    }

    return NGX_CONF_OK;
}


static ngx_http_ag_zone_t *
ngx_http_ag_zone_find(const ngx_http_ag_limit_main_conf_t *lmcf, ag_str_t name)
{
    ngx_uint_t           i;
    ngx_http_ag_zone_t **zones = lmcf->zones.elts;

    for (i = 0; i < lmcf->zones.nelts; i++) {
        if (ag_str_equal(zones[i]->name, name)) {
            return zones[i];
        }
    }

    return NULL;
}


static char *
ngx_http_ag_limit_zone(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_ag_limit_main_conf_t *lmcf = conf;

    ngx_str_t               *name = (ngx_str_t *) cf->args->elts + 1;
    ag_error_t               error;
    ngx_http_ag_zone_t      *zone, **slot;
    ngx_http_ag_zone_args_t *args;

    static const ngx_http_ag_param_t params[] = {
        { "key", ngx_http_ag_param_keys,
          offsetof(ngx_http_ag_zone_args_t, zone), false },
        { "rate", ngx_http_ag_param_text,
          offsetof(ngx_http_ag_zone_args_t, rate), false },
        { "burst", ngx_http_ag_param_tokens,
          offsetof(ngx_http_ag_zone_args_t, burst), false },
        { "on_error", ngx_http_ag_param_on_error,
          offsetof(ngx_http_ag_zone_args_t, zone.deny_on_error), false },
        { NULL },
    };

    /* It stands unescaped in headers and in JSON. */
    if (name->len == 0 || name->len > NGX_HTTP_AG_MAX_ZONE_NAME
        || strspn((char *) name->data, NGX_HTTP_AG_ZONE_NAME_CHARS)
               != name->len)
    {
        return "begins with a name of up to 64 letters, digits, \"_\", \"-\" "
               "or \".\"";
    }

    if (ngx_http_ag_zone_find(lmcf, ngx_http_ag_str(*name))) {
        return ngx_http_ag_conf_error(
            cf, "the zone \"%V\" is defined twice; rename one", name);
    }

    args = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_zone_args_t));
    slot = ngx_http_ag_conf_push(cf, &lmcf->zones, sizeof(void *));

    if (args == NULL || slot == NULL) {
        return NGX_CONF_ERROR;
    }

    zone = *slot = &args->zone;
    zone->name = ngx_http_ag_str(*name);

    if (ngx_http_ag_conf_place(cf, &zone->place) != NGX_OK
        || ngx_http_ag_conf_params(cf, 2, params, NULL, args) != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (zone->keys.nelts == 0 || args->rate.len == 0 || args->burst == 0) {
        return "needs key=, rate= and burst=, as in key=ip rate=20r/s "
               "burst=100";
    }

    if (!ag_rate_parse(args->rate, args->burst, &zone->rate, &error)) {
        return ngx_http_ag_conf_error(cf, "invalid parameter \"rate=%*s\": %s",
                                      ngx_http_ag_fmt(args->rate), error.text);
    }

    return ngx_http_ag_zone_scope_keys(cf, zone);
}


static const char *
ngx_http_ag_param_of_zone(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    return "it belongs to \"agent_limit_zone\"; a limit has cost= and "
           "selectors";
}


static char *
ngx_http_ag_limit(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_ag_limit_loc_conf_t *llcf = conf;

    ngx_str_t                     *value = cf->args->elts;
    ngx_http_ag_limit_t           *limit, **slot;
    ngx_http_ag_limit_main_conf_t *lmcf;

    static const ngx_http_ag_param_t params[] = {
        { "cost", ngx_http_ag_param_tokens, offsetof(ngx_http_ag_limit_t, cost),
          false },
        { "rate", ngx_http_ag_param_of_zone, 0, false },
        { "burst", ngx_http_ag_param_of_zone, 0, false },
        { NULL },
    };

    ngx_http_ag_need(cf, NGX_HTTP_AG_FOR_LIMITS);

    if (memchr(value[1].data, '=', value[1].len)) {
        return "begins with the name of a zone alone, with no \"zone=\"";
    }

    lmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_limit_module);

    limit = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_limit_t));
    slot = ngx_http_ag_conf_push(cf, &lmcf->limits, sizeof(void *));

    if (!limit || !slot || ngx_http_ag_conf_place(cf, &limit->place) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    *slot = limit;
    *(llcf->last ? &llcf->last->next : &llcf->first) = limit;
    llcf->last = limit;

    limit->zone_name = ngx_http_ag_str(value[1]);
    limit->cost = 1;
    ag_selector_init(&limit->selector, false);

    /* The selector is the limit's first member. */
    return ngx_http_ag_conf_params(cf, 2, params, ngx_http_ag_param_selector,
                                   limit);
}


static ngx_int_t
ngx_http_ag_limit_bind(ngx_conf_t                          *cf,
                       const ngx_http_ag_limit_main_conf_t *lmcf,
                       ngx_http_ag_limit_t                 *limit)
{
    limit->zone = ngx_http_ag_zone_find(lmcf, limit->zone_name);

    if (limit->zone == NULL) {
        ngx_log_error(
            NGX_LOG_EMERG, cf->log, 0,
            "unknown zone \"%*s\"; define it with \"agent_limit_zone\", "
            "for the limit in %*s",
            ngx_http_ag_fmt(limit->zone_name), ngx_http_ag_fmt(limit->place));
        return NGX_ERROR;
    }

    if (limit->cost > limit->zone->rate.burst) {
        ngx_log_error(
            NGX_LOG_EMERG, cf->log, 0,
            "no request could pass: cost= is above the zone's burst=; "
            "lower it in %*s",
            ngx_http_ag_fmt(limit->place));
        return NGX_ERROR;
    }

    return ngx_http_ag_selector_bind(cf, &limit->selector, limit->place);
}


static bool
ngx_http_ag_key_may_be_empty(const ngx_http_ag_zone_key_t *key)
{
    ag_str_t rest, name;

    if (key->kind != NGX_HTTP_AG_KEY_VALUE) {
        return key->kind != NGX_HTTP_AG_KEY_IP;
    }

    rest = key->text;

    if (ag_str_cut(&rest, '$').len) {
        return false;
    }

    while (rest.len) {
        name = ag_str_cut(&rest, '$');

        if (!ngx_http_ag_is_variable(ag_str(name.data - 1, name.len + 1))
            && name.data[name.len - 1] != '}')
        {
            return false;
        }
    }

    return true;
}


static void
ngx_http_ag_zone_warn(ngx_conf_t *cf, const ngx_http_ag_zone_t *zone)
{
    ngx_uint_t              i;
    const char             *missing;
    ngx_http_ag_zone_key_t *keys = zone->keys.elts;

    missing = (zone->deny_on_error && !ngx_http_ag_fleet_is_configured(cf))
                  ? "on_error=deny\" does nothing without \"agent_redis"
                  : NULL;

    for (i = 0; i < zone->keys.nelts; i++) {
        if (i > 0 && !ngx_http_ag_key_may_be_empty(&keys[i - 1])) {
            ngx_log_error(NGX_LOG_WARN, cf->log, 0,
                          "the key \"%*s\" is never empty, so those after it "
                          "are not used, in %*s",
                          ngx_http_ag_fmt(keys[i - 1].text),
                          ngx_http_ag_fmt(zone->place));
            return;
        }

        if (keys[i].kind == NGX_HTTP_AG_KEY_SESSION
            && !ngx_http_ag_caller_is_configured(cf, NGX_HTTP_AG_SESSION))
        {
            missing = "key=session\" does nothing without \"agent_session";
        }

        if (keys[i].kind == NGX_HTTP_AG_KEY_ACCOUNT
            && !ngx_http_ag_caller_is_configured(cf, NGX_HTTP_AG_ACCOUNT))
        {
            missing = "key=account\" does nothing without \"agent_account";
        }

        if (keys[i].kind == NGX_HTTP_AG_KEY_PASS
            && ngx_http_ag_find_rule(cf, AG_ACTION_CHALLENGE) == NULL)
        {
            missing = "key=pass\" does nothing without \"agent_rule challenge";
        }
    }

    if (missing) {
        ngx_log_error(NGX_LOG_WARN, cf->log, 0, "\"%s\" in %*s", missing,
                      ngx_http_ag_fmt(zone->place));
    }
}


static void *
ngx_http_ag_limit_create_main_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_limit_main_conf_t));
}


static char *
ngx_http_ag_limit_init_main_conf(ngx_conf_t *cf, void *conf)
{
    ngx_http_ag_limit_main_conf_t *lmcf = conf;

    ngx_uint_t            i;
    ngx_http_ag_zone_t  **zones = lmcf->zones.elts;
    ngx_http_ag_limit_t **limits = lmcf->limits.elts;

    for (i = 0; i < lmcf->limits.nelts; i++) {
        if (ngx_http_ag_limit_bind(cf, lmcf, limits[i]) != NGX_OK) {
            return NGX_CONF_ERROR;
        }
    }

    if (lmcf->limits.nelts && ngx_http_ag_main_conf(cf)->switched_on.len == 0) {
        ngx_log_error(NGX_LOG_WARN, cf->log, 0,
                      "\"agent_guard\" is off everywhere: set it to \"on\" or "
                      "\"dry_run\", or nothing applies the limit in %*s",
                      ngx_http_ag_fmt(limits[0]->place));
    }

    for (i = 0; i < lmcf->zones.nelts; i++) {
        ngx_http_ag_zone_warn(cf, zones[i]);

        zones[i]->results = (ngx_http_ag_counter_t){
            .name = "agent_guard_limit_requests_total",
            .help =
                "Requests that a zone let pass, limited, or could not judge.",
            .labels = { { "zone", &zones[i]->name, 1 },
                        { "result", ngx_http_ag_limit_results,
                          NGX_HTTP_AG_LIMIT_RESULTS },
                        NGX_HTTP_AG_MODE_LABEL },
        };

        if (ngx_http_ag_metrics_add_counter(cf, &zones[i]->results) != NGX_OK) {
            return NGX_CONF_ERROR;
        }
    }

    return ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_limit_decisions)
                   == NGX_OK
               ? NGX_CONF_OK
               : NGX_CONF_ERROR;
}


static void *
ngx_http_ag_limit_create_loc_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_limit_loc_conf_t));
}


static char *
ngx_http_ag_limit_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_limit_loc_conf_t *prev = parent;
    ngx_http_ag_limit_loc_conf_t *conf = child;

    *(conf->last ? &conf->last->next : &conf->first) = prev->first;

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_ag_limit_variable(ngx_http_request_t *r, ngx_http_variable_value_t *v,
                           uintptr_t data)
{
    ngx_http_ag_request_t *rq = ngx_http_ag_request_find(r);

    if (rq == NULL || rq->bill == NULL || rq->bill->charges == NULL) {
        return ngx_http_ag_variable_is(v, ag_literal(""));
    }

    return ngx_http_ag_variable_is(v,
                                   ngx_http_ag_limit_results[rq->bill->result]);
}


static ngx_int_t
ngx_http_ag_limit_add_variables(ngx_conf_t *cf)
{
    static const ngx_http_ag_variable_t variables[] = {
        { ngx_string("agent_limit_status"), 0 },
        { ngx_null_string, 0 },
    };

    return ngx_http_ag_conf_variables(cf, variables,
                                      ngx_http_ag_limit_variable);
}


static ngx_int_t
ngx_http_ag_limit_init_process(ngx_cycle_t *cycle)
{
    ngx_uint_t                     i, j;
    ngx_http_ag_zone_t           **zones;
    ngx_http_ag_zone_key_t        *keys;
    ngx_http_ag_limit_main_conf_t *lmcf;

    ag_str_t parts[] = { ag_string("bucket"), ag_string("") };

    if (!ngx_http_ag_store_serves()) {
        return NGX_OK;
    }

    lmcf = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_ag_limit_module);
    zones = lmcf->zones.elts;

    for (i = 0; i < lmcf->zones.nelts; i++) {
        keys = zones[i]->keys.elts;

        for (j = 0; j < zones[i]->keys.nelts; j++) {
            parts[1] = keys[j].scope;
            keys[j].seed = ngx_http_ag_store_key(parts, ag_countof(parts));
        }
    }

    return NGX_OK;
}


static ngx_command_t ngx_http_ag_limit_commands[] = {

    { ngx_string("agent_limit_zone"), NGX_HTTP_MAIN_CONF | NGX_CONF_1MORE,
      ngx_http_ag_limit_zone, NGX_HTTP_MAIN_CONF_OFFSET, 0, NULL },

    { ngx_string("agent_limit"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_1MORE,
      ngx_http_ag_limit, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_limit_module_ctx = {
    .preconfiguration = ngx_http_ag_limit_add_variables,
    .create_main_conf = ngx_http_ag_limit_create_main_conf,
    .init_main_conf = ngx_http_ag_limit_init_main_conf,
    .create_loc_conf = ngx_http_ag_limit_create_loc_conf,
    .merge_loc_conf = ngx_http_ag_limit_merge_loc_conf,
};


ngx_module_t ngx_http_ag_limit_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_limit_module_ctx,
    .commands = ngx_http_ag_limit_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_limit_init_process,
};
