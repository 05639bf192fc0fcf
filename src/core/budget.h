/*
 * Bounds the work that strangers can make one process waste.
 *
 * Each address (an IPv6 /64) has an allowance.  So that many addresses cannot
 * add theirs up, those that wasted work lately share a second one, and those
 * with no history a third.  A flood thus starves neither a newcomer, unless it
 * never repeats an address, nor ever an address that has proved useful.
 */

#ifndef AG_BUDGET_H
#define AG_BUDGET_H

#include "core/address.h"


#define AG_BUDGET_CLIENT_BITS 13

typedef struct {
    unsigned burst; /* units */
    unsigned rate;  /* units a second */
} ag_allowance_t;

/* Holds the tags of two addresses, so that no waster displaces a useful one. */
typedef struct {
    uint32_t useful;
    uint32_t waster;
    int64_t  repaid; /* when the waster's debt will be paid off */
} ag_budget_client_t;

/* The caller sets the first three members, and leaves the rest zero. */
typedef struct {
    ag_allowance_t each;
    ag_allowance_t group;
    uint64_t       seed; /* random */

    int64_t            newcomers_repaid;
    int64_t            wasters_repaid;
    ag_budget_client_t clients[1 << AG_BUDGET_CLIENT_BITS];
} ag_budget_t;


bool ag_budget_allows(ag_budget_t *budget, ag_address_t address, int64_t now);

void ag_budget_charge(ag_budget_t *budget, ag_address_t address, unsigned units,
                      int64_t now);

/* Frees an address from the shared allowances, until it is next charged. */
void ag_budget_credit(ag_budget_t *budget, ag_address_t address);

#endif /* AG_BUDGET_H */
