#include "http/steps.h"
#include "http/admin/admin.h"
#include "http/approval/approval.h"
#include "http/body.h"
#include "http/caller.h"
#include "http/challenge/challenge.h"
#include "http/conf.h"
#include "http/idempotency/idempotency.h"
#include "http/identity/identity.h"
#include "http/limit/limit.h"
#include "http/lockdown/lockdown.h"
#include "http/log/log.h"
#include "http/policy/policy.h"
#include "http/refusal.h"
#include "http/reservation/reservation.h"
#include "http/sandbox/sandbox.h"
#include "http/status/status.h"


/* With the loops unrolled, each list of steps compiles to plain calls. */
#define ngx_http_ag_unfolded ngx_inline __attribute__((always_inline))

#define NGX_HTTP_AG_FOR_ALL 0

/* Whatever asks who the caller is, or whether nginx has authenticated it. */
#define NGX_HTTP_AG_FOR_ANY_CALLER                                             \
    (NGX_HTTP_AG_FOR_ADMIN | NGX_HTTP_AG_FOR_APPROVAL | NGX_HTTP_AG_FOR_CALLER \
     | NGX_HTTP_AG_FOR_IDEMPOTENCY | NGX_HTTP_AG_FOR_LIMITS                    \
     | NGX_HTTP_AG_FOR_LOG | NGX_HTTP_AG_FOR_SANDBOX)

#define NGX_HTTP_AG_FOR_RESERVING                                              \
    (NGX_HTTP_AG_FOR_APPROVAL | NGX_HTTP_AG_FOR_IDEMPOTENCY                    \
     | NGX_HTTP_AG_FOR_SIGNATURE)

typedef struct {
    ngx_http_ag_step_pt take;

    enum {
        NGX_HTTP_AG_ALWAYS = 0,
        NGX_HTTP_AG_GUARDED /* as "agent_guard" says: on, dry or not at all */
    } when;

    unsigned needs; /* it is skipped unless the request has one of these */
} ngx_http_ag_step_t;


static ngx_int_t
ngx_http_ag_identify_for_selectors(ngx_http_ag_request_t *rq)
{
    return (ngx_http_ag_idempotency_needs_identity(rq)
            || ngx_http_ag_log_needs_identity(rq))
               ? ngx_http_ag_identify(rq)
               : NGX_OK;
}


/*
 * A paused request holds no key, so that a retry can join it and a crash leaves
 * no outcome in doubt.  It claims the key again when it wakes.
 */
static ngx_int_t
ngx_http_ag_await_approval(ngx_http_ag_request_t *rq)
{
    ngx_int_t rc = ngx_http_ag_approval_await(rq);

    if (rc == NGX_BUSY) {
        ngx_http_ag_idempotency_withdraw(rq);
        return NGX_AGAIN;
    }

    return rc;
}


/*
 * nginx refuses a body as too large before its location has had a step, and a
 * named error page would be sent the write that the rules there have not seen.
 */
static ngx_int_t
ngx_http_ag_disarm_oversized(ngx_http_ag_request_t *rq)
{
    bool                    first = !rq->located;
    ngx_table_elt_t        *length = rq->r->headers_in.content_length;
    ngx_http_ag_srv_conf_t *scf;

    scf = ngx_http_get_module_srv_conf(rq->r, ngx_http_agent_guard_module);
    rq->located = true;

    if (first && rq->r->expect_tested && rq->subject.write && length
        && scf->max_body
        && ngx_atoof(length->value.data, length->value.len) > scf->max_body)
    {
        return ngx_http_ag_body_drop_write(rq->r);
    }

    return NGX_OK;
}


/* Before the server's own "if" and "rewrite", which may ask who it is. */
static const ngx_http_ag_step_t ngx_http_ag_server_steps[] = {
    { ngx_http_ag_log_hush, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_LOG },
    { ngx_http_ag_identify, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_ALL },
    { ngx_http_ag_challenge_redeem, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_CHALLENGE },
    { ngx_http_ag_approval_poll, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_APPROVAL },
};

/*
 * In every location on the way, before its "return" or "rewrite" can end it.
 * Not in the access phase, whose refusals "satisfy any" overrides.
 */
static const ngx_http_ag_step_t ngx_http_ag_location_steps[] = {
    { ngx_http_ag_disarm_oversized, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_OVERSIZED },
    { ngx_http_ag_log_collect, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_LOG },
    { ngx_http_ag_caller_collect, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_ANY_CALLER },
    { ngx_http_ag_identify, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_ALL },
    { ngx_http_ag_idempotency_collect, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_IDEMPOTENCY },
    { ngx_http_ag_identify_for_selectors, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_IDEMPOTENCY | NGX_HTTP_AG_FOR_LOG },
    { ngx_http_ag_challenge_read_pass, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_CHALLENGE },
    { ngx_http_ag_judge, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_ALL },
    { ngx_http_ag_lockdown_check, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_ALL },
    { ngx_http_ag_challenge, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_CHALLENGE },
    { ngx_http_ag_approval_collect, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_APPROVAL },
    { ngx_http_ag_sandbox_collect, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_SANDBOX },
    { ngx_http_ag_limit_collect, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_LIMITS },
};

/* Before nginx's own checks, to spare them a client's guessing. */
static const ngx_http_ag_step_t ngx_http_ag_preaccess_steps[] = {
    { ngx_http_ag_limit_addresses, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_LIMITS },
    { ngx_http_ag_caller_screen, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_ANY_CALLER },
};

/*
 * After nginx's authentication and "try_files"; before "mirror".  The key comes
 * before the nonces, for a retry under its own key is no replay.
 */
static const ngx_http_ag_step_t ngx_http_ag_forward_steps[] = {
    { ngx_http_ag_caller_admit, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_ANY_CALLER },
    { ngx_http_ag_judge_conditions, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_CONDITIONS },
    { ngx_http_ag_lockdown_check_caller, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_ALL },
    { ngx_http_ag_challenge, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_CHALLENGE },
    { ngx_http_ag_limit_charge, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_LIMITS },
    { ngx_http_ag_admin_admit, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_ADMIN },
    { ngx_http_ag_log_read_body, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_LOG },
    { ngx_http_ag_check_digests, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_SIGNATURE },
    { ngx_http_ag_sandbox_name, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_SANDBOX },
    { ngx_http_ag_idempotency_claim, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_IDEMPOTENCY },
    { ngx_http_ag_gather_nonces, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_SIGNATURE },
    { ngx_http_ag_await_approval, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_APPROVAL },
    { ngx_http_ag_reserve, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_RESERVING },
    { ngx_http_ag_sandbox_enter, NGX_HTTP_AG_GUARDED, NGX_HTTP_AG_FOR_SANDBOX },
    { ngx_http_ag_idempotency_forward, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_IDEMPOTENCY },
    { ngx_http_ag_approval_forward, NGX_HTTP_AG_GUARDED,
      NGX_HTTP_AG_FOR_APPROVAL },
    { ngx_http_ag_log_intent, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_LOG | NGX_HTTP_AG_FOR_ADMIN },
    { ngx_http_ag_admin_act, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_ADMIN },
};

/*
 * Once, as the answer is about to leave, for the client may retry on another
 * worker the moment it has it; or else as the request ends.  These never wait.
 */
static const ngx_http_ag_step_t ngx_http_ag_settle_steps[] = {
    { ngx_http_ag_reservation_settle, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_RESERVING },
    { ngx_http_ag_limit_settle, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_LIMITS },
    { ngx_http_ag_count_identity, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_ALL },
    { ngx_http_ag_count_verdict, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_ALL },
    { ngx_http_ag_count_idempotency, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_IDEMPOTENCY },
    { ngx_http_ag_count_approval, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_APPROVAL },
    { ngx_http_ag_count_traffic, NGX_HTTP_AG_ALWAYS, NGX_HTTP_AG_FOR_ADMIN },
};

/* On the response's headers.  Nor do these wait. */
static const ngx_http_ag_step_t ngx_http_ag_header_steps[] = {
    { ngx_http_ag_refusal_add_headers, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_ALL },
    { ngx_http_ag_limit_add_headers, NGX_HTTP_AG_ALWAYS,
      NGX_HTTP_AG_FOR_LIMITS },
};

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


static ngx_int_t
ngx_http_ag_server_handler(ngx_http_request_t *r)
{
    return ngx_http_ag_steps_enter(r, ngx_http_ag_server_steps,
                                   ag_countof(ngx_http_ag_server_steps));
}


static ngx_int_t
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


static ngx_int_t
ngx_http_ag_preaccess_handler(ngx_http_request_t *r)
{
    return ngx_http_ag_steps_continue(r, ngx_http_ag_preaccess_steps,
                                      ag_countof(ngx_http_ag_preaccess_steps));
}


static ngx_int_t
ngx_http_ag_postaccess_handler(ngx_http_request_t *r)
{
    ngx_http_ag_request_t *rq = ngx_http_ag_request_find_own(r);

    if (rq) {
        rq->screening = false;
    }

    return NGX_DECLINED;
}


static ngx_int_t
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


static ngx_int_t
ngx_http_ag_steps_settle(ngx_http_ag_request_t *rq)
{
    if (rq->settled) {
        return NGX_OK;
    }

    rq->settled = true;

    return ngx_http_ag_steps_finish(rq, ngx_http_ag_settle_steps,
                                    ag_countof(ngx_http_ag_settle_steps));
}


static ngx_int_t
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
static ngx_int_t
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
