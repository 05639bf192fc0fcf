/*
 * A worker's connection to the fleet, and the check that its secret is theirs.
 */

#include "http/fleet/module.h"
#include "http/metrics.h"
#include "http/park.h"
#include "http/store.h"


#define NGX_HTTP_AG_HEARTBEAT 1000
#define NGX_HTTP_AG_NAMES_TTL 86400

#define NGX_HTTP_AG_SECRET_ID_SIZE 8
#define NGX_HTTP_AG_NAMES_BOX_SIZE (AG_SECRET_SIZE + AG_SEAL_OVERHEAD)

ngx_http_ag_fleet_t ngx_http_ag_fleet;

static struct {
    ngx_event_t       heartbeat;
    bool              checking;
    ngx_queue_t       arrivals;
    ngx_msec_t        started;
    time_t            warned;
    ngx_atomic_uint_t silences; /* those of the store's that it has heeded */

    /* The names as the old secret seals them, once they have been opened. */
    u_char opened[NGX_HTTP_AG_NAMES_BOX_SIZE];
} ngx_http_ag_join;

static const u_char ngx_http_ag_join_lua[] = {
#include "http/fleet/join.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_join_script =
    ngx_http_ag_script(ngx_http_ag_join_lua);

static ngx_http_ag_counter_t ngx_http_ag_redis_failures = {
    .name = "agent_guard_redis_failures_total",
    .help = "Commands that Redis refused or did not answer.",
};


static ngx_int_t
ngx_http_ag_fleet_wait_briefly(ngx_http_ag_request_t *rq, ngx_queue_t *queue)
{
    ngx_msec_t left = ngx_http_ag_fleet_conf->redis.timeout - rq->redis_waited;

    return ngx_http_ag_park_for_redis(rq, queue, (ngx_msec_int_t) left);
}


ngx_int_t
ngx_http_ag_fleet_wait(ngx_http_ag_request_t *rq, ngx_queue_t *queue)
{
    /*
     * A command is timed from its write, and so not while this worker stalls.
     */
    return ngx_ag_redis_is_up(ngx_http_ag_fleet.redis)
               ? ngx_http_ag_park_for_redis(rq, queue, NGX_HTTP_AG_BACKSTOP)
               : ngx_http_ag_fleet_wait_briefly(rq, queue);
}


/* One worker's timeout spares the others theirs. */
static void
ngx_http_ag_fleet_heed(void)
{
    if (ngx_http_ag_fleet.redis
        && ngx_http_ag_join.silences != ngx_http_ag_store->silences)
    {
        ngx_http_ag_join.silences = ngx_http_ag_store->silences;
        ngx_ag_redis_suspect(ngx_http_ag_fleet.redis,
                             ngx_http_ag_store->silent_server);
    }
}


static bool
ngx_http_ag_fleet_is_arriving(void)
{
    ngx_ag_redis_t *records = ngx_http_ag_fleet.records;

    return ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_ARRIVING
           || (records && ngx_ag_redis_is_arriving(records)
               && !ngx_ag_redis_is_up(records));
}


ngx_int_t
ngx_http_ag_fleet_await(ngx_http_ag_request_t *rq)
{
    ngx_int_t rc;

    ngx_http_ag_fleet_heed();

    if (ngx_http_ag_fleet.redis == NULL
        || ngx_current_msec - ngx_http_ag_join.started
               >= ngx_http_ag_fleet_conf->redis.timeout
        || !ngx_http_ag_fleet_is_arriving())
    {
        return NGX_OK;
    }

    rc = ngx_http_ag_fleet_wait_briefly(rq, &ngx_http_ag_join.arrivals);

    return rc == NGX_DECLINED ? NGX_OK : rc;
}


ag_table_key_t
ngx_http_ag_fleet_hash(const ag_str_t *parts, size_t count)
{
    ag_table_key_t seed;

    ngx_memcpy(&seed, ngx_http_ag_fleet.names.bytes, sizeof(seed));

    return ag_table_key_extend(seed, parts, count);
}


ag_str_t
ngx_http_ag_fleet_plain_key(u_char      buffer[NGX_HTTP_AG_FLEET_KEY_SIZE],
                            const char *kind, ag_str_t name)
{
    u_char  *p;
    ag_str_t prefix = ngx_http_ag_fleet_conf->prefix;

    p = ngx_cpymem(buffer, prefix.data, prefix.len);
    p = ngx_cpymem(p, kind, ngx_strlen(kind));
    p = ngx_cpymem(p, name.data, name.len);

    return ag_str(buffer, p - buffer);
}


ag_str_t
ngx_http_ag_fleet_key(u_char      buffer[NGX_HTTP_AG_FLEET_KEY_SIZE],
                      const char *kind, ag_table_key_t hash)
{
    u_char    name[ngx_base64_encoded_length(sizeof(hash))];
    ngx_str_t text = { 0, name }, bytes = { sizeof(hash), (u_char *) &hash };

    ngx_encode_base64url(&text, &bytes);

    return ngx_http_ag_fleet_plain_key(buffer, kind, ngx_http_ag_str(text));
}


bool
ngx_http_ag_fleet_is_cluster(void)
{
    return ngx_http_ag_fleet_conf->redis.cluster;
}


time_t
ngx_http_ag_fleet_longest_record(void)
{
    return ngx_http_ag_fleet_conf->longest_record;
}


static void
ngx_http_ag_fleet_become(ngx_http_ag_fleet_state_t state)
{
    ngx_http_ag_fleet.state = state;
    ngx_http_ag_wake(&ngx_http_ag_join.arrivals);
}


static void
ngx_http_ag_fleet_not_reached(void)
{
    if (ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_ARRIVING) {
        ngx_http_ag_fleet_become(NGX_HTTP_AG_FLEET_UNREACHED);
    }
}


static ag_secret_t
ngx_http_ag_fleet_derive(size_t which, ag_str_t use)
{
    const ngx_http_ag_fleet_conf_t *conf = ngx_http_ag_fleet_conf;

    return ag_secret_derive(&conf->secrets[ngx_min(which, conf->nsecrets - 1)],
                            use);
}


static bool
ngx_http_ag_fleet_open_names(size_t which, const redisReply *reply)
{
    ag_str_t    box;
    ag_secret_t key, names;

    box = (reply->elements == 2) ? ngx_ag_redis_text(reply->element[1])
                                 : ag_literal("");
    key = ngx_http_ag_fleet_derive(which, ag_literal("names seal"));

    if (box.len != NGX_HTTP_AG_NAMES_BOX_SIZE
        || !ag_secret_open(&key, ag_literal(""), box, names.bytes))
    {
        return false;
    }

    ngx_http_ag_fleet.names = names;
    ngx_http_ag_fleet.body_key = ag_secret_derive(&names, ag_literal("bodies"));

    if (which) {
        ngx_memcpy(ngx_http_ag_join.opened, box.data, box.len);
    }

    return true;
}


static void
ngx_http_ag_fleet_checked(void *data, const redisReply *reply)
{
    ag_str_t answer;

    ngx_http_ag_join.checking = false;

    answer = (reply && reply->elements) ? ngx_ag_redis_text(reply->element[0])
                                        : ag_literal("");

    if (ag_str_equal(answer, ag_literal("own"))
        && ngx_http_ag_fleet_open_names(0, reply))
    {
        ngx_http_ag_fleet_become(NGX_HTTP_AG_FLEET_JOINED);

    } else if (ag_str_equal(answer, ag_literal("old"))
               && ngx_http_ag_fleet_open_names(1, reply))
    {
        ngx_post_event(&ngx_http_ag_join.heartbeat, &ngx_posted_events);

    } else if (answer.len == 0) {
        ngx_http_ag_fleet_not_reached();

    } else {
        ngx_http_ag_fleet_become(NGX_HTTP_AG_FLEET_FOREIGN);

        if (ngx_http_ag_warning_due(&ngx_http_ag_join.warned)) {
            ngx_log_error(
                NGX_LOG_ERR, ngx_cycle->log, 0,
                "agent guard: secret mismatch: Redis was filled under "
                "another \"agent_secret\", so this machine cannot see "
                "its records; use that secret, or name it as OLD_FILE, "
                "or give this site another prefix=; if this secret is the "
                "right one, correct the other machines and run "
                "\"DEL %*ssecret1\"",
                ngx_http_ag_fmt(ngx_http_ag_fleet_conf->prefix));
        }
    }
}


static ag_str_t
ngx_http_ag_fleet_seal_names(size_t which, u_char *box)
{
    ag_secret_t key = ngx_http_ag_fleet_derive(which, ag_literal("names seal"));

    ag_secret_seal(&key, ag_literal(""),
                   ag_str(ngx_http_ag_fleet.names.bytes, AG_SECRET_SIZE), box);

    return ag_str(box, NGX_HTTP_AG_NAMES_BOX_SIZE);
}


static void
ngx_http_ag_fleet_check(void)
{
    u_char      boxes[2][NGX_HTTP_AG_NAMES_BOX_SIZE];
    u_char      name[NGX_HTTP_AG_FLEET_KEY_SIZE];
    u_char      ttl[NGX_TIME_T_LEN];
    time_t      lifetime;
    ag_secret_t id, old_id;

    lifetime =
        ngx_max(ngx_http_ag_fleet_conf->longest_record, NGX_HTTP_AG_NAMES_TTL);

    id = ngx_http_ag_fleet_derive(0, ag_literal("id"));
    old_id = ngx_http_ag_fleet_derive(1, ag_literal("id"));

    const ag_str_t words[] = {
        ngx_http_ag_fleet_plain_key(name, "", ag_literal("secret1")),
        ag_str(id.bytes, NGX_HTTP_AG_SECRET_ID_SIZE),
        ngx_http_ag_fleet_seal_names(0, boxes[0]),
        ag_str(old_id.bytes, NGX_HTTP_AG_SECRET_ID_SIZE),
        ngx_http_ag_fleet_seal_names(1, boxes[1]),
        ag_str(ngx_http_ag_join.opened, sizeof(ngx_http_ag_join.opened)),
        ag_str(ttl, ngx_sprintf(ttl, "%T", lifetime) - ttl),
    };

    const ngx_ag_redis_call_t call = { .script = &ngx_http_ag_join_script,
                                       .words = words,
                                       .nwords = ag_countof(words),
                                       .nkeys = 1,
                                       .handler = ngx_http_ag_fleet_checked,
                                       .background = true };

    ngx_http_ag_join.checking =
        (ngx_ag_redis_call(ngx_http_ag_fleet.redis, &call) == NGX_OK);
}


static void
ngx_http_ag_fleet_heartbeat(ngx_event_t *ev)
{
    ngx_http_ag_fleet_heed();

    /* An old worker must not bring back the record of a retired secret. */
    if (ngx_exiting && ngx_http_ag_fleet.state >= NGX_HTTP_AG_FLEET_FOREIGN) {
        return;
    }

    if (!ngx_http_ag_join.checking) {
        ngx_http_ag_fleet_check();
    }

    if (!ngx_http_ag_join.checking
        && !ngx_ag_redis_is_arriving(ngx_http_ag_fleet.redis))
    {
        ngx_http_ag_fleet_not_reached();
    }

    ngx_http_ag_wake(&ngx_http_ag_join.arrivals);
    ngx_add_timer(ev, NGX_HTTP_AG_HEARTBEAT);
}


static void
ngx_http_ag_fleet_observe(ngx_ag_redis_event_t event, uint32_t server)
{
    switch (event) {

    case NGX_AG_REDIS_COMMAND_FAILED:
        ngx_http_ag_count(&ngx_http_ag_redis_failures, 0, 0, 0);
        break;

    case NGX_AG_REDIS_SERVER_SILENT:
        ngx_http_ag_store->silent_server = server;
        ngx_http_ag_join.silences =
            ngx_atomic_fetch_add(&ngx_http_ag_store->silences, 1) + 1;
        break;

    default: /* NGX_AG_REDIS_ROUTE_CHANGED */
        ngx_post_event(&ngx_http_ag_join.heartbeat, &ngx_posted_events);
    }
}


/* A large record can time out on a server that answers the limits well. */
static void
ngx_http_ag_fleet_observe_records(ngx_ag_redis_event_t event, uint32_t server)
{
    if (event != NGX_AG_REDIS_SERVER_SILENT) {
        ngx_http_ag_fleet_observe(event, server);
    }
}


ngx_int_t
ngx_http_ag_fleet_start(ngx_cycle_t *cycle)
{
    ngx_queue_init(&ngx_http_ag_join.arrivals);

    ngx_http_ag_join.started = ngx_current_msec;
    ngx_http_ag_join.silences = ngx_http_ag_store->silences;
    ngx_http_ag_join.heartbeat.handler = ngx_http_ag_fleet_heartbeat;
    ngx_http_ag_join.heartbeat.data = cycle; /* the debug log looks at it */
    ngx_http_ag_join.heartbeat.log = cycle->log;
    ngx_http_ag_join.heartbeat.cancelable = 1;

    ngx_add_timer(&ngx_http_ag_join.heartbeat, NGX_HTTP_AG_HEARTBEAT);

    ngx_http_ag_fleet.state = NGX_HTTP_AG_FLEET_ARRIVING;
    ngx_http_ag_fleet.names = ngx_http_ag_fleet_derive(0, ag_literal("names"));
    ngx_http_ag_fleet.record_keys[0] =
        ngx_http_ag_fleet_derive(0, ag_literal("records"));
    ngx_http_ag_fleet.record_keys[1] =
        ngx_http_ag_fleet_derive(1, ag_literal("records"));

    ngx_http_ag_fleet.redis = ngx_ag_redis_create(
        &ngx_http_ag_fleet_conf->redis, ngx_http_ag_fleet_observe, false);

    if (ngx_http_ag_fleet.redis == NULL
        || ngx_http_ag_fleet_conf->longest_record == 0)
    {
        return ngx_http_ag_fleet.redis ? NGX_OK : NGX_ERROR;
    }

    /* Connections of its own, so that no wait for a replica delays a limit. */
    ngx_http_ag_fleet.records =
        ngx_ag_redis_create(&ngx_http_ag_fleet_conf->redis,
                            ngx_http_ag_fleet_observe_records, true);

    return ngx_http_ag_fleet.records ? NGX_OK : NGX_ERROR;
}


void
ngx_http_ag_fleet_stop(void)
{
    if (ngx_http_ag_fleet.records) {
        ngx_ag_redis_destroy(ngx_http_ag_fleet.records);
    }

    if (ngx_http_ag_fleet.redis) {
        ngx_ag_redis_destroy(ngx_http_ag_fleet.redis);
        ngx_memzero(&ngx_http_ag_fleet, sizeof(ngx_http_ag_fleet_t));
    }

    ngx_ag_redis_finish_lookups();
}


static void
ngx_http_ag_fleet_collect_up(const ngx_http_ag_gauge_t *gauge, ag_buffer_t *out)
{
    ngx_http_ag_metrics_sample(
        out, gauge, NULL, ag_literal(""),
        ngx_http_ag_fleet.state >= NGX_HTTP_AG_FLEET_FOREIGN
            && ngx_ag_redis_is_up(ngx_http_ag_fleet.redis));
}


static void
ngx_http_ag_fleet_collect_mismatch(const ngx_http_ag_gauge_t *gauge,
                                   ag_buffer_t               *out)
{
    ngx_http_ag_metrics_sample(out, gauge, NULL, ag_literal(""),
                               ngx_http_ag_fleet.state
                                   == NGX_HTTP_AG_FLEET_FOREIGN);
}


static void
ngx_http_ag_fleet_collect_records(const ngx_http_ag_gauge_t *gauge,
                                  ag_buffer_t               *out)
{
    if (ngx_http_ag_fleet.records) {
        ngx_http_ag_metrics_sample(
            out, gauge, NULL, ag_literal(""),
            ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_JOINED
                && ngx_ag_redis_is_up(ngx_http_ag_fleet.records));
    }
}


ngx_int_t
ngx_http_ag_fleet_add_metrics(ngx_conf_t *cf)
{
    static const ngx_http_ag_gauge_t up = {
        "agent_guard_redis_up",
        "1 if the worker that answers can use every Redis primary.",
        ngx_http_ag_fleet_collect_up,
    };

    static const ngx_http_ag_gauge_t mismatch = {
        "agent_guard_secret_mismatch",
        "1 if Redis was filled under another secret.",
        ngx_http_ag_fleet_collect_mismatch,
    };

    static const ngx_http_ag_gauge_t records = {
        "agent_guard_redis_records_up",
        "1 if the worker that answers can keep idempotency records.",
        ngx_http_ag_fleet_collect_records,
    };

    if (ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_redis_failures)
            != NGX_OK
        || ngx_http_ag_metrics_add_gauge(cf, &records) != NGX_OK
        || ngx_http_ag_metrics_add_gauge(cf, &up) != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_http_ag_metrics_add_gauge(cf, &mismatch);
}
