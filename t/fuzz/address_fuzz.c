/* An address, a range, a forwarding header and a vendor's list. */

#include "fuzz.h"

#include "core/address_list.h"
#include "core/forwarded.h"

#include <arpa/inet.h>


static bool
is_before(ag_address_t a, ag_address_t b)
{
    return a.high < b.high || (a.high == b.high && a.low < b.low);
}


static void
check_address(ag_str_t text)
{
    char         out[INET6_ADDRSTRLEN];
    uint8_t      bytes[16];
    ag_range_t   range;
    ag_error_t   error = { 0 };
    ag_address_t address, again;

    assert(ag_range_parse(text, &range, &error)
               ? !is_before(range.last, range.first)
               : fuzz_is_cause(&error));

    if (!ag_address_parse(text, &address)) {
        return;
    }

    assert(inet_pton(AF_INET, fuzz_cstr(text), bytes) == 1
           || inet_pton(AF_INET6, fuzz_cstr(text), bytes) == 1);

    assert(ag_address_parse(ag_address_format(address, out), &again));
    assert(ag_address_equal(address, again));

    assert(ag_range_parse_exact(text, &range, &error));
    assert(ag_address_equal(range.first, address));
    assert(ag_address_equal(range.last, address));

    assert(!ag_address_is_public(address) || !ag_address_is_private(address));
    assert(ag_forwarded_node_is(text, address));
}


static void
check_list(ag_str_t text, ag_str_t member)
{
    size_t      i;
    ag_error_t  error = { 0 };
    ag_ranges_t ranges;

    if (!ag_address_list_parse(text, member, &ranges, &error)) {
        assert(fuzz_is_cause(&error));
        return;
    }

    assert(ranges.count > 0);

    for (i = 0; i < ranges.count; i++) {
        assert(i == 0
               || is_before(ranges.items[i - 1].last, ranges.items[i].first));
        assert(ag_ranges_contain(ranges, ranges.items[i].first));
        assert(ag_ranges_contain(ranges, ranges.items[i].last));
    }

    free((void *) ranges.items);
}


void
fuzz_one(ag_str_t input)
{
    const ag_address_t nobody = { 0 };

    check_address(input);
    check_list(input, ag_literal(""));
    check_list(input, ag_literal("hooks"));

    (void) ag_forwarded_node_is(ag_forwarded_first_entry(input), nobody);
    (void) ag_forwarded_node_is(ag_forwarded_first_for(input), nobody);
}
