/* Of "SID=a; sid=b", nginx reads the first, and an application the second. */

#include "core/ascii.h"
#include "http/approval/hold.h"
#include "http/headers.h"


typedef struct {
    ngx_http_ag_headers_t headers;
    ag_str_t              rest;
    ag_field_t            cookie;
} ngx_http_ag_cookies_t;


static ngx_http_ag_cookies_t
ngx_http_ag_cookies(ngx_http_request_t *r)
{
    return (ngx_http_ag_cookies_t){ .headers = ngx_http_ag_headers(
                                        &r->headers_in.headers) };
}


static bool
ngx_http_ag_cookies_next(ngx_http_ag_cookies_t *walk)
{
    ag_str_t         pair;
    ngx_table_elt_t *h;

    while (walk->rest.len == 0) {
        h = ngx_http_ag_headers_next(&walk->headers);
        if (h == NULL) {
            return false;
        }

        if (ag_str_equal(ngx_http_ag_header_name(h), ag_literal("cookie"))) {
            walk->rest = ngx_http_ag_str(h->value);
        }
    }

    pair = ag_str_cut(&walk->rest, ';');

    walk->cookie.name = ag_ascii_trim(ag_str_cut(&pair, '='));
    walk->cookie.value = ag_ascii_trim(pair);

    return true;
}


bool
ngx_http_ag_cookie_is_unclear(ngx_http_request_t *r, ag_str_t value)
{
    ag_str_t              name = ag_string("");
    ngx_uint_t            holders = 0, namesakes = 0;
    ngx_http_ag_cookies_t walk = ngx_http_ag_cookies(r);

    value = ag_ascii_trim(value);

    while (ngx_http_ag_cookies_next(&walk)) {
        if (ag_str_equal(walk.cookie.value, value)) {
            name = walk.cookie.name;
            holders++;

        } else if (ag_str_contains(walk.cookie.value, ag_literal(","))
                   && ag_str_contains(walk.cookie.value, ag_literal("="))
                   && ag_str_contains(walk.cookie.value, value))
        {
            /* To nginx alone, a comma begins another cookie. */
            return true;
        }
    }

    if (holders != 1) {
        return holders > 1;
    }

    for (walk = ngx_http_ag_cookies(r); ngx_http_ag_cookies_next(&walk);) {
        namesakes += ag_str_case_equal(walk.cookie.name, name);
    }

    return namesakes > 1 || ag_str_contains(name, ag_literal(","));
}
