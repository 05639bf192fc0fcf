/* GET api/outcomes: the list of unknown outcomes. */

#include "http/idempotency/outcomes.h"


typedef struct {
    ngx_uint_t offset;
    ngx_uint_t limit;
    json_int_t total;
    json_t    *page;  /* null where a reply is awaited */
    bool       stale; /* it had a member that is now dropped */
} ngx_http_ag_listing_t;

typedef struct {
    ngx_http_ag_api_call_t *call;
    ngx_http_ag_attempt_t   attempt;
    size_t                  index;
} ngx_http_ag_row_t;


static void ngx_http_ag_outcomes_ask(ngx_http_ag_api_call_t *call);


const char *
ngx_http_ag_outcomes_state(ag_record_state_t state)
{
    switch (state) {

    case AG_RECORD_RUNNING:
        return "running";

    case AG_RECORD_STORED:
        return "stored";

    case AG_RECORD_NOT_STORED:
        return "not_stored";

    case AG_RECORD_RELEASED:
        return "released";

    default:
        return "unknown";
    }
}


json_t *
ngx_http_ag_outcomes_describe(ngx_http_ag_api_call_t         *call,
                              const ngx_http_ag_outcome_id_t *id,
                              const ngx_http_ag_outcome_t    *outcome)
{
    size_t  i;
    u_char  text[NGX_HTTP_AG_ATTEMPT_ID_LEN];
    json_t *object;

    const ag_field_t texts[] = {
        { ag_string("server"), outcome->note.parts[AG_NOTE_SERVER] },
        { ag_string("method"), outcome->note.parts[AG_NOTE_METHOD] },
        { ag_string("path"), outcome->note.parts[AG_NOTE_PATH] },
        { ag_string("key"), outcome->note.parts[AG_NOTE_KEY] },
        { ag_string("account"), outcome->note.parts[AG_NOTE_ACCOUNT] },
        { ag_string("sandbox"), outcome->note.parts[AG_NOTE_SANDBOX] },
        { ag_string("request_id"), outcome->trace.request_id },
    };

    const bool answered = (outcome->state == AG_RECORD_STORED
                           || outcome->state == AG_RECORD_NOT_STORED);

    object = json_pack(
        "{ss% ss so* so so*}", "id",
        ngx_http_ag_attempt_id(*id, outcome->record.token, text).data,
        sizeof(text), "state", ngx_http_ag_outcomes_state(outcome->state),
        "since",
        outcome->trace.time ? ngx_http_ag_api_time(outcome->trace.time) : NULL,
        "expires", ngx_http_ag_api_time(ngx_time() + outcome->left / 1000),
        "status",
        answered ? json_integer((json_int_t) outcome->record.number) : NULL);

    for (i = 0; i < ag_countof(texts); i++) {
        if (texts[i].value.len) {
            (void) json_object_set_new(
                object, (const char *) texts[i].name.data,
                ngx_http_ag_api_string(call, texts[i].value));
        }
    }

    return object;
}


static void
ngx_http_ag_outcomes_answer(ngx_http_ag_api_call_t *call, json_t *page,
                            json_int_t total)
{
    ngx_http_ag_api_answer(
        call, NGX_HTTP_OK,
        json_pack("{so sI}", "outcomes", page, "total", total));
}


static void
ngx_http_ag_outcomes_row(void *data, const redisReply *reply)
{
    ngx_http_ag_row_t *row = data;

    ngx_http_ag_listing_t     *listing = row->call->data;
    ngx_http_ag_outcome_t      outcome;
    ngx_http_ag_outcome_call_t c;

    if (ngx_http_ag_attempt_is_open(&row->attempt, reply, &outcome)) {
        (void) json_array_set_new(listing->page, row->index,
                                  ngx_http_ag_outcomes_describe(
                                      row->call, &row->attempt.id, &outcome));
        return;
    }

    listing->stale = true;

    ngx_http_ag_unknown_call(&c, "drop",
                             ag_str(&row->attempt, sizeof(row->attempt)), 0);
    ngx_http_ag_api_ask(row->call, true, &c.call);
}


static void
ngx_http_ag_outcomes_listed(void *data, const redisReply *reply)
{
    ngx_http_ag_api_call_t *call = data;

    size_t                     i;
    ag_str_t                   member;
    ngx_http_ag_row_t         *row;
    ngx_http_ag_listing_t     *listing = call->data;
    ngx_http_ag_outcome_call_t c;

    if (reply->elements != 2) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    listing->total = reply->element[0]->integer;

    for (i = 0; i < reply->element[1]->elements; i++) {
        member = ngx_ag_redis_text(reply->element[1]->element[i]);

        if (member.len != sizeof(ngx_http_ag_attempt_t)) {
            continue;
        }

        row = ngx_palloc(call->rq->r->pool, sizeof(ngx_http_ag_row_t));

        if (!row || json_array_append_new(listing->page, json_null()) != 0) {
            ngx_http_ag_api_answer(call, 0, NULL);
            return;
        }

        row->call = call;
        row->index = json_array_size(listing->page) - 1;
        ngx_memcpy(&row->attempt, member.data, member.len);

        ngx_http_ag_outcome_peek(&c, &row->attempt.id);
        c.call.handler = ngx_http_ag_outcomes_row;
        c.call.data = row;

        ngx_http_ag_api_ask(call, true, &c.call);
    }
}


static void
ngx_http_ag_outcomes_gathered(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_listing_t *listing = call->data;

    if (listing->stale) {
        ngx_http_ag_outcomes_ask(call);

    } else {
        ngx_http_ag_outcomes_answer(call, json_incref(listing->page),
                                    listing->total);
    }
}


static void
ngx_http_ag_outcomes_ask(ngx_http_ag_api_call_t *call)
{
    u_char                     offset[NGX_INT_T_LEN];
    ngx_http_ag_listing_t     *listing = call->data;
    ngx_http_ag_outcome_call_t c;

    listing->stale = false;
    (void) json_array_clear(listing->page);

    ngx_http_ag_unknown_call(
        &c, "list",
        ag_str(offset, ngx_sprintf(offset, "%ui", listing->offset) - offset),
        (int64_t) listing->limit);

    c.call.handler = ngx_http_ag_outcomes_listed;
    call->then = ngx_http_ag_outcomes_gathered;

    ngx_http_ag_api_ask(call, true, &c.call);
}


static void
ngx_http_ag_outcomes_free(void *data)
{
    json_decref(((ngx_http_ag_listing_t *) data)->page);
}


void
ngx_http_ag_outcomes_list(ngx_http_ag_api_call_t *call)
{
    ngx_pool_cleanup_t    *cln;
    ngx_http_ag_listing_t *listing;

    /* Whoever asks for one key must not take the whole list for its record. */
    if (ngx_http_ag_api_arg(call, "key").len
        || ngx_http_ag_api_arg(call, "account").len)
    {
        ngx_http_ag_api_reject(call, "The list has no filter; to find a key, "
                                     "POST it to \"outcomes/search\".");
        return;
    }

    cln =
        ngx_pool_cleanup_add(call->rq->r->pool, sizeof(ngx_http_ag_listing_t));
    if (cln == NULL) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    call->data = listing = cln->data;
    *listing = (ngx_http_ag_listing_t){ .page = json_array() };
    cln->handler = ngx_http_ag_outcomes_free;

    if (ngx_http_ag_api_page(call, &listing->offset, &listing->limit)) {
        ngx_http_ag_outcomes_ask(call);
    }
}
