/* Reads and writes the cookie that holds a pass. */

#include "core/ascii.h"
#include "http/challenge/module.h"
#include "http/compat.h"
#include "http/headers.h"


/*
 * A page on HTTP may neither see nor replace a Secure cookie, so each scheme
 * has a name of its own.  Under the prefix, no other host can set it.
 */
#define NGX_HTTP_AG_COOKIE        "agent_pass="
#define NGX_HTTP_AG_SECURE_PREFIX "__Host-"

#define NGX_HTTP_AG_COOKIE_SIZE 192

/* How many cookies of those names a request may have checked. */
#define NGX_HTTP_AG_MAX_PASSES 8


/* Takes cookies from the header up to one with a pass's name. */
static bool
ngx_http_ag_pass_next(ag_str_t *cookies, ag_str_t *value)
{
    ag_str_t cookie;

    while (cookies->len) {
        cookie = ag_ascii_trim(ag_str_cut(cookies, ';'));

        if (ag_str_starts(cookie, ag_literal(NGX_HTTP_AG_SECURE_PREFIX))) {
            cookie = ag_str_skip(cookie, sizeof(NGX_HTTP_AG_SECURE_PREFIX) - 1);
        }

        if (ag_str_starts(cookie, ag_literal(NGX_HTTP_AG_COOKIE))) {
            *value = ag_str_skip(cookie, sizeof(NGX_HTTP_AG_COOKIE) - 1);
            return true;
        }
    }

    return false;
}


static ngx_http_ag_pass_state_t
ngx_http_ag_pass_judge(ngx_http_request_t *r, const ngx_http_ag_terms_t *terms,
                       ag_str_t text, ag_str_t *id)
{
    ag_ticket_t pass;

    if (!ag_ticket_read(&ngx_http_ag_challenger->keys,
                        ngx_http_ag_challenge_host(r), text, &pass)
        || !ag_ticket_is_pass(&pass))
    {
        return NGX_HTTP_AG_PASS_INVALID;
    }

    if (ngx_time() - (time_t) pass.issued
        > ngx_min((time_t) pass.ttl, terms->ttl)) {
        return NGX_HTTP_AG_PASS_EXPIRED;
    }

    /* Where waiting is enough, so is any work. */
    if (!terms->wait
        && (pass.kind == AG_TICKET_WAITED || pass.work < terms->work)) {
        return NGX_HTTP_AG_PASS_WEAK;
    }

    *id = ag_str(pass.id, AG_TICKET_ID_SIZE);

    return NGX_HTTP_AG_PASS_VALID;
}


ag_hot ngx_http_ag_pass_state_t
ngx_http_ag_pass_find(ngx_http_request_t *r, const ngx_http_ag_terms_t *terms,
                      ag_str_t *id)
{
    ag_str_t                 cookies, text;
    ngx_uint_t               left = NGX_HTTP_AG_MAX_PASSES;
    ngx_table_elt_t         *h;
    ngx_http_ag_headers_t    walk = ngx_http_ag_headers(&r->headers_in.headers);
    ngx_http_ag_pass_state_t state, best = NGX_HTTP_AG_PASS_NONE;

    *id = ag_literal("");

    while ((h = ngx_http_ag_headers_next(&walk))) {
        if (!ag_str_equal(ngx_http_ag_header_name(h), ag_literal("cookie"))) {
            continue;
        }

        cookies = ngx_http_ag_str(h->value);

        while (ngx_http_ag_pass_next(&cookies, &text)) {
            state = ngx_http_ag_pass_judge(r, terms, text, id);
            best = ngx_min(best, state);

            if (best == NGX_HTTP_AG_PASS_VALID || --left == 0) {
                return best;
            }
        }
    }

    return best;
}


/* In each location anew, for its terms may be others. */
ag_hot ngx_int_t
ngx_http_ag_challenge_read_pass(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_challenge_t *challenge;
    ngx_http_ag_pass_state_t state;

    if (ngx_http_ag_challenger == NULL) {
        return NGX_OK;
    }

    state = ngx_http_ag_pass_find(
        rq->r, &ngx_http_ag_challenge_conf(rq->r)->terms, &rq->subject.pass);

    if (state == NGX_HTTP_AG_PASS_NONE) {
        return NGX_OK;
    }

    challenge = ngx_http_ag_challenge_get(rq);
    if (challenge == NULL) {
        return NGX_ERROR;
    }

    if (challenge->pass == NGX_HTTP_AG_PASS_NONE) {
        ngx_http_ag_count(&ngx_http_ag_passes, state, 0, 0);
    }

    challenge->pass = state;

    return NGX_OK;
}


/*
 * The browser's own scheme, which a balancer may hide.  A client that lies
 * about it changes nothing but its own cookie.
 */
static bool
ngx_http_ag_pass_is_secure(ngx_http_request_t *r)
{
    ngx_table_elt_t *h;

    h = ngx_http_ag_header_find(r, ag_literal("origin"));

    if (h == NULL
        || !ag_str_starts(ngx_http_ag_str(h->value), ag_literal("http"))) {
        h = ngx_http_ag_header_find(r, ag_literal("x-forwarded-proto"));
    }

    return h ? ag_str_starts(ngx_http_ag_str(h->value), ag_literal("https"))
             : ngx_http_ag_is_tls(r->connection);
}


ngx_int_t
ngx_http_ag_pass_grant(ngx_http_request_t *r, const ag_ticket_t *pass)
{
    bool     secure = ngx_http_ag_pass_is_secure(r);
    u_char  *cookie, *last, buffer[AG_TICKET_SIZE];
    ag_str_t text;

    cookie = ngx_pnalloc(r->pool, NGX_HTTP_AG_COOKIE_SIZE);
    if (cookie == NULL) {
        return NGX_ERROR;
    }

    text = ag_ticket_write(&ngx_http_ag_challenger->keys,
                           ngx_http_ag_challenge_host(r), pass, buffer);

    /* Under "Strict", a link from another site would be challenged anew. */
    last = ngx_snprintf(cookie, NGX_HTTP_AG_COOKIE_SIZE,
                        "%s" NGX_HTTP_AG_COOKIE
                        "%*s; Max-Age=%uD; Path=/; HttpOnly; SameSite=Lax%s",
                        secure ? NGX_HTTP_AG_SECURE_PREFIX : "",
                        ngx_http_ag_fmt(text), pass->ttl,
                        secure ? "; Secure" : "");

    return ngx_http_ag_header_add(r, ag_literal("Set-Cookie"),
                                  ag_str(cookie, last - cookie));
}
