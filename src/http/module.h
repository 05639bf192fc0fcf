/* The "agent_guard" switch, and what the capabilities have in common. */

#ifndef NGX_HTTP_AG_MODULE_H
#define NGX_HTTP_AG_MODULE_H

#include "core/rules.h"
#include "http/bridge.h"


typedef enum {
    NGX_HTTP_AG_OFF = 0,
    NGX_HTTP_AG_DRY_RUN,
    NGX_HTTP_AG_ON
} ngx_http_ag_mode_t;

/* What a request may need steps for, beyond its identity and the rules. */
enum {
    NGX_HTTP_AG_FOR_ADMIN = 1 << 0,
    NGX_HTTP_AG_FOR_APPROVAL = 1 << 1,
    NGX_HTTP_AG_FOR_CALLER = 1 << 2,
    NGX_HTTP_AG_FOR_CHALLENGE = 1 << 3,
    NGX_HTTP_AG_FOR_CONDITIONS = 1 << 4,
    NGX_HTTP_AG_FOR_IDEMPOTENCY = 1 << 5,
    NGX_HTTP_AG_FOR_LIMITS = 1 << 6,
    NGX_HTTP_AG_FOR_LOG = 1 << 7,
    NGX_HTTP_AG_FOR_SANDBOX = 1 << 8,
    NGX_HTTP_AG_FOR_SECURITY_TXT = 1 << 9,
    NGX_HTTP_AG_FOR_OVERSIZED = 1 << 10,

    /* The others follow from the configuration. */
    NGX_HTTP_AG_FOR_SIGNATURE = 1 << 11
};

typedef struct {
    unsigned     needs;
    ag_catalog_t catalog;
    ngx_array_t  rules;       /* of ag_rule_t *: those of every block */
    ag_str_t     switched_on; /* file:line of the first switch; may be empty */
    bool         in_use;
    bool         identifies; /* so lists and keys are needed */
    ngx_int_t    request_id; /* the index of $request_id */
} ngx_http_ag_main_conf_t;

typedef struct {
    bool watched; /* something is on, here or in one of its locations */

    /* The least of its guarded blocks that may send 413 to a named location. */
    off_t max_body;
} ngx_http_ag_srv_conf_t;

typedef struct {
    ngx_uint_t          mode;
    ngx_http_handler_pt own; /* that of "agent_admin" or "agent_metrics" */
} ngx_http_ag_loc_conf_t;


extern ngx_module_t ngx_http_agent_guard_module;


static ngx_inline ngx_http_ag_main_conf_t *
ngx_http_ag_main_conf(ngx_conf_t *cf)
{
    return ngx_http_conf_get_module_main_conf(cf, ngx_http_agent_guard_module);
}


/* A configuration that is off everywhere maps no memory and fetches nothing. */
static ngx_inline bool
ngx_http_ag_in_use(ngx_conf_t *cf)
{
    return ngx_http_ag_main_conf(cf)->in_use;
}


/* For a directive that switches something on. */
static ngx_inline void
ngx_http_ag_use(ngx_conf_t *cf, bool identifies)
{
    ngx_http_ag_main_conf(cf)->in_use = true;
    ngx_http_ag_main_conf(cf)->identifies |= identifies;
}


/* For a directive whose steps would be skipped otherwise. */
static ngx_inline void
ngx_http_ag_need(ngx_conf_t *cf, unsigned needs)
{
    ngx_http_ag_main_conf(cf)->needs |= needs;
}


/* As a block in which something is on is merged. */
static ngx_inline void
ngx_http_ag_watch_server(ngx_conf_t *cf)
{
    ngx_http_ag_srv_conf_t *scf;

    scf = ngx_http_conf_get_module_srv_conf(cf, ngx_http_agent_guard_module);
    scf->watched = true;
}


/* What "agent_guard" says in the request's present location. */
static ngx_inline ngx_http_ag_mode_t
ngx_http_ag_location_mode(ngx_http_request_t *r)
{
    ngx_http_ag_loc_conf_t *lcf;

    lcf = ngx_http_get_module_loc_conf(r, ngx_http_agent_guard_module);

    return lcf->mode;
}


/* Whether the module itself serves the present location. */
static ngx_inline bool
ngx_http_ag_location_is_own(ngx_http_request_t *r)
{
    ngx_http_ag_loc_conf_t *lcf;

    lcf = ngx_http_get_module_loc_conf(r, ngx_http_agent_guard_module);

    return lcf->own && lcf->own == r->content_handler;
}


/* For a directive that makes it so.  Gives what a directive does. */
char *ngx_http_ag_own_location(ngx_conf_t *cf, ngx_http_handler_pt handler);

/* The first rule with the action, once the http block is read; or NULL. */
const ag_rule_t *ngx_http_ag_find_rule(ngx_conf_t *cf, ag_action_t action);

#endif /* NGX_HTTP_AG_MODULE_H */
