/* Finds the name of a request's sandbox, or makes one. */

#include "core/bucket.h"
#include "http/park.h"
#include "http/refusal.h"
#include "http/sandbox/module.h"
#include "http/sandbox/registry.h"
#include "http/sandbox/sandbox.h"
#include "http/store.h"

#include <sodium.h>


const ag_str_t ngx_http_ag_sandbox_results[NGX_HTTP_AG_SANDBOX_RESULTS] = {
    [NGX_HTTP_AG_SANDBOX_NEW] = ag_string("new"),
    [NGX_HTTP_AG_SANDBOX_RESUMED] = ag_string("resumed"),
    [NGX_HTTP_AG_SANDBOX_EPHEMERAL] = ag_string("ephemeral"),
    [NGX_HTTP_AG_SANDBOX_TOO_MANY] = ag_string("too_many"),
    [NGX_HTTP_AG_SANDBOX_FULL] = ag_string("full"),
    [NGX_HTTP_AG_SANDBOX_UNAVAILABLE] = ag_string("unavailable"),
};

ngx_http_ag_counter_t ngx_http_ag_sandbox_requests = {
    .name = "agent_guard_sandbox_requests_total",
    .help = "Requests for a sandbox, by how they got its name or why not.",
    .labels = { { "result", ngx_http_ag_sandbox_results,
                  NGX_HTTP_AG_SANDBOX_RESULTS } },
};

static const ngx_http_ag_refusal_t ngx_http_ag_sandbox_too_many = {
    .status = NGX_HTTP_TOO_MANY_REQUESTS,
    .code = "too_many_sandboxes",
    .title = "Too Many Requests",
    .detail = "This client has all the sandboxes that it may have. Go on with "
              "an earlier session.",
    .headers = { { ag_string("Retry-After"), ag_string("3600") } },
};

static const ngx_http_ag_refusal_t ngx_http_ag_sandbox_full = {
    .status = NGX_HTTP_SERVICE_UNAVAILABLE,
    .code = "sandboxes_full",
    .title = "Service Unavailable",
    .detail = "There is no room for another sandbox now. Retry later.",
    .headers = { { ag_string("Retry-After"), ag_string("3600") } },
};

static const ngx_http_ag_refusal_t ngx_http_ag_sandbox_unavailable = {
    .status = NGX_HTTP_SERVICE_UNAVAILABLE,
    .code = "sandbox_unavailable",
    .title = "Service Unavailable",
    .detail = "The sandbox cannot be looked up now, so nothing was done.",
    .headers = { { ag_string("Retry-After"), ag_string("5") } },
};


ngx_http_ag_sandbox_name_t
ngx_http_ag_sandbox_make_name(const void *bytes)
{
    u_char                     fresh[NGX_HTTP_AG_SANDBOX_NAME_BYTES];
    ngx_http_ag_sandbox_name_t name = { "sb" };

    if (bytes == NULL) {
        randombytes_buf(fresh, sizeof(fresh));
        bytes = fresh;
    }

    ngx_hex_dump(&name.text[2], (u_char *) bytes, sizeof(fresh));

    return name;
}


static ngx_int_t
ngx_http_ag_sandbox_create(ngx_http_ag_request_t            *rq,
                           const ngx_http_ag_sandbox_conf_t *conf)
{
    rq->sandbox = ngx_pcalloc(rq->r->pool, sizeof(ngx_http_ag_sandbox_t));
    if (rq->sandbox == NULL) {
        return NGX_ERROR;
    }

    rq->sandbox->conf = conf;
    ngx_queue_init(&rq->sandbox->waiter);

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_sandbox_collect(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_sandbox_loc_conf_t *lcf;

    if (rq->sandbox) {
        return NGX_OK;
    }

    lcf = ngx_http_get_module_loc_conf(rq->r, ngx_http_ag_sandbox_module);

    return lcf->settings->of_location
               ? ngx_http_ag_sandbox_create(rq, lcf->settings)
               : NGX_OK;
}


/* Those of the rule's location, which was found when nginx loaded. */
static const ngx_http_ag_sandbox_conf_t *
ngx_http_ag_sandbox_own_settings(const ngx_http_ag_request_t *rq)
{
    ngx_http_core_srv_conf_t       *cscf;
    ngx_http_core_loc_conf_t      **named;
    ngx_http_ag_sandbox_loc_conf_t *lcf;

    cscf = ngx_http_get_module_srv_conf(rq->r, ngx_http_core_module);
    named = cscf->named_locations;

    do {
        lcf = (*named)->loc_conf[ngx_http_ag_sandbox_module.ctx_index];
    } while (!ag_str_equal(lcf->location, rq->demand->sandbox) && *++named);

    return lcf->settings;
}


/* A bucket of sandboxes, which fills as they would expire. */
static ag_rate_t
ngx_http_ag_sandbox_rate(time_t ttl, ngx_uint_t count)
{
    ag_rate_t rate = { .burst = (int64_t) count };

    rate.interval = ttl * AG_SECOND / rate.burst;
    rate.capacity = rate.burst * rate.interval;

    return rate;
}


/* Without Redis, this machine counts the owners that are new to it. */
static ngx_http_ag_sandbox_result_t
ngx_http_ag_sandbox_admit_here(const ngx_http_ag_sandbox_conf_t  *conf,
                               const ngx_http_ag_sandbox_owner_t *owner)
{
    int64_t           debt, now = ngx_http_ag_now();
    ag_rate_t         own, all;
    ag_table_t       *table = &ngx_http_ag_store->table;
    ag_table_key_t    client, everyone;
    ag_table_entry_t *known;

    const ag_table_entry_t entry = { .key = owner->id,
                                     .expires = now + conf->ttl * AG_SECOND };

    known = ag_table_find(table, entry.key, now);

    if (known) {
        known->expires = entry.expires;
        return NGX_HTTP_AG_SANDBOX_RESUMED;
    }

    own = ngx_http_ag_sandbox_rate(conf->ttl, conf->per_client);
    all = ngx_http_ag_sandbox_rate(conf->ttl, conf->max);

    const ag_str_t own_terms = ag_str(&own, sizeof(own));
    const ag_str_t all_terms[] = { ag_string("sandboxes"),
                                   ag_str(&all, sizeof(all)) };

    client = ag_table_key_extend(owner->client, &own_terms, 1);
    everyone = ngx_http_ag_store_key(all_terms, ag_countof(all_terms));

    if (!ag_bucket_take(table, client, &own, 1, now, &debt)) {
        return NGX_HTTP_AG_SANDBOX_TOO_MANY;
    }

    if (!ag_bucket_take(table, everyone, &all, 1, now, &debt)) {
        ag_bucket_give_back(table, client, &own, 1, now);
        return NGX_HTTP_AG_SANDBOX_FULL;
    }

    (void) ag_table_add(table, &entry, 0, now);

    return NGX_HTTP_AG_SANDBOX_NEW;
}


static ngx_int_t
ngx_http_ag_sandbox_derive(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_sandbox_t           *sandbox = rq->sandbox;
    ngx_http_ag_sandbox_owner_t      owner;
    ngx_http_ag_sandbox_main_conf_t *mcf;

    mcf = ngx_http_get_module_main_conf(rq->r, ngx_http_ag_sandbox_module);

    if (ngx_http_ag_sandbox_owner(rq, &mcf->names, &owner) != NGX_OK) {
        return NGX_ERROR;
    }

    sandbox->name = ngx_http_ag_sandbox_make_name(&owner.id);

    ngx_http_ag_store_lock();
    sandbox->result = ngx_http_ag_sandbox_admit_here(sandbox->conf, &owner);
    ngx_http_ag_store_unlock();

    return NGX_OK;
}


static bool
ngx_http_ag_sandbox_read_name(const redisReply           *reply,
                              ngx_http_ag_sandbox_name_t *name)
{
    if (reply->type != REDIS_REPLY_STRING || reply->len != sizeof(name->text)) {
        return false;
    }

    ngx_memcpy(name->text, reply->str, sizeof(name->text));

    return true;
}


static void
ngx_http_ag_sandbox_told(void *data, const redisReply *reply)
{
    ngx_http_ag_sandbox_t *sandbox = data;

    ngx_http_ag_sandbox_result_t result = NGX_HTTP_AG_SANDBOX_NEW;

    if (sandbox->state != NGX_HTTP_AG_SANDBOX_ASKING) {
        return;
    }

    sandbox->state = NGX_HTTP_AG_SANDBOX_NAMED;
    ngx_http_ag_wake(&sandbox->waiter);

    if (reply == NULL || reply->elements == 0) {
        return;
    }

    while (result < NGX_HTTP_AG_SANDBOX_UNAVAILABLE
           && !ag_str_equal(ngx_ag_redis_text(reply->element[0]),
                            ngx_http_ag_sandbox_results[result]))
    {
        result++;
    }

    if (result >= NGX_HTTP_AG_SANDBOX_TOO_MANY) {
        sandbox->result = result;

    } else if (reply->elements == 3
               && ngx_http_ag_sandbox_read_name(reply->element[1],
                                                &sandbox->name))
    {
        sandbox->result = result;
        sandbox->has_parent =
            ngx_http_ag_sandbox_read_name(reply->element[2], &sandbox->parent);
    }
}


static ngx_int_t
ngx_http_ag_sandbox_ask(ngx_http_ag_request_t *rq)
{
    u_char                            numbers[3][NGX_INT64_LEN];
    ag_str_t                          label;
    ngx_ag_redis_call_t               call;
    ngx_http_ag_sandbox_t            *sandbox = rq->sandbox;
    ngx_http_ag_registry_room_t       room;
    ngx_http_ag_sandbox_owner_t       owner;
    const ngx_http_ag_sandbox_conf_t *conf = sandbox->conf;

    if (ngx_http_ag_sandbox_owner(rq, &ngx_http_ag_fleet.names, &owner)
        != NGX_OK) {
        return NGX_ERROR;
    }

    label = ngx_http_ag_registry_seal(rq->r->pool, &owner);
    if (label.len == 0) {
        return NGX_ERROR;
    }

    sandbox->name = ngx_http_ag_sandbox_make_name(NULL);

    const ag_str_t args[] = {
        ag_string("use"),
        ag_str(&owner.id, sizeof(owner.id)),
        ag_str(&owner.client, sizeof(owner.client)),
        ngx_http_ag_sandbox_text(&sandbox->name),
        label,
        ngx_http_ag_registry_number(numbers[0], conf->ttl),
        ngx_http_ag_registry_number(numbers[1], conf->max),
        ngx_http_ag_registry_number(numbers[2], conf->per_client),
    };

    call = ngx_http_ag_registry_call(&room, args, ag_countof(args));
    call.handler = ngx_http_ag_sandbox_told;
    call.data = sandbox;

    if (ngx_http_ag_fleet_call(rq, ngx_http_ag_fleet.redis, &call) != NGX_OK) {
        return NGX_OK;
    }

    sandbox->state = NGX_HTTP_AG_SANDBOX_ASKING;

    return ngx_http_ag_park_for_redis(rq, &sandbox->waiter,
                                      NGX_HTTP_AG_BACKSTOP);
}


/* As a step.  It leaves a result, unless it has parked the request. */
static ngx_int_t
ngx_http_ag_sandbox_look_up(ngx_http_ag_request_t *rq)
{
    ngx_int_t              rc;
    ngx_http_ag_sandbox_t *sandbox = rq->sandbox;

    if (sandbox->conf->ttl == 0) {
        sandbox->name = ngx_http_ag_sandbox_make_name(NULL);
        sandbox->result = NGX_HTTP_AG_SANDBOX_EPHEMERAL;
        return NGX_OK;
    }

    if (ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_NONE) {
        return ngx_http_ag_sandbox_derive(rq);
    }

    /* Any name but the right one would part the owner from its state. */
    sandbox->result = NGX_HTTP_AG_SANDBOX_UNAVAILABLE;

    rc = ngx_http_ag_fleet_await(rq);

    return (rc == NGX_OK && ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_JOINED)
               ? ngx_http_ag_sandbox_ask(rq)
               : rc;
}


static ngx_int_t
ngx_http_ag_sandbox_conclude(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_sandbox_t *sandbox = rq->sandbox;

    static time_t warned;

    sandbox->state = NGX_HTTP_AG_SANDBOX_NAMED;
    sandbox->location = rq->demand->sandbox;

    ngx_http_ag_count(&ngx_http_ag_sandbox_requests, sandbox->result, 0, 0);

    switch (sandbox->result) {

    case NGX_HTTP_AG_SANDBOX_NEW:
    case NGX_HTTP_AG_SANDBOX_RESUMED:
        rq->sandbox_name = ngx_http_ag_sandbox_text(&sandbox->name);
        return NGX_OK;

    case NGX_HTTP_AG_SANDBOX_EPHEMERAL:
        /* A retry has another name, and must yet find its idempotency key. */
        rq->sandbox_name = ag_literal("ephemeral");
        return NGX_OK;

    case NGX_HTTP_AG_SANDBOX_TOO_MANY:
        return ngx_http_ag_refuse(rq, &ngx_http_ag_sandbox_too_many);

    case NGX_HTTP_AG_SANDBOX_FULL:
        if (ngx_http_ag_warning_due(&warned)) {
            ngx_log_error(NGX_LOG_ERR, ngx_http_ag_error_log(rq->r), 0,
                          "agent guard: no room for another sandbox; raise "
                          "max= or shorten ttl= of \"agent_sandbox\"");
        }

        return ngx_http_ag_refuse(rq, &ngx_http_ag_sandbox_full);

    default:
        return ngx_http_ag_refuse(rq, &ngx_http_ag_sandbox_unavailable);
    }
}


ngx_int_t
ngx_http_ag_sandbox_name(ngx_http_ag_request_t *rq)
{
    ngx_int_t rc = NGX_OK;

    if (!ngx_http_ag_sandbox_is_due(rq) || rq->sandbox_name.len
        || ngx_http_ag_sandbox_is_too_late(rq))
    {
        return NGX_OK;
    }

    if (rq->sandbox == NULL) {
        rc = ngx_http_ag_sandbox_create(rq,
                                        ngx_http_ag_sandbox_own_settings(rq));
    }

    if (rc == NGX_OK && rq->sandbox->state == NGX_HTTP_AG_SANDBOX_UNNAMED) {
        rc = ngx_http_ag_sandbox_look_up(rq);
    }

    return rc == NGX_OK ? ngx_http_ag_sandbox_conclude(rq) : rc;
}
