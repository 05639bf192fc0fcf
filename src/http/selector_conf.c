#include "http/selector_conf.h"
#include "http/conf.h"
#include "http/module.h"


const char *
ngx_http_ag_param_selector(ngx_conf_t *cf, ngx_str_t *arg, void *field)
{
    ag_str_t                  rest;
    ag_pool_t                 pool;
    ngx_str_t                 value;
    ag_error_t                error;
    ngx_http_complex_value_t *condition;

    pool = ngx_http_ag_pool(cf->pool);
    rest = ngx_http_ag_str(*arg);

    if (!ag_str_case_equal(ag_str_cut(&rest, '='), ag_literal("if"))) {
        return ag_selector_parse(field, &pool, ngx_http_ag_str(*arg), &error)
                   ? NGX_CONF_OK
                   : ngx_http_ag_conf_cure(cf, error.text);
    }

    /* Any text beside the variable would make the condition always true. */
    if (!ngx_http_ag_is_variable(rest)) {
        return "write if=$variable; to negate, compare or combine, use a "
               "\"map\"";
    }

    value = ngx_http_ag_ngx_str(rest);

    if (ngx_http_ag_param_complex(cf, &value, &condition) != NGX_CONF_OK
        || !ag_selector_add_condition(field, &pool, condition))
    {
        return NGX_CONF_ERROR;
    }

    return NGX_CONF_OK;
}


ngx_int_t
ngx_http_ag_selector_bind(ngx_conf_t *cf, ag_selector_t *selector,
                          ag_str_t place)
{
    ag_error_t error;

    if (!ag_selector_bind(selector, &ngx_http_ag_main_conf(cf)->catalog,
                          &error)) {
        ngx_log_error(NGX_LOG_EMERG, cf->log, 0, "%s in %*s", error.text,
                      ngx_http_ag_fmt(place));
        return NGX_ERROR;
    }

    return NGX_OK;
}


/*
 * A condition is read early, so it must leave no trace: a "map" would keep
 * the value that it had before "set" or "auth_request" ran, and its regular
 * expression would replace the location's $1.
 */
bool
ngx_http_ag_condition_holds(void *request, void *condition)
{
    ngx_http_request_t *r = request;

    size_t                     size;
    ngx_int_t                  rc;
    ngx_str_t                  value;
    ngx_http_ag_main_conf_t   *mcf;
    ngx_http_variable_value_t *variables;
    ngx_http_core_main_conf_t *cmcf;

    mcf = ngx_http_get_module_main_conf(r, ngx_http_agent_guard_module);
    cmcf = ngx_http_get_module_main_conf(r, ngx_http_core_module);

    size = cmcf->variables.nelts * sizeof(ngx_http_variable_value_t);

    variables = ngx_palloc(r->pool, size);
    if (variables == NULL) {
        return false;
    }

    ngx_memcpy(variables, r->variables, size);

#if (NGX_PCRE)
    int       *captures = r->captures;
    u_char    *captures_data = r->captures_data;
    ngx_uint_t ncaptures = r->ncaptures;

    r->realloc_captures = 1;
#endif

    rc = ngx_http_complex_value(r, condition, &value);

#if (NGX_PCRE)
    r->captures = captures;
    r->captures_data = captures_data;
    r->ncaptures = ncaptures;
#endif

    /* It is random, and would differ the next time. */
    variables[mcf->request_id] = r->variables[mcf->request_id];

    ngx_memcpy(r->variables, variables, size);
    ngx_pfree(r->pool, variables);

    return rc == NGX_OK
           && (value.len > 1 || (value.len == 1 && value.data[0] != '0'));
}
