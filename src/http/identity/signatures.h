/* Tries each of a request's signatures against its signer's keys. */

#ifndef NGX_HTTP_AG_SIGNATURES_H
#define NGX_HTTP_AG_SIGNATURES_H

#include "http/request.h"


typedef struct {
    const ag_wba_signature_t *signature;
    ag_reason_t               reason; /* AG_REASON_NONE until it is decided */
    const ag_bot_t           *bot;    /* NULL for a signer not in the catalog */

    /* Only for a valid one. */
    ag_str_t signer;
    uint8_t  thumbprint[AG_KEY_THUMBPRINT_LEN];
} ngx_http_ag_verified_t;

/* Begins as all zeros. */
typedef struct {
    ngx_http_ag_verified_t *items;
    size_t                  count;

    /* The one that speaks for the request, once all are decided; or NULL. */
    const ngx_http_ag_verified_t *best;
} ngx_http_ag_signatures_t;


void ngx_http_ag_signatures_init_process(void);
void ngx_http_ag_signatures_exit_process(void);

/*
 * As a step: it may park the request for a directory.  Of the bots that share
 * a signer, the one that the user agent has "named" is taken.
 */
ngx_int_t ngx_http_ag_signatures_verify(ngx_http_ag_request_t    *rq,
                                        ngx_http_ag_signatures_t *signatures,
                                        const ag_bot_t           *named,
                                        ngx_msec_t                deadline);

#endif /* NGX_HTTP_AG_SIGNATURES_H */
