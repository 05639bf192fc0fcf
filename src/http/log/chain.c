#include "http/log/chain.h"
#include "core/json_text.h"
#include "core/rules.h"
#include "http/fleet/fleet.h"
#include "http/metrics.h"

#include <openssl/evp.h>


#define NGX_HTTP_AG_LOG_BUFFER 65536

/* Milliseconds. */
#define NGX_HTTP_AG_FLUSH_AFTER 20
#define NGX_HTTP_AG_SEAL_EVERY  1000

/* An opening seal names the chains that have ended within this many seals. */
#define NGX_HTTP_AG_RECENT_SEALS 256

static const u_char ngx_http_ag_witness_lua[] = {
#include "http/log/witness.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_witness_script =
    ngx_http_ag_script(ngx_http_ag_witness_lua);

static ngx_http_ag_counter_t ngx_http_ag_lost_records = {
    .name = "agent_guard_log_lost_records_total",
    .help = "Records that could not be written.",
};


ngx_int_t
ngx_http_ag_chains_add_metrics(ngx_conf_t *cf)
{
    return ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_lost_records);
}


void
ngx_http_ag_log_time(ag_buffer_t *out, time_t seconds, ngx_uint_t milliseconds)
{
    ngx_tm_t tm;

    static time_t cached = -1;
    static u_char text[] = "\"1970-01-01T00:00:00.000Z\",";

    if (seconds != cached) {
        cached = seconds;
        ngx_gmtime(seconds, &tm);

        ngx_sprintf(text + 1, "%04d-%02d-%02dT%02d:%02d:%02d", tm.ngx_tm_year,
                    tm.ngx_tm_mon, tm.ngx_tm_mday, tm.ngx_tm_hour,
                    tm.ngx_tm_min, tm.ngx_tm_sec);
    }

    text[21] = '0' + milliseconds / 100;
    text[22] = '0' + milliseconds / 10 % 10;
    text[23] = '0' + milliseconds % 10;

    ag_buffer_add(out, ag_str(text, sizeof(text) - 1));
}


static void
ngx_http_ag_chain_lose(ngx_http_ag_chain_t *chain, ngx_uint_t records)
{
    chain->lost += records;
    (void) ngx_atomic_fetch_add(ngx_http_ag_lost_records.own, records);
}


/* The chain goes on from the last line that is whole in the file. */
static void
ngx_http_ag_chain_take_back(ngx_http_ag_chain_t *chain, ssize_t n,
                            ngx_err_t err)
{
    uint64_t      before = chain->written.seq;
    ag_str_t      done = ag_str(chain->buffer.data, ngx_max(n, 0));
    const u_char *end;
    ag_log_line_t line;

    end = done.len ? memrchr(done.data, '\n', done.len) : NULL;

    if (end && ag_log_line_parse(ag_str(done.data, end - done.data), &line)) {
        chain->written = line.link;
    }

    if (done.len && end != done.data + done.len - 1) {
        chain->series->torn = chain->slot->inode;
        chain->torn++;
    }

    chain->link = chain->written;

    /* A seal is the last line of its write, so what got through are records. */
    ngx_http_ag_chain_lose(chain,
                           chain->buffered - (chain->written.seq - before));

    if (ngx_http_ag_warning_due(&chain->complained)) {
        ngx_log_error(
            NGX_LOG_ERR, ngx_cycle->log, n < 0 ? err : NGX_ENOSPC,
            "agent guard: records are being lost: cannot write to \"%V\"",
            &chain->file->name);
    }
}


/* One write, so that the lines of several workers never mingle. */
static bool
ngx_http_ag_chain_write(ngx_http_ag_chain_t *chain)
{
    bool     torn, whole;
    ssize_t  n;
    uint64_t inode;

    struct iovec parts[] = { { "\n", 1 },
                             { chain->buffer.data, chain->buffer.len } };

    if (chain->buffer.len == 0) {
        return true;
    }

    inode = chain->slot->inode;
    torn = chain->series->torn == inode
           && atomic_exchange(&chain->series->torn, 0);
    n = writev(chain->file->fd, parts + !torn, 1 + torn);

    if (torn && n <= 0) {
        chain->series->torn = inode;
    }

    n -= (torn && n > 0);

    /* A line that lacks only its line feed gets it from the next write. */
    if (n > 0 && (size_t) n < chain->buffer.len
        && chain->buffer.data[n] == '\n') {
        chain->series->torn = inode;
        n++;
    }

    whole = (n == (ssize_t) chain->buffer.len);

    if (whole) {
        chain->written = chain->link;

    } else {
        ngx_http_ag_chain_take_back(chain, n, ngx_errno);
    }

    chain->buffer.len = 0;
    chain->buffered = 0;

    return whole;
}


static ag_buffer_t *
ngx_http_ag_chain_begin_line(ngx_http_ag_chain_t *chain)
{
    ngx_time_t  *now = ngx_timeofday();
    ag_buffer_t *out = &chain->buffer;

    chain->start = out->len;

    ag_buffer_add(out, ag_literal("{\"@timestamp\":"));
    ngx_http_ag_log_time(out, now->sec, now->msec);
    ag_buffer_add(out, chain->origin);

    return out;
}


static void
ngx_http_ag_chain_witnessed(void *data, const redisReply *reply)
{
    ngx_http_ag_chain_t *chain = data;

    chain->unwitnessed |= (reply == NULL);
}


static void
ngx_http_ag_chain_witness(ngx_http_ag_chain_t *chain)
{
    u_char   key[NGX_HTTP_AG_FLEET_KEY_SIZE];
    ag_str_t words[3];

    const ngx_ag_redis_call_t call = { .script = &ngx_http_ag_witness_script,
                                       .words = words,
                                       .nwords = ag_countof(words),
                                       .nkeys = 1,
                                       .handler = ngx_http_ag_chain_witnessed,
                                       .data = chain,
                                       .background = true };

    if (chain->unwitnessed && ngx_http_ag_fleet.redis) {
        words[0] = ngx_http_ag_fleet_plain_key(
            key, "w1:", ag_str(chain->series->name, AG_LOG_SERIES_LEN));
        words[2] = ag_str(chain->witness, chain->witness_len);
        words[1] = ag_str_cut(&words[2], ' ');

        chain->unwitnessed =
            (ngx_ag_redis_call(ngx_http_ag_fleet.redis, &call) != NGX_OK);
    }
}


/* So that a summary can name the rules that never matched. */
static void
ngx_http_ag_chain_list_rules(const ngx_http_ag_chain_t *chain, ag_buffer_t *out)
{
    ngx_uint_t  i;
    ag_rule_t **rules = chain->rules->elts;

    ag_buffer_add(out, ag_literal("\"rules\":["));

    for (i = 0; i < chain->rules->nelts; i++) {
        ag_buffer_add(out, i ? ag_literal(",[\"") : ag_literal("[\""));
        ag_json_escape(out, rules[i]->place);
        ag_buffer_printf(out, "\",\"%s\"]",
                         ag_action_names[rules[i]->action].data);
    }

    ag_buffer_add(out, ag_literal("],"));
}


static void
ngx_http_ag_chain_seal(ngx_http_ag_chain_t *chain, ag_log_chain_state_t state)
{
    bool          opens = (chain->link.seq == 0);
    uint64_t      since, stamp = chain->series->last_stamp;
    const char   *action = opens                          ? "open"
                           : (state == AG_LOG_CHAIN_OPEN) ? "seal"
                                                          : "close";
    ag_buffer_t  *out;
    ag_log_line_t line;

    /* First, so that the seal counts whatever that loses. */
    (void) ngx_http_ag_chain_write(chain);

    chain->lost += atomic_exchange(&chain->series->lost, 0);

    since =
        opens ? stamp - ngx_min(stamp, NGX_HTTP_AG_RECENT_SEALS) : chain->stamp;
    out = ngx_http_ag_chain_begin_line(chain);

    ag_buffer_printf(out, "\"event\":{\"action\":\"%s\"},\"agent_guard\":{",
                     action);
    ag_json_number(out, "version", AG_LOG_VERSION);
    ag_json_string(out, "key", ag_cstr(chain->key->id));
    ag_json_number(out, "file", chain->slot->file);
    ag_json_number(out, "lost", chain->lost);
    ag_json_number(out, "torn", chain->torn);
    ag_log_series_name_others(chain->series, chain->slot, since, out);

    if (opens && ngx_worker == 0) {
        ngx_http_ag_chain_list_rules(chain, out);
    }

    if (!ag_log_line_finish(chain->hasher, out, 0, &chain->link, chain->key)
        || !ag_log_line_parse(ag_str(out->data, out->len - 1), &line)
        || !ngx_http_ag_chain_write(chain))
    {
        return;
    }

    ag_log_series_sealed(chain->series, chain->slot, line.link.seq, state);

    chain->stamp = stamp;
    chain->sealed = line.link.seq;
    chain->lost = 0;
    chain->torn = 0;

    chain->witness_len =
        ngx_snprintf(chain->witness, sizeof(chain->witness),
                     "%uL %uL %uL %s %*s", line.link.number, line.link.seq,
                     (uint64_t) chain->slot->file, action,
                     ngx_http_ag_fmt(line.tail))
        - chain->witness;
    chain->unwitnessed = true;
}


/* Whether the chain's first line is in the file. */
static bool
ngx_http_ag_chain_open(ngx_http_ag_chain_t *chain)
{
    if (chain->slot == NULL) {
        chain->slot = ag_log_series_join(chain->series, chain->file->fd);
        if (chain->slot == NULL) {
            return false;
        }

        chain->link = (ag_log_link_t){ .number = chain->slot->number };
        ngx_memcpy(chain->link.series, chain->series->name, AG_LOG_SERIES_LEN);

        chain->written = chain->link;
    }

    if (chain->link.seq == 0) {
        ngx_http_ag_chain_seal(chain, AG_LOG_CHAIN_OPEN);
    }

    return chain->link.seq != 0;
}


void
ngx_http_ag_chain_close(ngx_open_file_t *file, ngx_log_t *log)
{
    ngx_http_ag_chain_t *chain = file->data;

    /* The master has none. */
    if (chain->slot == NULL) {
        return;
    }

    if (ngx_http_ag_chain_open(chain)) {
        ngx_http_ag_chain_seal(chain, AG_LOG_CHAIN_CLOSED);
    }

    if (chain->slot->state == AG_LOG_CHAIN_OPEN) {
        ag_log_series_sealed(chain->series, chain->slot, chain->slot->sealed,
                             AG_LOG_CHAIN_DEAD);

        chain->series->lost += chain->lost;
        chain->lost = 0;
        chain->torn = 0;
    }

    chain->slot = NULL;

    /* At an exit there is no later turn of the event loop. */
    if (ngx_http_ag_fleet.redis) {
        ngx_http_ag_chain_witness(chain);
        ngx_ag_redis_flush(ngx_http_ag_fleet.redis);
    }

    ngx_del_timer(&chain->tick);
    ngx_add_timer(&chain->tick, 0);
}


static void
ngx_http_ag_chain_tick(ngx_event_t *ev)
{
    ngx_http_ag_chain_t *chain = ev->data;

    if (ngx_http_ag_chain_open(chain)
        && (chain->link.seq != chain->sealed || chain->lost || chain->torn
            || chain->series->lost))
    {
        ngx_http_ag_chain_seal(chain, AG_LOG_CHAIN_OPEN);
    }

    ngx_http_ag_chain_witness(chain);
    ngx_add_timer(ev, NGX_HTTP_AG_SEAL_EVERY);
}


static void
ngx_http_ag_chain_flush(ngx_event_t *ev)
{
    (void) ngx_http_ag_chain_write(ev->data);
}


ag_buffer_t *
ngx_http_ag_chain_begin(ngx_http_ag_chain_t *chain)
{
    if (!ngx_http_ag_chain_open(chain)) {
        ngx_http_ag_chain_lose(chain, 1);
        return NULL;
    }

    return ngx_http_ag_chain_begin_line(chain);
}


bool
ngx_http_ag_chain_end(ngx_http_ag_chain_t *chain, bool now)
{
    if (!ag_log_line_finish(chain->hasher, &chain->buffer, chain->start,
                            &chain->link, NULL))
    {
        ngx_http_ag_chain_lose(chain, 1);
        return false;
    }

    chain->buffered++;

    if (now || chain->buffer.len >= NGX_HTTP_AG_LOG_BUFFER) {
        return ngx_http_ag_chain_write(chain);
    }

    if (!chain->flush.timer_set) {
        ngx_add_timer(&chain->flush, NGX_HTTP_AG_FLUSH_AFTER);
    }

    return true;
}


static void
ngx_http_ag_chain_free_hasher(void *hasher)
{
    EVP_MD_CTX_free(hasher);
}


ngx_int_t
ngx_http_ag_chain_start(ngx_http_ag_chain_t *chain, ngx_cycle_t *cycle)
{
    ag_buffer_t origin;

    chain->pool = ngx_http_ag_pool(cycle->pool);
    chain->buffer =
        ag_buffer_create(&chain->pool, (size_t) 2 * NGX_HTTP_AG_LOG_BUFFER);
    chain->hasher = EVP_MD_CTX_new();

    origin = ag_buffer_create(&chain->pool, NGX_MAXHOSTNAMELEN);

    ag_buffer_add(
        &origin,
        ag_literal("\"ecs\":{\"version\":\"8.11.0\"},\"host\":{\"name\":\""));
    ag_json_escape(&origin, ngx_http_ag_str(cycle->hostname));
    ag_buffer_printf(&origin, "\"},\"process\":{\"pid\":%ld},", (long) ngx_pid);

    if (chain->buffer.failed || origin.failed || chain->hasher == NULL
        || !ag_pool_defer(&chain->pool, ngx_http_ag_chain_free_hasher,
                          chain->hasher))
    {
        return NGX_ERROR;
    }

    chain->origin = ag_buffer_text(&origin);

    /* Neither need hold up an exit, at which nginx closes the chain. */
    chain->flush = (ngx_event_t){ .handler = ngx_http_ag_chain_flush,
                                  .data = chain,
                                  .log = cycle->log,
                                  .cancelable = 1 };
    chain->tick = chain->flush;
    chain->tick.handler = ngx_http_ag_chain_tick;

    ngx_http_ag_chain_tick(&chain->tick);

    return NGX_OK;
}
