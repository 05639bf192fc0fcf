/* Sends a claim, and reads the record that was in its way. */

#include "http/idempotency/ledger_internal.h"


static ngx_ag_redis_script_t ngx_http_ag_ledger_get = { .source =
                                                            ag_string("GET"),
                                                        .plain = true };


static bool
ngx_http_ag_entry_read_found(const redisReply    *reply,
                             ngx_http_ag_found_t *found)
{
    bool         running;
    ag_str_t     bytes;
    ag_record_t *record = &found->record;

    running = (reply->type == REDIS_REPLY_ARRAY && reply->elements == 2);
    bytes = ngx_ag_redis_text(running ? reply->element[0] : reply);

    if (!ag_record_read(bytes, record)) {
        return false;
    }

    ngx_memcpy(found->head, bytes.data, AG_RECORD_HEAD_SIZE);
    found->sealed = ag_str_skip(bytes, AG_RECORD_HEAD_SIZE);

    found->left = running ? reply->element[1]->integer : 0;

    if (running && ag_record_is_silent(record, found->left)) {
        record->state = AG_RECORD_UNKNOWN;
    }

    return true;
}


/* Notes a reply to a question.  False if the asker has given up meanwhile. */
static bool
ngx_http_ag_entry_still_asks(ngx_http_ag_entry_t *entry)
{
    entry->calls--;

    if (entry->state == NGX_HTTP_AG_ENTRY_ASKING) {
        return true;
    }

    ngx_http_ag_entry_free_if_done(entry);

    return false;
}


static void
ngx_http_ag_entry_fetched(void *data, const redisReply *reply)
{
    ngx_http_ag_entry_t *entry = data;

    if (!ngx_http_ag_entry_still_asks(entry)) {
        return;
    }

    if (reply == NULL) {
        entry->state = NGX_HTTP_AG_ENTRY_DOUBTFUL;
        entry->handler(entry->data, NULL);
        return;
    }

    entry->found.sealed = ngx_ag_redis_text(reply);

    if (entry->found.sealed.len == 0) {
        entry->found.record.state = AG_RECORD_NOT_STORED;
    }

    entry->state = NGX_HTTP_AG_ENTRY_IDLE;
    entry->handler(entry->data, &entry->found);
}


/* Whether what was found has an annex that this request would be given. */
static bool
ngx_http_ag_entry_wants_annex(const ngx_http_ag_entry_t *entry)
{
    const ag_record_t *found = &entry->found.record;

    return found->state == AG_RECORD_STORED
           && entry->found.sealed.len == AG_SEAL_NONCE
           && ag_table_key_equal(found->caller, entry->record.caller)
           && ag_table_key_equal(found->request, entry->record.request);
}


static bool
ngx_http_ag_entry_fetch_annex(ngx_http_ag_entry_t *entry)
{
    u_char   buffer[NGX_HTTP_AG_FLEET_KEY_SIZE];
    ag_str_t key;

    key = ngx_http_ag_entry_annex_key(entry, &entry->found.record, buffer);

    return ngx_http_ag_entry_send(
        entry, (ngx_ag_redis_call_t){ .script = &ngx_http_ag_ledger_get,
                                      .words = &key,
                                      .nwords = 1,
                                      .handler = ngx_http_ag_entry_fetched });
}


static void
ngx_http_ag_entry_claimed(void *data, const redisReply *reply)
{
    ngx_http_ag_entry_t *entry = data;

    bool                 understood;
    ngx_http_ag_found_t *in_the_way = NULL;

    if (!ngx_http_ag_entry_still_asks(entry)) {
        return;
    }

    entry->state = NGX_HTTP_AG_ENTRY_IDLE;

    understood = reply && ngx_http_ag_entry_read_found(reply, &entry->found);

    if (reply && reply->type == REDIS_REPLY_INTEGER) {
        if (reply->integer == 1) {
            ngx_http_ag_entry_enlist(entry, NGX_HTTP_AG_ENTRY_HELD);
        }

    } else if (understood && !ngx_http_ag_entry_wants_annex(entry)) {
        in_the_way = &entry->found;

    } else if (understood && ngx_http_ag_entry_fetch_annex(entry)) {
        entry->state = NGX_HTTP_AG_ENTRY_ASKING;
        return;

    } else {
        entry->state = NGX_HTTP_AG_ENTRY_DOUBTFUL;

        if (!understood && reply && reply->type == REDIS_REPLY_STRING) {
            ngx_log_error(
                NGX_LOG_ERR, ngx_cycle->log, 0,
                "agent guard: \"%*s\" is damaged, or of a later version",
                ngx_http_ag_fmt(entry->key));
        }
    }

    entry->handler(entry->data, in_the_way);
}


bool
ngx_http_ag_entry_claim(ngx_http_ag_entry_t       *entry,
                        const ngx_http_ag_claim_t *claim)
{
    const ngx_ag_redis_call_t call = { .handler = ngx_http_ag_entry_claimed,
                                       .confirm = claim->confirm };

    entry->record.state = AG_RECORD_RUNNING;
    entry->record.number = ngx_http_ag_entry_running_ttl(entry);
    entry->renewed = ngx_current_msec;

    ag_record_write(&entry->record, entry->running);

    if (!ngx_http_ag_entry_call(
            entry, call,
            claim->create ? ag_literal("claim") : ag_literal("look"),
            claim->replaces ? claim->replaces : entry->running,
            entry->record.number,
            ag_str(entry->running, entry->traced ? AG_RECORD_TRACED_SIZE
                                                 : AG_RECORD_HEAD_SIZE)))
    {
        return false;
    }

    entry->state = NGX_HTTP_AG_ENTRY_ASKING;

    return true;
}
