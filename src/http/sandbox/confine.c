/*
 * Takes a request into its sandbox, and keeps it there.  The checks are phase
 * handlers of their own, for they must hold where the steps do not run: in
 * subrequests, under "agent_guard off", and on a refusal's error page.
 */

#include "http/conf.h"
#include "http/refusal.h"
#include "http/sandbox/module.h"
#include "http/sandbox/sandbox.h"


ngx_http_ag_counter_t ngx_http_ag_sandbox_confinements = {
    .name = "agent_guard_sandbox_confined_total",
    .help = "Redirects and subrequests that would have left a sandbox.",
};


static bool
ngx_http_ag_sandbox_is_entered(const ngx_http_ag_request_t *rq)
{
    return rq->sandbox && rq->sandbox->state == NGX_HTTP_AG_SANDBOX_ENTERED;
}


ngx_int_t
ngx_http_ag_sandbox_enter(ngx_http_ag_request_t *rq)
{
    ngx_str_t           location;
    ngx_http_request_t *r = rq->r;

    if (rq->sandbox_name.len == 0 || ngx_http_ag_sandbox_is_entered(rq)
        || ngx_http_ag_sandbox_is_too_late(rq))
    {
        return NGX_OK;
    }

    rq->demand_met = true;
    rq->sandbox->state = NGX_HTTP_AG_SANDBOX_ENTERED;

    location = ngx_http_ag_ngx_str(rq->sandbox->location);

    ngx_http_finalize_request(r, ngx_http_named_location(r, &location));

    return NGX_AGAIN;
}


/* The state of a request that must be kept from where it is now; or NULL. */
static ngx_http_ag_request_t *
ngx_http_ag_sandbox_find_stray(ngx_http_request_t *r)
{
    ngx_http_ag_request_t          *rq;
    ngx_http_ag_sandbox_loc_conf_t *lcf;

    rq = r->internal ? ngx_http_ag_request_find(r) : NULL;

    if (rq == NULL) {
        return NULL;
    }

    lcf = ngx_http_get_module_loc_conf(r, ngx_http_ag_sandbox_module);

    if (lcf->safe) {
        return NULL;
    }

    if (ngx_http_ag_sandbox_is_entered(rq)) {
        return ag_str_equal(lcf->location, rq->sandbox->location) ? NULL : rq;
    }

    /*
     * Any other is still on its way in.  Its subrequests are not, and a replay
     * of the copy's answer may make some without ever entering.
     */
    return (ngx_http_ag_sandbox_is_due(rq)
            && (r != r->main || ngx_http_ag_sandbox_is_too_late(rq)))
               ? rq
               : NULL;
}


/* Whether it runs beside or after the one that answers the client. */
static bool
ngx_http_ag_sandbox_is_aside(const ngx_http_request_t *r)
{
    return r != r->main || r->post_action;
}


/* Whether it is a subrequest that the access phase waits for. */
static bool
ngx_http_ag_sandbox_authenticates(ngx_http_request_t *r)
{
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_get_module_main_conf(r, ngx_http_core_module);

    return !r->background
           && cmcf->phase_engine.handlers[r->main->phase_handler].checker
                  == ngx_http_core_access_phase;
}


/* That of the failure for which nginx has left the sandbox, if one is known. */
static ngx_uint_t
ngx_http_ag_sandbox_status(const ngx_http_ag_request_t *rq)
{
    const ngx_http_upstream_t *u = rq->r->upstream;

    if (rq->r->err_status >= NGX_HTTP_BAD_REQUEST) {
        return rq->r->err_status;
    }

    if (u && u->state && u->state->status >= NGX_HTTP_BAD_REQUEST) {
        return u->state->status;
    }

    return rq->rejected ? NGX_HTTP_FORBIDDEN : NGX_HTTP_BAD_GATEWAY;
}


/* Gives what a phase handler returns. */
static ngx_int_t
ngx_http_ag_sandbox_turn_back(ngx_http_request_t *r, ngx_http_ag_request_t *rq)
{
    ngx_http_ag_refusal_t    *refusal;
    ngx_http_core_loc_conf_t *clcf;

    static time_t warned;

    ngx_http_ag_count(&ngx_http_ag_sandbox_confinements, 0, 0, 0);

    if (ngx_http_ag_warning_due(&warned)) {
        clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

        ngx_log_error(NGX_LOG_WARN, ngx_http_ag_error_log(r), 0,
                      "agent guard: kept a sandboxed request out of location "
                      "\"%V\"; if that leads to nothing of production's, give "
                      "it \"agent_sandbox_safe on\"",
                      &clcf->name);
    }

    /* Another error page could only lead here again. */
    r->error_page = 1;

    if (ngx_http_ag_sandbox_is_aside(r)) {
        return r->main->header_sent ? NGX_HTTP_NO_CONTENT : NGX_HTTP_FORBIDDEN;
    }

    if (!rq->refused) {
        refusal = ngx_palloc(r->pool, sizeof(ngx_http_ag_refusal_t));
        if (refusal == NULL) {
            return NGX_HTTP_INTERNAL_SERVER_ERROR;
        }

        *refusal = (ngx_http_ag_refusal_t){
            .status = ngx_http_ag_sandbox_status(rq),
            .code = "sandbox_confined",
            .title = "Request Failed",
            .detail = "The request was not served, and it may not be passed on "
                      "outside its sandbox.",
        };

        rq->refusal = refusal;
    }

    ngx_http_finalize_request(r, ngx_http_ag_refusal_send(rq));

    return NGX_DONE;
}


/* Before the location's "return" and "rewrite". */
static ngx_int_t
ngx_http_ag_sandbox_location_handler(ngx_http_request_t *r)
{
    ngx_http_ag_request_t *rq = ngx_http_ag_sandbox_find_stray(r);

    if (rq == NULL) {
        return NGX_DECLINED;
    }

    /* An error page is judged below, once it has had its chance to "return". */
    if (ngx_http_ag_sandbox_is_aside(r)
            ? ngx_http_ag_sandbox_authenticates(r)
            : (rq->screening || ngx_http_ag_sandbox_is_too_late(rq)))
    {
        return NGX_DECLINED;
    }

    return ngx_http_ag_sandbox_turn_back(r, rq);
}


/* An error page may be a file, but nothing that acts on the request. */
static ngx_int_t
ngx_http_ag_sandbox_content_handler(ngx_http_request_t *r)
{
    ngx_http_ag_request_t *rq;

    rq = (r == r->main) ? ngx_http_ag_sandbox_find_stray(r) : NULL;

    if (rq == NULL
        || (r->content_handler == NULL
            && (r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))
            && (rq->refused || r->err_status >= NGX_HTTP_BAD_REQUEST)))
    {
        return NGX_DECLINED;
    }

    return ngx_http_ag_sandbox_turn_back(r, rq);
}


/* The last handler to be added to a phase is the first to run. */
ngx_int_t
ngx_http_ag_sandbox_add_confinement(ngx_conf_t *cf)
{
    ngx_http_handler_pt       *location, *content;
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);

    location = ngx_array_push(&cmcf->phases[NGX_HTTP_REWRITE_PHASE].handlers);
    content = ngx_array_push(&cmcf->phases[NGX_HTTP_PRECONTENT_PHASE].handlers);

    if (location == NULL || content == NULL) {
        return NGX_ERROR;
    }

    *location = ngx_http_ag_sandbox_location_handler;
    *content = ngx_http_ag_sandbox_content_handler;

    return NGX_OK;
}


/*
 * A cache or store that the location inherits is production's.  Each of these
 * modules begins its configuration with that of its upstream.
 */
void
ngx_http_ag_sandbox_stop_caching(ngx_conf_t *cf)
{
    size_t                    i;
    ngx_module_t             *module;
    ngx_http_conf_ctx_t      *ctx = cf->ctx;
    ngx_http_upstream_conf_t *conf;

    static const char *modules[] = { "ngx_http_proxy_module",
                                     "ngx_http_fastcgi_module",
                                     "ngx_http_uwsgi_module",
                                     "ngx_http_scgi_module" };

    for (i = 0; i < ag_countof(modules); i++) {
        module = ngx_http_ag_conf_find_module(cf, modules[i]);

        if (module) {
            conf = ctx->loc_conf[module->ctx_index];
            conf->store = 0;
#if (NGX_HTTP_CACHE)
            conf->cache = 0;
#endif
        }
    }
}
