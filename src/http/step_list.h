/* The steps of a request, in order.  For steps.c alone, which runs them. */

#ifndef NGX_HTTP_AG_STEP_LIST_H
#define NGX_HTTP_AG_STEP_LIST_H

#include "http/admin/admin.h"
#include "http/approval/approval.h"
#include "http/caller.h"
#include "http/challenge/challenge.h"
#include "http/idempotency/idempotency.h"
#include "http/identity/identity.h"
#include "http/limit/limit.h"
#include "http/lockdown/lockdown.h"
#include "http/log/log.h"
#include "http/oversized.h"
#include "http/policy/policy.h"
#include "http/refusal.h"
#include "http/reservation/reservation.h"
#include "http/sandbox/sandbox.h"
#include "http/status/status.h"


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

#endif /* NGX_HTTP_AG_STEP_LIST_H */
