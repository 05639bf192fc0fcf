/*
 * A request's records, in the Elastic Common Schema; docs/log-format.md
 * describes each.
 */

#include "core/json_text.h"
#include "core/sha2.h"
#include "http/caller.h"
#include "http/compat.h"
#include "http/headers.h"
#include "http/log/scribe.h"


static ag_str_t
ngx_http_ag_header_text(const ngx_table_elt_t *h)
{
    return h ? ngx_http_ag_str(h->value) : ag_literal("");
}


ag_str_t
ngx_http_ag_log_digest(const ngx_http_ag_log_main_conf_t *lmcf, ag_str_t body,
                       ag_redact_print_t *print)
{
    uint8_t hash[AG_SHA2_MAX_SIZE];

    return body.len ? ag_redact_print(
               &lmcf->redactor, ag_sha2_hash(AG_SHA256, body, hash), print)
                    : body;
}


static void
ngx_http_ag_scribe_read_headers(ngx_http_ag_scribe_t *s)
{
    ag_str_t              name;
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk = ngx_http_ag_headers(&s->r->headers_in.headers);

    while ((h = ngx_http_ag_headers_next(&walk))) {
        name = ngx_http_ag_header_name(h);

        if (ag_str_equal(name, ag_literal("idempotency-key"))) {
            s->idempotency_key = ngx_http_ag_str(h->value);

        } else if (ngx_http_ag_header_is_credential(name)) {
            if (s->ncredentials < NGX_HTTP_AG_MAX_CREDENTIALS) {
                s->credentials[s->ncredentials++] = ngx_http_ag_str(h->value);
            }

            if (s->authorization.len == 0
                && !ag_str_equal(name, ag_literal("cookie"))) {
                s->authorization = ngx_http_ag_str(h->value);
            }
        }
    }
}


/*
 * An operator may well use a token or a cookie as the account, or as a field.
 */
static ag_str_t
ngx_http_ag_scribe_shield(const ngx_http_ag_scribe_t *s, ag_str_t value,
                          bool secret, ag_redact_print_t *print)
{
    size_t i;

    for (i = 0;
         !secret && value.len >= AG_REDACT_MIN_KNOWN && i < s->ncredentials;
         i++)
    {
        secret = ag_str_contains(s->credentials[i], value)
                 || (s->credentials[i].len >= AG_REDACT_MIN_KNOWN
                     && ag_str_contains(value, s->credentials[i]));
    }

    if (secret
        || (s->session.len >= AG_REDACT_MIN_KNOWN
            && ag_str_contains(value, s->session)))
    {
        return ag_redact_print(&s->lmcf->redactor, value, print);
    }

    return ngx_http_ag_clip(value, NGX_HTTP_AG_MAX_TEXT);
}


static void
ngx_http_ag_scribe_event(const ngx_http_ag_scribe_t *s)
{
    int64_t     elapsed;
    ngx_time_t *now = ngx_timeofday();

    ag_buffer_add(s->out,
                  s->outcome ? ag_literal("\"event\":{\"action\":\"outcome\",")
                             : ag_literal("\"event\":{\"action\":\"intent\","));

    ag_buffer_add(s->out, ag_literal("\"start\":"));
    ngx_http_ag_log_time(s->out, s->r->start_sec, s->r->start_msec);

    if (s->outcome) {
        elapsed = (now->sec - s->r->start_sec) * 1000 + (int64_t) now->msec
                  - (int64_t) s->r->start_msec;
        ag_json_number(s->out, "duration",
                       ngx_max(elapsed, 0) * AG_MILLISECOND);
    }

    ag_json_close(s->out, 0);
}


static void
ngx_http_ag_scribe_connection(const ngx_http_ag_scribe_t *s)
{
    char              text[INET6_ADDRSTRLEN];
    size_t            mark;
    ag_str_t          ip;
    ag_address_t      address;
    ngx_connection_t *c = s->r->connection;

    mark = ag_json_open(s->out, "client");

    if (!ag_address_from_sockaddr(c->sockaddr, &address)) {
        address = (ag_address_t){ 0, 0 };
    }

    /* A location's "realip" does not get to act on a refused request. */
    if (s->rq->identity && !ag_address_equal(address, s->rq->subject.address)) {
        ag_json_string(s->out, "ip",
                       ag_address_format(s->rq->subject.address, text));

    } else if (address.high || address.low) {
        ip = (c->sockaddr->sa_family == AF_INET)
                 ? ngx_http_ag_str(c->addr_text)
                 : ag_address_format(address, text);
        ag_json_string(s->out, "ip", ip);

        if (ngx_inet_get_port(c->sockaddr)) {
            ag_json_number(s->out, "port", ngx_inet_get_port(c->sockaddr));
        }
    }

    ag_json_close(s->out, mark);

    mark = ag_json_open(s->out, "tls");
    ag_json_string(s->out, "version", ngx_http_ag_tls_version(c));
    ag_json_string(s->out, "cipher", ngx_http_ag_tls_cipher(c));
    ag_json_close(s->out, mark);
}


static void
ngx_http_ag_scribe_url_part(const ngx_http_ag_scribe_t *s, ag_str_t key,
                            ag_str_t text, bool query)
{
    if (text.len) {
        ag_buffer_add(s->out, key);
        ag_redact_url_part(&s->lmcf->redactor, s->out,
                           ngx_http_ag_clip(text, NGX_HTTP_AG_MAX_URL_PART),
                           query, s->session);
        ag_buffer_add(s->out, ag_literal("\","));
    }
}


/* Another site's secrets have names that we cannot know, so its query goes. */
static void
ngx_http_ag_scribe_referrer(const ngx_http_ag_scribe_t *s)
{
    ag_str_t      url, rest, scheme, host;
    const u_char *at;

    url = ngx_http_ag_clip(ngx_http_ag_header_text(s->r->headers_in.referer),
                           NGX_HTTP_AG_MAX_TEXT);
    url = ag_str_cut(&url, '?');
    rest = ag_str_cut(&url, '#');

    scheme = ag_str_cut(&rest, '/');

    if (scheme.len == 0 || scheme.data[scheme.len - 1] != ':'
        || ag_str_cut(&rest, '/').len)
    {
        return;
    }

    host = ag_str_cut(&rest, '/');
    at = host.len ? memrchr(host.data, '@', host.len) : NULL;

    ag_buffer_add(s->out, ag_literal("\"referrer\":\""));
    ag_json_escape(s->out, scheme);
    ag_buffer_add(s->out, ag_literal("//"));
    ag_json_escape(s->out, at ? ag_str_skip(host, at + 1 - host.data) : host);
    ag_buffer_add_byte(s->out, '/');
    ag_redact_url_part(&s->lmcf->redactor, s->out, rest, false, s->session);
    ag_buffer_add(s->out, ag_literal("\","));
}


static void
ngx_http_ag_scribe_body_size(ag_buffer_t *out, off_t size)
{
    size_t mark;

    if (size > 0) {
        mark = ag_json_open(out, "body");
        ag_json_number(out, "bytes", size);
        ag_json_close(out, mark);
    }
}


static void
ngx_http_ag_scribe_http(const ngx_http_ag_scribe_t *s)
{
    size_t              http, mark;
    ag_str_t            version, query;
    ag_buffer_t        *out = s->out;
    ngx_http_request_t *r = s->r;

    version = r->http_version > NGX_HTTP_VERSION_20    ? ag_literal("3")
              : r->http_version == NGX_HTTP_VERSION_20 ? ag_literal("2")
              : r->http_version >= NGX_HTTP_VERSION_11 ? ag_literal("1.1")
              : r->http_version == NGX_HTTP_VERSION_10 ? ag_literal("1.0")
                                                       : ag_literal("");
    http = ag_json_open(out, "http");
    ag_json_string(out, "version", version);

    mark = ag_json_open(out, "request");
    ag_json_string(out, "id", s->id);
    ag_json_string(
        out, "method",
        ngx_http_ag_clip(s->rq->subject.method, NGX_HTTP_AG_MAX_TEXT));
    ag_json_number(out, "bytes", r->request_length);
    ngx_http_ag_scribe_referrer(s);
    ngx_http_ag_scribe_body_size(out, r->headers_in.content_length_n);
    ag_json_close(out, mark);

    if (s->outcome) {
        mark = ag_json_open(out, "response");
        ag_json_number(out, "status_code",
                       r->err_status ? r->err_status : r->headers_out.status);
        ag_json_number(out, "bytes", r->connection->sent);
        ngx_http_ag_scribe_body_size(out, r->connection->sent
                                              - (off_t) r->header_size);
        ag_json_close(out, mark);
    }

    ag_json_close(out, http);

    query = s->rq->subject.target;

    /* nginx has rejected the target, as it does "/../x". */
    if (query.len == 0) {
        query = ngx_http_ag_str(r->request_line);
        (void) ag_str_cut(&query, ' ');
        query = ag_str_cut(&query, ' ');
    }

    mark = ag_json_open(out, "url");
    ag_json_string(out, "domain",
                   ngx_http_ag_clip(ngx_http_ag_str(r->headers_in.server),
                                    NGX_HTTP_AG_MAX_TEXT));
    ngx_http_ag_scribe_url_part(s, ag_literal("\"path\":\""),
                                ag_str_cut(&query, '?'), false);
    ngx_http_ag_scribe_url_part(s, ag_literal("\"query\":\""), query, true);
    ag_json_close(out, mark);

    mark = ag_json_open(out, "user_agent");
    ag_json_string(
        out, "original",
        ngx_http_ag_clip(ngx_http_ag_header_text(r->headers_in.user_agent),
                         NGX_HTTP_AG_MAX_TEXT));
    ag_json_close(out, mark);
}


static void
ngx_http_ag_scribe_operator(const ngx_http_ag_scribe_t *s)
{
    size_t                         mark;
    ag_str_t                       value = ag_string("");
    ngx_str_t                      text;
    ngx_uint_t                     i;
    ag_redact_print_t              print;
    const ngx_array_t             *fields = &s->rq->journal->conf->fields;
    const ngx_http_ag_log_field_t *field = fields->elts;

    /* Before authentication, $remote_user is whatever the client says. */
    if (s->rq->authenticated) {
        (void) ngx_http_ag_caller_get(s->rq, NGX_HTTP_AG_ACCOUNT, &value);
    }

    mark = ag_json_open(s->out, "user");

    if (value.len) {
        ag_buffer_add(s->out, ag_literal("\"id\":\""));
        ag_redact_text(&s->lmcf->redactor, s->out,
                       ngx_http_ag_scribe_shield(
                           s, value, s->lmcf->redacts_account, &print),
                       s->session);
        ag_buffer_add(s->out, ag_literal("\","));
    }

    ag_json_close(s->out, mark);

    mark = ag_json_open(s->out, "rule");
    ag_json_string(s->out, "id",
                   ngx_http_ag_scribe_variable(s, NGX_HTTP_AG_LOG_RULE));
    ag_json_close(s->out, mark);

    /*
     * Only with the outcome: nginx would keep the value that an intent had
     * read.
     */
    mark = ag_json_open(s->out, "labels");

    for (i = 0; s->outcome && i < fields->nelts; i++) {
        if (ngx_http_complex_value(s->r, field[i].value, &text) != NGX_OK
            || text.len == 0)
        {
            continue;
        }

        value = ngx_http_ag_scribe_shield(s, ngx_http_ag_str(text),
                                          field[i].secret, &print);

        ag_buffer_add_byte(s->out, '"');
        ag_buffer_add(s->out, field[i].name);
        ag_buffer_add(s->out, ag_literal("\":\""));

        /* $request_uri, or a Location header. */
        ag_redact_text(&s->lmcf->redactor, s->out, value, s->session);
        ag_buffer_add(s->out, ag_literal("\","));
    }

    ag_json_close(s->out, mark);
}


void
ngx_http_ag_log_record(ngx_http_ag_request_t *rq, ag_buffer_t *out,
                       bool outcome)
{
    ngx_http_ag_scribe_t s = {
        .rq = rq, .r = rq->r, .out = out, .outcome = outcome
    };

    s.lmcf = ngx_http_get_module_main_conf(rq->r, ngx_http_ag_log_module);
    s.id = ngx_http_ag_request_id(rq->r);

    (void) ngx_http_ag_caller_get(rq, NGX_HTTP_AG_SESSION, &s.session);
    ngx_http_ag_scribe_read_headers(&s);

    ngx_http_ag_scribe_event(&s);
    ngx_http_ag_scribe_connection(&s);
    ngx_http_ag_scribe_http(&s);
    ngx_http_ag_scribe_operator(&s);
    ngx_http_ag_scribe_own(&s);
}
