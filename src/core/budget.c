#include "core/budget.h"
#include "core/clock.h"


/* How long an address counts as a waster after its debt is paid. */
#define AG_BUDGET_MEMORY (60 * AG_SECOND)


/* An address that is not remembered takes over the place of another. */
static ag_budget_client_t *
ag_budget_client(ag_budget_t *budget, ag_address_t address)
{
    uint64_t            hash;
    ag_budget_client_t *client;

    hash = ag_address_is_ipv4(address) ? address.low : address.high;
    hash = (hash ^ budget->seed) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;

    client = &budget->clients[hash >> (64 - AG_BUDGET_CLIENT_BITS)];

    if (client->tag != (uint32_t) hash) {
        *client = (ag_budget_client_t){ .tag = (uint32_t) hash };
    }

    return client;
}


static int64_t *
ag_budget_group(ag_budget_t *budget, const ag_budget_client_t *client,
                int64_t now)
{
    return (client->repaid && client->repaid > now - AG_BUDGET_MEMORY)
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
    ag_budget_client_t *client;

    client = ag_budget_client(budget, address);

    return ag_budget_within(budget->each, client->repaid, now)
           && (client->useful
               || ag_budget_within(budget->group,
                                   *ag_budget_group(budget, client, now), now));
}


void
ag_budget_charge(ag_budget_t *budget, ag_address_t address, unsigned units,
                 int64_t now)
{
    ag_budget_client_t *client;

    client = ag_budget_client(budget, address);

    ag_budget_debit(budget->group, ag_budget_group(budget, client, now), units,
                    now);
    ag_budget_debit(budget->each, &client->repaid, units, now);

    client->useful = false;
}


void
ag_budget_credit(ag_budget_t *budget, ag_address_t address)
{
    ag_budget_client(budget, address)->useful = true;
}
