/* api/outcomes/ID: shows one outcome, or releases or completes it. */

#include "core/ascii.h"
#include "http/idempotency/module.h"
#include "http/idempotency/outcomes.h"


/* With its headers, so that it needs no annex. */
#define NGX_HTTP_AG_MAX_GIVEN 16000

typedef struct {
    ngx_http_ag_attempt_t attempt;
    ngx_uint_t            status; /* 0 to release it */
    ag_str_t              response;
    json_t               *answer;
} ngx_http_ag_settling_t;


static void
ngx_http_ag_settle_done(void *data, const redisReply *reply)
{
    ngx_http_ag_api_call_t *call = data;

    ngx_http_ag_settling_t    *settling = call->data;
    ngx_http_ag_outcome_call_t c;

    if (reply->integer != 1) {
        ngx_http_ag_api_fail(call, NGX_HTTP_CONFLICT, "not_unknown",
                             "The outcome has just ceased to be unknown.");
        return;
    }

    /* Should this be lost, the next listing drops it. */
    ngx_http_ag_unknown_call(
        &c, "drop", ag_str(&settling->attempt, sizeof(settling->attempt)), 0);
    (void) ngx_ag_redis_call(ngx_http_ag_fleet.redis, &c.call);

    ngx_http_ag_api_answer(call, NGX_HTTP_OK, json_incref(settling->answer));
}


/* The stored record that is to take the unknown one's place; empty if none. */
static ag_str_t
ngx_http_ag_settle_record(ngx_http_ag_api_call_t *call,
                          ngx_http_ag_outcome_t  *outcome)
{
    size_t                  size;
    u_char                 *bytes;
    ngx_http_ag_settling_t *settling = call->data;

    outcome->record.state = AG_RECORD_STORED;
    outcome->record.number = settling->status;

    size = AG_RECORD_HEAD_SIZE + settling->response.len + AG_SEAL_OVERHEAD;

    bytes = ngx_pnalloc(call->rq->r->pool, size);
    if (bytes == NULL) {
        return ag_literal("");
    }

    ag_record_write(&outcome->record, bytes);

    return ngx_http_ag_envelope_seal(outcome->name, bytes, settling->response)
               ? ag_str(bytes, size)
               : ag_literal("");
}


static void
ngx_http_ag_settle_change(ngx_http_ag_api_call_t *call,
                          ngx_http_ag_outcome_t  *outcome)
{
    u_char                     head[AG_RECORD_HEAD_SIZE];
    int64_t                    silent;
    ag_str_t                   record = ag_literal("");
    ngx_http_ag_settling_t    *settling = call->data;
    ngx_http_ag_outcome_call_t c;

    ngx_http_ag_api_note(call, "request_id", outcome->trace.request_id);
    ngx_memcpy(settling->attempt.token, outcome->record.token,
               AG_RECORD_TOKEN_SIZE);

    ag_record_write(&outcome->record, head);
    silent = ag_record_silent_below(&outcome->record);

    outcome->state = settling->status ? AG_RECORD_STORED : AG_RECORD_RELEASED;

    if (settling->status) {
        record = ngx_http_ag_settle_record(call, outcome);
    }

    settling->answer =
        ngx_http_ag_outcomes_describe(call, &settling->attempt.id, outcome);

    if (settling->answer == NULL || (settling->status && record.len == 0)) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    ngx_http_ag_outcome_call(
        &c, &settling->attempt.id, settling->status ? "complete" : "release",
        ag_str(head, AG_RECORD_CLAIM_SIZE), silent, record);

    c.call.handler = ngx_http_ag_settle_done;
    c.call.confirm = true;

    ngx_http_ag_api_ask(call, true, &c.call);
}


static void
ngx_http_ag_settle_missing(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_api_fail(call, NGX_HTTP_NOT_FOUND, "not_found",
                         "No record has this id; it may have expired.");
}


static void
ngx_http_ag_settle_peeked(void *data, const redisReply *reply)
{
    ngx_http_ag_api_call_t *call = data;

    u_char                    text[NGX_HTTP_AG_ATTEMPT_ID_LEN];
    ngx_http_ag_outcome_t     outcome;
    ngx_http_ag_outcome_id_t *id =
        &((ngx_http_ag_settling_t *) call->data)->attempt.id;

    if (!ngx_http_ag_outcome_read(id, reply, &outcome)) {
        ngx_http_ag_settle_missing(call);

    } else if (!ag_str_equal(call->id, ngx_http_ag_attempt_id(
                                           *id, outcome.record.token, text)))
    {
        ngx_http_ag_api_fail(call, NGX_HTTP_CONFLICT, "superseded",
                             "A later request has used this key, and has an "
                             "outcome and an id of its own.");

    } else if (call->body == NULL) {
        ngx_http_ag_api_answer(
            call, NGX_HTTP_OK,
            ngx_http_ag_outcomes_describe(call, id, &outcome));

    } else if (outcome.state != AG_RECORD_UNKNOWN) {
        ngx_http_ag_api_fail(call, NGX_HTTP_CONFLICT, "not_unknown",
                             "The outcome is not unknown: its state is \"%s\".",
                             ngx_http_ag_outcomes_state(outcome.state));

    } else {
        ngx_http_ag_settle_change(call, &outcome);
    }
}


static bool
ngx_http_ag_settle_is_json(ag_str_t text)
{
    json_t *value = json_loadb((const char *) text.data, text.len, 0, NULL);

    json_decref(value);

    return value != NULL;
}


/* These two give false once they have failed the call. */
static bool
ngx_http_ag_settle_read_response(ngx_http_ag_api_call_t *call)
{
    size_t                  i;
    ag_str_t                body = ag_literal("");
    ag_pool_t               pool = ngx_http_ag_pool(call->rq->r->pool);
    json_int_t              status;
    ag_response_writer_t    writer;
    ngx_http_ag_settling_t *settling = call->data;

    ag_field_t fields[] = { { .name = ag_string("Content-Type") },
                            { .name = ag_string("Location") } };

    if (!ngx_http_ag_api_text(call, "body", &body)
        || !ngx_http_ag_api_text(call, "content_type", &fields[0].value)
        || !ngx_http_ag_api_text(call, "location", &fields[1].value))
    {
        return false;
    }

    status = json_integer_value(json_object_get(call->body, "status"));

    if (status < NGX_HTTP_OK || status >= NGX_HTTP_AG_STATUSES) {
        ngx_http_ag_api_reject(call,
                               "\"status\" must be a number from 200 to 599.");
        return false;
    }

    if (body.len
        && (status == NGX_HTTP_NO_CONTENT || status == NGX_HTTP_NOT_MODIFIED))
    {
        ngx_http_ag_api_reject(call, "A response of that status has no body.");
        return false;
    }

    if (body.len && fields[0].value.len == 0) {
        fields[0].value = ngx_http_ag_settle_is_json(body)
                              ? ag_literal("application/json")
                              : ag_literal("text/plain; charset=utf-8");
    }

    writer = ag_response_start(&pool, body.len);

    for (i = 0; i < ag_countof(fields); i++) {
        if (!ag_ascii_all(fields[i].value, AG_ASCII_PRINTABLE)) {
            ngx_http_ag_api_reject(call, "\"content_type\" and \"location\" "
                                         "must be printable ASCII.");
            return false;
        }

        if (fields[i].value.len) {
            ag_response_add_field(&writer, fields[i]);
        }
    }

    ag_response_end_headers(&writer);
    ag_response_add_body(&writer, body);

    settling->status = status;
    settling->response = ag_response_finish(&writer);

    if (settling->response.len == 0) {
        ngx_http_ag_api_answer(call, 0, NULL);

    } else if (settling->response.len > NGX_HTTP_AG_MAX_GIVEN) {
        ngx_http_ag_api_reject(call,
                               "The response may have up to %d bytes, "
                               "with its headers.",
                               NGX_HTTP_AG_MAX_GIVEN);
    }

    return call->status == 0;
}


static bool
ngx_http_ag_settle_read_decision(ngx_http_ag_api_call_t *call)
{
    ag_str_t decision = ag_literal("");

    if (!ngx_http_ag_api_text(call, "decision", &decision)) {
        return false;
    }

    if (ag_str_equal(decision, ag_literal("complete"))) {
        return ngx_http_ag_settle_read_response(call);
    }

    if (!ag_str_equal(decision, ag_literal("release"))) {
        ngx_http_ag_api_reject(
            call, "\"decision\" must be \"release\" or \"complete\".");

    } else if (json_object_size(call->body) > 2) {
        ngx_http_ag_api_reject(call, "A release takes only a \"reason\"; a "
                                     "response goes with \"complete\".");
    }

    return call->status == 0;
}


static void
ngx_http_ag_settle_free(void *data)
{
    json_decref(((ngx_http_ag_settling_t *) data)->answer);
}


static void
ngx_http_ag_settle(ngx_http_ag_api_call_t *call)
{
    ngx_pool_cleanup_t        *cln;
    ngx_http_ag_settling_t    *settling;
    ngx_http_ag_outcome_call_t c;

    cln =
        ngx_pool_cleanup_add(call->rq->r->pool, sizeof(ngx_http_ag_settling_t));
    if (cln == NULL) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    call->data = settling = cln->data;
    ngx_memzero(settling, sizeof(ngx_http_ag_settling_t));
    cln->handler = ngx_http_ag_settle_free;

    if (call->body && !ngx_http_ag_settle_read_decision(call)) {
        return;
    }

    if (!ngx_http_ag_outcome_id_parse(call->id, &settling->attempt.id)) {
        ngx_http_ag_settle_missing(call);
        return;
    }

    ngx_http_ag_outcome_peek(&c, &settling->attempt.id);
    c.call.handler = ngx_http_ag_settle_peeked;

    ngx_http_ag_api_ask(call, true, &c.call);
}


ngx_int_t
ngx_http_ag_outcomes_add_routes(ngx_conf_t *cf)
{
    static const ngx_http_ag_api_route_t routes[] = {
        { .method = NGX_HTTP_GET,
          .path = "outcomes",
          .handler = ngx_http_ag_outcomes_list,
          .needs_redis = true },
        { .method = NGX_HTTP_POST,
          .path = "outcomes/search",
          .handler = ngx_http_ag_outcomes_search,
          .needs_redis = true,
          .secret_members = "key server account sandbox" },
        { .method = NGX_HTTP_GET,
          .path = "outcomes/ID",
          .handler = ngx_http_ag_settle,
          .needs_redis = true },
        { .method = NGX_HTTP_POST,
          .path = "outcomes/ID",
          .handler = ngx_http_ag_settle,
          .needs_redis = true,
          .change = "outcome_settle",
          .members = "decision status content_type",
          .secret_members = "body location" },
        { .path = NULL },
    };

    return ngx_http_ag_api_add(cf, routes);
}
