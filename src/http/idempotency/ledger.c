#include "http/idempotency/ledger_internal.h"


/* Milliseconds. */
#define NGX_HTTP_AG_LEDGER_TICK     250
#define NGX_HTTP_AG_RENEW_AFTER     1000
#define NGX_HTTP_AG_FREE_TTL        120000
#define NGX_HTTP_AG_MIN_RUNNING_TTL 10000

/* How long an outcome is offered, and how long once the worker is quitting. */
#define NGX_HTTP_AG_DELIVERY_TIME 600000
#define NGX_HTTP_AG_PARTING_TIME  10000
#define NGX_HTTP_AG_MAX_OFFER_GAP 5000

/* Of outcomes that wait for Redis to return. */
#define NGX_HTTP_AG_MAX_UNDELIVERED ((size_t) 128 * 1024 * 1024)

/* An annex is written before its record, and must outlive it. */
#define NGX_HTTP_AG_ANNEX_MARGIN 120000

/* A reply of ledger.lua to "close". */
#define NGX_HTTP_AG_OVERTAKEN 2

static const u_char ngx_http_ag_ledger_lua[] = {
#include "http/idempotency/ledger.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_ledger_script =
    ngx_http_ag_script(ngx_http_ag_ledger_lua);

static ngx_ag_redis_script_t ngx_http_ag_ledger_set = { .source =
                                                            ag_string("SET"),
                                                        .plain = true };

/* The entries that are held or closing. */
static ngx_queue_t ngx_http_ag_ledger = { &ngx_http_ag_ledger,
                                          &ngx_http_ag_ledger };
static ngx_event_t ngx_http_ag_ledger_tick;


static void ngx_http_ag_ledger_attend(ngx_event_t *ev);


ngx_http_ag_entry_t *
ngx_http_ag_entry_create(const char *kind, ag_table_key_t name, time_t ttl)
{
    ngx_http_ag_entry_t *entry;

    entry = ngx_alloc(sizeof(ngx_http_ag_entry_t), ngx_cycle->log);
    if (entry == NULL) {
        return NULL;
    }

    *entry = (ngx_http_ag_entry_t){ .name = name, .ttl = ttl };

    entry->key = ngx_http_ag_fleet_key(entry->key_bytes, kind, name);
    ngx_queue_init(&entry->link);

    ngx_http_ag_roll_enter();

    return entry;
}


void
ngx_http_ag_entry_free_if_done(ngx_http_ag_entry_t *entry)
{
    if (entry->handler == NULL && entry->calls == 0
        && ngx_queue_empty(&entry->link))
    {
        ngx_free(entry);
        ngx_http_ag_roll_leave();
    }
}


void
ngx_http_ag_entry_release(ngx_http_ag_entry_t *entry)
{
    entry->handler = NULL;
    ngx_http_ag_entry_free_if_done(entry);
}


void
ngx_http_ag_entry_enlist(ngx_http_ag_entry_t      *entry,
                         ngx_http_ag_entry_state_t state)
{
    ngx_event_t *tick = &ngx_http_ag_ledger_tick;

    entry->state = state;

    if (ngx_queue_empty(&entry->link)) {
        ngx_queue_insert_tail(&ngx_http_ag_ledger, &entry->link);
    }

    tick->cancelable = 0;

    if (!tick->timer_set) {
        tick->handler = ngx_http_ag_ledger_attend;
        tick->data = tick; /* the debug log reads it */
        tick->log = ngx_cycle->log;

        ngx_add_timer(tick, NGX_HTTP_AG_LEDGER_TICK);
    }
}


static void
ngx_http_ag_entry_strike(ngx_http_ag_entry_t *entry)
{
    entry->state = NGX_HTTP_AG_ENTRY_CLOSED;

    ngx_queue_remove(&entry->link);
    ngx_queue_init(&entry->link);

    ngx_free((void *) entry->outcome.data);
    entry->outcome = ag_str(NULL, 0);

    ngx_http_ag_ledger_tick.cancelable = ngx_queue_empty(&ngx_http_ag_ledger);
}


uint64_t
ngx_http_ag_entry_running_ttl(const ngx_http_ag_entry_t *entry)
{
    return ngx_max(entry->ttl * 1000, NGX_HTTP_AG_MIN_RUNNING_TTL);
}


bool
ngx_http_ag_entry_send(ngx_http_ag_entry_t *entry, ngx_ag_redis_call_t call)
{
    call.nkeys = 1;
    call.data = entry;

    if (ngx_http_ag_fleet.records == NULL
        || ngx_ag_redis_call(ngx_http_ag_fleet.records, &call) != NGX_OK)
    {
        return false;
    }

    entry->calls += (call.handler != NULL);

    return true;
}


bool
ngx_http_ag_entry_call(ngx_http_ag_entry_t *entry, ngx_ag_redis_call_t call,
                       ag_str_t action, const uint8_t *claim, uint64_t ttl,
                       ag_str_t record)
{
    u_char text[NGX_INT64_LEN];

    const ag_str_t words[] = {
        entry->key, action, ag_str(claim, AG_RECORD_CLAIM_SIZE),
        ag_str(text, ngx_sprintf(text, "%uL", ttl) - text), record
    };

    call.script = &ngx_http_ag_ledger_script;
    call.words = words;
    call.nwords = ag_countof(words);

    return ngx_http_ag_entry_send(entry, call);
}


/* Named by the token too, so no request can write over another's. */
ag_str_t
ngx_http_ag_entry_annex_key(const ngx_http_ag_entry_t *entry,
                            const ag_record_t         *record,
                            u_char buffer[NGX_HTTP_AG_FLEET_KEY_SIZE])
{
    const ag_str_t token = ag_str(record->token, sizeof(record->token));

    return ngx_http_ag_fleet_key(
        buffer, "r1:", ag_table_key_extend(entry->name, &token, 1));
}


void
ngx_http_ag_entry_id(const ngx_http_ag_entry_t *entry,
                     u_char                     id[NGX_HTTP_AG_ATTEMPT_ID_LEN])
{
    (void) ngx_http_ag_attempt_id(ngx_http_ag_outcome_id(entry->key),
                                  entry->record.token, id);
}


static void
ngx_http_ag_entry_report_overtaken(const ngx_http_ag_entry_t *entry)
{
    u_char     id[NGX_HTTP_AG_ATTEMPT_ID_LEN];
    ag_trace_t trace;

    /* A dry run has no trace. */
    if (!entry->traced
        || !ag_trace_read(ag_str(entry->running, sizeof(entry->running)),
                          &trace))
    {
        return;
    }

    ngx_http_ag_entry_id(entry, id);

    ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                  "agent guard: the application has answered \"%*s\" with %uL, "
                  "but another request has taken its key meanwhile, so the "
                  "write may have run twice, request_id: %*s",
                  sizeof(id), id, entry->record.number,
                  ngx_http_ag_fmt(trace.request_id));
}


static void
ngx_http_ag_entry_closed(void *data, const redisReply *reply)
{
    ngx_http_ag_entry_t *entry = data;

    entry->calls--;

    if (reply && reply->integer == NGX_HTTP_AG_OVERTAKEN) {
        ngx_http_ag_entry_report_overtaken(entry);
    }

    if (reply) {
        ngx_http_ag_entry_strike(entry);
    }

    if (entry->handler) {
        entry->handler(entry->data, NULL);

    } else {
        ngx_http_ag_entry_free_if_done(entry);
    }
}


static bool
ngx_http_ag_entry_has_annex(const ngx_http_ag_entry_t *entry)
{
    return entry->outcome.len > AG_RECORD_HEAD_SIZE + NGX_HTTP_AG_MAX_INLINE;
}


static bool
ngx_http_ag_entry_deliver_record(ngx_http_ag_entry_t *entry, ag_str_t record)
{
    const ngx_ag_redis_call_t call = { .handler = ngx_http_ag_entry_closed };

    return ngx_http_ag_entry_call(
        entry, call, ag_literal("close"), entry->running,
        entry->record.state == AG_RECORD_FREE ? NGX_HTTP_AG_FREE_TTL
                                              : (uint64_t) entry->ttl * 1000,
        record);
}


static void
ngx_http_ag_entry_annexed(void *data, const redisReply *reply)
{
    ngx_http_ag_entry_t *entry = data;

    if (reply
        && ngx_http_ag_entry_deliver_record(
            entry,
            ag_str(entry->outcome.data, AG_RECORD_HEAD_SIZE + AG_SEAL_NONCE)))
    {
        entry->calls--;

    } else {
        ngx_http_ag_entry_closed(entry, NULL);
    }
}


static bool
ngx_http_ag_entry_deliver_annex(ngx_http_ag_entry_t *entry)
{
    u_char key[NGX_HTTP_AG_FLEET_KEY_SIZE], text[NGX_INT64_LEN];

    const uint64_t ttl =
        (uint64_t) entry->ttl * 1000 + NGX_HTTP_AG_ANNEX_MARGIN;

    const ag_str_t words[] = {
        ngx_http_ag_entry_annex_key(entry, &entry->record, key),
        ag_str_skip(entry->outcome, AG_RECORD_HEAD_SIZE),
        ag_string("PX"),
        ag_str(text, ngx_sprintf(text, "%uL", ttl) - text),
    };

    return ngx_http_ag_entry_send(
        entry, (ngx_ag_redis_call_t){ .script = &ngx_http_ag_ledger_set,
                                      .words = words,
                                      .nwords = ag_countof(words),
                                      .handler = ngx_http_ag_entry_annexed });
}


/* The token makes it safe to say again. */
static bool
ngx_http_ag_entry_deliver(ngx_http_ag_entry_t *entry)
{
    bool sent;

    /* First, so that it is listed by the time that the client hears of it. */
    if (entry->record.state == AG_RECORD_UNKNOWN && entry->traced) {
        ngx_http_ag_unknown_enter(entry->key, &entry->record,
                                  entry->ttl * 1000);
    }

    sent = ngx_http_ag_entry_has_annex(entry)
               ? ngx_http_ag_entry_deliver_annex(entry)
               : ngx_http_ag_entry_deliver_record(entry, entry->outcome);

    if (sent) {
        entry->offered = ngx_current_msec;
    }

    return sent;
}


/* Makes entry->outcome.  False without memory. */
static bool
ngx_http_ag_entry_write_outcome(ngx_http_ag_entry_t *entry, ag_str_t response)
{
    size_t  size;
    u_char *bytes;

    bool noted = entry->traced
                 && (entry->record.state == AG_RECORD_UNKNOWN
                     || entry->record.state == AG_RECORD_RELEASED);

    size = noted ? AG_RECORD_TRACED_SIZE + NGX_HTTP_AG_MAX_SEALED_NOTE
                 : AG_RECORD_HEAD_SIZE
                       + (response.len ? response.len + AG_SEAL_OVERHEAD : 0);

    bytes = ngx_alloc(size, ngx_cycle->log);
    if (bytes == NULL) {
        return false;
    }

    if (noted) {
        ngx_memcpy(bytes, entry->running, AG_RECORD_TRACED_SIZE);

        size = AG_RECORD_TRACED_SIZE
               + ngx_http_ag_envelope_seal_note(entry->name, &entry->record,
                                                &entry->note,
                                                bytes + AG_RECORD_TRACED_SIZE)
                     .len;
    }

    ag_record_write(&entry->record, bytes);
    entry->outcome = ag_str(bytes, size);

    return response.len == 0
           || ngx_http_ag_envelope_seal(entry->name, bytes, response);
}


bool
ngx_http_ag_entry_close(ngx_http_ag_entry_t *entry, ag_record_state_t state,
                        ngx_uint_t status, ag_str_t response)
{
    /* Only a claim that may yet arrive needs a record to stop it. */
    bool deletes =
        (state == AG_RECORD_FREE && entry->state == NGX_HTTP_AG_ENTRY_HELD);

    entry->record.state = state;
    entry->record.number = status;

    /* With no renewal, the claim will soon read as unknown. */
    if (!deletes && !ngx_http_ag_entry_write_outcome(entry, response)) {
        ngx_http_ag_roll_default();
        ngx_http_ag_entry_strike(entry);
        return false;
    }

    entry->closed = ngx_current_msec;
    entry->offered = ngx_current_msec;

    ngx_http_ag_entry_enlist(entry, NGX_HTTP_AG_ENTRY_CLOSING);

    return ngx_http_ag_entry_deliver(entry);
}


static void
ngx_http_ag_entry_give_up(ngx_http_ag_entry_t *entry)
{
    ngx_log_error(
        NGX_LOG_ERR, ngx_cycle->log, 0,
        "agent guard: cannot tell Redis the outcome of \"%*s\"; if it "
        "has the claim, retries will get \"outcome_unknown\"",
        ngx_http_ag_fmt(entry->key));

    ngx_http_ag_roll_default();
    ngx_http_ag_entry_strike(entry);
    ngx_http_ag_entry_free_if_done(entry);
}


static void
ngx_http_ag_entry_renew(ngx_http_ag_entry_t *entry)
{
    const ngx_ag_redis_call_t call = { .background = true };

    if (ngx_current_msec - entry->renewed >= NGX_HTTP_AG_RENEW_AFTER
        && ngx_http_ag_entry_call(
            entry, call, ag_literal("renew"), entry->running,
            ngx_http_ag_entry_running_ttl(entry), ag_literal("")))
    {
        entry->renewed = ngx_current_msec;

        /* Not with the claim: most requests end before it is worth sealing. */
        if (entry->traced && entry->handler && !entry->noted) {
            entry->noted = ngx_http_ag_unknown_annotate(
                entry->key, entry->name, &entry->record, &entry->note);
        }
    }
}


/* A Redis that is up and refuses the outcome is asked less and less often. */
static void
ngx_http_ag_entry_offer(ngx_http_ag_entry_t *entry)
{
    ngx_msec_t gap;

    gap = ngx_min((entry->offered - entry->closed) / 2,
                  NGX_HTTP_AG_MAX_OFFER_GAP);

    if (ngx_current_msec - entry->offered >= gap) {
        (void) ngx_http_ag_entry_deliver(entry);
    }
}


static bool
ngx_http_ag_entry_is_overdue(const ngx_http_ag_entry_t *entry)
{
    ngx_msec_t age = ngx_current_msec - entry->closed;

    static ngx_msec_t quitting_since;

    if (!ngx_exiting) {
        return age > NGX_HTTP_AG_DELIVERY_TIME;
    }

    if (quitting_since == 0) {
        quitting_since = ngx_current_msec;
    }

    return ngx_min(age, ngx_current_msec - quitting_since)
           > NGX_HTTP_AG_PARTING_TIME;
}


static void
ngx_http_ag_ledger_attend(ngx_event_t *ev)
{
    size_t               undelivered = 0;
    ngx_queue_t         *q, *next;
    ngx_http_ag_entry_t *entry;

    for (q = ngx_queue_head(&ngx_http_ag_ledger);
         q != ngx_queue_sentinel(&ngx_http_ag_ledger); q = next)
    {
        next = ngx_queue_next(q);
        entry = ngx_queue_data(q, ngx_http_ag_entry_t, link);

        /* Until its outcome is in, a retry must not take it for dead. */
        if (entry->record.state != AG_RECORD_FREE) {
            ngx_http_ag_entry_renew(entry);
        }

        if (entry->state == NGX_HTTP_AG_ENTRY_HELD || entry->calls) {
            continue;
        }

        undelivered += sizeof(ngx_http_ag_entry_t) + entry->outcome.len;

        if (ngx_http_ag_entry_is_overdue(entry)
            || undelivered > NGX_HTTP_AG_MAX_UNDELIVERED)
        {
            ngx_http_ag_entry_give_up(entry);

        } else {
            ngx_http_ag_entry_offer(entry);
        }
    }

    if (!ngx_queue_empty(&ngx_http_ag_ledger)) {
        ngx_add_timer(ev, NGX_HTTP_AG_LEDGER_TICK);
    }
}


void
ngx_http_ag_ledger_stop(void)
{
    ngx_queue_t *q, *next;

    for (q = ngx_queue_head(&ngx_http_ag_ledger);
         q != ngx_queue_sentinel(&ngx_http_ag_ledger); q = next)
    {
        next = ngx_queue_next(q);
        ngx_http_ag_entry_give_up(ngx_queue_data(q, ngx_http_ag_entry_t, link));
    }
}
