/* What ledger.c lends to ledger_claim.c. */

#ifndef NGX_HTTP_AG_LEDGER_INTERNAL_H
#define NGX_HTTP_AG_LEDGER_INTERNAL_H

#include "http/idempotency/ledger.h"


void ngx_http_ag_entry_free_if_done(ngx_http_ag_entry_t *entry);

/* The ledger attends to it from now on. */
void ngx_http_ag_entry_enlist(ngx_http_ag_entry_t      *entry,
                              ngx_http_ag_entry_state_t state);

uint64_t ngx_http_ag_entry_running_ttl(const ngx_http_ag_entry_t *entry);

/* These two give false if nothing was sent. */
bool ngx_http_ag_entry_send(ngx_http_ag_entry_t *entry,
                            ngx_ag_redis_call_t  call);

bool ngx_http_ag_entry_call(ngx_http_ag_entry_t *entry,
                            ngx_ag_redis_call_t call, ag_str_t action,
                            const uint8_t *claim, uint64_t ttl,
                            ag_str_t record);

ag_str_t ngx_http_ag_entry_annex_key(const ngx_http_ag_entry_t *entry,
                                     const ag_record_t         *record,
                                     u_char buffer[NGX_HTTP_AG_FLEET_KEY_SIZE]);

#endif /* NGX_HTTP_AG_LEDGER_INTERNAL_H */
