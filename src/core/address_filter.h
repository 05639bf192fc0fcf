/* Rules most addresses out of many lists with one bit.  It never misses one. */

#ifndef AG_ADDRESS_FILTER_H
#define AG_ADDRESS_FILTER_H

#include "core/address.h"


#define AG_ADDRESS_FILTER_BITS 65536

/* All zeros is an empty filter. */
typedef struct {
    uint8_t ipv4[AG_ADDRESS_FILTER_BITS / 8]; /* a bit for each /16 */
    uint8_t ipv6[AG_ADDRESS_FILTER_BITS / 8]; /* /32s, which share bits */
} ag_address_filter_t;


void ag_address_filter_add(ag_address_filter_t *filter, ag_ranges_t ranges);

bool ag_address_filter_may_hold(const ag_address_filter_t *filter,
                                ag_address_t               address);

#endif /* AG_ADDRESS_FILTER_H */
