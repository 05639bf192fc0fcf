#include "http/challenge/module.h"
#include "http/conf.h"
#include "http/fleet/module.h"
#include "http/store.h"


#define NGX_HTTP_AG_DEFAULT_WORK 500000
#define NGX_HTTP_AG_SLIGHT_WORK  1000
#define NGX_HTTP_AG_MAX_WORK     100000000

#define NGX_HTTP_AG_DEFAULT_PASS_TTL ((time_t) 7 * 86400)

/* No browser keeps a cookie longer. */

enum {
    NGX_HTTP_AG_VARIABLE_CHALLENGE_STATUS = 0,
    NGX_HTTP_AG_VARIABLE_PASS_STATUS,
    NGX_HTTP_AG_VARIABLE_PASS
};


extern ngx_module_t ngx_http_ag_fleet_module;

const ngx_http_ag_challenger_t *ngx_http_ag_challenger;

static const ag_str_t ngx_http_ag_challenge_states[] = {
    [NGX_HTTP_AG_SOLUTION_SOLVED] = ag_string("solved"),
    [NGX_HTTP_AG_SOLUTION_WAITED] = ag_string("waited"),
    [NGX_HTTP_AG_SOLUTION_INVALID] = ag_string("invalid"),
    [NGX_HTTP_AG_SOLUTION_EXPIRED] = ag_string("expired"),
    [NGX_HTTP_AG_SOLUTION_REUSED] = ag_string("reused"),
    [NGX_HTTP_AG_SOLUTION_EARLY] = ag_string("early"),
    [NGX_HTTP_AG_CHALLENGE_PAGE] = ag_string("page"),
    [NGX_HTTP_AG_CHALLENGE_PROBLEM] = ag_string("problem"),
    [NGX_HTTP_AG_CHALLENGE_NONE] = ag_string(""),
};

static const ag_str_t ngx_http_ag_pass_states[] = {
    [NGX_HTTP_AG_PASS_VALID] = ag_string("valid"),
    [NGX_HTTP_AG_PASS_WEAK] = ag_string("weak"),
    [NGX_HTTP_AG_PASS_EXPIRED] = ag_string("expired"),
    [NGX_HTTP_AG_PASS_INVALID] = ag_string("invalid"),
    [NGX_HTTP_AG_PASS_NONE] = ag_string(""),
};

ngx_http_ag_counter_t ngx_http_ag_challenges = {
    .name = "agent_guard_challenges_total",
    .help = "Challenged requests, by whether they got the page or a problem.",
    .labels = { { "answer",
                  &ngx_http_ag_challenge_states[NGX_HTTP_AG_CHALLENGE_PAGE],
                  2 },
                NGX_HTTP_AG_MODE_LABEL },
};

ngx_http_ag_counter_t ngx_http_ag_solutions = {
    .name = "agent_guard_challenge_solutions_total",
    .help = "Attempts to buy a pass, by their result.",
    .labels = { { "result", ngx_http_ag_challenge_states,
                  NGX_HTTP_AG_CHALLENGE_PAGE } },
};

ngx_http_ag_counter_t ngx_http_ag_passes = {
    .name = "agent_guard_challenge_passes_total",
    .help = "Requests that brought a pass, by what it was found to be.",
    .labels = { { "result", ngx_http_ag_pass_states, NGX_HTTP_AG_PASS_NONE } },
};


static const char *
ngx_http_ag_param_work(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_int_t work = ngx_atoi(value->data, value->len);

    if (work < 1 || work > NGX_HTTP_AG_MAX_WORK) {
        return "write a number of hashes from 1 to 100000000";
    }

    if (work < NGX_HTTP_AG_SLIGHT_WORK) {
        ngx_conf_log_error(NGX_LOG_WARN, cf, 0,
                           "\"work=%V\" is next to no work: it counts hashes, "
                           "not bits, and is %d by default",
                           value, NGX_HTTP_AG_DEFAULT_WORK);
    }

    *(ngx_uint_t *) field = work;

    return NGX_CONF_OK;
}


static const char *
ngx_http_ag_param_pass_ttl(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    return ngx_http_ag_conf_lifetime(cf, value, field, "400d");
}


static const char *
ngx_http_ag_param_noscript(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    static const char *words[] = { "off", "wait", NULL };

    return ngx_http_ag_conf_choice(value, words, field) ? NGX_CONF_OK
                                                        : "write off or wait";
}


static char *
ngx_http_ag_challenge_terms(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_ag_challenge_loc_conf_t *lcf = conf;

    static const ngx_http_ag_param_t params[] = {
        { "work", ngx_http_ag_param_work, offsetof(ngx_http_ag_terms_t, work),
          false },
        { "ttl", ngx_http_ag_param_pass_ttl, offsetof(ngx_http_ag_terms_t, ttl),
          false },
        { "noscript", ngx_http_ag_param_noscript,
          offsetof(ngx_http_ag_terms_t, wait), false },
        { NULL },
    };

    if (lcf->has_terms) {
        return "is duplicate";
    }

    lcf->has_terms = true;

    return ngx_http_ag_conf_params(cf, 1, params, NULL, &lcf->terms);
}


static void *
ngx_http_ag_challenge_create_main_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_challenger_t));
}


static bool
ngx_http_ag_challenge_load_keys(ngx_conf_t *cf, ag_ticket_keys_t *keys,
                                ag_error_t *error)
{
    size_t                    i;
    const char               *directory;
    ag_secret_t               secret;
    ngx_http_ag_fleet_conf_t *fleet;

    fleet = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_fleet_module);

    for (i = 0; i < fleet->nsecrets; i++) {
        ag_ticket_add_key(keys, &fleet->secrets[i]);
    }

    if (keys->count) {
        return true;
    }

    directory = ngx_http_ag_store_make_directory(cf, error);

    if (!directory || !ngx_http_ag_fleet_secret(cf, directory, &secret, error))
    {
        return false;
    }

    ag_ticket_add_key(keys, &secret);

    return true;
}


static char *
ngx_http_ag_challenge_init_main_conf(ngx_conf_t *cf, void *conf)
{
    ngx_http_ag_challenger_t *challenger = conf;

    ag_error_t       error;
    const ag_rule_t *rule = ngx_http_ag_find_rule(cf, AG_ACTION_CHALLENGE);

    if (rule == NULL || !ngx_http_ag_in_use(cf)) {
        return NGX_CONF_OK;
    }

    if (!ngx_http_ag_challenge_load_keys(cf, &challenger->keys, &error)) {
        ngx_log_error(NGX_LOG_EMERG, cf->log, 0, "%s, for the challenge in %*s",
                      error.text, ngx_http_ag_fmt(rule->place));
        return NGX_CONF_ERROR;
    }

    challenger->page = ngx_http_ag_challenge_template(cf);

    if (challenger->page == NULL
        || ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_challenges)
               != NGX_OK
        || ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_solutions) != NGX_OK
        || ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_passes) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


static void *
ngx_http_ag_challenge_create_srv_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_challenge_srv_conf_t));
}


static void *
ngx_http_ag_challenge_create_loc_conf(ngx_conf_t *cf)
{
    ngx_http_ag_challenge_loc_conf_t *conf;

    conf = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_challenge_loc_conf_t));
    if (conf == NULL) {
        return NULL;
    }

    conf->terms.work = NGX_CONF_UNSET_UINT;
    conf->terms.ttl = NGX_CONF_UNSET;
    conf->terms.wait = NGX_CONF_UNSET_UINT;

    return conf;
}


static char *
ngx_http_ag_challenge_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_challenge_loc_conf_t *prev = parent;
    ngx_http_ag_challenge_loc_conf_t *conf = child;

    ngx_uint_t                        i;
    ngx_http_ag_loc_conf_t           *guard;
    ngx_http_ag_challenge_srv_conf_t *scf;

    ngx_conf_merge_uint_value(conf->terms.work, prev->terms.work,
                              NGX_HTTP_AG_DEFAULT_WORK);
    ngx_conf_merge_sec_value(conf->terms.ttl, prev->terms.ttl,
                             NGX_HTTP_AG_DEFAULT_PASS_TTL);
    ngx_conf_merge_uint_value(conf->terms.wait, prev->terms.wait, 0);

    if (conf->texts == NULL) {
        conf->texts = prev->texts;
    }

    for (i = 0; prev->texts && i < NGX_HTTP_AG_TEXTS; i++) {
        if (conf->texts[i] == NULL) {
            conf->texts[i] = prev->texts[i];
        }
    }

    guard = ngx_http_conf_get_module_loc_conf(cf, ngx_http_agent_guard_module);
    scf = ngx_http_conf_get_module_srv_conf(cf, ngx_http_ag_challenge_module);

    scf->redeems |= (guard->mode == NGX_HTTP_AG_ON);

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_ag_challenge_variable(ngx_http_request_t        *r,
                               ngx_http_variable_value_t *v, uintptr_t data)
{
    ngx_http_ag_request_t *rq = ngx_http_ag_request_find(r);

    if (rq == NULL || rq->challenge == NULL) {
        return ngx_http_ag_variable_is(v, ag_literal(""));
    }

    switch (data) {

    case NGX_HTTP_AG_VARIABLE_CHALLENGE_STATUS:
        return ngx_http_ag_variable_is(
            v, ngx_http_ag_challenge_states[rq->challenge->state]);

    case NGX_HTTP_AG_VARIABLE_PASS_STATUS:
        return ngx_http_ag_variable_is(
            v, ngx_http_ag_pass_states[rq->challenge->pass]);

    default: /* NGX_HTTP_AG_VARIABLE_PASS */
        return ngx_http_ag_variable_is(v, rq->subject.pass);
    }
}


static ngx_int_t
ngx_http_ag_challenge_add_variables(ngx_conf_t *cf)
{
    static const ngx_http_ag_variable_t variables[] = {
        { ngx_string("agent_challenge_status"),
          NGX_HTTP_AG_VARIABLE_CHALLENGE_STATUS },
        { ngx_string("agent_pass_status"), NGX_HTTP_AG_VARIABLE_PASS_STATUS },
        { ngx_string("agent_pass"), NGX_HTTP_AG_VARIABLE_PASS },
        { ngx_null_string, 0 },
    };

    return ngx_http_ag_conf_variables(cf, variables,
                                      ngx_http_ag_challenge_variable);
}


static ngx_int_t
ngx_http_ag_challenge_init_process(ngx_cycle_t *cycle)
{
    ngx_http_ag_challenger_t *challenger;

    challenger = ngx_http_cycle_get_module_main_conf(
        cycle, ngx_http_ag_challenge_module);

    ngx_http_ag_challenger =
        (challenger && challenger->page) ? challenger : NULL;

    return NGX_OK;
}


static ngx_command_t ngx_http_ag_challenge_commands[] = {

    { ngx_string("agent_challenge"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_ANY,
      ngx_http_ag_challenge_terms, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    { ngx_string("agent_challenge_text"),
      NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_TAKE2, ngx_http_ag_challenge_text,
      NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_challenge_module_ctx = {
    .preconfiguration = ngx_http_ag_challenge_add_variables,
    .create_main_conf = ngx_http_ag_challenge_create_main_conf,
    .init_main_conf = ngx_http_ag_challenge_init_main_conf,
    .create_srv_conf = ngx_http_ag_challenge_create_srv_conf,
    .create_loc_conf = ngx_http_ag_challenge_create_loc_conf,
    .merge_loc_conf = ngx_http_ag_challenge_merge_loc_conf,
};


ngx_module_t ngx_http_ag_challenge_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_challenge_module_ctx,
    .commands = ngx_http_ag_challenge_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_challenge_init_process,
};
