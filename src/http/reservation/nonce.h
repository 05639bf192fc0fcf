/* The record that a nonce is spent: on this machine, and in the fleet. */

#ifndef NGX_HTTP_AG_NONCE_H
#define NGX_HTTP_AG_NONCE_H

#include "core/table.h"
#include "http/reservation/reservation.h"


typedef enum {
    NGX_HTTP_AG_NONCE_UNTRIED = 0,
    NGX_HTTP_AG_NONCE_ASKED,
    NGX_HTTP_AG_NONCE_UNKNOWN, /* the fleet has not answered */
    NGX_HTTP_AG_NONCE_SPENT,
    NGX_HTTP_AG_NONCE_REPLAYED,
    NGX_HTTP_AG_NONCE_OUTLIVED,
    NGX_HTTP_AG_NONCE_NO_ROOM
} ngx_http_ag_nonce_state_t;

typedef struct ngx_http_ag_spend_s ngx_http_ag_spend_t;

struct ngx_http_ag_spend_s {
    ngx_http_ag_spend_t *next;
    ngx_http_ag_nonce_t  nonce;
    ag_table_entry_t     entry;
    bool                 listed;

    ngx_http_ag_nonce_state_t here;
    ngx_http_ag_nonce_state_t fleet;
    ngx_http_ag_nonce_state_t seen;   /* by a look */
    ngx_queue_t               waiter; /* woken when the fleet has answered */
};


void ngx_http_ag_nonce_init(ngx_http_ag_spend_t       *spend,
                            const ngx_http_ag_nonce_t *nonce);

/* Asks the fleet whether it is spent: spend->seen then says "replayed". */
void ngx_http_ag_nonce_look(ngx_http_ag_request_t *rq,
                            ngx_http_ag_spend_t   *spend);

/* Sets spend->here, and asks the fleet unless that settles it. */
void ngx_http_ag_nonce_spend(ngx_http_ag_request_t     *rq,
                             ngx_http_ag_spend_t       *spend,
                             const ngx_http_ag_token_t *token);

/* Harmless for a nonce that the token has not spent. */
void ngx_http_ag_nonce_give_back(ngx_http_ag_spend_t       *spend,
                                 const ngx_http_ag_token_t *token);

#endif /* NGX_HTTP_AG_NONCE_H */
