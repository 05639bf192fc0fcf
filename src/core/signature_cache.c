#include "core/signature_cache.h"

#include <stdlib.h>


#define AG_CACHE_LINE 64

struct ag_signature_cache_entry_s {
    size_t  room; /* in "bytes" */
    size_t  value_len;
    size_t  base_len;
    uint8_t thumbprint[AG_KEY_THUMBPRINT_LEN];
    uint8_t bytes[]; /* the value, then the base */
};


/* A valid signature's first bytes are as good as a hash of it. */
static uint32_t
ag_signature_cache_tag(ag_str_t value)
{
    uint32_t tag = 0;

    if (value.len > sizeof(tag)) {
        memcpy(&tag, value.data + 1, sizeof(tag));
    }

    return tag;
}


bool
ag_signature_cache_has(const ag_signature_cache_t *cache, const ag_key_t *key,
                       const ag_wba_signature_t *signature)
{
    size_t                            i, size;
    uint32_t                          tag;
    const ag_signature_cache_set_t   *set;
    const ag_signature_cache_entry_t *entry;

    tag = ag_signature_cache_tag(signature->value);
    set = &cache->sets[tag % AG_SIGNATURE_CACHE_SETS];

    for (i = 0; i < AG_SIGNATURE_CACHE_WAYS; i++) {
        entry = set->entries[i];

        if (set->tags[i] == tag && entry
            && !memcmp(entry->thumbprint, key->thumbprint,
                       AG_KEY_THUMBPRINT_LEN)
            && ag_str_equal(ag_str(entry->bytes, entry->value_len),
                            signature->value)
            && ag_str_equal(
                ag_str(entry->bytes + entry->value_len, entry->base_len),
                signature->base))
        {
            return true;
        }
    }

    /* Verifying takes long enough to fetch the entry that it will replace. */
    entry = set->entries[set->oldest];
    size = sizeof(*entry) + signature->value.len + signature->base.len;

    for (i = 0; entry && i < size && i < AG_SIGNATURE_CACHE_MAX_ENTRY;
         i += AG_CACHE_LINE)
    {
        __builtin_prefetch((const uint8_t *) entry + i, 1);
    }

    return false;
}


void
ag_signature_cache_add(ag_signature_cache_t *cache, const ag_key_t *key,
                       const ag_wba_signature_t *signature)
{
    uint32_t                    tag;
    ag_str_t                    value, base;
    ag_signature_cache_set_t   *set;
    ag_signature_cache_entry_t *entry;

    value = signature->value;
    base = signature->base;

    if (value.len + base.len > AG_SIGNATURE_CACHE_MAX_ENTRY) {
        return;
    }

    tag = ag_signature_cache_tag(value);
    set = &cache->sets[tag % AG_SIGNATURE_CACHE_SETS];

    entry = set->entries[set->oldest];

    if (entry == NULL || entry->room < value.len + base.len) {
        entry = realloc(entry, sizeof(*entry) + value.len + base.len);
        if (entry == NULL) {
            return;
        }

        entry->room = value.len + base.len;
    }

    entry->value_len = value.len;
    entry->base_len = base.len;
    memcpy(entry->thumbprint, key->thumbprint, AG_KEY_THUMBPRINT_LEN);
    memcpy(entry->bytes, value.data, value.len);
    memcpy(entry->bytes + value.len, base.data, base.len);

    set->entries[set->oldest] = entry;
    set->tags[set->oldest] = tag;
    set->oldest = (set->oldest + 1) % AG_SIGNATURE_CACHE_WAYS;
}


void
ag_signature_cache_clear(ag_signature_cache_t *cache)
{
    size_t i, j;

    for (i = 0; i < AG_SIGNATURE_CACHE_SETS; i++) {
        for (j = 0; j < AG_SIGNATURE_CACHE_WAYS; j++) {
            free(cache->sets[i].entries[j]);
        }
    }

    memset(cache, 0, sizeof(ag_signature_cache_t));
}
