/* Reads records for an admin, and enters the unknown ones in the list. */

#include "http/idempotency/unknown.h"
#include "core/ascii.h"
#include "http/notify/notify.h"


#define NGX_HTTP_AG_NAME_LEN (NGX_HTTP_AG_OUTCOME_ID_LEN - 1)

static const u_char ngx_http_ag_outcome_lua[] = {
#include "http/idempotency/outcome.lua.inc"
};

static const u_char ngx_http_ag_unknown_lua[] = {
#include "http/idempotency/unknown.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_outcome_script =
    ngx_http_ag_script(ngx_http_ag_outcome_lua);

static ngx_ag_redis_script_t ngx_http_ag_unknown_script =
    ngx_http_ag_script(ngx_http_ag_unknown_lua);


ngx_http_ag_outcome_id_t
ngx_http_ag_outcome_id(ag_str_t key)
{
    const u_char            *name = key.data + key.len - NGX_HTTP_AG_NAME_LEN;
    ngx_http_ag_outcome_id_t id;

    id.text[0] = *(name - ngx_strlen("i1:"));
    ngx_memcpy(id.text + 1, name, NGX_HTTP_AG_NAME_LEN);

    return id;
}


ag_str_t
ngx_http_ag_attempt_id(ngx_http_ag_outcome_id_t id, const uint8_t *token,
                       u_char text[NGX_HTTP_AG_ATTEMPT_ID_LEN])
{
    (void) ngx_sprintf(text, "%*s%08xD", sizeof(id.text), id.text,
                       ngx_crc32_short((u_char *) token, AG_RECORD_TOKEN_SIZE));

    return ag_str(text, NGX_HTTP_AG_ATTEMPT_ID_LEN);
}


bool
ngx_http_ag_outcome_id_parse(ag_str_t text, ngx_http_ag_outcome_id_t *id)
{
    if (text.len != NGX_HTTP_AG_ATTEMPT_ID_LEN || !ag_ascii_is_word(text, "-_")
        || (text.data[0] != 'i' && text.data[0] != 'd'))
    {
        return false;
    }

    ngx_memcpy(id->text, text.data, sizeof(id->text));

    return true;
}


static ag_str_t
ngx_http_ag_outcome_call_begin(ngx_http_ag_outcome_call_t *c,
                               ngx_ag_redis_script_t *script, size_t nwords,
                               int64_t number)
{
    c->call = (ngx_ag_redis_call_t){
        .script = script, .words = c->words, .nwords = nwords, .nkeys = 1
    };

    return ag_str(c->number, ngx_sprintf(c->number, "%L", number) - c->number);
}


void
ngx_http_ag_outcome_call(ngx_http_ag_outcome_call_t     *c,
                         const ngx_http_ag_outcome_id_t *id, const char *action,
                         ag_str_t claim, int64_t number, ag_str_t bytes)
{
    c->words[0] =
        ngx_http_ag_fleet_plain_key(c->key, id->text[0] == 'i' ? "i1:" : "d1:",
                                    ag_str(id->text + 1, NGX_HTTP_AG_NAME_LEN));
    c->words[1] = ag_cstr(action);
    c->words[2] = claim;
    c->words[3] = ngx_http_ag_outcome_call_begin(c, &ngx_http_ag_outcome_script,
                                                 ag_countof(c->words), number);
    c->words[4] = bytes;
}


void
ngx_http_ag_outcome_peek(ngx_http_ag_outcome_call_t     *c,
                         const ngx_http_ag_outcome_id_t *id)
{
    ngx_http_ag_outcome_call(
        c, id, "peek", ag_literal(""),
        AG_RECORD_TRACED_SIZE + NGX_HTTP_AG_MAX_SEALED_NOTE, ag_literal(""));
}


void
ngx_http_ag_unknown_call(ngx_http_ag_outcome_call_t *c, const char *action,
                         ag_str_t word, int64_t number)
{
    c->words[0] =
        ngx_http_ag_fleet_plain_key(c->key, "u1:", ag_literal("outcomes"));
    c->words[1] = ag_cstr(action);
    c->words[2] = word;
    c->words[3] = ngx_http_ag_outcome_call_begin(
        c, &ngx_http_ag_unknown_script, ag_countof(c->words) - 1, number);
}


bool
ngx_http_ag_outcome_read(const ngx_http_ag_outcome_id_t *id,
                         const redisReply               *reply,
                         ngx_http_ag_outcome_t          *outcome)
{
    ag_str_t  bytes;
    ngx_str_t name = { 0, (u_char *) &outcome->name };
    ngx_str_t text = { NGX_HTTP_AG_NAME_LEN, (u_char *) id->text + 1 };

    if (reply == NULL || reply->elements != 2) {
        return false;
    }

    ngx_memzero(outcome, sizeof(ngx_http_ag_outcome_t));

    bytes = ngx_ag_redis_text(reply->element[0]);
    outcome->left = reply->element[1]->integer;

    if (!ag_record_read(bytes, &outcome->record)
        || outcome->record.state == AG_RECORD_FREE
        || ngx_decode_base64url(&name, &text) != NGX_OK)
    {
        return false;
    }

    outcome->state = ag_record_is_silent(&outcome->record, outcome->left)
                         ? AG_RECORD_UNKNOWN
                         : outcome->record.state;

    if (ag_trace_read(bytes, &outcome->trace)) {
        (void) ngx_http_ag_envelope_open_note(
            outcome->name, &outcome->record,
            ag_str_skip(bytes, AG_RECORD_TRACED_SIZE), outcome->plain,
            &outcome->note);
    }

    return true;
}


static bool
ngx_http_ag_unknown_send(ngx_http_ag_outcome_call_t *c,
                         ngx_ag_redis_handler_pt handler, void *data)
{
    c->call.handler = handler;
    c->call.data = data;
    c->call.background = (handler == NULL);

    return ngx_http_ag_fleet.records
           && ngx_ag_redis_call(ngx_http_ag_fleet.records, &c->call) == NGX_OK;
}


bool
ngx_http_ag_attempt_is_open(const ngx_http_ag_attempt_t *attempt,
                            const redisReply            *reply,
                            ngx_http_ag_outcome_t       *outcome)
{
    /* It may be listed a moment before its record says that it is unknown. */
    return ngx_http_ag_outcome_read(&attempt->id, reply, outcome)
           && ngx_memcmp(outcome->record.token, attempt->token,
                         AG_RECORD_TOKEN_SIZE)
                  == 0
           && (outcome->state == AG_RECORD_UNKNOWN
               || outcome->state == AG_RECORD_RUNNING);
}


bool
ngx_http_ag_unknown_annotate(ag_str_t key, ag_table_key_t name,
                             const ag_record_t *record, const ag_note_t *note)
{
    u_char      head[AG_RECORD_HEAD_SIZE], box[NGX_HTTP_AG_MAX_SEALED_NOTE];
    ag_record_t running = *record;
    ngx_http_ag_outcome_id_t   id = ngx_http_ag_outcome_id(key);
    ngx_http_ag_outcome_call_t c;

    running.state = AG_RECORD_RUNNING;
    ag_record_write(&running, head);

    ngx_http_ag_outcome_call(
        &c, &id, "note", ag_str(head, AG_RECORD_CLAIM_SIZE),
        AG_RECORD_TRACED_SIZE,
        ngx_http_ag_envelope_seal_note(name, record, note, box));

    return ngx_http_ag_unknown_send(&c, NULL, NULL);
}


static void
ngx_http_ag_unknown_announce(const ngx_http_ag_attempt_t *attempt,
                             const ngx_http_ag_outcome_t *outcome)
{
    u_char id[NGX_HTTP_AG_ATTEMPT_ID_LEN];

    const ag_field_t details[] = {
        { ag_string("id"),
          ngx_http_ag_attempt_id(attempt->id, attempt->token, id) },
        { ag_string("server"), outcome->note.parts[AG_NOTE_SERVER] },
        { ag_string("method"), outcome->note.parts[AG_NOTE_METHOD] },
        { ag_string("path"), outcome->note.parts[AG_NOTE_PATH] },
        { ag_string("request_id"), outcome->trace.request_id },
    };

    ngx_http_ag_notify(NGX_HTTP_AG_NOTIFY_OUTCOME, details,
                       ag_countof(details));
}


static void
ngx_http_ag_unknown_peeked(void *data, const redisReply *reply)
{
    ngx_http_ag_outcome_t outcome = { .state = AG_RECORD_UNKNOWN };

    /* If Redis has failed just now, the id alone must do. */
    if (reply == NULL || ngx_http_ag_attempt_is_open(data, reply, &outcome)) {
        ngx_http_ag_unknown_announce(data, &outcome);
    }

    ngx_free(data);
}


static void
ngx_http_ag_unknown_entered(void *data, const redisReply *reply)
{
    ngx_http_ag_outcome_call_t c;

    if (reply == NULL) {
        ngx_http_ag_roll_default();
    }

    ngx_http_ag_roll_leave();

    if (reply == NULL || reply->integer != 1
        || !ngx_http_ag_notify_wants(NGX_HTTP_AG_NOTIFY_OUTCOME))
    {
        ngx_free(data);
        return;
    }

    ngx_http_ag_outcome_peek(&c, &((ngx_http_ag_attempt_t *) data)->id);

    if (!ngx_http_ag_unknown_send(&c, ngx_http_ag_unknown_peeked, data)) {
        ngx_http_ag_unknown_peeked(data, NULL);
    }
}


void
ngx_http_ag_unknown_enter(ag_str_t key, const ag_record_t *record, int64_t left)
{
    ngx_http_ag_attempt_t      attempt = { .id = ngx_http_ag_outcome_id(key) };
    ngx_http_ag_attempt_t     *copy;
    ngx_http_ag_outcome_call_t c;

    ngx_memcpy(attempt.token, record->token, sizeof(attempt.token));
    ngx_http_ag_unknown_call(&c, "add", ag_str(&attempt, sizeof(attempt)),
                             ngx_max(left, 1));

    ngx_http_ag_roll_enter();

    copy = ngx_alloc(sizeof(ngx_http_ag_attempt_t), ngx_cycle->log);

    if (copy) {
        *copy = attempt;
    }

    if (!copy
        || !ngx_http_ag_unknown_send(&c, ngx_http_ag_unknown_entered, copy)) {
        ngx_http_ag_unknown_entered(copy, NULL);
    }
}
