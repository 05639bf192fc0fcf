#include "http/limit/batch.h"
#include "http/fleet/fleet.h"
#include "http/park.h"
#include "http/store.h"


/* Redis does nothing else while a script runs. */
#define NGX_HTTP_AG_BATCH_KEYS 192

/* Three doubles and a byte; see take.lua. */
#define NGX_HTTP_AG_ORDER_SIZE 25

/* Milliseconds. */
#define NGX_HTTP_AG_RECHECK_PAUSE 100

/* Nanoseconds; above any true answer, and safe to add to. */
#define NGX_HTTP_AG_MAX_ANSWER 1e18

/* It has all that the reply needs, for its request may be gone by then. */
typedef struct {
    ngx_http_ag_charge_t *charge; /* NULL when nobody waits */
    const ag_rate_t      *rate;
    ag_table_key_t        key;
    ag_table_key_t        fleet_key;
    int64_t               tokens;
    int64_t               wish;
    bool                  last;
} ngx_http_ag_order_t;

typedef struct {
    int64_t             opened; /* by the worker's clock, for leases */
    int64_t             sent;   /* by the precise one, for buckets */
    size_t              count;
    size_t              size;
    ngx_http_ag_order_t orders[];
} ngx_http_ag_batch_t;


static const u_char ngx_http_ag_take_lua[] = {
#include "http/limit/take.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_take_script =
    ngx_http_ag_script(ngx_http_ag_take_lua);

static ngx_http_ag_batch_t *ngx_http_ag_open_batch;
static ngx_event_t          ngx_http_ag_batch_event;


static void
ngx_http_ag_charge_conclude(ngx_http_ag_charge_t      *charge,
                            ngx_http_ag_limit_result_t result)
{
    *charge->ticket = NULL;
    charge->ticket = NULL;

    charge->result = result;
    charge->decider = (result == NGX_HTTP_AG_LIMIT_UNAVAILABLE)
                          ? NGX_HTTP_AG_BY_FALLBACK
                          : NGX_HTTP_AG_BY_REDIS;

    if (--charge->bill->pending == 0) {
        ngx_http_ag_wake(&charge->bill->waiter);
    }
}


void
ngx_http_ag_batch_leave(ngx_http_ag_bill_t *bill)
{
    ngx_http_ag_charge_t *charge;

    for (charge = bill->charges; charge; charge = charge->next) {
        if (charge->ticket) {
            ngx_http_ag_charge_conclude(charge, NGX_HTTP_AG_LIMIT_UNAVAILABLE);
        }
    }
}


static double
ngx_http_ag_reply_number(const redisReply *reply, size_t index)
{
    double   number;
    uint64_t bits;

    ngx_memcpy(&bits, reply->str + index * sizeof(bits), sizeof(bits));
    bits = le64toh(bits);
    ngx_memcpy(&number, &bits, sizeof(bits));

    return number;
}


static bool
ngx_http_ag_batch_reply_is_sound(const ngx_http_ag_batch_t *batch,
                                 const redisReply          *reply)
{
    size_t i, expected;
    double number;

    for (i = 0, expected = batch->count; i < batch->count; i++) {
        expected += (batch->orders[i].wish > 0);
    }

    if (reply->type != REDIS_REPLY_STRING
        || reply->len != expected * sizeof(double))
    {
        return false;
    }

    for (i = 0; i < expected; i++) {
        number = ngx_http_ag_reply_number(reply, i);

        if (!(number < NGX_HTTP_AG_MAX_ANSWER
              && number > -NGX_HTTP_AG_MAX_ANSWER)) {
            return false;
        }
    }

    return true;
}


/* Under the store's lock. */
static void
ngx_http_ag_order_apply(const ngx_http_ag_batch_t *batch,
                        ngx_http_ag_order_t *order, double answer,
                        int64_t lease, int64_t now)
{
    bool                  granted, short_of_tokens;
    int64_t               debt;
    ag_table_t           *table = &ngx_http_ag_store->table;
    const ag_rate_t      *rate = order->rate;
    ngx_http_ag_charge_t *charge = order->charge;

    granted = (answer >= 0);
    short_of_tokens = (-answer > (double) rate->capacity);

    debt = granted ? (int64_t) answer
                   : (int64_t) -answer - order->tokens * rate->interval - lease;
    debt = ngx_max(ngx_min(debt, rate->capacity), 0);

    /* The tokens go back first, or their return would lower what Redis said. */
    if (!granted && charge) {
        ag_bucket_give_back(table, order->key, rate, order->tokens, now);
        charge->held -= order->tokens;
        charge->asked -= order->tokens;
    }

    /* Redis spoke after the batch was sent, so this errs towards the client. */
    ag_bucket_learn(table, order->key, batch->sent + debt, order->tokens <= 0,
                    now);

    if (short_of_tokens) {
        ag_bucket_keep(table, order->key, now);
    }

    if (granted && lease > 0) {
        ag_lease_grant(&ngx_http_ag_leases, order->key,
                       ngx_min(lease / rate->interval, order->wish), debt,
                       batch->opened);
    }

    if (charge) {
        charge->debt = debt;
        charge->paid += granted ? order->tokens : 0;

        ngx_http_ag_charge_conclude(charge, short_of_tokens
                                                ? NGX_HTTP_AG_LIMIT_LIMITED
                                                : NGX_HTTP_AG_LIMIT_PASSED);
    }
}


static void
ngx_http_ag_batch_answered(void *data, const redisReply *reply)
{
    ngx_http_ag_batch_t *batch = data;

    size_t               i, leases;
    int64_t              now, lease;
    ngx_http_ag_order_t *order;

    if (reply && ngx_http_ag_batch_reply_is_sound(batch, reply)) {
        ngx_http_ag_store_lock();
        now = ngx_http_ag_precise_now();

        for (i = 0, leases = batch->count; i < batch->count; i++) {
            order = &batch->orders[i];
            lease = (order->wish > 0)
                        ? (int64_t) ngx_http_ag_reply_number(reply, leases++)
                        : 0;

            ngx_http_ag_order_apply(
                batch, order, ngx_http_ag_reply_number(reply, i), lease, now);
        }

        ngx_http_ag_store_unlock();
    }

    /* Never sent again: it may have been counted. */
    for (i = 0; i < batch->count; i++) {
        if (batch->orders[i].charge) {
            ngx_http_ag_charge_conclude(batch->orders[i].charge,
                                        NGX_HTTP_AG_LIMIT_UNAVAILABLE);
        }
    }

    ngx_free(batch);
}


static u_char *
ngx_http_ag_order_pack(u_char *p, const ngx_http_ag_order_t *order)
{
    size_t   i;
    uint64_t bits;

    const double numbers[] = {
        (double) (order->tokens * order->rate->interval),
        (double) order->rate->capacity,
        (double) (order->wish * order->rate->interval),
    };

    for (i = 0; i < ag_countof(numbers); i++) {
        ngx_memcpy(&bits, &numbers[i], sizeof(bits));
        bits = htole64(bits);
        p = ngx_cpymem(p, &bits, sizeof(bits));
    }

    *p++ = order->last;

    return p;
}


static void
ngx_http_ag_batch_send(void)
{
    size_t   i;
    u_char  *p, packed[NGX_HTTP_AG_BATCH_KEYS * NGX_HTTP_AG_ORDER_SIZE];
    u_char   keys[NGX_HTTP_AG_BATCH_KEYS][NGX_HTTP_AG_FLEET_KEY_SIZE];
    ag_str_t words[NGX_HTTP_AG_BATCH_KEYS + 1];
    ngx_http_ag_batch_t *batch = ngx_http_ag_open_batch;

    ngx_ag_redis_call_t call = { .script = &ngx_http_ag_take_script,
                                 .words = words,
                                 .handler = ngx_http_ag_batch_answered,
                                 .data = batch };

    if (batch == NULL) {
        return;
    }

    ngx_http_ag_open_batch = NULL;

    for (i = 0, p = packed; i < batch->count; i++) {
        words[i] =
            ngx_http_ag_fleet_key(keys[i], "l1:", batch->orders[i].fleet_key);
        p = ngx_http_ag_order_pack(p, &batch->orders[i]);
    }

    words[i] = ag_str(packed, p - packed);

    call.nkeys = batch->count;
    call.nwords = batch->count + 1;

    batch->sent = ngx_http_ag_precise_now();

    if (ngx_ag_redis_call(ngx_http_ag_fleet.redis, &call) != NGX_OK) {
        ngx_http_ag_batch_answered(batch, NULL);
    }
}


static void
ngx_http_ag_batch_end_turn(ngx_event_t *ev)
{
    ngx_http_ag_batch_send();
}


/* The next order of the open batch.  NULL when there is no memory. */
static ngx_http_ag_order_t *
ngx_http_ag_batch_add(const ngx_http_ag_charge_t *charge, int64_t tokens)
{
    size_t               size;
    ngx_http_ag_order_t *order;
    ngx_http_ag_batch_t *batch = ngx_http_ag_open_batch;

    const ag_str_t parts[] = { charge->source->scope, charge->value,
                               ag_string("dry run") };
    size_t         nparts =
        ag_countof(parts) - (charge->bill->mode != NGX_HTTP_AG_DRY_RUN);

    if (batch == NULL || batch->count == batch->size) {
        ngx_http_ag_batch_send();

        size = ngx_http_ag_fleet_is_cluster() ? 1 : NGX_HTTP_AG_BATCH_KEYS;

        batch = ngx_alloc(sizeof(ngx_http_ag_batch_t)
                              + size * sizeof(ngx_http_ag_order_t),
                          ngx_cycle->log);
        if (batch == NULL) {
            return NULL;
        }

        *batch =
            (ngx_http_ag_batch_t){ .opened = ngx_http_ag_now(), .size = size };
        ngx_http_ag_open_batch = batch;

        ngx_http_ag_batch_event.handler = ngx_http_ag_batch_end_turn;
        ngx_http_ag_batch_event.log = ngx_cycle->log;
        ngx_post_event(&ngx_http_ag_batch_event, &ngx_posted_events);
    }

    order = &batch->orders[batch->count++];

    *order = (ngx_http_ag_order_t){
        .rate = &charge->zone->rate,
        .key = charge->key,
        .fleet_key = ngx_http_ag_fleet_hash(parts, nparts),
        .tokens = tokens,
        .last = true,
    };

    return order;
}


void
ngx_http_ag_batch_ask(ngx_http_ag_bill_t *bill)
{
    size_t                count;
    ngx_http_ag_order_t  *order;
    ngx_http_ag_batch_t  *batch = ngx_http_ag_open_batch;
    ngx_http_ag_charge_t *charge;

    for (charge = bill->charges, count = 0; charge; charge = charge->next) {
        count++;
    }

    /* One script takes all or none; across several it takes a refund. */
    if (batch && batch->count + count > batch->size) {
        ngx_http_ag_batch_send();
    }

    for (charge = bill->charges, count = 0; charge; charge = charge->next) {
        if (charge->held == charge->asked) {
            continue;
        }

        order = ngx_http_ag_batch_add(charge, charge->held - charge->asked);
        charge->asked = charge->held;

        if (order == NULL) {
            charge->result = NGX_HTTP_AG_LIMIT_UNAVAILABLE;
            continue;
        }

        batch = ngx_http_ag_open_batch;

        if (count++ && order > batch->orders) {
            order[-1].last = false;
        }

        order->wish = ag_lease_wish(&ngx_http_ag_leases, charge->key,
                                    order->rate, batch->opened);
        order->charge = charge;
        charge->ticket = &order->charge;
        bill->pending++;
    }
}


void
ngx_http_ag_batch_tell(const ngx_http_ag_charge_t *charge, int64_t tokens)
{
    (void) ngx_http_ag_batch_add(charge, tokens);
}


void
ngx_http_ag_batch_recheck(const ngx_http_ag_charge_t *charge)
{
    static ngx_msec_t last;

    if (ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_JOINED
        && ngx_http_ag_fleet_is_cluster()
        && ngx_current_msec - last >= NGX_HTTP_AG_RECHECK_PAUSE)
    {
        last = ngx_current_msec;
        ngx_http_ag_batch_tell(charge, 0);
    }
}
