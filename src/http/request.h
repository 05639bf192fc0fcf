/* What the module keeps of a request, through every internal redirect. */

#ifndef NGX_HTTP_AG_REQUEST_H
#define NGX_HTTP_AG_REQUEST_H

#include "core/rules.h"
#include "http/module.h"


/* Each part's own state is defined in its own files, and is NULL until used. */
typedef struct ngx_http_ag_api_call_s    ngx_http_ag_api_call_t;
typedef struct ngx_http_ag_approval_s    ngx_http_ag_approval_t;
typedef struct ngx_http_ag_challenge_s   ngx_http_ag_challenge_t;
typedef struct ngx_http_ag_sandbox_s     ngx_http_ag_sandbox_t;
typedef struct ngx_http_ag_bill_s        ngx_http_ag_bill_t;
typedef struct ngx_http_ag_caller_s      ngx_http_ag_caller_t;
typedef struct ngx_http_ag_identity_s    ngx_http_ag_identity_t;
typedef struct ngx_http_ag_journal_s     ngx_http_ag_journal_t;
typedef struct ngx_http_ag_judgement_s   ngx_http_ag_judgement_t;
typedef struct ngx_http_ag_once_s        ngx_http_ag_once_t;
typedef struct ngx_http_ag_parking_s     ngx_http_ag_parking_t;
typedef struct ngx_http_ag_refusal_s     ngx_http_ag_refusal_t;
typedef struct ngx_http_ag_reservation_s ngx_http_ag_reservation_t;

typedef struct {
    ngx_http_request_t *r;
    ag_subject_t        subject;
    ag_readings_t       readings;

    unsigned needs; /* NGX_HTTP_AG_FOR_* */

    /* The strictest "agent_guard" of the locations so far. */
    ngx_http_ag_mode_t mode;

    /*
     * The strictest rule so far that asks for a challenge, a sandbox or an
     * approval, among the locations that are in that mode; or NULL.
     */
    const ag_rule_t *demand;

    /* The refusal is the answer; what follows is only its error page. */
    bool refused;

    bool answered;      /* in the application's place, by a refusal or not */
    bool identified;    /* under "agent_guard", so the variables may say */
    bool authenticated; /* nginx's own checks have let it pass */
    bool screening;     /* they have begun, and not yet done so */
    bool rejected;      /* by them: what follows is an error page */
    bool located;       /* for ngx_http_ag_disarm_oversized() */
    bool exempt;
    bool demand_met; /* it has its grant, or is in its sandbox */
    bool settled;

    /* Where the module has had them whole; otherwise NULL. */
    ag_str_t body;
    ag_str_t response_body;

    ag_str_t     sandbox_name; /* empty in production */
    ngx_array_t *change;       /* of ag_field_t: what an admin does; or NULL */

    ngx_msec_t redis_waited;

    const ngx_http_ag_caller_t  *caller;
    const ngx_http_ag_refusal_t *refusal; /* set in a dry run too */

    ngx_http_ag_api_call_t    *api_call;
    ngx_http_ag_approval_t    *approval;
    ngx_http_ag_bill_t        *bill;
    ngx_http_ag_challenge_t   *challenge;
    ngx_http_ag_identity_t    *identity;
    ngx_http_ag_journal_t     *journal;
    ngx_http_ag_judgement_t   *judgement;
    ngx_http_ag_once_t        *once;
    ngx_http_ag_parking_t     *parking;
    ngx_http_ag_reservation_t *reservation;
    ngx_http_ag_sandbox_t     *sandbox;
} ngx_http_ag_request_t;

/*
 * A step answers NGX_OK to go on, NGX_AGAIN once it has parked the request,
 * what ngx_http_ag_refuse() gives it, NGX_ERROR, or a status for nginx to
 * send.  It is entered again after every wait and every internal redirect.
 */
typedef ngx_int_t (*ngx_http_ag_step_pt)(ngx_http_ag_request_t *rq);


/* The main request's, for a subrequest too.  NULL if nothing is on for it. */
ngx_http_ag_request_t *ngx_http_ag_request_find(ngx_http_request_t *r);


/* NULL for a subrequest too, which no step applies to. */
static ngx_inline ngx_http_ag_request_t *
ngx_http_ag_request_find_own(ngx_http_request_t *r)
{
    return r == r->main ? ngx_http_ag_request_find(r) : NULL;
}


static ngx_inline bool
ngx_http_ag_request_needs(const ngx_http_ag_request_t *rq, ag_action_t action)
{
    return rq->demand && rq->demand->action == action;
}


/* Finds or makes it, for a main request.  NULL when there is no memory. */
ngx_http_ag_request_t *ngx_http_ag_request_get(ngx_http_request_t *r);

/* The value of $request_id.  Empty when there is no memory. */
ag_str_t ngx_http_ag_request_id(ngx_http_request_t *r);

/*
 * nginx's own would quote the request line and the Referer, secrets and all.
 * Good until the next call.
 */
ngx_log_t *ngx_http_ag_error_log(ngx_http_request_t *r);

/*
 * For one that passes only because its path is always open.  An application
 * that routes by query would show any page as robots.txt.
 */
void ngx_http_ag_request_drop_query(ngx_http_request_t *r);

/* Whether "error_page" has turned the client's write into a GET. */
bool ngx_http_ag_request_lost_method(const ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_REQUEST_H */
