/* The lexical half of the structured-field parser: keys and bare items. */

#ifndef AG_SF_BARE_ITEM_H
#define AG_SF_BARE_ITEM_H

#include "core/sf.h"


/*
 * Each reads from p, stays before "end", and returns where it stopped, or
 * NULL for bad syntax.
 */

const uint8_t *ag_sf_read_key(const uint8_t *p, const uint8_t *end,
                              ag_str_t *key);

/* Sets the item's type and value. */
const uint8_t *ag_sf_read_bare_item(const uint8_t *p, const uint8_t *end,
                                    ag_sf_item_t *item);

#endif /* AG_SF_BARE_ITEM_H */
