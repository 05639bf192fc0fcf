/* The address lists that vendors publish. */

#ifndef AG_ADDRESS_LIST_H
#define AG_ADDRESS_LIST_H

#include "core/address.h"


/*
 * Reads {"prefixes": [...]}, a JSON array, such JSON inside an HTML page, or
 * text with an entry a line and "#" comments.  A "member" that is not empty
 * names the array of a JSON object in place of "prefixes".  An entry of an
 * array is a string, or an object with a key such as "ipv4Prefix" or "cidr".
 *
 * All or nothing: false, with the cause, for a bad entry, for no entries and
 * for a prefix too wide to be one operator's.  The caller frees ranges->items
 * with free().  Safe on any thread.
 */
bool ag_address_list_parse(ag_str_t text, ag_str_t member, ag_ranges_t *ranges,
                           ag_error_t *error);

#endif /* AG_ADDRESS_LIST_H */
