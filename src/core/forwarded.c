#include "core/forwarded.h"
#include "core/ascii.h"


ag_str_t
ag_forwarded_first_entry(ag_str_t x_forwarded_for)
{
    return ag_ascii_trim(ag_str_cut(&x_forwarded_for, ','));
}


ag_str_t
ag_forwarded_first_for(ag_str_t forwarded)
{
    ag_str_t element, pair;

    element = ag_str_cut(&forwarded, ',');

    while (element.len) {
        pair = ag_ascii_trim(ag_str_cut(&element, ';'));

        if (ag_str_case_equal(ag_str_cut(&pair, '='), ag_literal("for"))) {
            return pair;
        }
    }

    return ag_literal("");
}


bool
ag_forwarded_node_is(ag_str_t node, ag_address_t address)
{
    ag_str_t     host;
    ag_address_t named;

    if (ag_str_starts(node, ag_literal("\""))) {
        host = ag_str_skip(node, 1);
        node = ag_str_cut(&host, '"');
    }

    if (ag_address_parse(node, &named)) {
        return ag_address_equal(named, address);
    }

    if (ag_str_starts(node, ag_literal("["))) {
        host = ag_str_skip(ag_str_cut(&node, ']'), 1);

    } else {
        host = ag_str_cut(&node, ':');
    }

    return ag_address_parse(host, &named) && ag_address_equal(named, address);
}
