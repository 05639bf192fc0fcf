/* IP addresses and ranges of them. */

#ifndef AG_ADDRESS_H
#define AG_ADDRESS_H

#include "core/error.h"
#include "core/str.h"

#include <netinet/in.h>


/* 128 bits in host order.  IPv4 is kept mapped, so both forms are equal. */
typedef struct {
    uint64_t high;
    uint64_t low;
} ag_address_t;

typedef struct {
    ag_address_t first;
    ag_address_t last;
} ag_range_t;

/* Sorted, with no overlap.  Holds no pointer inside, so it copies as bytes. */
typedef struct {
    const ag_range_t *items;
    size_t            count;
} ag_ranges_t;


static inline bool
ag_address_is_ipv4(ag_address_t address)
{
    return address.high == 0 && address.low >> 32 == 0xffff;
}


static inline bool
ag_address_equal(ag_address_t a, ag_address_t b)
{
    return a.high == b.high && a.low == b.low;
}


/*
 * What one host can choose its address from: an IPv4 address, or an IPv6 /64.
 */
static inline uint64_t
ag_address_network(ag_address_t address)
{
    return ag_address_is_ipv4(address) ? address.low : address.high;
}


/* False for another family, such as a Unix socket's. */
bool ag_address_from_sockaddr(const struct sockaddr *sa, ag_address_t *address);

/* Loopback, RFC 1918, CGNAT, link-local, ULA or unspecified. */
bool ag_address_is_private(ag_address_t address);

/*
 * Fit to be fetched from on a stranger's word: global unicast, in no
 * special-purpose range, and with no such IPv4 address inside it.  Mapped,
 * NAT64 and 6to4 addresses are as public as their IPv4 address; Teredo and
 * IPv4-compatible ones never are.
 */
bool ag_address_is_public(ag_address_t address);

/* Dotted decimal with no leading zeros, or IPv6 with no brackets or zone. */
bool ag_address_parse(ag_str_t text, ag_address_t *address);

ag_str_t ag_address_format(ag_address_t address, char text[INET6_ADDRSTRLEN]);

bool ag_address_is_loopback(ag_address_t address);

/* An address or a CIDR prefix; bits past the prefix are ignored. */
bool ag_range_parse(ag_str_t text, ag_range_t *range, ag_error_t *error);

/* The same for an operator's text, where such bits are likely a mistake. */
bool ag_range_parse_exact(ag_str_t text, ag_range_t *range, ag_error_t *error);

/* Sorts and merges in place. */
ag_ranges_t ag_ranges_merge(ag_range_t *items, size_t count);

bool ag_ranges_contain(ag_ranges_t ranges, ag_address_t address);

#endif /* AG_ADDRESS_H */
