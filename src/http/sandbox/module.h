/* What the files of the sandbox share. */

#ifndef NGX_HTTP_AG_SANDBOX_MODULE_H
#define NGX_HTTP_AG_SANDBOX_MODULE_H

#include "core/secret.h"
#include "http/metrics.h"
#include "http/request.h"


/* "sb" and 96 bits in hexadecimal: fit for a file, a schema or a DNS label. */
#define NGX_HTTP_AG_SANDBOX_NAME_BYTES 12
#define NGX_HTTP_AG_SANDBOX_NAME_LEN   (2 + 2 * NGX_HTTP_AG_SANDBOX_NAME_BYTES)

typedef enum {
    NGX_HTTP_AG_SANDBOX_NEW = 0,
    NGX_HTTP_AG_SANDBOX_RESUMED,
    NGX_HTTP_AG_SANDBOX_EPHEMERAL,
    NGX_HTTP_AG_SANDBOX_TOO_MANY,
    NGX_HTTP_AG_SANDBOX_FULL,
    NGX_HTTP_AG_SANDBOX_UNAVAILABLE,
    NGX_HTTP_AG_SANDBOX_RESULTS
} ngx_http_ag_sandbox_result_t;

/* One "agent_sandbox". */
typedef struct {
    time_t     ttl; /* 0 for "ephemeral" */
    ngx_uint_t max;
    ngx_uint_t per_client;
    bool       of_location;
} ngx_http_ag_sandbox_conf_t;

typedef struct {
    const ngx_http_ag_sandbox_conf_t *settings;
    ngx_flag_t                        safe;

    /* The named location that this block is, or is an "if" of; or empty. */
    ag_str_t location;
} ngx_http_ag_sandbox_loc_conf_t;

typedef struct {
    bool        in_use;
    ag_secret_t names; /* without Redis: what they derive from */
} ngx_http_ag_sandbox_main_conf_t;

typedef struct {
    u_char text[NGX_HTTP_AG_SANDBOX_NAME_LEN];
} ngx_http_ag_sandbox_name_t;

struct ngx_http_ag_sandbox_s {
    const ngx_http_ag_sandbox_conf_t *conf;

    enum {
        NGX_HTTP_AG_SANDBOX_UNNAMED = 0,
        NGX_HTTP_AG_SANDBOX_ASKING,
        NGX_HTTP_AG_SANDBOX_NAMED,
        NGX_HTTP_AG_SANDBOX_ENTERED
    } state;

    ngx_http_ag_sandbox_result_t result;
    ngx_queue_t                  waiter;

    ag_str_t                   location; /* once it is named */
    ngx_http_ag_sandbox_name_t name;
    ngx_http_ag_sandbox_name_t parent;
    bool                       has_parent;
};


extern ngx_module_t ngx_http_ag_sandbox_module;

extern const ag_str_t ngx_http_ag_sandbox_results[NGX_HTTP_AG_SANDBOX_RESULTS];

extern ngx_http_ag_counter_t ngx_http_ag_sandbox_requests;
extern ngx_http_ag_counter_t ngx_http_ag_sandbox_confinements;


static ngx_inline ag_str_t
ngx_http_ag_sandbox_text(const ngx_http_ag_sandbox_name_t *name)
{
    return ag_str(name->text, sizeof(name->text));
}


/* Not in a dry run, which diverts nothing. */
static ngx_inline bool
ngx_http_ag_sandbox_is_due(const ngx_http_ag_request_t *rq)
{
    return ngx_http_ag_request_needs(rq, AG_ACTION_SANDBOX)
           && rq->mode == NGX_HTTP_AG_ON;
}


/*
 * Whether only an error page or a "post_action" is left of the request.  To
 * enter now would take it past an authentication that has not let it pass.
 */
static ngx_inline bool
ngx_http_ag_sandbox_is_too_late(const ngx_http_ag_request_t *rq)
{
    return rq->refused || rq->rejected || rq->r->post_action
           || rq->r->err_status >= NGX_HTTP_BAD_REQUEST;
}


/* Of NGX_HTTP_AG_SANDBOX_NAME_BYTES; with NULL, of random ones. */
ngx_http_ag_sandbox_name_t ngx_http_ag_sandbox_make_name(const void *bytes);

/* At load time. */
ngx_int_t ngx_http_ag_sandbox_add_routes(ngx_conf_t *cf);
ngx_int_t ngx_http_ag_sandbox_add_confinement(ngx_conf_t *cf);

/* As a sandbox's location is merged. */
void ngx_http_ag_sandbox_stop_caching(ngx_conf_t *cf);

#endif /* NGX_HTTP_AG_SANDBOX_MODULE_H */
