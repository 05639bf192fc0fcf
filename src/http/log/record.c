/* The members of a request's records; docs/log-format.md describes each. */

#include "core/idempotency_key.h"
#include "core/json_text.h"
#include "core/sha2.h"
#include "http/caller.h"
#include "http/compat.h"
#include "http/headers.h"
#include "http/log/module.h"
#include "http/refusal.h"


/* Bytes that are kept of a client's text. */
#define NGX_HTTP_AG_MAX_URL_PART 8192
#define NGX_HTTP_AG_MAX_TEXT     1024

#define NGX_HTTP_AG_MAX_CREDENTIALS 8

typedef struct {
    ngx_http_ag_request_t             *rq;
    ngx_http_request_t                *r;
    const ngx_http_ag_log_main_conf_t *lmcf;
    ag_buffer_t                       *out;
    bool                               outcome;

    ag_str_t id;
    ag_str_t session;
    ag_str_t authorization;
    ag_str_t idempotency_key;

    ag_str_t credentials[NGX_HTTP_AG_MAX_CREDENTIALS];
    size_t   ncredentials;
} ngx_http_ag_scribe_t;


static ag_str_t
ngx_http_ag_clip(ag_str_t text, size_t max)
{
    return ag_str(text.data, ngx_min(text.len, max));
}


static ag_str_t
ngx_http_ag_header_text(const ngx_table_elt_t *h)
{
    return h ? ngx_http_ag_str(h->value) : ag_literal("");
}


static ag_str_t
ngx_http_ag_scribe_variable(const ngx_http_ag_scribe_t *s,
                            ngx_http_ag_log_variable_t  which)
{
    ngx_http_variable_value_t *v;

    v = ngx_http_get_flushed_variable(s->r, s->lmcf->variables[which]);

    return (v && !v->not_found) ? ag_str(v->data, v->len) : ag_literal("");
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


static void
ngx_http_ag_scribe_sealed(const ngx_http_ag_scribe_t *s, ag_str_t key,
                          ag_str_t plain)
{
    size_t  size = plain.len + AG_SEAL_OVERHEAD;
    u_char *box = plain.len ? ngx_pnalloc(s->r->pool, size) : NULL;

    if (box) {
        ag_secret_seal(&s->lmcf->evidence_key, s->id, plain, box);

        ag_buffer_add(s->out, key);
        ag_json_add_base64(s->out, ag_str(box, size));
        ag_buffer_add(s->out, ag_literal("\","));
    }
}


/* The signed bytes, a line feed, and the signature in base64. */
static void
ngx_http_ag_scribe_signature(const ngx_http_ag_scribe_t *s)
{
    ag_pool_t                 pool = ngx_http_ag_pool(s->r->pool);
    ag_buffer_t               plain;
    const ag_wba_signature_t *signature = s->rq->subject.signature;

    if (signature) {
        plain = ag_buffer_create(&pool, signature->base.len
                                            + 2 * signature->value.len);

        ag_buffer_add(&plain, signature->base);
        ag_buffer_add_byte(&plain, '\n');
        ag_json_add_base64(&plain, signature->value);

        ngx_http_ag_scribe_sealed(s, ag_literal("\"sealed_signature\":\""),
                                  ag_buffer_text(&plain));
    }
}


static void
ngx_http_ag_scribe_identity(const ngx_http_ag_scribe_t *s)
{
    size_t              i, end;
    const ag_subject_t *subject = &s->rq->subject;

    static const ag_str_t keys[] = {
        [NGX_HTTP_AG_LOG_CLASS] = ag_string("\"class\":\""),
        [NGX_HTTP_AG_LOG_REASON] = ag_string("\"reason\":\""),
        [NGX_HTTP_AG_LOG_NAME] = ag_string("\"name\":\""),
        [NGX_HTTP_AG_LOG_OPERATOR] = ag_string("\"operator\":\""),
        [NGX_HTTP_AG_LOG_PURPOSE] = ag_string("\"purpose\":\""),
        [NGX_HTTP_AG_LOG_SIGNATURE] = ag_string("\"signature_status\":\""),
        [NGX_HTTP_AG_LOG_SIGNER] = ag_string("\"signer\":\""),
        [NGX_HTTP_AG_LOG_KEY] = ag_string("\"signer_key\":\""),
        [NGX_HTTP_AG_LOG_ACTION] = ag_string("\"action\":\""),
        [NGX_HTTP_AG_LOG_LIMIT] = ag_string("\"limit\":\""),
        [NGX_HTTP_AG_LOG_IDEMPOTENCY] = ag_string("\"idempotency\":\""),
        [NGX_HTTP_AG_LOG_APPROVAL] = ag_string("\"approval\":\""),
        [NGX_HTTP_AG_LOG_APPROVAL_STATUS] = ag_string("\"approval_status\":\""),
        [NGX_HTTP_AG_LOG_SANDBOX] = ag_string("\"sandbox\":\""),
        [NGX_HTTP_AG_LOG_SANDBOX_PARENT] = ag_string("\"sandbox_parent\":\""),
        [NGX_HTTP_AG_LOG_CHALLENGE] = ag_string("\"challenge\":\""),
        [NGX_HTTP_AG_LOG_PASS_STATUS] = ag_string("\"pass_status\":\""),
        [NGX_HTTP_AG_LOG_PASS] = ag_string("\"pass\":\""),
    };

    /* Without the guard, idempotency alone can have anything to say. */
    i = s->rq->identified ? 0 : NGX_HTTP_AG_LOG_IDEMPOTENCY;
    end = (s->rq->demand || (s->rq->needs & NGX_HTTP_AG_FOR_CHALLENGE))
              ? ag_countof(keys)
              : NGX_HTTP_AG_LOG_APPROVAL;

    for (/* void */; i < end; i++) {
        ag_json_member_string(s->out, keys[i],
                              ngx_http_ag_scribe_variable(s, i));
    }

    /* Never beside a mere claim, lest its owner be blamed for an impostor. */
    if (ag_subject_is_proven(subject)) {
        ag_json_string(s->out, "contact", subject->bot->contact);
        ag_json_string(s->out, "domain", subject->bot->domain);
    }
}


static void
ngx_http_ag_scribe_upstream(const ngx_http_ag_scribe_t *s)
{
    size_t                     mark;
    ngx_uint_t                 i;
    const char                *comma = "";
    ngx_http_upstream_state_t *state;

    if (!s->outcome || s->r->upstream_states == NULL) {
        return;
    }

    ag_buffer_add(s->out, ag_literal("\"upstream\":["));
    state = s->r->upstream_states->elts;

    for (i = 0; i < s->r->upstream_states->nelts; i++) {
        if (state[i].peer == NULL) {
            continue;
        }

        ag_buffer_add(s->out, ag_cstr(comma));
        mark = ag_json_open_key(s->out, ag_literal("{"));

        ag_json_string(s->out, "address", ngx_http_ag_str(*state[i].peer));
        ag_json_number(s->out, "sent", state[i].bytes_sent);

        /* Without a header, the status is nginx's own. */
        if (state[i].header_time != (ngx_msec_t) -1) {
            ag_json_number(s->out, "status", state[i].status);
        }

        if (state[i].response_time != (ngx_msec_t) -1) {
            ag_json_number(s->out, "duration",
                           state[i].response_time * AG_MILLISECOND);
        }

        ag_json_close(s->out, mark);
        s->out->len -= !s->out->failed;
        comma = ",";
    }

    ag_buffer_add(s->out, ag_literal("],"));
}


/* Or a client could hide its path behind what only looks like a secret. */
static void
ngx_http_ag_scribe_resolved_path(const ngx_http_ag_scribe_t *s)
{
    ag_str_t target = s->rq->subject.target, path = s->rq->subject.path;

    if (target.len && !ag_str_equal(ag_str_cut(&target, '?'), path)
        && !ag_redact_is_sensitive(&s->lmcf->redactor, path, s->session))
    {
        ag_json_string(s->out, "resolved_path",
                       ngx_http_ag_clip(path, NGX_HTTP_AG_MAX_URL_PART));
    }
}


void
ngx_http_ag_log_change(const ngx_array_t *change, ag_buffer_t *out)
{
    ag_str_t                     value;
    ngx_uint_t                   i;
    const ag_field_t            *field = change->elts;
    ngx_http_ag_log_main_conf_t *lmcf;

    lmcf =
        ngx_http_cycle_get_module_main_conf(ngx_cycle, ngx_http_ag_log_module);

    for (i = 0; i < change->nelts; i++) {
        ag_buffer_add_byte(out, '"');
        ag_buffer_add(out, field[i].name);
        ag_buffer_add(out, ag_literal("\":\""));

        value = ngx_http_ag_clip(field[i].value, NGX_HTTP_AG_MAX_TEXT);

        if (ag_str_equal(field[i].name, ag_literal("url"))) {
            ag_redact_text(&lmcf->redactor, out, value, ag_literal(""));

        } else {
            ag_json_escape(out, value);
        }

        ag_buffer_add(out, ag_literal("\","));
    }
}


static void
ngx_http_ag_scribe_change(const ngx_http_ag_scribe_t *s)
{
    size_t mark;

    if (s->rq->change) {
        mark = ag_json_open(s->out, "admin");
        ngx_http_ag_log_change(s->rq->change, s->out);
        ag_json_close(s->out, mark);
    }
}


static void
ngx_http_ag_scribe_own(const ngx_http_ag_scribe_t *s)
{
    ag_buffer_t                 *out = s->out;
    ag_redact_print_t            print;
    ag_idempotency_key_t         key;
    const ag_redactor_t         *redactor = &s->lmcf->redactor;
    const ngx_http_ag_request_t *rq = s->rq;

    (void) ag_json_open(out, "agent_guard");
    ag_json_number(out, "version", AG_LOG_VERSION);

    ngx_http_ag_scribe_identity(s);
    ngx_http_ag_scribe_resolved_path(s);

    if (rq->refusal) {
        ag_json_member_string(out,
                              rq->refused ? ag_literal("\"refusal\":\"")
                                          : ag_literal("\"dry_refusal\":\""),
                              ag_cstr(rq->refusal->code));
    }

    if (rq->mode == NGX_HTTP_AG_DRY_RUN) {
        ag_buffer_add(out, ag_literal("\"dry_run\":true,"));
    }

    if (s->outcome) {
        ag_buffer_add(out, rq->journal->forwarded
                               ? ag_literal("\"forwarded\":true,")
                               : ag_literal("\"forwarded\":false,"));
    }

    ag_json_string(out, "session",
                   ag_redact_print(redactor, s->session, &print));
    ag_json_string(out, "credential",
                   ag_redact_print(redactor, s->authorization, &print));

    if (s->idempotency_key.len
        && ag_idempotency_key_parse(s->idempotency_key, &key))
    {
        ag_json_string(
            out, "idempotency_key",
            ag_redact_print(redactor, ag_str(key.data, key.len), &print));
    }

    ag_json_string(out, "request_digest", rq->journal->digest);
    ag_json_string(out, "response_digest",
                   ngx_http_ag_log_digest(s->lmcf, rq->response_body, &print));

    ngx_http_ag_scribe_upstream(s);
    ngx_http_ag_scribe_change(s);

    /* The bulky ones stand in a request's first record alone. */
    if (!rq->journal->intent_written) {
        ngx_http_ag_scribe_signature(s);
        ngx_http_ag_scribe_sealed(
            s, ag_literal("\"sealed_body\":\""),
            ngx_http_ag_clip(rq->body, rq->journal->conf->bodies));
    }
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
