/* Who is an admin, and whether it is really they who ask. */

#include "core/ascii.h"
#include "http/admin/module.h"
#include "http/headers.h"
#include "http/refusal.h"


#define NGX_HTTP_AG_REALM "Basic realm=\"Agent Guard\", charset=\"UTF-8\""

static const ngx_http_ag_refusal_t ngx_http_ag_token_missing = {
    .status = NGX_HTTP_UNAUTHORIZED,
    .code = "admin_token_missing",
    .title = "Unauthorized",
    .detail = "Send an admin token, as a Bearer token or as the password.",
    .headers = { { ag_string("WWW-Authenticate"),
                   ag_string(NGX_HTTP_AG_REALM) } },
};

static const ngx_http_ag_refusal_t ngx_http_ag_token_wrong = {
    .status = NGX_HTTP_UNAUTHORIZED,
    .code = "admin_token_wrong",
    .title = "Unauthorized",
    .detail = "This token belongs to no admin.",
    .headers = { { ag_string("WWW-Authenticate"),
                   ag_string(NGX_HTTP_AG_REALM) } },
};

static const ngx_http_ag_refusal_t ngx_http_ag_nameless = {
    .status = NGX_HTTP_FORBIDDEN,
    .code = "admin_unknown",
    .title = "Forbidden",
    .detail = "The authentication of this site has named no admin.",
};

static const ngx_http_ag_refusal_t ngx_http_ag_cross_site = {
    .status = NGX_HTTP_FORBIDDEN,
    .code = "cross_site",
    .title = "Forbidden",
    .detail = "A page of another origin may not call this API.",
};


static ag_str_t
ngx_http_ag_admin_header(ngx_http_request_t *r, ag_str_t name)
{
    ngx_table_elt_t *h = ngx_http_ag_header_find(r, name);

    return h ? ngx_http_ag_str(h->value) : ag_literal("");
}


static bool
ngx_http_ag_admin_is_cross_site(ngx_http_request_t *r)
{
    ag_str_t site, origin, host;

    site = ngx_http_ag_admin_header(r, ag_literal("sec-fetch-site"));

    if (site.len) {
        return !ag_str_equal(site, ag_literal("same-origin"))
               && !ag_str_equal(site, ag_literal("none"));
    }

    /* Over plain HTTP a browser says no more than this. */
    origin = ngx_http_ag_admin_header(r, ag_literal("origin"));

    if (origin.len == 0) {
        return false;
    }

    (void) ag_str_cut(&origin, '/');
    (void) ag_str_cut(&origin, '/');

    host = ngx_http_ag_str(r->headers_in.host ? r->headers_in.host->value
                                              : r->headers_in.server);

    return origin.len == 0 || !ag_str_case_equal(origin, host);
}


static ag_str_t
ngx_http_ag_admin_bearer(ngx_http_request_t *r)
{
    ag_str_t rest = ngx_http_ag_admin_header(r, ag_literal("authorization"));

    return ag_str_case_equal(ag_str_cut(&rest, ' '), ag_literal("Bearer"))
               ? ag_ascii_trim(rest)
               : ag_literal("");
}


bool
ngx_http_ag_admin_is_ambient(ngx_http_request_t             *r,
                             const ngx_http_ag_admin_conf_t *conf)
{
    return conf->user || ngx_http_ag_admin_bearer(r).len == 0;
}


static ngx_int_t
ngx_http_ag_admin_by_token(ngx_http_ag_request_t  *rq,
                           const ag_admin_token_t *tokens, ag_str_t *admin)
{
    ag_str_t token = ngx_http_ag_admin_bearer(rq->r);

    /* The name that comes with a password is only a claim. */
    if (token.len == 0 && ngx_http_auth_basic_user(rq->r) == NGX_OK) {
        token = ag_ascii_trim(ngx_http_ag_str(rq->r->headers_in.passwd));
    }

    if (token.len == 0) {
        return ngx_http_ag_refuse(rq, &ngx_http_ag_token_missing);
    }

    *admin = ag_admin_tokens_find(tokens, token);

    return admin->len ? NGX_OK
                      : ngx_http_ag_refuse(rq, &ngx_http_ag_token_wrong);
}


ngx_int_t
ngx_http_ag_admin_authenticate(ngx_http_ag_request_t          *rq,
                               const ngx_http_ag_admin_conf_t *conf,
                               bool for_page, ag_str_t *admin)
{
    ngx_str_t name;

    /* A link from elsewhere may lead to the page, which changes nothing. */
    if (!for_page && ngx_http_ag_admin_is_cross_site(rq->r)) {
        return ngx_http_ag_refuse(rq, &ngx_http_ag_cross_site);
    }

    if (conf->tokens) {
        return ngx_http_ag_admin_by_token(rq, conf->tokens, admin);
    }

    if (ngx_http_complex_value(rq->r, conf->user, &name) != NGX_OK) {
        return NGX_ERROR;
    }

    *admin = ngx_http_ag_str(name);

    /* "auth_request_set" takes its value from a refusal too. */
    return (admin->len && rq->authenticated)
               ? NGX_OK
               : ngx_http_ag_refuse(rq, &ngx_http_ag_nameless);
}
