/* The value of an Idempotency-Key header. */

#ifndef AG_IDEMPOTENCY_KEY_H
#define AG_IDEMPOTENCY_KEY_H

#include "core/str.h"


#define AG_IDEMPOTENCY_KEY_MAX 255

typedef struct {
    size_t  len;
    uint8_t data[AG_IDEMPOTENCY_KEY_MAX];
} ag_idempotency_key_t;


/*
 * The draft quotes the key and Stripe does not; both forms give the same key.
 * False if it is empty, too long or not printable ASCII, or if it is bare and
 * has a space or a quote.
 */
bool ag_idempotency_key_parse(ag_str_t text, ag_idempotency_key_t *key);

#endif /* AG_IDEMPOTENCY_KEY_H */
