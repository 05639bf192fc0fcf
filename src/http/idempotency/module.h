/* What "agent_idempotency" has said. */

#ifndef NGX_HTTP_AG_IDEMPOTENCY_MODULE_H
#define NGX_HTTP_AG_IDEMPOTENCY_MODULE_H

#include "core/selector.h"
#include "http/metrics.h"


#define NGX_HTTP_AG_STATUSES 600

/* From the mildest to the strictest. */
enum {
    NGX_HTTP_AG_ONCE_OFF = 0,
    NGX_HTTP_AG_ONCE_DRY_RUN,
    NGX_HTTP_AG_ONCE_ON,
    NGX_HTTP_AG_ONCE_REQUIRED
};

typedef struct {
    ag_selector_t selector;
    ngx_uint_t    mode;
    bool          of_location;
    ag_str_t      place;

    time_t     ttl;
    time_t     dedupe; /* 0 for none */
    ngx_msec_t wait;
    ngx_uint_t json;
    ngx_uint_t forward_unknown;
    ngx_uint_t mismatch;
    size_t     max_response;
    size_t     max_stored;
    uint8_t    release[NGX_HTTP_AG_STATUSES / 8]; /* a bit for each status */
} ngx_http_ag_once_conf_t;

typedef struct {
    const ngx_http_ag_once_conf_t *settings; /* NULL where nothing is said */
} ngx_http_ag_once_loc_conf_t;


extern ngx_module_t ngx_http_ag_idempotency_module;


static ngx_inline bool
ngx_http_ag_once_releases(const ngx_http_ag_once_conf_t *conf,
                          ngx_uint_t                     status)
{
    return status < NGX_HTTP_AG_STATUSES
           && (conf->release[status / 8] >> status % 8 & 1);
}

#endif /* NGX_HTTP_AG_IDEMPOTENCY_MODULE_H */
