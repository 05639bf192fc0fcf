#include "core/budget.h"
#include "core/clock.h"


/* How long an address counts as a waster after its debt is paid. */
#define AG_BUDGET_MEMORY (60 * AG_SECOND)


/* The place of an address, which others share.  Its tag is never 0. */
static ag_budget_client_t *
ag_budget_client(ag_budget_t *budget, ag_address_t address, uint32_t *tag)
{
    uint64_t hash;

    hash = ag_address_network(address);
    hash = (hash ^ budget->seed) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;

    *tag = (uint32_t) hash | 1;

    return &budget->clients[hash >> (64 - AG_BUDGET_CLIENT_BITS)];
}


static int64_t *
ag_budget_group(ag_budget_t *budget, int64_t repaid, int64_t now)
{
    return (repaid && repaid > now - AG_BUDGET_MEMORY)
               ? &budget->wasters_repaid
               : &budget->newcomers_repaid;
}


static bool
ag_budget_within(ag_allowance_t allowance, int64_t repaid, int64_t now)
{
    return repaid - now < allowance.burst * (AG_SECOND / allowance.rate);
}


static void
ag_budget_debit(ag_allowance_t allowance, int64_t *repaid, unsigned units,
                int64_t now)
{
    *repaid =
        (*repaid > now ? *repaid : now) + units * (AG_SECOND / allowance.rate);
}


bool
ag_budget_allows(ag_budget_t *budget, ag_address_t address, int64_t now)
{
    int64_t             repaid;
    uint32_t            tag;
    ag_budget_client_t *client;

    client = ag_budget_client(budget, address, &tag);
    repaid = (client->waster == tag) ? client->repaid : 0;

    return ag_budget_within(budget->each, repaid, now)
           && (client->useful == tag
               || ag_budget_within(budget->group,
                                   *ag_budget_group(budget, repaid, now), now));
}


void
ag_budget_charge(ag_budget_t *budget, ag_address_t address, unsigned units,
                 int64_t now)
{
    uint32_t            tag;
    ag_budget_client_t *client;

    client = ag_budget_client(budget, address, &tag);

    if (client->waster != tag) {
        client->waster = tag;
        client->repaid = 0;
    }

    if (client->useful == tag) {
        client->useful = 0;
    }

    ag_budget_debit(budget->group, ag_budget_group(budget, client->repaid, now),
                    units, now);
    ag_budget_debit(budget->each, &client->repaid, units, now);
}


void
ag_budget_credit(ag_budget_t *budget, ag_address_t address)
{
    uint32_t            tag;
    ag_budget_client_t *client;

    client = ag_budget_client(budget, address, &tag);
    client->useful = tag;
}
