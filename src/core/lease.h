/*
 * Tokens that one worker has drawn from the fleet's bucket ahead of need, so
 * that a busy key costs no round trip and no lock.
 *
 * They are debited first, and lapse within AG_LEASE_TIME, so the fleet can
 * exceed its rate by no more than that time's worth.  They are granted only
 * while the bucket stays nine tenths full, so a client within nine tenths of
 * the limit is never refused, even if no lease is ever used.  For that reason
 * nothing needs to be returned.
 */

#ifndef AG_LEASE_H
#define AG_LEASE_H

#include "core/bucket.h"
#include "core/clock.h"


#define AG_LEASE_TIME  (90 * AG_MILLISECOND)
#define AG_LEASE_SLOTS 4096

typedef struct {
    ag_table_key_t key;
    int64_t        granted; /* when the wish for these tokens was made */
    int64_t        tokens;
    int64_t        debt;   /* the fleet's, with the lease */
    int64_t        wished; /* when the open wish was made */

    int64_t counted; /* when "demand" began */
    int64_t demand;
    int64_t earlier_demand;
} ag_lease_t;

/* All zeros is empty. */
typedef struct {
    ag_lease_t slots[AG_LEASE_SLOTS];
} ag_leases_t;


/* Notes the demand, and takes all the tokens from a lease or gives NULL. */
const ag_lease_t *ag_lease_take(ag_leases_t *leases, ag_table_key_t key,
                                int64_t tokens, int64_t now);

/* To the very lease that was "granted" then, if it is still there. */
void ag_lease_give_back(ag_leases_t *leases, ag_table_key_t key, int64_t tokens,
                        int64_t granted);

/* The fleet's debt at the grant, less what is left of the lease. */
int64_t ag_lease_debt(const ag_lease_t *lease, const ag_rate_t *rate);

/* Tokens to ask for beside a request's own; 0 unless the key is busy. */
int64_t ag_lease_wish(ag_leases_t *leases, ag_table_key_t key,
                      const ag_rate_t *rate, int64_t now);

/* "wished" is the time at which the wish was made. */
void ag_lease_grant(ag_leases_t *leases, ag_table_key_t key, int64_t tokens,
                    int64_t debt, int64_t wished);

/* For a key that will be looked up once some other work is done. */
void ag_lease_prefetch(ag_leases_t *leases, ag_table_key_t key);

#endif /* AG_LEASE_H */
