#include "http/identity/message.h"
#include "http/compat.h"
#include "http/headers.h"


bool
ngx_http_ag_message_is_signed(ngx_http_request_t *r)
{
    ag_str_t              name;
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk;

    walk = ngx_http_ag_headers(&r->headers_in.headers);

    while ((h = ngx_http_ag_headers_next(&walk))) {
        name = ngx_http_ag_header_name(h);

        if (ag_str_equal(name, ag_literal("signature-input"))
            || ag_str_equal(name, ag_literal("signature-agent")))
        {
            return true;
        }
    }

    return false;
}


/* The target on an HTTP/1 request line, which may be an absolute URI. */
static ag_str_t
ngx_http_ag_message_request_target(ngx_http_ag_request_t *rq)
{
    ag_str_t line, target;

    if (rq->r->http_version >= NGX_HTTP_VERSION_20 || rq->r->host_start == NULL)
    {
        return rq->subject.target;
    }

    line = ngx_http_ag_str(rq->r->request_line);
    (void) ag_str_cut(&line, ' ');

    do {
        target = ag_str_cut(&line, ' ');
    } while (target.len == 0 && line.len);

    return target;
}


/* $host drops the port, and an absolute target overrides the Host header. */
static ag_str_t
ngx_http_ag_message_sent_authority(ngx_http_request_t *r, ag_str_t target)
{
    ag_str_t authority;

    if (target.len && target.data[0] != '/') {
        (void) ag_str_cut(&target, '/');
        (void) ag_str_cut(&target, '/');
        authority = ag_str_cut(&target, '/');

        return ag_str_cut(&authority, '?');
    }

    authority = ngx_http_ag_pseudo_authority(r);

    if (authority.len == 0 && r->headers_in.host) {
        return ngx_http_ag_str(r->headers_in.host->value);
    }

    return authority;
}


/*
 * nginx ignores what follows the colon, so to it "shop.example:1@evil.example"
 * is the shop.  To a signer that was given such a URL, it was not.
 */
static bool
ngx_http_ag_message_has_sound_port(ag_str_t authority)
{
    ag_str_t port = authority;

    if (ag_str_starts(port, ag_literal("["))) {
        (void) ag_str_cut(&port, ']');
    }

    (void) ag_str_cut(&port, ':');

    return port.len == 0
           || ngx_atoi((u_char *) port.data, port.len) != NGX_ERROR;
}


static ag_str_t
ngx_http_ag_message_drop_suffix(ag_str_t s, ag_str_t suffix)
{
    if (s.len > suffix.len
        && ag_str_equal(ag_str_skip(s, s.len - suffix.len), suffix))
    {
        s.len -= suffix.len;
    }

    return s;
}


static ngx_int_t
ngx_http_ag_message_authority(ngx_http_request_t *r, bool https,
                              ag_message_t *message)
{
    u_char  *lower;
    ag_str_t sent;

    sent = ngx_http_ag_message_sent_authority(r, message->request_target);

    if (!ngx_http_ag_message_has_sound_port(sent)) {
        message->authority = ag_literal("");
        return NGX_OK;
    }

    sent = ngx_http_ag_message_drop_suffix(sent, ag_literal(":"));

    /* Port 80 is the default too where the connection really is plain. */

    if (https) {
        sent = ngx_http_ag_message_drop_suffix(sent, ag_literal(":443"));
    }

    if (!https || !ngx_http_ag_is_tls(r->connection)) {
        sent = ngx_http_ag_message_drop_suffix(sent, ag_literal(":80"));
    }

    lower = ngx_pnalloc(r->pool, sent.len);
    if (lower == NULL) {
        return NGX_ERROR;
    }

    ngx_strlow(lower, (u_char *) sent.data, sent.len);
    message->authority = ag_str(lower, sent.len);

    return NGX_OK;
}


/* nginx links the repeats of a header only from 1.23, so take them all. */
static ngx_int_t
ngx_http_ag_message_fields(ngx_http_request_t *r, ag_message_t *message)
{
    size_t                count;
    ag_field_t           *field;
    ngx_list_part_t      *part;
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk;

    count = 0;

    for (part = &r->headers_in.headers.part; part; part = part->next) {
        count += part->nelts;
    }

    field = ngx_palloc(r->pool, count * sizeof(ag_field_t));
    if (field == NULL) {
        return NGX_ERROR;
    }

    message->fields = field;
    message->nfields = count;

    walk = ngx_http_ag_headers(&r->headers_in.headers);

    while ((h = ngx_http_ag_headers_next(&walk))) {
        *field++ = (ag_field_t){ ngx_http_ag_header_name(h),
                                 ngx_http_ag_str(h->value) };
    }

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_message_build(ngx_http_ag_request_t *rq, bool https,
                          ag_message_t *message)
{
    message->method = rq->subject.method;
    message->scheme = https ? ag_literal("https") : ag_literal("http");
    message->target = rq->subject.target;
    message->request_target = ngx_http_ag_message_request_target(rq);

    if (ngx_http_ag_message_authority(rq->r, https, message) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_ag_message_fields(rq->r, message);
}
