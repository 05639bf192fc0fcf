/* Zones and limits, as they are configured. */

#ifndef NGX_HTTP_AG_LIMIT_MODULE_H
#define NGX_HTTP_AG_LIMIT_MODULE_H

#include "core/bucket.h"
#include "core/selector.h"
#include "http/metrics.h"


typedef enum {
    NGX_HTTP_AG_KEY_IP = 0,
    NGX_HTTP_AG_KEY_SESSION,
    NGX_HTTP_AG_KEY_ACCOUNT,
    NGX_HTTP_AG_KEY_AGENT,
    NGX_HTTP_AG_KEY_PASS,
    NGX_HTTP_AG_KEY_VALUE
} ngx_http_ag_key_kind_t;

typedef enum {
    NGX_HTTP_AG_LIMIT_PASSED = 0,
    NGX_HTTP_AG_LIMIT_LIMITED,
    NGX_HTTP_AG_LIMIT_UNAVAILABLE,
    NGX_HTTP_AG_LIMIT_RESULTS
} ngx_http_ag_limit_result_t;

/* Where the answer for a zone came from. */
typedef enum {
    NGX_HTTP_AG_BY_MACHINE = 0,
    NGX_HTTP_AG_BY_LEASE,
    NGX_HTTP_AG_BY_REDIS,
    NGX_HTTP_AG_BY_FALLBACK,
    NGX_HTTP_AG_LIMIT_DECIDERS
} ngx_http_ag_limit_decider_t;

typedef struct {
    ngx_http_ag_key_kind_t    kind;
    ngx_http_complex_value_t *value;
    ag_str_t                  text;
    ag_str_t                  scope; /* "zone rate key"; no two are alike */
    ag_table_key_t            seed;  /* of the scope; set in each worker */
} ngx_http_ag_zone_key_t;

typedef struct {
    ag_str_t              name;
    ag_str_t              place;
    ngx_array_t           keys; /* of ngx_http_ag_zone_key_t */
    ag_rate_t             rate;
    ngx_uint_t            deny_on_error;
    bool                  by_address; /* "ip", after only "agent" or "pass" */
    ngx_http_ag_counter_t results;
} ngx_http_ag_zone_t;

typedef struct ngx_http_ag_limit_s ngx_http_ag_limit_t;

struct ngx_http_ag_limit_s {
    ag_selector_t        selector;
    ngx_http_ag_limit_t *next; /* on into the outer blocks */
    ngx_http_ag_zone_t  *zone;
    int64_t              cost;
    ag_str_t             zone_name;
    ag_str_t             place;
};

typedef struct {
    ngx_http_ag_limit_t *first;
    ngx_http_ag_limit_t *last; /* of the block's own */
} ngx_http_ag_limit_loc_conf_t;


extern ngx_module_t   ngx_http_ag_limit_module;
extern const ag_str_t ngx_http_ag_limit_results[NGX_HTTP_AG_LIMIT_RESULTS];
extern ngx_http_ag_counter_t ngx_http_ag_limit_decisions;

#endif /* NGX_HTTP_AG_LIMIT_MODULE_H */
