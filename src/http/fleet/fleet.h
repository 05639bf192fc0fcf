/* What the machines of a site share: a Redis, and a secret. */

#ifndef NGX_HTTP_AG_FLEET_H
#define NGX_HTTP_AG_FLEET_H

#include "core/secret.h"
#include "core/table.h"
#include "http/request.h"
#include "redis/redis.h"


#define NGX_HTTP_AG_MAX_PREFIX 64

/* The prefix, a kind such as "l1:", and 128 bits in base64url. */
#define NGX_HTTP_AG_FLEET_KEY_SIZE (NGX_HTTP_AG_MAX_PREFIX + 4 + 22)

/* Defines a script from the file that "config" makes of a .lua file. */
#define ngx_http_ag_script(bytes)                                              \
    {                                                                          \
        .source = { sizeof(bytes), bytes }                                     \
    }

typedef enum {
    NGX_HTTP_AG_FLEET_NONE = 0, /* there is no "agent_redis" */
    NGX_HTTP_AG_FLEET_ARRIVING, /* the worker has only just started */
    NGX_HTTP_AG_FLEET_UNREACHED,
    NGX_HTTP_AG_FLEET_FOREIGN, /* Redis was filled under another secret */
    NGX_HTTP_AG_FLEET_JOINED   /* though Redis may be away just now */
} ngx_http_ag_fleet_state_t;

typedef struct {
    ngx_http_ag_fleet_state_t state;
    ngx_ag_redis_t           *redis;

    /*
     * Once joined: what keys in Redis are named by.  Redis holds it, sealed by
     * each secret in use, so that names outlast a change of secret.
     */
    ag_secret_t names;
    ag_secret_t body_key; /* from "names", for fingerprints */

    /* For records that must last; NULL unless something keeps them. */
    ngx_ag_redis_t *records;
    ag_secret_t     record_keys[2]; /* from the secret, and from the old one */
} ngx_http_ag_fleet_t;


/* This worker's view. */
extern ngx_http_ag_fleet_t ngx_http_ag_fleet;


/* As a step, before a request uses Redis: holds it while a new worker joins. */
ngx_int_t ngx_http_ag_fleet_await(ngx_http_ag_request_t *rq);

/*
 * Parks a request, as ngx_http_ag_park() does, for a reply that it can do
 * without.  An outage costs all such waits together one "timeout=" at most.
 */
ngx_int_t ngx_http_ag_fleet_wait(ngx_http_ag_request_t *rq, ngx_queue_t *queue);

/*
 * As ngx_ag_redis_call(), but the handler is not called once the request is
 * gone.
 */
ngx_int_t ngx_http_ag_fleet_call(ngx_http_ag_request_t     *rq,
                                 ngx_ag_redis_t            *redis,
                                 const ngx_ag_redis_call_t *call);

/*
 * A hash that says nothing of its parts to one who reads Redis.  Once joined.
 */
ag_table_key_t ngx_http_ag_fleet_hash(const ag_str_t *parts, size_t count);

/* The kind, of up to four bytes, has the version of its values' format. */
ag_str_t ngx_http_ag_fleet_key(u_char      buffer[NGX_HTTP_AG_FLEET_KEY_SIZE],
                               const char *kind, ag_table_key_t hash);

/* The same with a name that is no secret, of up to 22 bytes. */
ag_str_t ngx_http_ag_fleet_plain_key(u_char buffer[NGX_HTTP_AG_FLEET_KEY_SIZE],
                                     const char *kind, ag_str_t name);

/* Whether the keys of one script must lie in one slot. */
bool ngx_http_ag_fleet_is_cluster(void);

/*
 * At load time: that of "agent_secret", else one that is kept in the directory.
 */
bool ngx_http_ag_fleet_secret(ngx_conf_t *cf, const char *directory,
                              ag_secret_t *secret, ag_error_t *error);

/* At load time: records will be kept in Redis, for up to this long. */
void ngx_http_ag_fleet_keep_records(ngx_conf_t *cf, time_t ttl);

/* In a worker: the longest of those times. */
time_t ngx_http_ag_fleet_longest_record(void);

/* Whether there is an "agent_redis", once the http block is read. */
bool ngx_http_ag_fleet_is_configured(ngx_conf_t *cf);

#endif /* NGX_HTTP_AG_FLEET_H */
