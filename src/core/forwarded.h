/* The client that X-Forwarded-For or Forwarded (RFC 7239) names first. */

#ifndef AG_FORWARDED_H
#define AG_FORWARDED_H

#include "core/address.h"


/* Each gives a node as it is written; empty if the value names none. */
ag_str_t ag_forwarded_first_entry(ag_str_t x_forwarded_for);
ag_str_t ag_forwarded_first_for(ag_str_t forwarded);

/* A node may have quotes, brackets and a port, or be no address at all. */
bool ag_forwarded_node_is(ag_str_t node, ag_address_t address);

#endif /* AG_FORWARDED_H */
