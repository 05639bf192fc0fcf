#include "core/address.h"

#include <arpa/inet.h>
#include <endian.h>
#include <netinet/in.h>
#include <stdlib.h>


#define AG_ADDRESS_BITS 128
#define AG_IPV4_BITS    32
#define AG_IPV4_MAPPED  UINT64_C(0xffff00000000)

/* How much of a bad entry an error quotes. */
#define AG_RANGE_QUOTE_MAX 60

/* A prefix of up to 64 bits, from the top of the word for either family. */
typedef struct {
    uint64_t start;
    unsigned length;
} ag_block_t;

/* clang-format off */
#define ag_block4(a, b, c, length)                                             \
    { (uint64_t) (a) << 56 | (uint64_t) (b) << 48 | (uint64_t) (c) << 40,      \
      length }
#define ag_block6(a, b, length)                                                \
    { (uint64_t) (a) << 48 | (uint64_t) (b) << 32, length }
/* clang-format on */

#define ag_blocks_contain(blocks, bits)                                        \
    ag_blocks_search(blocks, ag_countof(blocks), bits)


static const ag_block_t ag_private_ipv4[] = {
    ag_block4(10, 0, 0, 8),     /* RFC 1918 */
    ag_block4(100, 64, 0, 10),  /* CGNAT */
    ag_block4(127, 0, 0, 8),    /* loopback */
    ag_block4(169, 254, 0, 16), /* link-local */
    ag_block4(172, 16, 0, 12),  /* RFC 1918 */
    ag_block4(192, 168, 0, 16), /* RFC 1918 */
};

static const ag_block_t ag_private_ipv6[] = {
    ag_block6(0xfc00, 0, 7),  /* ULA */
    ag_block6(0xfe80, 0, 10), /* link-local */
};

/* The rest of IANA's special-purpose registry, and what is not unicast. */
static const ag_block_t ag_special_ipv4[] = {
    ag_block4(0, 0, 0, 8),       /* this network */
    ag_block4(192, 0, 0, 24),    /* protocol assignments */
    ag_block4(192, 0, 2, 24),    /* documentation */
    ag_block4(192, 31, 196, 24), /* AS112 */
    ag_block4(192, 52, 193, 24), /* AMT */
    ag_block4(192, 88, 99, 24),  /* 6to4 relays */
    ag_block4(192, 175, 48, 24), /* AS112 */
    ag_block4(198, 18, 0, 15),   /* benchmarking */
    ag_block4(198, 51, 100, 24), /* documentation */
    ag_block4(203, 0, 113, 24),  /* documentation */
    ag_block4(224, 0, 0, 3),     /* multicast, reserved, broadcast */
};

/* The registry's entries within global unicast. */
static const ag_block_t ag_special_ipv6[] = {
    ag_block6(0x2001, 0, 23),      /* protocol assignments, Teredo among them */
    ag_block6(0x2001, 0xdb8, 32),  /* documentation */
    ag_block6(0x3fff, 0, 20),      /* documentation */
    { 0x2620004f80000000ULL, 48 }, /* AS112 */
};

static const ag_block_t ag_global_unicast[] = { ag_block6(0x2000, 0, 3) };
static const ag_block_t ag_6to4[] = { ag_block6(0x2002, 0, 16) };
static const ag_block_t ag_nat64[] = { ag_block6(0x64, 0xff9b, 64) };


static bool
ag_blocks_search(const ag_block_t *blocks, size_t count, uint64_t bits)
{
    size_t i;

    for (i = 0; i < count; i++) {
        if ((bits ^ blocks[i].start) >> (64 - blocks[i].length) == 0) {
            return true;
        }
    }

    return false;
}


static ag_address_t
ag_address_from_ipv4(uint32_t ipv4)
{
    return (ag_address_t){ 0, AG_IPV4_MAPPED | ipv4 };
}


static ag_address_t
ag_address_from_ipv6(const struct in6_addr *ipv6)
{
    uint64_t halves[2];

    memcpy(halves, ipv6, sizeof(halves));

    return (ag_address_t){ be64toh(halves[0]), be64toh(halves[1]) };
}


static bool
ag_address_less(ag_address_t a, ag_address_t b)
{
    return a.high < b.high || (a.high == b.high && a.low < b.low);
}


ag_hot bool
ag_address_from_sockaddr(const struct sockaddr *sa, ag_address_t *address)
{
    switch (sa->sa_family) {
    case AF_INET:
        *address = ag_address_from_ipv4(
            ntohl(((const struct sockaddr_in *) sa)->sin_addr.s_addr));
        return true;

    case AF_INET6:
        *address = ag_address_from_ipv6(
            &((const struct sockaddr_in6 *) sa)->sin6_addr);
        return true;

    default:
        return false;
    }
}


bool
ag_address_parse(ag_str_t text, ag_address_t *address)
{
    char            copy[INET6_ADDRSTRLEN];
    struct in_addr  ipv4;
    struct in6_addr ipv6;

    if (text.len == 0 || text.len >= sizeof(copy)
        || memchr(text.data, '\0', text.len) != NULL)
    {
        return false;
    }

    memcpy(copy, text.data, text.len);
    copy[text.len] = '\0';

    if (inet_pton(AF_INET, copy, &ipv4) == 1) {
        *address = ag_address_from_ipv4(ntohl(ipv4.s_addr));
        return true;
    }

    if (inet_pton(AF_INET6, copy, &ipv6) == 1) {
        *address = ag_address_from_ipv6(&ipv6);
        return true;
    }

    return false;
}


ag_str_t
ag_address_format(ag_address_t address, char text[INET6_ADDRSTRLEN])
{
    const uint64_t words[] = { htobe64(address.high), htobe64(address.low) };

    return ag_cstr(ag_address_is_ipv4(address)
                       ? inet_ntop(AF_INET, (const uint8_t *) words + 12, text,
                                   INET6_ADDRSTRLEN)
                       : inet_ntop(AF_INET6, words, text, INET6_ADDRSTRLEN));
}


bool
ag_address_is_loopback(ag_address_t address)
{
    if (ag_address_is_ipv4(address)) {
        return (uint32_t) address.low >> 24 == IN_LOOPBACKNET;
    }

    return address.high == 0 && address.low == 1;
}


ag_hot bool
ag_address_is_private(ag_address_t address)
{
    if (ag_address_is_ipv4(address)) {
        return (uint32_t) address.low == INADDR_ANY
               || ag_blocks_contain(ag_private_ipv4, address.low << 32);
    }

    return (address.high == 0 && address.low <= 1)
           || ag_blocks_contain(ag_private_ipv6, address.high);
}


static bool
ag_ipv4_is_public(uint32_t ipv4)
{
    return !ag_blocks_contain(ag_private_ipv4, (uint64_t) ipv4 << 32)
           && !ag_blocks_contain(ag_special_ipv4, (uint64_t) ipv4 << 32);
}


bool
ag_address_is_public(ag_address_t address)
{
    if (ag_address_is_ipv4(address)
        || (ag_blocks_contain(ag_nat64, address.high)
            && address.low >> 32 == 0))
    {
        return ag_ipv4_is_public((uint32_t) address.low);
    }

    if (ag_blocks_contain(ag_6to4, address.high)) {
        return ag_ipv4_is_public((uint32_t) (address.high >> 16));
    }

    return ag_blocks_contain(ag_global_unicast, address.high)
           && !ag_blocks_contain(ag_special_ipv6, address.high);
}


static bool
ag_range_parse_length(ag_str_t text, unsigned max, unsigned *length)
{
    size_t i;

    *length = 0;

    for (i = 0; i < text.len; i++) {
        if (text.data[i] < '0' || text.data[i] > '9' || *length > max) {
            return false;
        }

        *length = *length * 10 + (text.data[i] - '0');
    }

    return text.len > 0 && *length <= max;
}


static uint64_t
ag_low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}


bool
ag_range_parse(ag_str_t text, ag_range_t *range, ag_error_t *error)
{
    int          quoted;
    unsigned     bits, length;
    ag_str_t     head, rest;
    ag_address_t address, host;

    quoted =
        text.len < AG_RANGE_QUOTE_MAX ? (int) text.len : AG_RANGE_QUOTE_MAX;
    rest = text;
    head = ag_str_cut(&rest, '/');

    if (!ag_address_parse(head, &address)) {
        return ag_error_set(error,
                            "\"%.*s\" is not an IP address or a CIDR prefix",
                            quoted, quoted ? (const char *) text.data : "");
    }

    bits = memchr(head.data, ':', head.len) ? AG_ADDRESS_BITS : AG_IPV4_BITS;
    length = bits;

    if (head.len < text.len && !ag_range_parse_length(rest, bits, &length)) {
        return ag_error_set(error,
                            "\"%.*s\" needs a prefix length from 0 to %u",
                            quoted, (const char *) text.data, bits);
    }

    bits -= length;
    host.high = bits > 64 ? ag_low_bits(bits - 64) : 0;
    host.low = ag_low_bits(bits);

    range->first.high = address.high & ~host.high;
    range->first.low = address.low & ~host.low;
    range->last.high = address.high | host.high;
    range->last.low = address.low | host.low;

    return true;
}


bool
ag_range_parse_exact(ag_str_t text, ag_range_t *range, ag_error_t *error)
{
    ag_str_t     rest = text;
    ag_address_t address;

    if (!ag_range_parse(text, range, error)) {
        return false;
    }

    return (ag_address_parse(ag_str_cut(&rest, '/'), &address)
            && ag_address_equal(address, range->first))
           || ag_error_set(error,
                           "\"%.*s\" has bits past its prefix; write the "
                           "network's first address, or no prefix length",
                           (int) text.len, text.data);
}


static int
ag_range_compare(const void *one, const void *other)
{
    const ag_range_t *a = one, *b = other;

    return ag_address_less(b->first, a->first)
           - ag_address_less(a->first, b->first);
}


/* Whether no address lies between a range and one that starts no earlier. */
static bool
ag_range_reaches(const ag_range_t *range, const ag_range_t *next)
{
    ag_address_t after;

    after.low = range->last.low + 1;
    after.high = range->last.high + (after.low == 0);

    return !ag_address_less(range->last, next->first)
           || ag_address_equal(after, next->first);
}


ag_ranges_t
ag_ranges_merge(ag_range_t *items, size_t count)
{
    size_t      i;
    ag_range_t *kept;

    if (count == 0) {
        return (ag_ranges_t){ items, 0 };
    }

    qsort(items, count, sizeof(ag_range_t), ag_range_compare);

    kept = items;

    for (i = 1; i < count; i++) {
        if (!ag_range_reaches(kept, &items[i])) {
            *++kept = items[i];

        } else if (ag_address_less(kept->last, items[i].last)) {
            kept->last = items[i].last;
        }
    }

    return (ag_ranges_t){ items, (size_t) (kept - items) + 1 };
}


bool
ag_ranges_contain(ag_ranges_t ranges, ag_address_t address)
{
    size_t            count, half;
    const ag_range_t *range;

    if (ranges.count == 0) {
        return false;
    }

    range = ranges.items;

    for (count = ranges.count; count > 1; count -= half) {
        half = count / 2;
        range =
            ag_address_less(address, range[half].first) ? range : range + half;
    }

    return !ag_address_less(address, range->first)
           && !ag_address_less(range->last, address);
}
