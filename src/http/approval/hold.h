/* A request that is held for approval, as the files of this folder share it. */

#ifndef NGX_HTTP_AG_HOLD_H
#define NGX_HTTP_AG_HOLD_H

#include "http/approval/approval.h"
#include "http/approval/module.h"
#include "http/approval/watch.h"


/* Seconds, for Retry-After. */
#define NGX_HTTP_AG_APPROVAL_RETRY "5"

typedef enum {
    NGX_HTTP_AG_HOLD_NEW = 0,
    NGX_HTTP_AG_HOLD_ASKING, /* Redis, for the approval or for its grant */
    NGX_HTTP_AG_HOLD_TOLD,   /* "entry" has the answer */
    NGX_HTTP_AG_HOLD_PAUSED,
    NGX_HTTP_AG_HOLD_GRANTED,
    NGX_HTTP_AG_HOLD_POLL /* the request only asks after an approval */
} ngx_http_ag_hold_stage_t;

typedef enum {
    NGX_HTTP_AG_APPROVAL_OPENED = 0,
    NGX_HTTP_AG_APPROVAL_PAUSED,
    NGX_HTTP_AG_APPROVAL_RESUMED,
    NGX_HTTP_AG_APPROVAL_GIVEN_BACK,
    NGX_HTTP_AG_APPROVAL_EVENTS
} ngx_http_ag_approval_event_t;

/* Who asks. */
typedef struct {
    ag_str_t account;
    ag_str_t session;
    ag_str_t agent; /* only a proven one */
} ngx_http_ag_petitioner_t;

struct ngx_http_ag_approval_s {
    ngx_http_ag_request_t             *rq;
    const ngx_http_ag_approval_conf_t *conf;
    ngx_http_ag_hold_stage_t           stage;
    ngx_http_ag_petitioner_t           who;

    ngx_http_ag_docket_entry_t
        entry; /* its id begins with 0 until there is one */
    ngx_http_ag_approval_id_t proposed; /* the id for a new approval */
    ngx_uint_t                takes;    /* attempts on a grant */

    ngx_http_ag_watch_t watch;
    bool                has_paused;
    ngx_msec_t          deadline;
};


/* hold.c */

/* Finds or makes rq->approval.  NULL when there is no memory. */
ngx_http_ag_approval_t *ngx_http_ag_hold_get(ngx_http_ag_request_t *rq);


/* petition.c: who asks, and for what */

/* Sets hold->who.  NGX_DECLINED if there is nobody to give a grant to. */
ngx_int_t ngx_http_ag_petition_identify(ngx_http_ag_approval_t *hold);

/*
 * The command that joins or opens the approval, from a body that is read.  Its
 * payload lies in the pool.
 */
ngx_int_t ngx_http_ag_petition_write(ngx_http_ag_approval_t       *hold,
                                     ngx_pool_t                   *scratch,
                                     ngx_http_ag_docket_command_t *command);

/* Tells the webhook that an approval has been opened. */
void ngx_http_ag_petition_announce(const ngx_http_ag_approval_t *hold);


/* cookie.c */

/* Whether it is a cookie's value, and an application may read another there. */
bool ngx_http_ag_cookie_is_unclear(ngx_http_request_t *r, ag_str_t value);


/* answer.c */

/* As a step: refuses as the status says. */
ngx_int_t ngx_http_ag_hold_refuse(ngx_http_ag_approval_t       *hold,
                                  ngx_http_ag_approval_status_t status);


/* poll.c */

/* Where the holder can ask after the approval.  Empty without memory. */
ag_str_t ngx_http_ag_poll_location(ngx_pool_t                      *pool,
                                   const ngx_http_ag_approval_id_t *id);


/* tally.c */

ngx_int_t ngx_http_ag_approval_add_variables(ngx_conf_t *cf);
ngx_int_t ngx_http_ag_approval_add_metrics(ngx_conf_t *cf);
void      ngx_http_ag_approval_count_event(ngx_http_ag_approval_event_t event);

#endif /* NGX_HTTP_AG_HOLD_H */
