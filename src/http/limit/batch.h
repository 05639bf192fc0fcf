/* Puts one turn's charges to Redis in one call; on Cluster, in one for each. */

#ifndef NGX_HTTP_AG_BATCH_H
#define NGX_HTTP_AG_BATCH_H

#include "http/limit/bill.h"


/*
 * Asks the fleet for what the bill holds and has not asked for.  Each such
 * charge has a ticket until its result is in; the last wakes the bill's waiter.
 */
void ngx_http_ag_batch_ask(ngx_http_ag_bill_t *bill);

/* The bill waits no more.  Charges with no result yet count as unavailable. */
void ngx_http_ag_batch_leave(ngx_http_ag_bill_t *bill);

/* Debits tokens if the fleet's bucket has them, or returns them if negative. */
void ngx_http_ag_batch_tell(const ngx_http_ag_charge_t *charge, int64_t tokens);

/*
 * Now and then asks after a bucket that this machine takes for empty: on a
 * Cluster it may have heard of tokens that have since been refunded.
 */
void ngx_http_ag_batch_recheck(const ngx_http_ag_charge_t *charge);

#endif /* NGX_HTTP_AG_BATCH_H */
