#include "core/address_filter.h"


static uint64_t
ag_address_filter_block(ag_address_t address)
{
    return ag_address_is_ipv4(address) ? address.low >> 16 : address.high >> 32;
}


static void
ag_address_filter_set(uint8_t *bits, uint64_t first, uint64_t last)
{
    uint64_t i;

    for (i = first; i <= last && i - first < AG_ADDRESS_FILTER_BITS; i++) {
        bits[i % AG_ADDRESS_FILTER_BITS / 8] |= 1 << i % 8;
    }
}


void
ag_address_filter_add(ag_address_filter_t *filter, ag_ranges_t ranges)
{
    size_t            i;
    const ag_range_t *range;

    for (i = 0; i < ranges.count; i++) {
        range = &ranges.items[i];

        if (ag_address_is_ipv4(range->first) && ag_address_is_ipv4(range->last))
        {
            ag_address_filter_set(filter->ipv4,
                                  ag_address_filter_block(range->first),
                                  ag_address_filter_block(range->last));
            continue;
        }

        ag_address_filter_set(filter->ipv6, range->first.high >> 32,
                              range->last.high >> 32);

        /* It may reach over the mapped IPv4 addresses. */
        if (range->first.high == 0) {
            memset(filter->ipv4, 0xff, sizeof(filter->ipv4));
        }
    }
}


bool
ag_address_filter_may_hold(const ag_address_filter_t *filter,
                           ag_address_t               address)
{
    uint64_t       i;
    const uint8_t *bits;

    bits = ag_address_is_ipv4(address) ? filter->ipv4 : filter->ipv6;
    i = ag_address_filter_block(address) % AG_ADDRESS_FILTER_BITS;

    return bits[i / 8] >> i % 8 & 1;
}
