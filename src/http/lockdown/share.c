/*
 * Redis only carries bans between machines.  Each machine remembers them all,
 * and offers whichever Redis lacks, so a Redis that forgets changes nothing.
 */

#include "http/lockdown/module.h"


#define NGX_HTTP_AG_BANS_POLL 200
#define NGX_HTTP_AG_BANS_PAGE 200

/* A quitting worker asks only if no newer one does, for the requests it has. */
#define NGX_HTTP_AG_BANS_LATE_POLL 600

/* The outdated bans that Redis may hold, beyond as many as are remembered. */
#define NGX_HTTP_AG_BANS_SLACK 1000

#define NGX_HTTP_AG_BANS_FIXED_WORDS 6

/* This worker's exchange with Redis; it has one at a time. */
static struct {
    ngx_queue_t              calls;
    uint64_t                 number;
    bool                     running;
    bool                     offers_all;
    ngx_http_ag_ban_cursor_t cursor;
    ag_secret_t              key;
    time_t                   warned;
} ngx_http_ag_exchange = { .calls = { &ngx_http_ag_exchange.calls,
                                      &ngx_http_ag_exchange.calls } };

static const u_char ngx_http_ag_share_lua[] = {
#include "http/lockdown/share.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_share_script =
    ngx_http_ag_script(ngx_http_ag_share_lua);


static bool ngx_http_ag_exchange_start(void);


static bool
ngx_http_ag_exchange_take(ag_ban_list_t *list, ag_str_t box, int64_t now)
{
    u_char   plain[AG_BAN_SIZE];
    ag_ban_t ban;
    ag_str_t bytes = ag_str(plain, box.len - AG_SEAL_OVERHEAD);

    return box.len > AG_SEAL_OVERHEAD && bytes.len <= sizeof(plain)
           && ag_secret_open(&ngx_http_ag_exchange.key, ag_literal(""), box,
                             plain)
           && ag_ban_read(&bytes, &ban)
           && ag_ban_list_merge(list, &ban, true, now);
}


/* Whether Redis and the machine now agree. */
static bool
ngx_http_ag_exchange_read(const redisReply *reply)
{
    size_t                    i, from, lost;
    int64_t                   now = ngx_http_ag_now();
    ag_str_t                  box;
    ag_ban_list_t            *list;
    const redisReply         *page = reply->element[3];
    ngx_http_ag_ban_cursor_t *cursor = &ngx_http_ag_bans->cursor;

    from = (size_t) reply->element[0]->integer;

    if (page->elements == 0 && from == ngx_http_ag_exchange.cursor.position) {
        return true;
    }

    list = ngx_http_ag_bans_lock();

    /* Another worker has been quicker. */
    if (ngx_memcmp(cursor, &ngx_http_ag_exchange.cursor, sizeof(*cursor))) {
        ngx_http_ag_bans_unlock();
        return false;
    }

    if (from != cursor->position) {
        ag_ban_list_unshare(list);
        ngx_memzero(cursor, sizeof(*cursor));
        ngx_http_ag_exchange.offers_all = false;
    }

    for (i = 0, lost = 0; i < page->elements; i++) {
        box = ngx_ag_redis_text(page->element[i]);
        lost += !ngx_http_ag_exchange_take(list, box, now);

        cursor->position = from + i + 1;
        cursor->mark_len = ngx_min(box.len, sizeof(cursor->mark));

        if (box.len) {
            ngx_memcpy(cursor->mark, box.data, cursor->mark_len);
        }
    }

    ag_ban_list_review(list, now);

    /* What it has read may have left it with something to offer. */
    if (!reply->element[2]->integer) {
        ngx_http_ag_exchange.offers_all = (list->unshared == 0);
    }

    ngx_http_ag_bans_unlock();

    if (lost && ngx_http_ag_warning_due(&ngx_http_ag_exchange.warned)) {
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                      "agent guard: %uz of the lockdowns and blocks in Redis "
                      "are damaged, of a later version, or too many",
                      lost);
    }

    return ngx_http_ag_exchange.offers_all
           && from + page->elements == (size_t) reply->element[1]->integer;
}


static void
ngx_http_ag_exchange_replied(void *data, const redisReply *reply)
{
    bool         agreed;
    ngx_queue_t *calls = &ngx_http_ag_exchange.calls;

    if (reply == NULL || reply->elements != 4) {
        ngx_http_ag_exchange.running = false;
        ngx_http_ag_ban_calls_resume(calls, UINT64_MAX, false);
        return;
    }

    agreed = ngx_http_ag_exchange_read(reply);

    if (agreed) {
        ngx_http_ag_ban_calls_resume(calls, ngx_http_ag_exchange.number, true);
    }

    ngx_http_ag_exchange.running = false;

    if (ngx_queue_empty(calls) && (agreed || ngx_exiting)) {
        return;
    }

    if (!ngx_http_ag_exchange_start()) {
        ngx_http_ag_ban_calls_resume(calls, UINT64_MAX, false);
    }
}


/* Seals a page of what Redis lacks.  Gives how many, and the longest "kept". */
static size_t
ngx_http_ag_exchange_offer(ag_ban_list_t *list, u_char *memory, ag_str_t *boxes,
                           int64_t *kept)
{
    size_t   i, count;
    u_char   plain[AG_BAN_SIZE];
    int64_t  now = ngx_http_ag_now();
    ag_ban_t ban;
    ag_str_t bytes;

    for (i = 0, count = 0; i < list->end && count < NGX_HTTP_AG_BANS_PAGE; i++)
    {
        if (list->places[i].shared || !ag_ban_list_get(list, i, now, &ban)) {
            continue;
        }

        bytes = ag_ban_write(&ban, plain);
        ag_secret_seal(&ngx_http_ag_exchange.key, ag_literal(""), bytes,
                       memory);

        boxes[count] = ag_str(memory, bytes.len + AG_SEAL_OVERHEAD);
        memory += boxes[count++].len;

        *kept = ngx_max(*kept, ban.kept);
    }

    return count;
}


static bool
ngx_http_ag_exchange_send(ag_str_t *words, size_t offered, int64_t kept,
                          bool empties)
{
    u_char   name[NGX_HTTP_AG_FLEET_KEY_SIZE], numbers[3 * NGX_INT64_LEN + 3];
    ag_str_t rest = ag_str(numbers, 0);

    const ngx_http_ag_ban_cursor_t *cursor = &ngx_http_ag_exchange.cursor;

    const ngx_ag_redis_call_t call = {
        .script = &ngx_http_ag_share_script,
        .words = words,
        .nwords = NGX_HTTP_AG_BANS_FIXED_WORDS + offered,
        .nkeys = 1,
        .handler = ngx_http_ag_exchange_replied,
        .background = true,
    };

    rest.len = ngx_sprintf(numbers, "%uz %d %L", cursor->position,
                           NGX_HTTP_AG_BANS_PAGE,
                           (kept - ngx_http_ag_now()) / AG_SECOND + 1)
               - numbers;

    words[0] = ngx_http_ag_fleet_key(
        name, "b1:", ngx_http_ag_fleet_hash(&ag_literal("bans"), 1));
    words[1] = ag_str_cut(&rest, ' ');
    words[2] = ag_str(cursor->mark, cursor->mark_len);
    words[3] = ag_str_cut(&rest, ' ');
    words[4] = rest;
    words[5] = empties ? ag_literal("1") : ag_literal("0");

    return ngx_ag_redis_call(ngx_http_ag_fleet.redis, &call) == NGX_OK;
}


static bool
ngx_http_ag_exchange_start(void)
{
    bool           empties;
    size_t         offered;
    u_char        *memory;
    int64_t        kept = ngx_http_ag_now();
    ag_str_t       words[NGX_HTTP_AG_BANS_FIXED_WORDS + NGX_HTTP_AG_BANS_PAGE];
    ag_ban_list_t *list;

    if (ngx_http_ag_fleet.state != NGX_HTTP_AG_FLEET_JOINED) {
        return false;
    }

    ngx_http_ag_exchange.key =
        ag_secret_derive(&ngx_http_ag_fleet.names, ag_literal("bans"));

    list = ngx_http_ag_bans_lock();

    offered = ngx_min(list->unshared, NGX_HTTP_AG_BANS_PAGE);
    memory = NULL;

    if (offered) {
        memory = ngx_alloc((size_t) NGX_HTTP_AG_BANS_PAGE
                               * (AG_BAN_SIZE + AG_SEAL_OVERHEAD),
                           ngx_cycle->log);
        if (memory == NULL) {
            ngx_http_ag_bans_unlock();
            return false;
        }

        offered = ngx_http_ag_exchange_offer(
            list, memory, words + NGX_HTTP_AG_BANS_FIXED_WORDS, &kept);
    }

    ngx_http_ag_exchange.cursor = ngx_http_ag_bans->cursor;
    empties = ngx_http_ag_bans->cursor.position
              > 2 * list->remembered + NGX_HTTP_AG_BANS_SLACK;

    ngx_http_ag_bans_unlock();

    ngx_http_ag_exchange.number++;
    ngx_http_ag_exchange.offers_all = (offered < NGX_HTTP_AG_BANS_PAGE);
    ngx_http_ag_exchange.running =
        ngx_http_ag_exchange_send(words, offered, kept, empties);

    ngx_free(memory);

    return ngx_http_ag_exchange.running;
}


void
ngx_http_ag_bans_share(ngx_http_ag_ban_call_t *bc)
{
    /* An exchange that is under way knows nothing of this call. */
    bc->since = ngx_http_ag_exchange.number + 1;
    ngx_queue_insert_tail(&ngx_http_ag_exchange.calls, &bc->link);

    if (!ngx_http_ag_exchange.running && !ngx_http_ag_exchange_start()) {
        ngx_http_ag_ban_calls_resume(&ngx_http_ag_exchange.calls, UINT64_MAX,
                                     false);
    }
}


/* Whichever worker comes first asks for the whole machine. */
void
ngx_http_ag_bans_poll(void)
{
    ngx_msec_int_t age;

    age = (ngx_msec_int_t) (ngx_current_msec - ngx_http_ag_bans->polled);

    if (!ngx_http_ag_exchange.running
        && ngx_abs(age) >= (ngx_exiting ? NGX_HTTP_AG_BANS_LATE_POLL
                                        : NGX_HTTP_AG_BANS_POLL)
        && ngx_http_ag_exchange_start())
    {
        ngx_http_ag_bans->polled = ngx_current_msec;
    }
}
