/* A reservation, as the files of this folder share it. */

#ifndef NGX_HTTP_AG_RESERVATION_STATE_H
#define NGX_HTTP_AG_RESERVATION_STATE_H

#include "http/reservation/nonce.h"


struct ngx_http_ag_reservation_s {
    ngx_http_ag_token_t          token;
    ngx_http_ag_spend_t         *nonces;
    const ngx_http_ag_refusal_t *refusal;
    bool                         taken;
    bool                         retry;

    /* The upstream attempts up to an error page, which is not the request. */
    ngx_uint_t attempts;

    ngx_http_ag_give_back_pt give_back_grant; /* NULL without one */

    /* It was taken after "error_page" had turned the write into a GET. */
    bool grant_is_for_page;

    struct ngx_http_ag_dispatch_s *dispatch;
};

#endif /* NGX_HTTP_AG_RESERVATION_STATE_H */
