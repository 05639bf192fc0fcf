/* Answers a keyed request in the application's place. */

#include "core/accept.h"
#include "core/ascii.h"
#include "core/gunzip.h"
#include "http/headers.h"
#include "http/idempotency/once.h"
#include "http/refusal.h"


#define NGX_HTTP_AG_MAX_UNPACKED ((size_t) 128 * 1024 * 1024)

static const ngx_http_ag_refusal_t ngx_http_ag_once_refusals[] = {

    [NGX_HTTP_AG_ONCE_MISSING] = {
        .status = NGX_HTTP_BAD_REQUEST,
        .code = "idempotency_key_missing",
        .title = "Bad Request",
        .detail = "This request needs an Idempotency-Key header, such as a new UUID.",
    },

    [NGX_HTTP_AG_ONCE_INVALID] = {
        .status = NGX_HTTP_BAD_REQUEST,
        .code = "idempotency_key_invalid",
        .title = "Bad Request",
        .detail = "Send one Idempotency-Key of 1 to 255 printable ASCII characters, "
                  "in quotes if it has a space.",
    },

    [NGX_HTTP_AG_ONCE_TOO_SHORT] = {
        .status = NGX_HTTP_BAD_REQUEST,
        .code = "idempotency_key_too_short",
        .title = "Bad Request",
        .detail = "Without an account, an Idempotency-Key needs 16 characters or more.",
    },

    [NGX_HTTP_AG_ONCE_MISMATCH] = {
        .status = NGX_HTTP_AG_UNPROCESSABLE,
        .code = "idempotency_key_reused",
        .title = "Unprocessable Content",
        .detail = "This Idempotency-Key was used for another request. Send that one "
                  "again, or take a new key.",
    },

    [NGX_HTTP_AG_ONCE_OTHER_CALLER] = {
        .status = NGX_HTTP_CONFLICT,
        .code = "idempotency_key_taken",
        .title = "Conflict",
        .detail = "This Idempotency-Key was used with other credentials. The request "
                  "was not run again.",
    },

    [NGX_HTTP_AG_ONCE_IN_PROGRESS] = {
        .status = NGX_HTTP_CONFLICT,
        .code = "request_in_progress",
        .title = "Conflict",
        .detail = "The same request is still running. Retry it for its response.",
        .headers = { { ag_string("Retry-After"), ag_string("1") } },
    },

    [NGX_HTTP_AG_ONCE_UNKNOWN] = {
        .status = NGX_HTTP_CONFLICT,
        .code = "outcome_unknown",
        .title = "Conflict",
        .detail = "The same request was sent, and may have taken effect, but no whole "
                  "answer came. Find out before you send it under a new key.",
    },

    [NGX_HTTP_AG_ONCE_NOT_STORED] = {
        .status = NGX_HTTP_CONFLICT,
        .code = "response_not_stored",
        .title = "Conflict",
        .detail = "The same request has been answered, but its response was not kept.",
    },

    [NGX_HTTP_AG_ONCE_OVER_QUOTA] = {
        .status = NGX_HTTP_TOO_MANY_REQUESTS,
        .code = "idempotency_quota_exceeded",
        .title = "Too Many Requests",
        .detail = "Too many of your Idempotency-Keys are on record. Retry later.",
        .headers = { { ag_string("Retry-After"), ag_string("60") } },
    },

    [NGX_HTTP_AG_ONCE_UNAVAILABLE] = {
        .status = NGX_HTTP_SERVICE_UNAVAILABLE,
        .code = "idempotency_unavailable",
        .title = "Service Unavailable",
        .detail = "The Idempotency-Key cannot be checked now, so nothing was done. "
                  "Retry with the same key.",
        .headers = { { ag_string("Retry-After"), ag_string("1") } },
    },
};


static ngx_int_t
ngx_http_ag_once_refuse(ngx_http_ag_once_t *once)
{
    u_char                *p;
    ngx_pool_t            *pool = once->rq->r->pool;
    ngx_http_ag_refusal_t *refusal;

    static const char member[] = ",\"original_status\":%ui";

    refusal = ngx_palloc(pool, sizeof(ngx_http_ag_refusal_t));
    if (refusal == NULL) {
        return NGX_ERROR;
    }

    *refusal = ngx_http_ag_once_refusals[once->status];

    if (once->status == NGX_HTTP_AG_ONCE_MISMATCH
        && once->conf->mismatch != refusal->status)
    {
        refusal->status = once->conf->mismatch;
        refusal->title =
            (refusal->status == NGX_HTTP_CONFLICT) ? "Conflict" : "Bad Request";
    }

    if (once->status == NGX_HTTP_AG_ONCE_NOT_STORED) {
        p = ngx_pnalloc(pool, sizeof(member) + NGX_INT_T_LEN);
        if (p == NULL) {
            return NGX_ERROR;
        }

        refusal->members =
            ag_str(p, ngx_sprintf(p, member, once->found_status) - p);
    }

    return ngx_http_ag_refuse(once->rq, refusal);
}


/* The first client may have asked for gzip, and this one not. */
static bool
ngx_http_ag_replay_unpack(ngx_http_request_t *r, ag_response_t *response)
{
    ag_str_t         fields = response->headers, plain;
    ag_pool_t        pool = ngx_http_ag_pool(r->pool);
    ag_field_t       field;
    ngx_table_elt_t *accepted;

    while (ag_response_next_field(&fields, &field)) {
        if (!ag_str_case_equal(field.name, ag_literal("Content-Encoding"))
            || !ag_str_case_equal(field.value, ag_literal("gzip")))
        {
            continue;
        }

        accepted = ngx_http_ag_header_find(r, ag_literal("accept-encoding"));

        if ((accepted
             && ag_accept_allows_gzip(ngx_http_ag_str(accepted->value)))
            || !ag_gunzip(&pool, response->body, NGX_HTTP_AG_MAX_UNPACKED,
                          &plain))
        {
            return false;
        }

        response->body = plain;

        return true;
    }

    return false;
}


/* Takes the charset apart, as nginx does for an upstream. */
static void
ngx_http_ag_replay_type(ngx_http_request_t *r, ag_str_t type)
{
    size_t   len;
    ag_str_t rest = type, value;

    r->headers_out.content_type = ngx_http_ag_ngx_str(type);
    r->headers_out.content_type_len = type.len;
    r->headers_out.content_type_lowcase = NULL;

    for (len = ag_str_cut(&rest, ';').len; rest.len;
         len = type.len - rest.len - 1) {
        value = ag_ascii_trim(ag_str_cut(&rest, ';'));

        if (ag_str_case_equal(ag_str_cut(&value, '='), ag_literal("charset"))) {
            if (value.len >= 2 && value.data[0] == '"') {
                value = ag_str(value.data + 1, value.len - 2);
            }

            r->headers_out.content_type_len = len;
            r->headers_out.charset = ngx_http_ag_ngx_str(value);
            return;
        }
    }
}


static ngx_int_t
ngx_http_ag_replay_header(ngx_http_request_t *r, ag_field_t field,
                          bool unpacked)
{
    ngx_table_elt_t *h;

    static const ag_str_t of_packed[] = { ag_string("Content-Encoding"),
                                          ag_string("Content-Digest"),
                                          ag_string("Repr-Digest") };

    if (ag_str_case_equal(field.name, ag_literal("Content-Type"))) {
        ngx_http_ag_replay_type(r, field.value);
        return NGX_OK;
    }

    if (unpacked
        && ag_str_case_among(field.name, of_packed, ag_countof(of_packed))) {
        return NGX_OK;
    }

    h = ngx_http_ag_field_push(&r->headers_out.headers, field);

    /* Filters look for these outside the list. */
    if (ag_str_case_equal(field.name, ag_literal("Content-Encoding"))) {
        r->headers_out.content_encoding = h;

    } else if (ag_str_case_equal(field.name, ag_literal("ETag"))) {
        r->headers_out.etag = h;

    } else if (ag_str_case_equal(field.name, ag_literal("Last-Modified"))) {
        r->headers_out.last_modified = h;
    }

    return h ? NGX_OK : NGX_ERROR;
}


/* Gives the code to finalize the request with. */
static ngx_int_t
ngx_http_ag_replay(ngx_http_ag_once_t *once)
{
    bool                unpacked;
    ngx_int_t           rc;
    ag_field_t          field;
    ngx_chain_t        *out;
    ag_response_t       response = once->response;
    ngx_http_request_t *r = once->rq->r;

    unpacked = ngx_http_ag_replay_unpack(r, &response);

    while (ag_response_next_field(&response.headers, &field)) {
        if (ngx_http_ag_replay_header(r, field, unpacked) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    while (ag_response_next_field(&response.trailers, &field)) {
        if (ngx_http_ag_field_push(&r->headers_out.trailers, field) == NULL) {
            return NGX_ERROR;
        }

        r->expect_trailers = 1;
    }

    if (ngx_http_ag_header_add(r, ag_literal("Idempotent-Replayed"),
                               ag_literal("true"))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    r->err_status = 0;
    r->disable_not_modified = 1;
    r->headers_out.status = once->found_status;
    r->headers_out.content_length_n =
        r->expect_trailers ? -1 : (off_t) response.body.len;

    rc = ngx_http_send_header(r);

    if (rc == NGX_ERROR || rc > NGX_OK || r->header_only) {
        return rc;
    }

    out = ngx_http_ag_chain(r->pool, response.body, true);

    return out ? ngx_http_output_filter(r, out) : NGX_ERROR;
}


ngx_int_t
ngx_http_ag_once_answer(ngx_http_ag_once_t *once)
{
    ngx_http_ag_request_t *rq = once->rq;

    if (once->status <= NGX_HTTP_AG_ONCE_NEW || ngx_http_ag_once_is_dry(once)) {
        return NGX_OK;
    }

    /* A client that has sent no key was promised nothing. */
    if (once->key.len == 0 && once->status >= NGX_HTTP_AG_ONCE_OVER_QUOTA) {
        return NGX_OK;
    }

    if (once->status != NGX_HTTP_AG_ONCE_REPLAYED) {
        return ngx_http_ag_once_refuse(once);
    }

    rq->answered = true;
    rq->response_body = once->response.body;

    ngx_http_finalize_request(rq->r, ngx_http_ag_replay(once));

    return NGX_AGAIN;
}
