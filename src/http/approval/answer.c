/* What a held request is told when it does not go on. */

#include "core/buffer.h"
#include "http/approval/hold.h"
#include "http/refusal.h"


#define NGX_HTTP_AG_APPROVAL_MEMBERS_SIZE 256

static const ngx_http_ag_refusal_t ngx_http_ag_approval_refusals[] = {

    [NGX_HTTP_AG_APPROVAL_PENDING] = {
        .code = "approval_pending",
        .title = "Approval Pending",
        .detail = "This request has not been carried out: a person must "
                  "approve it first. Poll the Location, and send the identical "
                  "request again.",
        .headers = { { ag_string("Retry-After"),
                       ag_string(NGX_HTTP_AG_APPROVAL_RETRY) } },
    },

    [NGX_HTTP_AG_APPROVAL_DENIED] = {
        .status = NGX_HTTP_FORBIDDEN,
        .code = "approval_denied",
        .title = "Forbidden",
        .detail = "A person has denied this request. Do not send it again.",
    },

    [NGX_HTTP_AG_APPROVAL_USED] = {
        .status = NGX_HTTP_FORBIDDEN,
        .code = "approval_used",
        .title = "Forbidden",
        .detail = "The request was approved once, and another copy of it has "
                  "been let through.",
    },

    [NGX_HTTP_AG_APPROVAL_EXPIRED] = {
        .status = NGX_HTTP_FORBIDDEN,
        .code = "approval_expired",
        .title = "Forbidden",
        .detail = "The time to approve this request has run out. To send it "
                  "again is to ask anew.",
    },

    [NGX_HTTP_AG_APPROVAL_OVER_QUOTA] = {
        .status = NGX_HTTP_TOO_MANY_REQUESTS,
        .code = "approval_over_quota",
        .title = "Too Many Requests",
        .detail = "Too many of your requests are waiting for approval. Retry "
                  "once they are decided.",
        .headers = { { ag_string("Retry-After"), ag_string("60") } },
    },

    [NGX_HTTP_AG_APPROVAL_QUEUE_FULL] = {
        .status = NGX_HTTP_SERVICE_UNAVAILABLE,
        .code = "approval_queue_full",
        .title = "Service Unavailable",
        .detail = "Too many requests are waiting for approval. Retry later.",
        .headers = { { ag_string("Retry-After"), ag_string("60") } },
    },

    [NGX_HTTP_AG_APPROVAL_NO_CALLER] = {
        .status = NGX_HTTP_FORBIDDEN,
        .code = "denied",
        .title = "Forbidden",
        .detail = "This request needs an approval, which can be given only to "
                  "an account, a session or a proven agent.",
    },

    [NGX_HTTP_AG_APPROVAL_TOO_LARGE] = {
        .status = NGX_HTTP_REQUEST_ENTITY_TOO_LARGE,
        .code = "approval_too_large",
        .title = "Content Too Large",
        .detail = "This request needs an approval, and its body is too large "
                  "to show to a person.",
    },

    [NGX_HTTP_AG_APPROVAL_UNAVAILABLE] = {
        .status = NGX_HTTP_SERVICE_UNAVAILABLE,
        .code = "approval_unavailable",
        .title = "Service Unavailable",
        .detail = "This request needs an approval, which cannot be looked up "
                  "now. It has not been carried out. Retry later.",
        .headers = { { ag_string("Retry-After"),
                       ag_string(NGX_HTTP_AG_APPROVAL_RETRY) } },
    },
};


ngx_int_t
ngx_http_ag_hold_refuse(ngx_http_ag_approval_t       *hold,
                        ngx_http_ag_approval_status_t status)
{
    ag_str_t               location;
    ag_buffer_t            members;
    ngx_http_request_t    *r = hold->rq->r;
    ag_pool_t              pool = ngx_http_ag_pool(r->pool);
    ngx_http_ag_refusal_t *refusal;

    static time_t warned;

    /* Redis has lost it, which to the client is the same. */
    if (status == NGX_HTTP_AG_APPROVAL_MISSING) {
        status = NGX_HTTP_AG_APPROVAL_EXPIRED;
    }

    if (status == NGX_HTTP_AG_APPROVAL_QUEUE_FULL
        && ngx_http_ag_warning_due(&warned))
    {
        ngx_log_error(NGX_LOG_ERR, ngx_http_ag_error_log(r), 0,
                      "agent guard: no room for another approval; decide those "
                      "that are pending, or raise max_pending=");
    }

    refusal = ngx_palloc(r->pool, sizeof(ngx_http_ag_refusal_t));
    if (refusal == NULL) {
        return NGX_ERROR;
    }

    *refusal = ngx_http_ag_approval_refusals[status];
    hold->entry.status = status;

    if (status == NGX_HTTP_AG_APPROVAL_PENDING) {
        refusal->status = hold->conf->status;
    }

    if (hold->entry.id.text[0] == '\0') {
        return ngx_http_ag_refuse(hold->rq, refusal);
    }

    members = ag_buffer_create(&pool, NGX_HTTP_AG_APPROVAL_MEMBERS_SIZE);
    ag_buffer_printf(&members, ",\"approval\":\"%.*s\"",
                     NGX_HTTP_AG_APPROVAL_ID_LEN, hold->entry.id.text);

    if (status == NGX_HTTP_AG_APPROVAL_PENDING) {
        location = ngx_http_ag_poll_location(r->pool, &hold->entry.id);
        if (location.len == 0) {
            return NGX_ERROR;
        }

        /* Many an agent's tool shows it the body alone. */
        ag_buffer_printf(&members, ",\"poll\":\"%.*s\"", (int) location.len,
                         location.data);

        refusal->headers[1] = (ag_field_t){ ag_string("Location"), location };
    }

    refusal->members = ag_buffer_text(&members);

    return members.failed ? NGX_ERROR : ngx_http_ag_refuse(hold->rq, refusal);
}
