/*
 * The signatures that one process has verified.  A hit compares the key's
 * thumbprint, the signature and every signed byte, so no hash is trusted.
 */

#ifndef AG_SIGNATURE_CACHE_H
#define AG_SIGNATURE_CACHE_H

#include "core/web_bot_auth.h"


#define AG_SIGNATURE_CACHE_SETS      512
#define AG_SIGNATURE_CACHE_WAYS      8
#define AG_SIGNATURE_CACHE_MAX_ENTRY 4096

typedef struct ag_signature_cache_entry_s ag_signature_cache_entry_t;

typedef struct {
    uint32_t                    tags[AG_SIGNATURE_CACHE_WAYS];
    ag_signature_cache_entry_t *entries[AG_SIGNATURE_CACHE_WAYS];
    unsigned                    oldest;
} ag_signature_cache_set_t;

/* All zeros is an empty cache. */
typedef struct {
    ag_signature_cache_set_t sets[AG_SIGNATURE_CACHE_SETS];
} ag_signature_cache_t;


bool ag_signature_cache_has(const ag_signature_cache_t *cache,
                            const ag_key_t             *key,
                            const ag_wba_signature_t   *signature);

/* Passes over a signature that is too large, or for which memory is short. */
void ag_signature_cache_add(ag_signature_cache_t *cache, const ag_key_t *key,
                            const ag_wba_signature_t *signature);

void ag_signature_cache_clear(ag_signature_cache_t *cache);

#endif /* AG_SIGNATURE_CACHE_H */
