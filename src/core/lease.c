#include "core/lease.h"


/* Requests within AG_LEASE_TIME that make a key busy. */
#define AG_LEASE_BUSY 4


/* A key may lie in either slot of a pair. */
static ag_lease_t *
ag_lease_pair(ag_leases_t *leases, ag_table_key_t key)
{
    return &leases->slots[key.word[0] % (AG_LEASE_SLOTS / 2) * 2];
}


void
ag_lease_prefetch(ag_leases_t *leases, ag_table_key_t key)
{
    __builtin_prefetch(ag_lease_pair(leases, key), 1);
}


static ag_lease_t *
ag_lease_find(ag_leases_t *leases, ag_table_key_t key)
{
    ag_lease_t *pair = ag_lease_pair(leases, key);

    if (ag_table_key_equal(pair[0].key, key)) {
        return &pair[0];
    }

    return ag_table_key_equal(pair[1].key, key) ? &pair[1] : NULL;
}


/* False too when the clock has been set back. */
static bool
ag_lease_is_recent(int64_t then, int64_t now)
{
    return now >= then && now - then < AG_LEASE_TIME;
}


const ag_lease_t *
ag_lease_take(ag_leases_t *leases, ag_table_key_t key, int64_t tokens,
              int64_t now)
{
    ag_lease_t *lease;

    lease = ag_lease_find(leases, key);

    if (lease == NULL) {
        lease = ag_lease_pair(leases, key);
        lease += (lease[1].granted != lease[0].granted)
                     ? lease[1].granted < lease[0].granted
                     : lease[1].counted < lease[0].counted;

        if (ag_lease_is_recent(lease->granted, now)) {
            return NULL;
        }

        *lease = (ag_lease_t){ .key = key };
    }

    if (!ag_lease_is_recent(lease->counted, now)) {
        lease->earlier_demand =
            ag_lease_is_recent(lease->counted + AG_LEASE_TIME, now)
                ? lease->demand
                : 0;
        lease->counted = now;
        lease->demand = 0;
    }

    lease->demand += tokens;

    if (lease->tokens < tokens || !ag_lease_is_recent(lease->granted, now)) {
        return NULL;
    }

    lease->tokens -= tokens;

    return lease;
}


void
ag_lease_give_back(ag_leases_t *leases, ag_table_key_t key, int64_t tokens,
                   int64_t granted)
{
    ag_lease_t *lease = ag_lease_find(leases, key);

    /* A newer lease would give the tokens a longer life. */
    if (lease && lease->granted == granted) {
        lease->tokens += tokens;
    }
}


int64_t
ag_lease_debt(const ag_lease_t *lease, const ag_rate_t *rate)
{
    int64_t debt = lease->debt - lease->tokens * rate->interval;

    return debt > 0 ? debt : 0;
}


int64_t
ag_lease_wish(ag_leases_t *leases, ag_table_key_t key, const ag_rate_t *rate,
              int64_t now)
{
    int64_t     demand, most;
    ag_lease_t *lease = ag_lease_find(leases, key);

    /* One wish at a time; one that is not granted waits out its time. */
    if (lease == NULL || ag_lease_is_recent(lease->wished, now)) {
        return 0;
    }

    demand = lease->demand > lease->earlier_demand ? lease->demand
                                                   : lease->earlier_demand;

    /* No more than comes back meanwhile, so a slow zone is counted exactly. */
    most = AG_LEASE_TIME / rate->interval;

    if (demand < AG_LEASE_BUSY || most < 2) {
        return 0;
    }

    lease->wished = now;

    return 2 * demand < most ? 2 * demand : most;
}


void
ag_lease_grant(ag_leases_t *leases, ag_table_key_t key, int64_t tokens,
               int64_t debt, int64_t wished)
{
    ag_lease_t *lease = ag_lease_find(leases, key);

    if (lease && lease->wished == wished) {
        lease->granted = wished;
        lease->wished = 0;
        lease->tokens = tokens;
        lease->debt = debt;
    }
}
