/* Only once: the steps that keep a keyed write from running twice. */

#ifndef NGX_HTTP_AG_IDEMPOTENCY_H
#define NGX_HTTP_AG_IDEMPOTENCY_H

#include "http/request.h"


/* Notes the present location's settings, which outlast a redirect. */
ngx_int_t ngx_http_ag_idempotency_collect(ngx_http_ag_request_t *rq);

/* Whether the settings in force ask who the client is. */
bool ngx_http_ag_idempotency_needs_identity(const ngx_http_ag_request_t *rq);

/* Claims the key, or else answers: with the stored response, or a refusal. */
ngx_int_t ngx_http_ag_idempotency_claim(ngx_http_ag_request_t *rq);

/* Gives up the key of a request that is not to be sent yet. */
void ngx_http_ag_idempotency_withdraw(ngx_http_ag_request_t *rq);

/* Sees to it that a claimed request goes to one upstream, and no further. */
ngx_int_t ngx_http_ag_idempotency_forward(ngx_http_ag_request_t *rq);

ngx_int_t ngx_http_ag_count_idempotency(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_IDEMPOTENCY_H */
