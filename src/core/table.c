#include "core/table.h"

#include <sodium.h>
#include <stdatomic.h>


typedef struct {
    ag_table_entry_t *slot; /* the cheapest to take; NULL if all are kept */
    unsigned          live;
    unsigned          same_keeper;
} ag_table_survey_t;


ag_hot ag_table_key_t
ag_table_key_extend(ag_table_key_t key, const ag_str_t *parts, size_t count)
{
    size_t         i;
    ag_table_key_t seed;

    for (i = 0; i < count; i++) {
        seed = key;
        crypto_shorthash_siphashx24((uint8_t *) &key,
                                    parts[i].len ? parts[i].data
                                                 : (const uint8_t *) "",
                                    parts[i].len, (const uint8_t *) &seed);
    }

    return key;
}


static ag_table_entry_t *
ag_table_slots(const ag_table_t *table, uint64_t word)
{
    return table->buckets[(word >> 32) * table->count >> 32].slots;
}


ag_table_entry_t *
ag_table_find(const ag_table_t *table, ag_table_key_t key, int64_t now)
{
    size_t            i, j;
    ag_table_entry_t *slots;

    for (i = 0; i < ag_countof(key.word); i++) {
        slots = ag_table_slots(table, key.word[i]);

        for (j = 0; j < AG_TABLE_BUCKET_SLOTS; j++) {
            if (ag_table_key_equal(slots[j].key, key) && slots[j].expires > now)
            {
                return &slots[j];
            }
        }
    }

    return NULL;
}


static bool
ag_table_gives_way(uint32_t holder, uint32_t newcomer)
{
    return holder % AG_TABLE_WEAK_KEEPER(1) == 0 && newcomer % 2 == 1;
}


static ag_table_survey_t
ag_table_survey(ag_table_entry_t *slots, uint32_t keeper, int64_t now)
{
    size_t            i;
    ag_table_survey_t survey = { NULL, 0, 0 };

    /* The first slot is never kept, so that caches always have one. */
    for (i = (keeper != 0); i < AG_TABLE_BUCKET_SLOTS; i++) {
        if (slots[i].expires > now) {
            survey.live++;

            if (slots[i].keeper && !ag_table_gives_way(slots[i].keeper, keeper))
            {
                survey.same_keeper += (slots[i].keeper == keeper);
                continue;
            }
        }

        if (survey.slot == NULL || slots[i].expires < survey.slot->expires) {
            survey.slot = &slots[i];
        }
    }

    return survey;
}


static ag_table_entry_t *
ag_table_choose(ag_table_survey_t a, ag_table_survey_t b, int64_t now)
{
    if (a.slot == NULL || b.slot == NULL) {
        return a.slot ? a.slot : b.slot;
    }

    if (a.slot->expires <= now && b.slot->expires <= now) {
        return a.live <= b.live ? a.slot : b.slot;
    }

    return a.slot->expires <= b.slot->expires ? a.slot : b.slot;
}


ag_table_entry_t *
ag_table_add(const ag_table_t *table, const ag_table_entry_t *entry,
             unsigned share, int64_t now)
{
    ag_table_entry_t *slot;
    ag_table_survey_t a, b;

    a = ag_table_survey(ag_table_slots(table, entry->key.word[0]),
                        entry->keeper, now);
    b = ag_table_survey(ag_table_slots(table, entry->key.word[1]),
                        entry->keeper, now);

    slot = ag_table_choose(a, b, now);

    if (slot == NULL
        || (entry->keeper && a.same_keeper + b.same_keeper >= share)) {
        return NULL;
    }

    /* The slot counts as free until it is whole. */
    slot->expires = 0;
    atomic_signal_fence(memory_order_seq_cst);

    slot->key = entry->key;
    slot->value = entry->value;
    slot->keeper = entry->keeper;

    atomic_signal_fence(memory_order_seq_cst);
    slot->expires = entry->expires;

    return slot;
}


size_t
ag_table_import(const ag_table_t *table, const ag_table_t *from, int64_t now)
{
    size_t                  i, j, lost;
    const ag_table_entry_t *entry;

    lost = 0;

    for (i = 0; i < from->count; i++) {
        for (j = 0; j < AG_TABLE_BUCKET_SLOTS; j++) {
            entry = &from->buckets[i].slots[j];

            if (entry->expires > now && !ag_table_find(table, entry->key, now)
                && !ag_table_add(table, entry, AG_TABLE_KEPT_PLACES, now))
            {
                lost++;
            }
        }
    }

    return lost;
}
