#include "http/conf.h"
#include "core/address.h"
#include "core/fetch.h"
#include "core/file.h"


#define NGX_HTTP_AG_MAX_WAIT 3600000

/* A time this far ahead still fits 63 bits of nanoseconds. */
#define NGX_HTTP_AG_MAX_SECONDS (INT64_C(200) * 365 * 24 * 3600)


/*
 * A password may stand before an "@", and a URL that is out of its place may be
 * a webhook's.  Of such an argument only the first word is quoted.
 */
static char *
ngx_http_ag_conf_invalid(ngx_conf_t *cf, const ngx_str_t *arg, bool known,
                         const char *cure)
{
    size_t      len = arg->len;
    const char *text = (const char *) arg->data;
    const char *colon = strchr(text, ':');

    if (colon && (strchr(colon, '@') || (!known && strstr(colon, "://")))) {
        len = strcspn(text, "=:") + 1;
    }

    return ngx_http_ag_conf_error(cf, "invalid parameter \"%*s%s\": %s", len,
                                  text, len < arg->len ? "..." : "", cure);
}


static char *
ngx_http_ag_conf_unknown(ngx_conf_t *cf, const ngx_str_t *arg,
                         const ngx_http_ag_param_t *params)
{
    u_char      cure[NGX_MAX_CONF_ERRSTR / 2];
    u_char     *p, *last = cure + sizeof(cure) - 1;
    const char *separator;

    p = ngx_slprintf(cure, last, "\"%V\" takes ", cf->args->elts);

    for (separator = ""; params->name; params++) {
        p = ngx_slprintf(p, last, "%s%s=", separator, params->name);
        separator = (params[1].name && params[2].name) ? ", " : " or ";
    }

    *p = '\0';

    return ngx_http_ag_conf_invalid(cf, arg, false, (char *) cure);
}


char *
ngx_http_ag_conf_params(ngx_conf_t *cf, ngx_uint_t first,
                        const ngx_http_ag_param_t *params,
                        ngx_http_ag_param_pt other, void *conf)
{
    uint64_t    seen;
    ag_str_t    name, rest;
    ngx_str_t  *arg, value;
    ngx_uint_t  i, n;
    const char *cure;

    seen = 0;

    for (i = first; i < cf->args->nelts; i++) {
        arg = (ngx_str_t *) cf->args->elts + i;

        rest = ngx_http_ag_str(*arg);
        name = ag_str_cut(&rest, '=');
        value = ngx_http_ag_ngx_str(rest);

        n = 0;

        while (params[n].name
               && !ag_str_case_equal(name, ag_cstr(params[n].name))) {
            n++;
        }

        if (params[n].name == NULL && other == NULL) {
            return ngx_http_ag_conf_unknown(cf, arg, params);
        }

        /* A URL is not named, and may hold a password. */
        if (rest.len && (rest.data[0] == '"' || rest.data[0] == '\'')
            && memchr(name.data, ':', name.len) == NULL)
        {
            cure = "put the quotes around the whole parameter, name and all";

        } else if (params[n].name == NULL) {
            cure = other(cf, arg, conf);

        } else if (value.len == 0) {
            cure = "the value is missing; write NAME=VALUE with no spaces";

        } else if ((seen >> n & 1) && !params[n].repeats) {
            cure = "it may be given only once";

        } else {
            seen |= (uint64_t) 1 << n;
            cure = params[n].set(cf, &value, (char *) conf + params[n].offset);
        }

        if (cure == NGX_CONF_ERROR) {
            return NGX_CONF_ERROR;
        }

        if (cure != NGX_CONF_OK) {
            return ngx_http_ag_conf_invalid(cf, arg, params[n].name != NULL,
                                            cure);
        }
    }

    return NGX_CONF_OK;
}


const char *
ngx_http_ag_param_text(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    size_t i;

    /* It will stand in headers and logs. */
    for (i = 0; i < value->len; i++) {
        if (value->data[i] < ' ' || value->data[i] == 0x7f) {
            return "remove its control characters";
        }
    }

    *(ag_str_t *) field = ngx_http_ag_str(*value);

    return NGX_CONF_OK;
}


const char *
ngx_http_ag_param_seconds(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    time_t seconds;

    seconds = ngx_parse_time(value, 1);

    if (seconds == (time_t) NGX_ERROR || seconds > NGX_HTTP_AG_MAX_SECONDS) {
        return "write a time of up to 200 years, such as 90s, 12h or 7d";
    }

    *(time_t *) field = seconds;

    return NGX_CONF_OK;
}


const char *
ngx_http_ag_param_wait(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_int_t wait = ngx_parse_time(value, 0);

    *(ngx_msec_t *) field = wait;

    return (wait >= 0 && wait <= NGX_HTTP_AG_MAX_WAIT)
               ? NGX_CONF_OK
               : "write a time from 0 to 1h";
}


const char *
ngx_http_ag_conf_lifetime(ngx_conf_t *cf, ngx_str_t *value, time_t *seconds,
                          const char *max)
{
    ngx_str_t  most = ngx_http_ag_ngx_str(ag_cstr(max));
    ag_error_t cure;

    *seconds = ngx_parse_time(value, 1);

    if (*seconds > 0 && *seconds <= ngx_parse_time(&most, 1)) {
        return NGX_CONF_OK;
    }

    ag_error_set(&cure, "write a time from 1s to %s", max);

    return ngx_http_ag_conf_cure(cf, cure.text);
}


const char *
ngx_http_ag_conf_count(ngx_conf_t *cf, ngx_str_t *value, ngx_uint_t *count,
                       ngx_int_t max)
{
    ngx_int_t  n = ngx_atoi(value->data, value->len);
    ag_error_t cure;

    *count = n;

    if (n > 0 && n <= max) {
        return NGX_CONF_OK;
    }

    ag_error_set(&cure, "write a whole number from 1 to %ld", (long) max);

    return ngx_http_ag_conf_cure(cf, cure.text);
}


const char *
ngx_http_ag_param_flag(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    static const char *words[] = { "off", "on", NULL };

    return ngx_http_ag_conf_choice(value, words, field) ? NGX_CONF_OK
                                                        : "write on or off";
}


const char *
ngx_http_ag_param_file(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_str_t name = *value;

    if (ngx_conf_full_name(cf->cycle, &name, 1) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    if (access((char *) name.data, R_OK) != 0) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, ngx_errno,
                           "cannot read the file \"%V\"", &name);
        return NGX_CONF_ERROR;
    }

    *(char **) field = (char *) name.data;

    return NGX_CONF_OK;
}


const char *
ngx_http_ag_param_proxy(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_error_t error;

    *(char **) field = (char *) value->data;

    return ag_fetch_proxy_check((char *) value->data, &error)
               ? NGX_CONF_OK
               : ngx_http_ag_conf_cure(cf, error.text);
}


const char *
ngx_http_ag_param_range(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ag_error_t  error;
    ag_range_t *range;

    range = ngx_http_ag_conf_push(cf, field, sizeof(ag_range_t));
    if (range == NULL) {
        return NGX_CONF_ERROR;
    }

    return ag_range_parse_exact(ngx_http_ag_str(*value), range, &error)
               ? NGX_CONF_OK
               : ngx_http_ag_conf_cure(cf, error.text);
}


const char *
ngx_http_ag_param_complex(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_http_compile_complex_value_t ccv = { .cf = cf, .value = value };

    ccv.complex_value = ngx_palloc(cf->pool, sizeof(ngx_http_complex_value_t));

    if (ccv.complex_value == NULL
        || ngx_http_compile_complex_value(&ccv) != NGX_OK) {
        return NGX_CONF_ERROR;
    }

    *(ngx_http_complex_value_t **) field = ccv.complex_value;

    return NGX_CONF_OK;
}


ngx_int_t
ngx_http_ag_conf_read(ngx_conf_t *cf, const char *path, size_t max_size,
                      ag_str_t *text)
{
    ag_file_t           file;
    ag_error_t          error;
    ngx_pool_cleanup_t *cln;

    cln = ngx_pool_cleanup_add(cf->pool, 0);
    if (cln == NULL) {
        return NGX_ERROR;
    }

    if (!ag_file_read(path, max_size, &file, &error)) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "%s", error.text);
        return NGX_ERROR;
    }

    cln->handler = free;
    cln->data = (void *) file.content.data;

    *text = file.content;

    return NGX_OK;
}


bool
ngx_http_ag_conf_choice(const ngx_str_t *value, const char **words,
                        ngx_uint_t *index)
{
    ngx_uint_t i;

    for (i = 0; words[i]; i++) {
        if (ag_str_case_equal(ngx_http_ag_str(*value), ag_cstr(words[i]))) {
            *index = i;
            return true;
        }
    }

    return false;
}


const char *
ngx_http_ag_conf_cure(ngx_conf_t *cf, const char *text)
{
    ngx_str_t   s = { ngx_strlen(text) + 1, (u_char *) text };
    const char *copy;

    copy = (char *) ngx_pstrdup(cf->temp_pool, &s);

    return copy ? copy : NGX_CONF_ERROR;
}


void *
ngx_http_ag_conf_push(ngx_conf_t *cf, ngx_array_t *array, size_t size)
{
    if (array->elts == NULL
        && ngx_array_init(array, cf->pool, 2, size) != NGX_OK) {
        return NULL;
    }

    return ngx_array_push(array);
}


ngx_int_t
ngx_http_ag_conf_place(ngx_conf_t *cf, ag_str_t *place)
{
    u_char    *p;
    ngx_str_t *file;

    file = &cf->conf_file->file.name;

    p = ngx_pnalloc(cf->pool, file->len + 1 + NGX_INT_T_LEN);
    if (p == NULL) {
        return NGX_ERROR;
    }

    *place = ag_str(p, ngx_sprintf(p, "%V:%ui", file, cf->conf_file->line) - p);

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_conf_variables(ngx_conf_t                   *cf,
                           const ngx_http_ag_variable_t *variables,
                           ngx_http_get_variable_pt      handler)
{
    ngx_http_variable_t *var;

    for (/* void */; variables->name.len; variables++) {
        var = ngx_http_add_variable(cf, (ngx_str_t *) &variables->name,
                                    NGX_HTTP_VAR_NOCACHEABLE);
        if (var == NULL) {
            return NGX_ERROR;
        }

        var->get_handler = handler;
        var->data = variables->data;
    }

    return NGX_OK;
}


ngx_module_t *
ngx_http_ag_conf_find_module(ngx_conf_t *cf, const char *name)
{
    ngx_module_t **module;

    module = cf->cycle->modules;

    while (*module && ngx_strcmp((*module)->name, name) != 0) {
        module++;
    }

    return *module;
}


bool
ngx_http_ag_is_variable(ag_str_t text)
{
    size_t i;

    if (text.len < 2 || text.data[0] != '$') {
        return false;
    }

    for (i = 1; i < text.len; i++) {
        if (!isalnum(text.data[i]) && text.data[i] != '_') {
            return false;
        }
    }

    return true;
}
