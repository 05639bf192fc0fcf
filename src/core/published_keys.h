/* Keys that prove nothing, since a specification prints their private half. */

#ifndef AG_PUBLISHED_KEYS_H
#define AG_PUBLISHED_KEYS_H

#include "core/key.h"


bool ag_published_keys_contain(const uint8_t thumbprint[AG_KEY_THUMBPRINT_LEN]);

#endif /* AG_PUBLISHED_KEYS_H */
