#include "http/reservation/nonce.h"
#include "http/fleet/fleet.h"
#include "http/park.h"
#include "http/store.h"


/* Of a nonce's AG_TABLE_KEPT_PLACES, so that no signer shuts the others out. */
#define NGX_HTTP_AG_LISTED_SHARE   10
#define NGX_HTTP_AG_UNLISTED_SHARE 4

/* Seconds by which another machine's clock may be behind. */
#define NGX_HTTP_AG_CLOCK_MARGIN 60

static const u_char ngx_http_ag_nonce_lua[] = {
#include "http/reservation/nonce.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_nonce_script =
    ngx_http_ag_script(ngx_http_ag_nonce_lua);


void
ngx_http_ag_nonce_init(ngx_http_ag_spend_t       *spend,
                       const ngx_http_ag_nonce_t *nonce)
{
    const ag_str_t parts[] = { ag_string("nonce"), nonce->signer,
                               nonce->thumbprint, nonce->nonce };

    *spend = (ngx_http_ag_spend_t){ .listed = (nonce->keeper.len != 0) };

    spend->entry.key = ngx_http_ag_store_key(parts, ag_countof(parts));
    spend->entry.expires = (nonce->good_until + 1) * AG_SECOND;
    spend->entry.keeper =
        ngx_crc32_short((u_char *) nonce->keeper.data, nonce->keeper.len) | 1;

    spend->nonce = *nonce;

    ngx_queue_init(&spend->waiter);
}


static ngx_http_ag_nonce_state_t
ngx_http_ag_nonce_spend_here(ngx_http_ag_spend_t *spend)
{
    int64_t                   now = ngx_http_ag_now();
    ag_table_t               *table = &ngx_http_ag_store->table;
    ag_table_entry_t         *entry;
    ngx_http_ag_nonce_state_t state;

    /* It ran out while the body trickled in, and so has any earlier record. */
    if (spend->entry.expires <= now) {
        return NGX_HTTP_AG_NONCE_OUTLIVED;
    }

    ngx_http_ag_store_lock();

    entry = ag_table_find(table, spend->entry.key, now);

    if (entry == NULL) {
        entry = ag_table_add(table, &spend->entry,
                             spend->listed ? NGX_HTTP_AG_LISTED_SHARE
                                           : NGX_HTTP_AG_UNLISTED_SHARE,
                             now);
    }

    state = entry == NULL                        ? NGX_HTTP_AG_NONCE_NO_ROOM
            : entry->value == spend->entry.value ? NGX_HTTP_AG_NONCE_SPENT
                                                 : NGX_HTTP_AG_NONCE_REPLAYED;
    ngx_http_ag_store_unlock();

    return state;
}


static void
ngx_http_ag_nonce_answered(void *data, const redisReply *reply)
{
    ngx_http_ag_spend_t *spend = data;

    if (reply && reply->type == REDIS_REPLY_INTEGER) {
        spend->fleet = reply->integer ? NGX_HTTP_AG_NONCE_SPENT
                                      : NGX_HTTP_AG_NONCE_REPLAYED;

    } else {
        spend->fleet = NGX_HTTP_AG_NONCE_UNKNOWN;
    }

    ngx_http_ag_wake(&spend->waiter);
}


static ag_str_t
ngx_http_ag_nonce_key(const ngx_http_ag_spend_t *spend,
                      u_char buffer[NGX_HTTP_AG_FLEET_KEY_SIZE])
{
    const ag_str_t parts[] = { spend->nonce.signer, spend->nonce.thumbprint,
                               spend->nonce.nonce };

    return ngx_http_ag_fleet_key(
        buffer, "n1:", ngx_http_ag_fleet_hash(parts, ag_countof(parts)));
}


static void
ngx_http_ag_nonce_seen(void *data, const redisReply *reply)
{
    ngx_http_ag_spend_t *spend = data;

    spend->seen = (reply && reply->type == REDIS_REPLY_STRING)
                      ? NGX_HTTP_AG_NONCE_REPLAYED
                      : NGX_HTTP_AG_NONCE_UNKNOWN;

    ngx_http_ag_wake(&spend->waiter);
}


void
ngx_http_ag_nonce_look(ngx_http_ag_request_t *rq, ngx_http_ag_spend_t *spend)
{
    u_char   buffer[NGX_HTTP_AG_FLEET_KEY_SIZE];
    ag_str_t key = ngx_http_ag_nonce_key(spend, buffer);

    static ngx_ag_redis_script_t get = { .source = ag_string("GET"),
                                         .plain = true };

    const ngx_ag_redis_call_t call = { .script = &get,
                                       .words = &key,
                                       .nwords = 1,
                                       .nkeys = 1,
                                       .handler = ngx_http_ag_nonce_seen,
                                       .data = spend };

    spend->seen = (ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_JOINED
                   && ngx_http_ag_fleet_call(rq, ngx_http_ag_fleet.redis, &call)
                          == NGX_OK)
                      ? NGX_HTTP_AG_NONCE_ASKED
                      : NGX_HTTP_AG_NONCE_UNKNOWN;
}


/* Spends it for a request, or with none gives it back. */
static ngx_int_t
ngx_http_ag_nonce_call(ngx_http_ag_request_t *rq, ngx_http_ag_spend_t *spend,
                       const ngx_http_ag_token_t *token)
{
    u_char   key[NGX_HTTP_AG_FLEET_KEY_SIZE], ttl[NGX_TIME_T_LEN];
    time_t   seconds;
    ag_str_t words[3];

    ngx_ag_redis_call_t call = { .script = &ngx_http_ag_nonce_script,
                                 .words = words,
                                 .nwords = 2,
                                 .nkeys = 1 };

    words[0] = ngx_http_ag_nonce_key(spend, key);
    words[1] = ag_str(token, sizeof(*token));

    if (rq == NULL) {
        return ngx_ag_redis_call(ngx_http_ag_fleet.redis, &call);
    }

    seconds =
        spend->nonce.good_until + 1 - ngx_time() + NGX_HTTP_AG_CLOCK_MARGIN;
    words[call.nwords++] = ag_str(ttl, ngx_sprintf(ttl, "%T", seconds) - ttl);

    call.handler = ngx_http_ag_nonce_answered;
    call.data = spend;

    return ngx_http_ag_fleet_call(rq, ngx_http_ag_fleet.redis, &call);
}


void
ngx_http_ag_nonce_spend(ngx_http_ag_request_t *rq, ngx_http_ag_spend_t *spend,
                        const ngx_http_ag_token_t *token)
{
    bool open;

    spend->entry.value = (uint32_t) token->serial;
    spend->here = ngx_http_ag_nonce_spend_here(spend);

    /*
     * The share of this machine's memory also bounds what anyone puts in Redis.
     */
    open = spend->here == NGX_HTTP_AG_NONCE_SPENT
           || (spend->here == NGX_HTTP_AG_NONCE_NO_ROOM && spend->listed);

    if (open && ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_JOINED
        && ngx_http_ag_nonce_call(rq, spend, token) == NGX_OK)
    {
        spend->fleet = NGX_HTTP_AG_NONCE_ASKED;
    }
}


void
ngx_http_ag_nonce_give_back(ngx_http_ag_spend_t       *spend,
                            const ngx_http_ag_token_t *token)
{
    ag_table_entry_t *entry;

    ngx_http_ag_store_lock();

    entry = ag_table_find(&ngx_http_ag_store->table, spend->entry.key,
                          ngx_http_ag_now());

    if (entry && entry->value == (uint32_t) token->serial) {
        entry->expires = 0;
    }

    ngx_http_ag_store_unlock();

    /* At once, to be ahead of a client that retries on another machine. */
    if (spend->fleet != NGX_HTTP_AG_NONCE_UNTRIED
        && spend->fleet != NGX_HTTP_AG_NONCE_REPLAYED
        && ngx_http_ag_nonce_call(NULL, spend, token) == NGX_OK)
    {
        ngx_ag_redis_flush(ngx_http_ag_fleet.redis);
    }
}
