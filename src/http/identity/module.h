/* The configuration of identification, and its state in a request. */

#ifndef NGX_HTTP_AG_IDENTITY_MODULE_H
#define NGX_HTTP_AG_IDENTITY_MODULE_H

#include "http/identity/client_address.h"
#include "http/identity/crawler_addresses.h"
#include "http/identity/signatures.h"


enum {
    NGX_HTTP_AG_REPLAY_OFF = 0,
    NGX_HTTP_AG_REPLAY_WRITES,
    NGX_HTTP_AG_REPLAY_ALL
};

typedef struct {
    ngx_uint_t             open_discovery;
    ngx_http_ag_realip_t   realip;
    ngx_http_ag_crawlers_t crawlers;
} ngx_http_ag_identity_main_conf_t;

typedef struct {
    time_t                    max_age;
    time_t                    skew;
    ngx_http_complex_value_t *scheme; /* NULL for https */
    ngx_uint_t                replay;
    ngx_array_t               names; /* of ngx_http_server_name_t */
    bool                      given;
} ngx_http_ag_identity_srv_conf_t;

struct ngx_http_ag_identity_s {
    ngx_http_ag_client_t     client;
    ag_user_agent_t          user_agent;
    ngx_http_ag_signatures_t signatures;
    ngx_msec_t               deadline; /* for all waiting together */
    ag_reason_t              reason;   /* AG_REASON_NONE until it is known */

    bool signatures_due;
    bool digests_checked;
    bool nonces_gathered;
};


extern ngx_module_t ngx_http_ag_identity_module;


ngx_int_t ngx_http_ag_identity_add_metrics(ngx_conf_t *cf);

#endif /* NGX_HTTP_AG_IDENTITY_MODULE_H */
