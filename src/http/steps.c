#include "http/steps.h"
#include "http/conf.h"
#include "http/step_list.h"


/* With the loops unrolled, each list of steps compiles to plain calls. */
#define ngx_http_ag_unfolded ngx_inline __attribute__((always_inline))

static ngx_http_output_header_filter_pt ngx_http_next_header_filter;


static ngx_http_ag_unfolded bool
ngx_http_ag_step_is_needed(const ngx_http_ag_step_t *step, unsigned needs)
{
    return step->needs == NGX_HTTP_AG_FOR_ALL
           || __builtin_expect((step->needs & needs) != 0, 0);
}


static ngx_http_ag_unfolded ngx_int_t
ngx_http_ag_step_take(ngx_http_ag_request_t *rq, const ngx_http_ag_step_t *step,
                      ngx_http_ag_mode_t mode)
{
    bool      dry;
    ngx_int_t rc;

    mode = (step->when == NGX_HTTP_AG_GUARDED) ? mode : NGX_HTTP_AG_ON;
    dry = (mode == NGX_HTTP_AG_DRY_RUN);

    /* A dry run stops deciding where a real one would have stopped. */
    if (!ngx_http_ag_step_is_needed(step, rq->needs) || mode == NGX_HTTP_AG_OFF
        || (dry && rq->refusal))
    {
        return NGX_OK;
    }

    rc = step->take(rq);

    if (rc != NGX_HTTP_AG_REFUSED) {
        return rc;
    }

    ngx_log_error(NGX_LOG_INFO, ngx_http_ag_error_log(rq->r), 0,
                  "agent guard: %s with \"%s\"",
                  dry ? "would have refused" : "refused", rq->refusal->code);

    return dry ? NGX_OK : rc;
}


/* It would carry the refused request on, method, body and all. */
static ngx_int_t
ngx_http_ag_steps_skip_post_action(ngx_http_request_t *r)
{
    ngx_http_finalize_request(r, NGX_OK);

    return NGX_DONE;
}


/* Gives what a phase handler returns. */
static ngx_http_ag_unfolded ngx_int_t
ngx_http_ag_steps_run(ngx_http_ag_request_t    *rq,
                      const ngx_http_ag_step_t *steps, size_t count,
                      ngx_http_ag_mode_t mode)
{
    size_t    i;
    ngx_int_t rc;

    if (rq->refused) {
        return rq->r->post_action ? ngx_http_ag_steps_skip_post_action(rq->r)
                                  : NGX_DECLINED;
    }

    rq->identified |= (mode != NGX_HTTP_AG_OFF);

    rc = NGX_OK;

#pragma GCC unroll 32
    for (i = 0; i < count; i++) {
        rc = ngx_http_ag_step_take(rq, &steps[i], mode);

        if (rc != NGX_OK) {
            break;
        }
    }

    switch (rc) {

    case NGX_OK:
        return NGX_DECLINED;

    case NGX_AGAIN:
        return NGX_DONE;

    case NGX_ERROR:
        return NGX_HTTP_INTERNAL_SERVER_ERROR;

    case NGX_HTTP_AG_REFUSED:
        ngx_http_finalize_request(rq->r, ngx_http_ag_refusal_send(rq));
        return NGX_DONE;

    default:
        return rc;
    }
}


static bool
ngx_http_ag_steps_apply(ngx_http_request_t *r)
{
    ngx_http_ag_srv_conf_t *scf;

    scf = ngx_http_get_module_srv_conf(r, ngx_http_agent_guard_module);

    return scf->watched && r == r->main;
}


/* The steps that go by the present block's own switch. */
static ngx_http_ag_unfolded ngx_int_t
ngx_http_ag_steps_enter(ngx_http_request_t *r, const ngx_http_ag_step_t *steps,
                        size_t count)
{
    ngx_http_ag_mode_t     mode;
    ngx_http_ag_request_t *rq;

    if (!ngx_http_ag_steps_apply(r)) {
        return NGX_DECLINED;
    }

    /* Even where all is off, to note the path before it changes. */
    rq = ngx_http_ag_request_get(r);
    if (rq == NULL) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    mode = ngx_http_ag_location_mode(r);

    if (steps == ngx_http_ag_location_steps && mode > rq->mode) {
        rq->mode = mode;
        rq->demand = NULL;
    }

    return ngx_http_ag_steps_run(rq, steps, count, mode);
}


ag_hot static ngx_int_t
ngx_http_ag_server_handler(ngx_http_request_t *r)
{
    return ngx_http_ag_steps_enter(r, ngx_http_ag_server_steps,
                                   ag_countof(ngx_http_ag_server_steps));
}


ag_hot static ngx_int_t
ngx_http_ag_location_handler(ngx_http_request_t *r)
{
    return ngx_http_ag_steps_enter(r, ngx_http_ag_location_steps,
                                   ag_countof(ngx_http_ag_location_steps));
}


/* The steps that go by all the locations so far. */
static ngx_http_ag_unfolded ngx_int_t
ngx_http_ag_steps_continue(ngx_http_request_t       *r,
                           const ngx_http_ag_step_t *steps, size_t count)
{
    ngx_http_ag_request_t *rq = ngx_http_ag_request_find_own(r);

    return rq ? ngx_http_ag_steps_run(rq, steps, count, rq->mode)
              : NGX_DECLINED;
}


ag_hot static ngx_int_t
ngx_http_ag_preaccess_handler(ngx_http_request_t *r)
{
    return ngx_http_ag_steps_continue(r, ngx_http_ag_preaccess_steps,
                                      ag_countof(ngx_http_ag_preaccess_steps));
}


ag_hot static ngx_int_t
ngx_http_ag_postaccess_handler(ngx_http_request_t *r)
{
    ngx_http_ag_request_t *rq = ngx_http_ag_request_find_own(r);

    if (rq) {
        rq->screening = false;
    }

    return NGX_DECLINED;
}


ag_hot static ngx_int_t
ngx_http_ag_forward_handler(ngx_http_request_t *r)
{
    ngx_int_t              rc;
    ngx_http_ag_request_t *rq = ngx_http_ag_request_find_own(r);

    if (rq == NULL) {
        return NGX_DECLINED;
    }

    rc = ngx_http_ag_steps_run(rq, ngx_http_ag_forward_steps,
                               ag_countof(ngx_http_ag_forward_steps), rq->mode);

    /* What goes on with a demand still unmet must pass "mirror" by. */
    if (rc == NGX_DECLINED && rq->demand && !rq->demand_met
        && rq->mode == NGX_HTTP_AG_ON)
    {
        return NGX_OK;
    }

    return rc;
}


static ngx_http_ag_unfolded ngx_int_t
ngx_http_ag_steps_finish(ngx_http_ag_request_t    *rq,
                         const ngx_http_ag_step_t *steps, size_t count)
{
    size_t i;

#pragma GCC unroll 32
    for (i = 0; i < count; i++) {
        if (ngx_http_ag_step_is_needed(&steps[i], rq->needs)
            && steps[i].take(rq) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


ag_hot static ngx_int_t
ngx_http_ag_steps_settle(ngx_http_ag_request_t *rq)
{
    if (rq->settled) {
        return NGX_OK;
    }

    rq->settled = true;

    return ngx_http_ag_steps_finish(rq, ngx_http_ag_settle_steps,
                                    ag_countof(ngx_http_ag_settle_steps));
}


ag_hot static ngx_int_t
ngx_http_ag_header_filter(ngx_http_request_t *r)
{
    ngx_http_ag_request_t *rq = ngx_http_ag_request_find_own(r);

    if (rq && ngx_http_ag_judge_answer_is_early(rq)) {
        rq->refused = true;
        rq->answered = true;
        rq->refusal = &ngx_http_ag_denied;

        return ngx_http_filter_finalize_request(r, NULL, NGX_HTTP_FORBIDDEN);
    }

    if (rq
        && (ngx_http_ag_steps_settle(rq) != NGX_OK
            || ngx_http_ag_steps_finish(rq, ngx_http_ag_header_steps,
                                        ag_countof(ngx_http_ag_header_steps))
                   != NGX_OK))
    {
        return NGX_ERROR;
    }

    return ngx_http_next_header_filter(r);
}


/* A request that nginx could not even parse comes here too. */
ag_hot static ngx_int_t
ngx_http_ag_log_handler(ngx_http_request_t *r)
{
    ngx_http_ag_request_t *rq;

    if (!ngx_http_ag_steps_apply(r)) {
        return NGX_OK;
    }

    rq = ngx_http_ag_request_get(r);
    if (rq == NULL) {
        return NGX_ERROR;
    }

    (void) ngx_http_ag_steps_settle(rq);

    return (rq->needs & (NGX_HTTP_AG_FOR_LOG | NGX_HTTP_AG_FOR_ADMIN))
               ? ngx_http_ag_log_outcome(rq)
               : NGX_OK;
}


/* nginx runs a phase's handlers from the last to the first. */
static ngx_int_t
ngx_http_ag_steps_insert(ngx_conf_t *cf, ngx_http_phases phase,
                         ngx_http_handler_pt handler, ngx_uint_t before)
{
    ngx_uint_t                 i;
    ngx_array_t               *handlers;
    ngx_http_handler_pt       *h;
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    handlers = &cmcf->phases[phase].handlers;

    if (ngx_array_push(handlers) == NULL) {
        return NGX_ERROR;
    }

    h = handlers->elts;

    for (i = handlers->nelts - 1; i > before; i--) {
        h[i] = h[i - 1];
    }

    h[i] = handler;

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_steps_init(ngx_conf_t *cf)
{
    ngx_uint_t i, mirror;

    if (!ngx_http_ag_in_use(cf)) {
        return NGX_OK;
    }

    /* The first precontent handlers are mirror's, if built, and try_files'. */
    mirror =
        (ngx_http_ag_conf_find_module(cf, "ngx_http_mirror_module") != NULL);

    const struct {
        ngx_http_phases     phase;
        ngx_http_handler_pt handler;
        ngx_uint_t          before; /* how many of the others it precedes */
        unsigned            needs;
    } hooks[] = {
        { NGX_HTTP_SERVER_REWRITE_PHASE, ngx_http_ag_server_handler,
          NGX_MAX_UINT32_VALUE, NGX_HTTP_AG_FOR_ALL },
        { NGX_HTTP_REWRITE_PHASE, ngx_http_ag_location_handler,
          NGX_MAX_UINT32_VALUE, NGX_HTTP_AG_FOR_ALL },
        { NGX_HTTP_PREACCESS_PHASE, ngx_http_ag_preaccess_handler,
          NGX_MAX_UINT32_VALUE, NGX_HTTP_AG_FOR_ANY_CALLER },
        { NGX_HTTP_PRECONTENT_PHASE, ngx_http_ag_forward_handler, mirror,
          NGX_HTTP_AG_FOR_ALL },
        { NGX_HTTP_PRECONTENT_PHASE, ngx_http_ag_postaccess_handler,
          NGX_MAX_UINT32_VALUE, NGX_HTTP_AG_FOR_ANY_CALLER },
        { NGX_HTTP_LOG_PHASE, ngx_http_ag_log_handler, 0, NGX_HTTP_AG_FOR_ALL },
    };

    for (i = 0; i < ag_countof(hooks); i++) {
        if (hooks[i].needs != NGX_HTTP_AG_FOR_ALL
            && !(hooks[i].needs & ngx_http_ag_main_conf(cf)->needs))
        {
            continue;
        }

        if (ngx_http_ag_steps_insert(cf, hooks[i].phase, hooks[i].handler,
                                     hooks[i].before)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    ngx_http_next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = ngx_http_ag_header_filter;

    return NGX_OK;
}
