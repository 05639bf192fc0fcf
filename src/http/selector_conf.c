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

    /* Any text beside the variables would make it always true. */
    if (!ag_str_starts(rest, ag_literal("$"))) {
        return "write if=$variable; to negate or compare one, use a \"map\"";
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
