#include "http/server_names.h"


#define NGX_HTTP_AG_MAX_HOST  255
#define NGX_HTTP_AG_MAX_LABEL 63
#define NGX_HTTP_AG_STRANGER  ".example.invalid"


ngx_int_t
ngx_http_ag_server_names_copy(ngx_conf_t *cf, ngx_array_t *names)
{
    ngx_http_core_srv_conf_t *cscf;

    cscf = ngx_http_conf_get_module_srv_conf(cf, ngx_http_core_module);

    if (ngx_array_init(names, cf->pool, cscf->server_names.nelts,
                       sizeof(ngx_http_server_name_t))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    names->nelts = cscf->server_names.nelts;
    ngx_memcpy(names->elts, cscf->server_names.elts,
               names->nelts * names->size);

    return NGX_OK;
}


#if (NGX_PCRE)

/* Where the label that ends at "end" begins. */
static size_t
ngx_http_ag_label_start(ag_str_t host, size_t end)
{
    while (end && host.data[end - 1] != '.') {
        end--;
    }

    return end;
}


/* Whether it surely refuses the host with "cut" bytes at "at" replaced. */
static bool
ngx_http_ag_regex_refuses(ngx_regex_t *regex, ag_str_t host, size_t at,
                          size_t cut, const char *with)
{
    u_char    text[NGX_HTTP_AG_MAX_HOST + sizeof(NGX_HTTP_AG_STRANGER)];
    ag_str_t  rest = ag_str_skip(host, at + cut);
    ngx_str_t other = { 0, text };

    other.len = ngx_sprintf(text, "%*s%s%*s", at, host.data, with,
                            ngx_http_ag_fmt(rest))
                - text;

    return ngx_regex_exec(regex, &other, NULL, 0) == NGX_REGEX_NO_MATCHED;
}


/* As "www.a.example" takes "www-a.example", by a dot that is not escaped. */
static bool
ngx_http_ag_regex_may_split(ngx_regex_t *regex, ag_str_t host, size_t from)
{
    size_t at;

    for (at = from; at < host.len; at++) {
        if (host.data[at] != '.'
            && !ngx_http_ag_regex_refuses(regex, host, at, 1, ".")) {
            return true;
        }
    }

    return false;
}


/*
 * A pattern names "a.example" only if it leaves out the domains that a stranger
 * could have: "a.example.example.invalid", "xa.example" and "a.xxample".  These
 * probes find the usual mistakes, and prove nothing.
 */
static bool
ngx_http_ag_server_regex_matches(ngx_regex_t *regex, ag_str_t host)
{
    size_t    top, second;
    ngx_str_t own = ngx_http_ag_ngx_str(host);

    top = ngx_http_ag_label_start(host, host.len);
    second = top ? ngx_http_ag_label_start(host, top - 1) : 0;

    return top < host.len && host.len - second <= 2 * NGX_HTTP_AG_MAX_LABEL + 1
           && ngx_regex_exec(regex, &own, NULL, 0) >= 0
           && ngx_http_ag_regex_refuses(regex, host, host.len, 0,
                                        NGX_HTTP_AG_STRANGER)
           && ngx_http_ag_regex_refuses(regex, host, second, 0, "x")
           && ngx_http_ag_regex_refuses(regex, host, top, 1,
                                        host.data[top] == 'x' ? "q" : "x")
           && !ngx_http_ag_regex_may_split(regex, host, second);
}

#endif


/* "www.*" ends in anyone's domain, and so matches nothing here. */
static bool
ngx_http_ag_server_name_matches(ag_str_t name, ag_str_t host)
{
    if (ag_str_starts(name, ag_literal("*."))) {
        name = ag_str_skip(name, 1);

    } else if (!ag_str_starts(name, ag_literal("."))) {
        return ag_str_equal(name, host);

    } else if (ag_str_equal(ag_str_skip(name, 1), host)) {
        return true;
    }

    return host.len > name.len
           && ag_str_equal(ag_str_skip(host, host.len - name.len), name);
}


bool
ngx_http_ag_server_names_match(const ngx_array_t *names, ag_str_t host)
{
    ngx_uint_t              i;
    ngx_http_server_name_t *sn = names->elts;

    if (host.len == 0 || host.len > NGX_HTTP_AG_MAX_HOST
        || ag_str_equal(host, ag_literal("_")))
    {
        return false;
    }

    for (i = 0; i < names->nelts; i++) {

#if (NGX_PCRE)
        if (sn[i].regex) {
            if (ngx_http_ag_server_regex_matches(sn[i].regex->regex, host)) {
                return true;
            }

            continue;
        }
#endif

        if (ngx_http_ag_server_name_matches(ngx_http_ag_str(sn[i].name), host))
        {
            return true;
        }
    }

    return false;
}
