/* What a client's address says of the bot that it claims to be. */

#ifndef NGX_HTTP_AG_ADDRESS_PROOF_H
#define NGX_HTTP_AG_ADDRESS_PROOF_H

#include "http/identity/bot.h"
#include "http/identity/client_address.h"


/*
 * Whether the address is among the bot's.  The doubt is AG_REASON_NONE, or why
 * a list behind that answer is not to be relied on.
 */
bool ngx_http_ag_bot_lists(const ag_bot_t *bot, ag_address_t address,
                           ag_reason_t *doubt);

/* Tries the lists, then reverse DNS.  As a step, it may park the request. */
ngx_int_t ngx_http_ag_address_proof(ngx_http_ag_request_t      *rq,
                                    const ngx_http_ag_client_t *client,
                                    const ag_bot_t *bot, ngx_msec_t deadline,
                                    ag_reason_t *reason);

#endif /* NGX_HTTP_AG_ADDRESS_PROOF_H */
