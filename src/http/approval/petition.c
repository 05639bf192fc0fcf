/*
 * What a grant is bound to, and what the approver is shown.  The payload is a
 * line of JSON and then the body; whatever names the request is in it.
 */

#include "core/json_text.h"
#include "core/redact.h"
#include "http/approval/hold.h"
#include "http/caller.h"
#include "http/headers.h"
#include "http/notify/notify.h"

#include <sodium.h>


/* Of all payloads in Redis. */
#define NGX_HTTP_AG_MAX_PAYLOADS ((int64_t) 128 * 1024 * 1024)

/* A guess at a payload without its target and body. */
#define NGX_HTTP_AG_PETITION_SIZE 1024

#define NGX_HTTP_AG_MAX_USER_AGENT 512

/* Those that change what the same method, target and body will do. */
static const ag_str_t ngx_http_ag_bound_headers[] = {
    ag_string("content-type"),
    ag_string("content-encoding"),
    ag_string("content-range"),
    ag_string("content-disposition"),
    ag_string("x-http-method-override"),
    ag_string("x-http-method"),
    ag_string("x-method-override"),
    ag_string("x-original-url"),
    ag_string("x-rewrite-url"),
    ag_string("x-forwarded-host"),
    ag_string("x-forwarded-prefix"),
    ag_string("if-match"),
    ag_string("if-unmodified-since"),
    ag_string("destination"),
    ag_string("overwrite"),
    ag_string("depth"),
    ag_string("soapaction"),
    ag_string("x-amz-target"),
    ag_string("upgrade"),
};


ngx_int_t
ngx_http_ag_petition_identify(ngx_http_ag_approval_t *hold)
{
    ngx_http_ag_request_t    *rq = hold->rq;
    ngx_http_ag_petitioner_t *who = &hold->who;

    if (ngx_http_ag_caller_get(rq, NGX_HTTP_AG_ACCOUNT, &who->account) != NGX_OK
        || ngx_http_ag_caller_get(rq, NGX_HTTP_AG_SESSION, &who->session)
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    who->agent = ag_subject_is_proven(&rq->subject) ? rq->subject.bot->name
                                                    : ag_literal("");

    return (who->account.len || who->session.len || who->agent.len)
               ? NGX_OK
               : NGX_DECLINED;
}


/* CGI and its heirs read "_" as "-". */
static bool
ngx_http_ag_petition_lists(const ag_str_t *names, size_t count, ag_str_t name)
{
    size_t i, n;

    for (i = 0; i < count; i++) {
        for (n = 0; names[i].len == name.len && n < name.len; n++) {
            if (name.data[n] != names[i].data[n]
                && !(name.data[n] == '_' && names[i].data[n] == '-'))
            {
                break;
            }
        }

        if (n && n == name.len) {
            return true;
        }
    }

    return false;
}


static bool
ngx_http_ag_petition_binds(const ngx_http_ag_approval_t *hold, ag_str_t name)
{
    const ngx_array_t *more = &hold->conf->headers;

    /*
     * Beside an absolute target, it may name another host to the application.
     */
    if (ag_str_equal(name, ag_literal("host"))) {
        return hold->rq->r->host_start != NULL;
    }

    /* On a write it means "only if there is none"; on a read, only a cache. */
    if (ag_str_equal(name, ag_literal("if-none-match"))) {
        return hold->rq->subject.write;
    }

    return ngx_http_ag_petition_lists(ngx_http_ag_bound_headers,
                                      ag_countof(ngx_http_ag_bound_headers),
                                      name)
           || ngx_http_ag_petition_lists(more->elts, more->nelts, name);
}


static ag_str_t
ngx_http_ag_petition_server(ngx_http_request_t *r)
{
    ngx_http_core_srv_conf_t *cscf;

    cscf = ngx_http_get_module_srv_conf(r, ngx_http_core_module);

    return ngx_http_ag_str(cscf->server_name);
}


/* Only the port tells one server without a name from the next. */
static ag_str_t
ngx_http_ag_petition_host(ngx_http_request_t *r)
{
    ag_str_t name = ngx_http_ag_petition_server(r);

    if (r->headers_in.host && r->host_start == NULL
        && (name.len == 0 || ag_str_equal(name, ag_literal("_"))))
    {
        return ngx_http_ag_str(r->headers_in.host->value);
    }

    return ngx_http_ag_str(r->headers_in.server);
}


/*
 * How many servers of the same name come before this one.  Unlike its port or
 * its line, that is alike on every machine, and outlasts most edits.
 */
static uint32_t
ngx_http_ag_petition_namesakes(ngx_http_request_t *r)
{
    uint32_t                   count = 0;
    ag_str_t                   name = ngx_http_ag_petition_server(r);
    ngx_http_core_srv_conf_t **server, *own;
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_get_module_main_conf(r, ngx_http_core_module);
    own = ngx_http_get_module_srv_conf(r, ngx_http_core_module);

    for (server = cmcf->servers.elts; *server != own; server++) {
        count += ag_str_equal(ngx_http_ag_str((*server)->server_name), name);
    }

    return count;
}


static ag_table_key_t
ngx_http_ag_petition_name(const ngx_http_ag_approval_t *hold)
{
    ag_str_t               field[2];
    ag_table_key_t         name;
    ngx_table_elt_t       *h;
    ngx_http_ag_request_t *rq = hold->rq;
    ngx_http_ag_headers_t  walk =
        ngx_http_ag_headers(&rq->r->headers_in.headers);

    uint32_t namesakes = htonl(ngx_http_ag_petition_namesakes(rq->r));

    /* Without an account, only credentials tell one person from the next. */
    bool by_tokens = (hold->who.account.len == 0);
    bool by_cookies =
        (by_tokens && hold->who.session.len == 0)
        || ngx_http_ag_cookie_is_unclear(rq->r, by_tokens ? hold->who.session
                                                          : hold->who.account);

    const ag_str_t parts[] = {
        ag_string("approval"),
        hold->who.account,
        hold->who.session,
        hold->who.agent,
        rq->subject.signature ? rq->subject.signature->agent : ag_literal(""),
        ngx_http_ag_petition_server(rq->r),
        ngx_http_ag_petition_host(rq->r),
        rq->subject.method,
        rq->subject.target,
        rq->body,
    };

    name = ngx_http_ag_fleet_hash(parts, ag_countof(parts));

    if (namesakes) {
        field[0] = ag_str(&namesakes, sizeof(namesakes));
        name = ag_table_key_extend(name, field, 1);
    }

    while ((h = ngx_http_ag_headers_next(&walk))) {
        field[0] = ngx_http_ag_header_name(h);
        field[1] = ngx_http_ag_str(h->value);

        if (ngx_http_ag_petition_binds(hold, field[0])
            || (ngx_http_ag_header_is_credential(field[0])
                && (ag_str_equal(field[0], ag_literal("cookie")) ? by_cookies
                                                                 : by_tokens)))
        {
            name = ag_table_key_extend(name, field, ag_countof(field));
        }
    }

    return name;
}


/* Whose cap it counts against: a new session gives an account no more. */
static ag_table_key_t
ngx_http_ag_petition_caller(const ngx_http_ag_petitioner_t *who)
{
    const ag_str_t parts[] = { ag_string("approvals of"), who->account,
                               who->session, who->agent };

    return ngx_http_ag_fleet_hash(parts,
                                  who->account.len ? 2 : ag_countof(parts));
}


/* An operator may well use a token or a cookie as the account. */
static bool
ngx_http_ag_petition_is_credential(const ngx_http_ag_approval_t *hold,
                                   ag_str_t                      text)
{
    ag_str_t              value;
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk =
        ngx_http_ag_headers(&hold->rq->r->headers_in.headers);

    if (text.len < AG_REDACT_MIN_KNOWN) {
        return false;
    }

    while ((h = ngx_http_ag_headers_next(&walk))) {
        value = ngx_http_ag_str(h->value);

        if (ngx_http_ag_header_is_credential(ngx_http_ag_header_name(h))
            && (ag_str_contains(value, text)
                || (value.len >= AG_REDACT_MIN_KNOWN
                    && ag_str_contains(text, value))))
        {
            return true;
        }
    }

    return ag_str_equal(text, hold->who.session);
}


static void
ngx_http_ag_petition_add_headers(const ngx_http_ag_approval_t *hold,
                                 ag_buffer_t                  *out)
{
    const char           *comma = "";
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk =
        ngx_http_ag_headers(&hold->rq->r->headers_in.headers);

    ag_buffer_add(out, ag_literal("\"headers\":["));

    while ((h = ngx_http_ag_headers_next(&walk))) {
        if (ngx_http_ag_petition_binds(hold, ngx_http_ag_header_name(h))) {
            ag_buffer_printf(out, "%s[\"", comma);
            ag_json_escape(out, ngx_http_ag_header_name(h));
            ag_buffer_add(out, ag_literal("\",\""));
            ag_json_escape(out, ngx_http_ag_str(h->value));
            ag_buffer_add(out, ag_literal("\"]"));
            comma = ",";
        }
    }

    ag_buffer_add(out, ag_literal("],"));
}


static void
ngx_http_ag_petition_add_caller(const ngx_http_ag_approval_t *hold,
                                ag_buffer_t                  *out)
{
    char                text[INET6_ADDRSTRLEN];
    ngx_table_elt_t    *h = hold->rq->r->headers_in.user_agent;
    const ag_subject_t *subject = &hold->rq->subject;

    ag_json_string(out, "class", ag_class_names[subject->class_id]);

    if (subject->bot) {
        ag_json_string(out, "agent", subject->bot->name);
        ag_json_string(out, "operator", subject->bot->operator_name);
    }

    ag_json_string(out, "account",
                   ngx_http_ag_petition_is_credential(hold, hold->who.account)
                       ? ag_literal("(a credential)")
                       : hold->who.account);
    ag_json_string(out, "address", ag_address_format(subject->address, text));

    if (h) {
        ag_json_string(
            out, "user_agent",
            ag_str(h->value.data,
                   ngx_min(h->value.len, NGX_HTTP_AG_MAX_USER_AGENT)));
    }
}


/* The host is the client's word, and any may lead to the default server. */
static void
ngx_http_ag_petition_add_server(ngx_http_request_t *r, ag_buffer_t *out)
{
    u_char    text[NGX_SOCKADDR_STRLEN];
    ngx_str_t listener = { sizeof(text), text };

    ag_json_string(out, "server", ngx_http_ag_petition_server(r));

    if (ngx_connection_local_sockaddr(r->connection, &listener, 1) == NGX_OK) {
        ag_json_string(out, "listener", ngx_http_ag_str(listener));
    }
}


static ag_str_t
ngx_http_ag_petition_payload(const ngx_http_ag_approval_t *hold,
                             ngx_pool_t                   *scratch)
{
    size_t                 mark;
    ag_buffer_t            out;
    ngx_http_ag_request_t *rq = hold->rq;
    ngx_table_elt_t       *type = rq->r->headers_in.content_type;
    ag_pool_t              pool = ngx_http_ag_pool(scratch);

    out = ag_buffer_create(&pool, NGX_HTTP_AG_PETITION_SIZE
                                      + rq->subject.target.len + rq->body.len);
    mark = ag_json_open_key(&out, ag_literal("{"));

    ag_json_string(&out, "method", rq->subject.method);
    ag_json_string(&out, "host", ngx_http_ag_petition_host(rq->r));
    ag_json_string(&out, "target", rq->subject.target);
    ag_json_string(&out, "content_type",
                   type ? ngx_http_ag_str(type->value) : ag_literal(""));

    ngx_http_ag_petition_add_server(rq->r, &out);
    ngx_http_ag_petition_add_headers(hold, &out);
    ngx_http_ag_petition_add_caller(hold, &out);

    ag_json_string(&out, "request_id", ngx_http_ag_request_id(rq->r));
    ag_json_string(&out, "rule", rq->demand->place);

    /* The record of the decision could not tell the session to redact it. */
    if (hold->who.session.len >= AG_REDACT_MIN_KNOWN
        && ag_str_contains(rq->subject.target, hold->who.session))
    {
        ag_json_number(&out, "session_in_target", 1);
    }

    ag_json_close(&out, mark);
    out.len -= !out.failed;

    ag_buffer_add_byte(&out, '\n');
    ag_buffer_add(&out, rq->body);

    return out.failed
               ? ag_literal("")
               : ngx_http_ag_docket_seal(scratch, "payload", &hold->proposed,
                                         ag_buffer_text(&out));
}


ngx_int_t
ngx_http_ag_petition_write(ngx_http_ag_approval_t *hold, ngx_pool_t *scratch,
                           ngx_http_ag_docket_command_t *command)
{
    u_char         bytes[NGX_HTTP_AG_APPROVAL_ID_LEN / 2];
    ag_str_t       payload;
    ag_table_key_t name, caller;

    /* Anyone can make up sessions, so those get only part of the room. */
    int64_t quarters = (hold->who.account.len || hold->who.session.len == 0) ? 4
                       : hold->who.agent.len                                 ? 3
                                             : 2;

    randombytes_buf(bytes, sizeof(bytes));
    ngx_hex_dump(hold->proposed.text, bytes, sizeof(bytes));

    payload = ngx_http_ag_petition_payload(hold, scratch);
    if (payload.len == 0) {
        return NGX_ERROR;
    }

    name = ngx_http_ag_petition_name(hold);
    caller = ngx_http_ag_petition_caller(&hold->who);

    ngx_http_ag_docket_begin(command, "ask", &hold->proposed);
    ngx_http_ag_docket_add_hex(command, &name);
    ngx_http_ag_docket_add_hex(command, &caller);
    ngx_http_ag_docket_add_number(command, (int64_t) hold->conf->ttl * 1000);
    ngx_http_ag_docket_add_number(command, (int64_t) hold->conf->per_caller);
    ngx_http_ag_docket_add_number(
        command, ((int64_t) hold->conf->max_pending * quarters + 3) / 4);
    ngx_http_ag_docket_add_number(command,
                                  NGX_HTTP_AG_MAX_PAYLOADS * quarters / 4);
    ngx_http_ag_docket_add(command, payload);

    return NGX_OK;
}


void
ngx_http_ag_petition_announce(const ngx_http_ag_approval_t *hold)
{
    const ag_subject_t *subject = &hold->rq->subject;

    /* The path stays out too: it is a client's text, and may hold a secret. */
    const ag_field_t details[] = {
        { ag_string("id"), ngx_http_ag_approval_id_text(&hold->entry.id) },
        { ag_string("method"), subject->method },
        { ag_string("host"), ngx_http_ag_petition_host(hold->rq->r) },
        { ag_string("class"), ag_class_names[subject->class_id] },
        { ag_string("agent"), hold->who.agent },
        { ag_string("rule"), hold->rq->demand->place },
    };

    ngx_http_ag_notify(NGX_HTTP_AG_NOTIFY_APPROVAL, details,
                       ag_countof(details));
}
