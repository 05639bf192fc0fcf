#include "http/conf.h"
#include "http/policy/judge.h"
#include "http/policy/warnings.h"
#include "http/selector_conf.h"


typedef struct {
    ngx_array_t blocks;    /* of ngx_http_ag_policy_block_t * */
    ngx_array_t sandboxes; /* of ngx_http_ag_policy_sandbox_t */
} ngx_http_ag_policy_main_conf_t;

/* A server that must have the location which a rule names. */
typedef struct {
    const ag_rule_t                *rule;
    const ngx_http_core_srv_conf_t *server;
} ngx_http_ag_policy_sandbox_t;

/* What every ag_rule_block_t here is the start of. */
typedef struct {
    ag_rule_block_t block;
    bool            guarded; /* itself, or any block inside it */
} ngx_http_ag_policy_block_t;


static ag_rule_block_t *
ngx_http_ag_policy_add_block(ngx_conf_t *cf)
{
    ngx_http_ag_policy_block_t     *block, **slot;
    ngx_http_ag_policy_main_conf_t *pmcf;

    pmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_policy_module);

    block = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_policy_block_t));
    slot = ngx_http_ag_conf_push(cf, &pmcf->blocks, sizeof(void *));

    if (block == NULL || slot == NULL) {
        return NULL;
    }

    *slot = block;

    return &block->block;
}


static char *
ngx_http_ag_policy_add(ngx_conf_t *cf, ngx_http_ag_policy_loc_conf_t *plcf,
                       ag_action_t action, ag_str_t sandbox, ngx_uint_t first)
{
    ag_rule_t               *rule, **slot;
    ngx_http_ag_main_conf_t *mcf;

    static const ngx_http_ag_param_t none[] = { { NULL } };

    static const unsigned needs[AG_ACTION_COUNT] = {
        [AG_ACTION_APPROVE] = NGX_HTTP_AG_FOR_APPROVAL,
        [AG_ACTION_SANDBOX] = NGX_HTTP_AG_FOR_SANDBOX,
        [AG_ACTION_CHALLENGE] = NGX_HTTP_AG_FOR_CHALLENGE,
    };

    mcf = ngx_http_ag_main_conf(cf);

    if (plcf->block == NULL) {
        plcf->block = ngx_http_ag_policy_add_block(cf);
    }

    rule = ngx_pcalloc(cf->pool, sizeof(ag_rule_t));
    slot = ngx_http_ag_conf_push(cf, &mcf->rules, sizeof(ag_rule_t *));

    if (plcf->block == NULL || rule == NULL || slot == NULL
        || ngx_http_ag_conf_place(cf, &rule->place) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    *slot = rule;
    rule->action = action;
    rule->sandbox = sandbox;
    ag_selector_init(&rule->selector, action <= AG_ACTION_ALLOW);

    if (ngx_http_ag_conf_params(cf, first, none, ngx_http_ag_param_selector,
                                &rule->selector)
        != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (action != AG_ACTION_EXEMPT && !rule->selector.has_class
        && !rule->selector.has_name)
    {
        return "must say whom it means: add class=, bot=, operator= or "
               "purpose= (class=automated spares people, class=any does not)";
    }

    ag_rules_add(plcf->block, rule);

    ngx_http_ag_need(cf, needs[action]);
    ngx_http_ag_need(
        cf, rule->selector.has_condition ? NGX_HTTP_AG_FOR_CONDITIONS : 0);

    plcf->has_sandbox |= (action == AG_ACTION_SANDBOX);
    plcf->block->by_path = (cf->cmd_type == NGX_HTTP_LOC_CONF);
    plcf->has_conditions |= rule->selector.has_condition;

    return NGX_CONF_OK;
}


static char *
ngx_http_ag_policy_rule(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ag_str_t    name, sandbox;
    ngx_str_t  *value;
    ag_action_t action;

    value = cf->args->elts;

    sandbox = ngx_http_ag_str(value[1]);
    name = ag_str_cut(&sandbox, '=');

    action = AG_ACTION_ALLOW;

    while (action < AG_ACTION_COUNT
           && !ag_str_case_equal(name, ag_action_names[action]))
    {
        action++;
    }

    if (action == AG_ACTION_COUNT
        || (action != AG_ACTION_SANDBOX && name.len != value[1].len))
    {
        return ngx_http_ag_conf_error(
            cf,
            "unknown action \"%V\": begin the rule with "
            "allow, approve, sandbox=@name, challenge, mask, deny or hide",
            &value[1]);
    }

    if (action == AG_ACTION_SANDBOX
        && (sandbox.len < 2 || sandbox.data[0] != '@')) {
        return "must name the sandbox's location, as in sandbox=@staging";
    }

    return ngx_http_ag_policy_add(cf, conf, action, sandbox, 2);
}


static char *
ngx_http_ag_policy_exempt(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    return ngx_http_ag_policy_add(cf, conf, AG_ACTION_EXEMPT, ag_literal(""),
                                  1);
}


static void *
ngx_http_ag_policy_create_main_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_policy_main_conf_t));
}


static char *
ngx_http_ag_policy_init_main_conf(ngx_conf_t *cf, void *conf)
{
    ngx_http_ag_main_conf_t *mcf = ngx_http_ag_main_conf(cf);

    ngx_uint_t  i;
    ag_rule_t **rules = mcf->rules.elts;

    for (i = 0; i < mcf->rules.nelts; i++) {
        if (ngx_http_ag_selector_bind(cf, &rules[i]->selector, rules[i]->place)
            != NGX_OK)
        {
            return NGX_CONF_ERROR;
        }
    }

    for (i = 0; i < mcf->rules.nelts; i++) {
        ngx_http_ag_warn_of_rule(cf, rules[i]);
    }

    return ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_verdicts) == NGX_OK
               ? NGX_CONF_OK
               : NGX_CONF_ERROR;
}


static void *
ngx_http_ag_policy_create_loc_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_policy_loc_conf_t));
}


static ngx_int_t
ngx_http_ag_policy_note_sandboxes(ngx_conf_t *cf, const ag_rule_block_t *block)
{
    const ag_rule_t                *rule;
    ngx_http_ag_policy_sandbox_t   *sandbox;
    ngx_http_ag_policy_main_conf_t *pmcf;

    pmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_policy_module);

    for (/* void */; block; block = block->outer) {
        for (rule = block->rules; rule; rule = rule->next) {
            if (rule->action != AG_ACTION_SANDBOX) {
                continue;
            }

            sandbox =
                ngx_http_ag_conf_push(cf, &pmcf->sandboxes, sizeof(*sandbox));
            if (sandbox == NULL) {
                return NGX_ERROR;
            }

            sandbox->rule = rule;
            sandbox->server =
                ngx_http_conf_get_module_srv_conf(cf, ngx_http_core_module);
        }
    }

    return NGX_OK;
}


static char *
ngx_http_ag_policy_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_policy_loc_conf_t *prev = parent;
    ngx_http_ag_policy_loc_conf_t *conf = child;

    const ag_rule_block_t  *block;
    ngx_http_ag_loc_conf_t *lcf;

    lcf = ngx_http_conf_get_module_loc_conf(cf, ngx_http_agent_guard_module);

    if (conf->block) {
        conf->block->outer = prev->block;

        ngx_http_ag_warn_of_fallback(
            cf, conf->block,
            ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module));

    } else {
        conf->block = prev->block;
    }

    conf->has_conditions |= prev->has_conditions;
    conf->has_sandbox |= prev->has_sandbox;

    if (conf->has_sandbox && lcf->mode != NGX_HTTP_AG_OFF && !lcf->own
        && ngx_http_ag_policy_note_sandboxes(cf, conf->block) != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    for (block = conf->block; block && lcf->mode != NGX_HTTP_AG_OFF;
         block = block->outer)
    {
        ((ngx_http_ag_policy_block_t *) block)->guarded = true;
    }

    return NGX_CONF_OK;
}


static ngx_int_t
ngx_http_ag_policy_check_sandbox(ngx_conf_t                         *cf,
                                 const ngx_http_ag_policy_sandbox_t *sandbox)
{
    ngx_http_core_loc_conf_t **named = sandbox->server->named_locations;

    for (/* void */; named && *named; named++) {
        if (ag_str_equal(ngx_http_ag_str((*named)->name),
                         sandbox->rule->sandbox)) {
            return NGX_OK;
        }
    }

    ngx_log_error(
        NGX_LOG_EMERG, cf->log, 0,
        "server \"%V\" has no \"location %*s\": add one that leads to "
        "the sandbox application, for the rule in %*s",
        &sandbox->server->server_name, ngx_http_ag_fmt(sandbox->rule->sandbox),
        ngx_http_ag_fmt(sandbox->rule->place));

    return NGX_ERROR;
}


static ngx_int_t
ngx_http_ag_policy_check_blocks(ngx_conf_t *cf)
{
    ngx_uint_t                      i;
    ngx_http_ag_policy_block_t    **blocks;
    ngx_http_ag_policy_sandbox_t   *sandboxes;
    ngx_http_ag_policy_main_conf_t *pmcf;

    pmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_policy_module);
    blocks = pmcf->blocks.elts;

    for (i = 0; i < pmcf->blocks.nelts; i++) {
        if (!blocks[i]->guarded) {
            ngx_http_ag_warn_of_unguarded(cf, &blocks[i]->block);
        }
    }

    sandboxes = pmcf->sandboxes.elts;

    for (i = 0; i < pmcf->sandboxes.nelts; i++) {
        if (ngx_http_ag_policy_check_sandbox(cf, &sandboxes[i]) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


enum {
    NGX_HTTP_AG_VARIABLE_ACTION,
    NGX_HTTP_AG_VARIABLE_RULE,
    NGX_HTTP_AG_VARIABLE_REFUSAL
};


static ngx_int_t
ngx_http_ag_policy_variable(ngx_http_request_t *r, ngx_http_variable_value_t *v,
                            uintptr_t data)
{
    ag_str_t               text = ag_string("");
    const ag_verdict_t    *verdict;
    ngx_http_ag_request_t *rq;

    rq = ngx_http_ag_request_find(r);

    /* A request can be refused before any rule has seen it. */
    if (rq && rq->refusal && data == NGX_HTTP_AG_VARIABLE_REFUSAL) {
        return ngx_http_ag_variable_is(v, ag_cstr(rq->refusal->code));
    }

    if (rq == NULL || rq->judgement == NULL) {
        return ngx_http_ag_variable_is(v, text);
    }

    verdict = &rq->judgement->verdict;

    if (data == NGX_HTTP_AG_VARIABLE_ACTION) {
        text = ag_action_names[verdict->action];

    } else if (data == NGX_HTTP_AG_VARIABLE_RULE && verdict->rule) {
        text = verdict->rule->place;
    }

    return ngx_http_ag_variable_is(v, text);
}


static ngx_int_t
ngx_http_ag_policy_add_variables(ngx_conf_t *cf)
{
    static const ngx_http_ag_variable_t variables[] = {
        { ngx_string("agent_action"), NGX_HTTP_AG_VARIABLE_ACTION },
        { ngx_string("agent_rule"), NGX_HTTP_AG_VARIABLE_RULE },
        { ngx_string("agent_refusal"), NGX_HTTP_AG_VARIABLE_REFUSAL },
        { ngx_null_string, 0 },
    };

    return ngx_http_ag_conf_variables(cf, variables,
                                      ngx_http_ag_policy_variable);
}


static ngx_command_t ngx_http_ag_policy_commands[] = {

    { ngx_string("agent_rule"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_1MORE,
      ngx_http_ag_policy_rule, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    { ngx_string("agent_exempt"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_1MORE,
      ngx_http_ag_policy_exempt, NGX_HTTP_LOC_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_policy_module_ctx = {
    .preconfiguration = ngx_http_ag_policy_add_variables,
    .postconfiguration = ngx_http_ag_policy_check_blocks,
    .create_main_conf = ngx_http_ag_policy_create_main_conf,
    .init_main_conf = ngx_http_ag_policy_init_main_conf,
    .create_loc_conf = ngx_http_ag_policy_create_loc_conf,
    .merge_loc_conf = ngx_http_ag_policy_merge_loc_conf,
};


ngx_module_t ngx_http_ag_policy_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_policy_module_ctx,
    .commands = ngx_http_ag_policy_commands,
    .type = NGX_HTTP_MODULE,
};
