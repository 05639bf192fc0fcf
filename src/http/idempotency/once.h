/* A request under "agent_idempotency", as the files of this folder share it. */

#ifndef NGX_HTTP_AG_ONCE_H
#define NGX_HTTP_AG_ONCE_H

#include "http/idempotency/ledger.h"
#include "http/idempotency/module.h"


#define NGX_HTTP_AG_UNPROCESSABLE 422

/* The values of $agent_idempotency_status. */
typedef enum {
    NGX_HTTP_AG_ONCE_NONE = 0,
    NGX_HTTP_AG_ONCE_NEW,
    NGX_HTTP_AG_ONCE_REPLAYED,
    NGX_HTTP_AG_ONCE_MISSING,
    NGX_HTTP_AG_ONCE_INVALID,
    NGX_HTTP_AG_ONCE_TOO_SHORT,
    NGX_HTTP_AG_ONCE_MISMATCH,
    NGX_HTTP_AG_ONCE_OTHER_CALLER,
    NGX_HTTP_AG_ONCE_IN_PROGRESS,
    NGX_HTTP_AG_ONCE_UNKNOWN,
    NGX_HTTP_AG_ONCE_NOT_STORED,
    NGX_HTTP_AG_ONCE_OVER_QUOTA,
    NGX_HTTP_AG_ONCE_UNAVAILABLE,
    NGX_HTTP_AG_ONCE_STATUSES
} ngx_http_ag_once_status_t;

typedef enum {
    NGX_HTTP_AG_QUOTA_KEYS = 0,
    NGX_HTTP_AG_QUOTA_RESPONSES
} ngx_http_ag_quota_t;

typedef struct ngx_http_ag_capture_s ngx_http_ag_capture_t;

struct ngx_http_ag_once_s {
    ngx_http_ag_request_t         *rq;
    const ngx_http_ag_once_conf_t *conf;
    ngx_http_ag_once_status_t      status;
    bool                           decided;

    /* What the locations on the way have asked for; "conf" is one of these. */
    const ngx_http_ag_once_conf_t *asked[NGX_HTTP_MAX_URI_CHANGES + 1];
    ngx_uint_t                     nasked;

    /* Who asks, and for what.  The key is empty under "dedupe=". */
    bool     prepared;
    ag_str_t key;
    ag_str_t account;
    ag_str_t session;

    /* The claim, and what was in its way. */
    ngx_http_ag_entry_t *entry;
    bool                 within_quota;
    bool                 takes_over;
    ag_record_state_t    inherited; /* what to leave then, if nothing is sent */
    uint8_t              found_head[AG_RECORD_HEAD_SIZE];
    ngx_uint_t           found_status;
    ag_response_t        response;
    ngx_queue_t          waiter;
    ngx_msec_t           deadline; /* of "wait=" */
    ngx_msec_t           pause;

    ngx_http_ag_capture_t *capture;
};

/* What names a record.  Under "dedupe=" the owner and the key are hashes. */
typedef struct {
    ag_str_t server;
    ag_str_t owner;
    ag_str_t key;
    ag_str_t sandbox;
    bool     dry;
    bool     outsider;
} ngx_http_ag_once_space_t;

/* How far the request has got with the application. */
typedef struct {
    bool       sent;
    ngx_uint_t status; /* the application's; 0 if it has not answered */
} ngx_http_ag_progress_t;


static ngx_inline bool
ngx_http_ag_once_is_dry(const ngx_http_ag_once_t *once)
{
    return once->conf->mode == NGX_HTTP_AG_ONCE_DRY_RUN;
}


static ngx_inline bool
ngx_http_ag_once_holds_claim(const ngx_http_ag_once_t *once)
{
    return once && once->entry && once->entry->state == NGX_HTTP_AG_ENTRY_HELD;
}


/* scope.c: whose key it is, and which request */

/*
 * As a step.  Sets once->decided, perhaps with a status, if there is no claim
 * to make.
 */
ngx_int_t ngx_http_ag_once_prepare(ngx_http_ag_once_t *once);

/* The first name in "server_name". */
ag_str_t ngx_http_ag_once_server(const ngx_http_request_t *r);

ag_table_key_t ngx_http_ag_once_hash_name(
    const ngx_http_ag_once_space_t *space);

/* Makes once->entry, from a body that has been read. */
ngx_int_t ngx_http_ag_once_name(ngx_http_ag_once_t *once);

/* Takes bytes from the caller's allowance on this machine, or returns them. */
bool ngx_http_ag_once_charge(ngx_http_ag_once_t *once,
                             ngx_http_ag_quota_t quota, int64_t bytes);


/* claim.c */

/*
 * Ends a claim that is or may be held.  True if the entry's handler will be
 * told.
 */
bool ngx_http_ag_once_close(ngx_http_ag_once_t *once, ag_record_state_t state,
                            ngx_uint_t status, ag_str_t response);

/* However the request ends, its claim does too.  Takes the once. */
void ngx_http_ag_once_end(void *data);


/* answer.c */

/* As a step: answers as once->status says. */
ngx_int_t ngx_http_ag_once_answer(ngx_http_ag_once_t *once);


/* forward.c */

ngx_http_ag_progress_t ngx_http_ag_once_progress(
    const ngx_http_ag_once_t *once);


/* capture.c */

void ngx_http_ag_capture_install(void);

/* AG_RECORD_STORED if the response is the application's, and is to be kept. */
ag_record_state_t ngx_http_ag_once_outcome(const ngx_http_ag_once_t *once);

/* Redis has the outcome, or cannot be given it now: the client may have it. */
void ngx_http_ag_capture_release(ngx_http_ag_once_t *once);


/* tally.c */

ngx_int_t ngx_http_ag_once_add_variables(ngx_conf_t *cf);
ngx_int_t ngx_http_ag_once_add_metrics(ngx_conf_t *cf);
void      ngx_http_ag_once_count_outcome(const ngx_http_ag_once_t *once,
                                         ag_record_state_t         state);

#endif /* NGX_HTTP_AG_ONCE_H */
