/*
 * What a request uses up by being forwarded.  All of it is taken in one step,
 * under a token of the request's own, and given back if nothing came of it.
 */

#ifndef NGX_HTTP_AG_RESERVATION_H
#define NGX_HTTP_AG_RESERVATION_H

#include "http/request.h"


/* No two requests of a fleet have the same. */
typedef struct {
    uint64_t worker; /* random */
    uint64_t serial; /* no two on one machine have the same */
} ngx_http_ag_token_t;

typedef struct {
    ag_str_t signer;
    ag_str_t thumbprint;
    ag_str_t nonce;
    time_t   good_until;

    /* Whose share of the memory it takes; empty for every unlisted signer. */
    ag_str_t keeper;
} ngx_http_ag_nonce_t;

typedef void (*ngx_http_ag_give_back_pt)(ngx_http_ag_request_t *rq);


/*
 * Asks for the nonce to be spent.  Its strings must last as the request does.
 */
ngx_int_t ngx_http_ag_reservation_add_nonce(ngx_http_ag_request_t     *rq,
                                            const ngx_http_ag_nonce_t *nonce);

/*
 * Whether to take nothing yet.  With no handler here, only "index" or
 * "error_page" can lead a POST or PATCH to an application: to another location,
 * which has yet to authenticate it.
 */
static ngx_inline bool
ngx_http_ag_reservation_is_early(const ngx_http_ag_request_t *rq)
{
    return rq->r->content_handler == NULL
           && (rq->r->method & (NGX_HTTP_POST | NGX_HTTP_PATCH));
}


/* NULL when there is no memory. */
const ngx_http_ag_token_t *ngx_http_ag_reservation_token(
    ngx_http_ag_request_t *rq);

/*
 * Once it has a token, and has given up all that it had taken: a new one, so
 * that a late word about the old cannot touch what it takes next.
 */
void ngx_http_ag_reservation_renew(ngx_http_ag_request_t *rq);

/* Once it has a token: a grant is taken under that, or may have been. */
void ngx_http_ag_reservation_add_grant(ngx_http_ag_request_t   *rq,
                                       ngx_http_ag_give_back_pt give_back);

/* Once it has a token: its nonces may have been spent by an earlier attempt. */
void ngx_http_ag_reservation_allow_retry(ngx_http_ag_request_t *rq);

/* Once it has a token: the application has done nothing, whatever was sent. */
void ngx_http_ag_reservation_void(ngx_http_ag_request_t *rq);

/* As a step: refuses a request whose nonce is spent, and spends nothing. */
ngx_int_t ngx_http_ag_reservation_check(ngx_http_ag_request_t *rq);

/* The step that takes all that was asked for, or none of it. */
ngx_int_t ngx_http_ag_reserve(ngx_http_ag_request_t *rq);

/* Once the answer is known: before it leaves, or else when the request ends. */
ngx_int_t ngx_http_ag_reservation_settle(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_RESERVATION_H */
