/* Tells whoever was given an approval's Location its state, and no more. */

#include "http/api.h"
#include "http/approval/hold.h"
#include "http/headers.h"
#include "http/park.h"
#include "http/refusal.h"

#include <sodium.h>


#define NGX_HTTP_AG_POLL_PATH "/.well-known/agent-guard/approvals/"

/* The log redacts an argument of this name. */
#define NGX_HTTP_AG_POLL_ARG "token"

#define NGX_HTTP_AG_POLL_SIZE 128

static const ngx_http_ag_refusal_t ngx_http_ag_poll_unknown = {
    .status = NGX_HTTP_NOT_FOUND,
    .code = "approval_not_found",
    .title = "Not Found",
    .detail = "There is no such approval, or no longer. GET the Location "
              "exactly as it was given.",
};


/* The id is no secret from logs and webhooks; this is. */
static ngx_http_ag_approval_id_t
ngx_http_ag_poll_token(const ngx_http_ag_approval_id_t *id)
{
    ag_table_key_t            hash;
    ngx_http_ag_approval_id_t token;

    const ag_str_t parts[] = { ag_string("poll"),
                               ngx_http_ag_approval_id_text(id) };

    hash = ngx_http_ag_fleet_hash(parts, ag_countof(parts));
    ngx_hex_dump(token.text, (u_char *) &hash, sizeof(hash));

    return token;
}


ag_str_t
ngx_http_ag_poll_location(ngx_pool_t *pool, const ngx_http_ag_approval_id_t *id)
{
    u_char                   *start, *p;
    ngx_http_ag_approval_id_t token = ngx_http_ag_poll_token(id);

    start = ngx_pnalloc(pool, NGX_HTTP_AG_POLL_SIZE);
    if (start == NULL) {
        return ag_literal("");
    }

    p = ngx_snprintf(start, NGX_HTTP_AG_POLL_SIZE,
                     NGX_HTTP_AG_POLL_PATH "%*s?" NGX_HTTP_AG_POLL_ARG "=%*s",
                     sizeof(id->text), id->text, sizeof(token.text),
                     token.text);

    return ag_str(start, p - start);
}


static bool
ngx_http_ag_poll_is_entitled(ngx_http_ag_request_t     *rq,
                             ngx_http_ag_approval_id_t *id)
{
    ag_str_t                  path = rq->subject.path;
    ngx_http_request_t       *r = rq->r;
    ngx_str_t                 given;
    ngx_http_ag_approval_id_t token;

    if (!(r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))
        || !ngx_http_ag_approval_id_parse(
            ag_str_skip(path, sizeof(NGX_HTTP_AG_POLL_PATH) - 1), id)
        || ngx_http_arg(r, (u_char *) NGX_HTTP_AG_POLL_ARG,
                        sizeof(NGX_HTTP_AG_POLL_ARG) - 1, &given)
               != NGX_OK)
    {
        return false;
    }

    token = ngx_http_ag_poll_token(id);

    return given.len == sizeof(token.text)
           && sodium_memcmp(given.data, token.text, given.len) == 0;
}


static void
ngx_http_ag_poll_told(void *data, const redisReply *reply)
{
    ngx_http_ag_approval_t *poll = data;

    ngx_http_ag_docket_read(reply, &poll->entry);
    ngx_http_ag_wake(&poll->watch.waiter);
}


/* As a step. */
static ngx_int_t
ngx_http_ag_poll_ask(ngx_http_ag_approval_t *poll)
{
    ngx_http_ag_approval_id_t    id;
    ngx_http_ag_docket_command_t command;

    poll->stage = NGX_HTTP_AG_HOLD_POLL;
    poll->entry.status = NGX_HTTP_AG_APPROVAL_UNAVAILABLE;

    if (ngx_http_ag_fleet.state != NGX_HTTP_AG_FLEET_JOINED) {
        return NGX_OK;
    }

    if (!ngx_http_ag_poll_is_entitled(poll->rq, &id)) {
        poll->entry.status = NGX_HTTP_AG_APPROVAL_MISSING;
        return NGX_OK;
    }

    ngx_http_ag_docket_begin(&command, "look", &id);
    command.call.handler = ngx_http_ag_poll_told;
    command.call.data = poll;

    if (ngx_http_ag_fleet_call(poll->rq, ngx_http_ag_fleet.redis, &command.call)
        != NGX_OK)
    {
        return NGX_OK;
    }

    return ngx_http_ag_park_for_redis(poll->rq, &poll->watch.waiter,
                                      NGX_HTTP_AG_BACKSTOP);
}


/* Gives the code to finalize the request with. */
static ngx_int_t
ngx_http_ag_poll_answer(ngx_http_request_t               *r,
                        const ngx_http_ag_docket_entry_t *entry)
{
    u_char                  *start, *p;
    json_t                  *expires;
    ngx_str_t                type = ngx_string("application/json");
    ngx_http_complex_value_t body = { .value = ngx_null_string };

    if (entry->status == NGX_HTTP_AG_APPROVAL_PENDING
        && ngx_http_ag_header_add(r, ag_literal("Retry-After"),
                                  ag_literal(NGX_HTTP_AG_APPROVAL_RETRY))
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    start = ngx_pnalloc(r->pool, NGX_HTTP_AG_POLL_SIZE);
    expires = start ? ngx_http_ag_api_time(entry->expires) : NULL;

    if (expires == NULL) {
        return NGX_ERROR;
    }

    p = ngx_snprintf(
        start, NGX_HTTP_AG_POLL_SIZE,
        "{\"id\":\"%*s\",\"state\":\"%*s\",\"expires\":\"%s\"}\n",
        sizeof(entry->id.text), entry->id.text,
        ngx_http_ag_fmt(ngx_http_ag_approval_statuses[entry->status]),
        json_string_value(expires));

    json_decref(expires);

    body.value = (ngx_str_t){ p - start, start };
    r->disable_not_modified = 1;

    return ngx_http_send_response(r, NGX_HTTP_OK, &type, &body);
}


ngx_int_t
ngx_http_ag_approval_poll(ngx_http_ag_request_t *rq)
{
    ngx_int_t               rc;
    ngx_http_ag_approval_t *poll;

    if (!ag_str_starts(rq->subject.path, ag_literal(NGX_HTTP_AG_POLL_PATH))) {
        return NGX_OK;
    }

    rc = ngx_http_ag_fleet_await(rq);
    if (rc != NGX_OK) {
        return rc;
    }

    poll = ngx_http_ag_hold_get(rq);
    if (poll == NULL) {
        return NGX_ERROR;
    }

    rc = (poll->stage == NGX_HTTP_AG_HOLD_POLL) ? NGX_OK
                                                : ngx_http_ag_poll_ask(poll);
    if (rc != NGX_OK) {
        return rc;
    }

    if (poll->entry.status == NGX_HTTP_AG_APPROVAL_MISSING) {
        return ngx_http_ag_refuse(rq, &ngx_http_ag_poll_unknown);
    }

    if (poll->entry.status > NGX_HTTP_AG_APPROVAL_MISSING) {
        return ngx_http_ag_hold_refuse(poll, NGX_HTTP_AG_APPROVAL_UNAVAILABLE);
    }

    rq->answered = true;

    ngx_http_finalize_request(rq->r,
                              ngx_http_ag_poll_answer(rq->r, &poll->entry));

    return NGX_AGAIN;
}
