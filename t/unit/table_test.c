#include "unit.h"

#include "core/table.h"


#define BUCKETS ((size_t) 64)
#define SLOTS   (BUCKETS * AG_TABLE_BUCKET_SLOTS)
#define SHARE   10
#define LATER   1000000
#define STEPS   20000


static ag_table_t
new_table(size_t count)
{
    return (ag_table_t){
        .buckets =
            ag_pool_calloc(&unit_pool, count * sizeof(ag_table_bucket_t)),
        .count = count,
    };
}


static ag_table_entry_t
new_entry(uint32_t keeper, int64_t expires)
{
    return (ag_table_entry_t){
        .key = { { unit_random(UINT64_MAX), unit_random(UINT64_MAX) } },
        .expires = expires,
        .value = (uint32_t) unit_random(UINT32_MAX),
        .keeper = keeper,
    };
}


static bool
holds(const ag_table_t *table, const ag_table_entry_t *entry, int64_t now)
{
    const ag_table_entry_t *found;

    found = ag_table_find(table, entry->key, now);

    if (found != NULL) {
        assert_memory_equal(found, entry, sizeof(ag_table_entry_t));
    }

    return found != NULL;
}


/* How many of so many new entries the table takes. */
static size_t
fill(const ag_table_t *table, uint32_t keeper, unsigned share, size_t tries)
{
    size_t           taken = 0;
    ag_table_entry_t entry;

    while (tries-- > 0) {
        entry = new_entry(keeper, LATER);
        taken += ag_table_add(table, &entry, share, 0) != NULL;
    }

    return taken;
}


static void
finds_an_entry_until_it_expires(void **state)
{
    ag_table_t       table = new_table(BUCKETS);
    ag_table_entry_t entry = new_entry(0, 100);

    assert_false(holds(&table, &entry, 0));
    assert_non_null(ag_table_add(&table, &entry, 0, 0));
    assert_true(holds(&table, &entry, 99));
    assert_false(holds(&table, &entry, 100));

    entry.key.word[1] ^= 1;
    assert_false(holds(&table, &entry, 0));
    assert_null(ag_table_find(&table, (ag_table_key_t){ { 0, 0 } }, 0));
}


static void
evicts_the_cached_entry_that_expires_first(void **state)
{
    size_t           i;
    ag_table_t       table = new_table(1);
    ag_table_entry_t entries[AG_TABLE_BUCKET_SLOTS + 1];

    for (i = 0; i < ag_countof(entries); i++) {
        entries[i] = new_entry(0, i == 3 ? 50 : 100);
        assert_non_null(ag_table_add(&table, &entries[i], 0, 0));
    }

    for (i = 0; i < ag_countof(entries); i++) {
        assert_int_equal(holds(&table, &entries[i], 0), i != 3);
    }
}


static void
has_room_for_a_cache_when_full_of_kept_entries(void **state)
{
    ag_table_t       table = new_table(BUCKETS);
    ag_table_entry_t entry = new_entry(1, LATER + 1);

    assert_int_equal(fill(&table, 1, AG_TABLE_KEPT_PLACES, STEPS),
                     SLOTS - BUCKETS);
    assert_int_equal(fill(&table, 2, AG_TABLE_KEPT_PLACES, STEPS), 0);
    assert_int_equal(fill(&table, 0, 0, STEPS), STEPS);

    assert_non_null(ag_table_add(&table, &entry, SHARE, LATER));
}


static void
lets_no_keeper_crowd_out_another(void **state)
{
    ag_table_t table = new_table(BUCKETS);

    assert_in_range(fill(&table, 1, SHARE, STEPS), SLOTS / 2,
                    SLOTS * 7 / 8 - BUCKETS);
    assert_int_equal(fill(&table, 2, SHARE, BUCKETS / 4), BUCKETS / 4);
}


static void
lets_only_a_signer_evict_weak_entries(void **state)
{
    ag_table_t table = new_table(BUCKETS);

    fill(&table, AG_TABLE_WEAK_KEEPER(1), AG_TABLE_KEPT_PLACES, STEPS);

    assert_int_equal(fill(&table, AG_TABLE_WEAK_KEEPER(2), SHARE, STEPS), 0);
    assert_int_equal(fill(&table, 2, SHARE, STEPS), 0);
    assert_int_equal(fill(&table, 1, AG_TABLE_KEPT_PLACES, STEPS),
                     SLOTS - BUCKETS);
}


static void
never_loses_a_kept_entry(void **state)
{
    size_t           i, count, refused;
    int64_t          now;
    ag_table_t       table = new_table(BUCKETS / 8);
    ag_table_entry_t entry, kept[SLOTS];

    for (now = 0, count = 0, refused = 0; now < STEPS; now++) {
        entry = new_entry((uint32_t) unit_random(4),
                          now + 1 + (int64_t) unit_random(200));

        if (ag_table_add(&table, &entry, SHARE, now) == NULL) {
            assert_int_not_equal(entry.keeper, 0);
            assert_false(holds(&table, &entry, now));
            refused++;

        } else if (entry.keeper) {
            kept[count++] = entry;

        } else {
            assert_true(holds(&table, &entry, now));
        }

        for (i = count; i-- > 0;) {
            assert_int_equal(holds(&table, &kept[i], now),
                             kept[i].expires > now);

            if (kept[i].expires <= now) {
                kept[i] = kept[--count];
            }
        }
    }

    assert_in_range(refused, 1, STEPS / 2);
}


static void
imports_what_is_live_and_counts_what_it_loses(void **state)
{
    size_t           i;
    ag_table_t       from, larger, tiny;
    ag_table_entry_t entries[90];

    from = new_table(BUCKETS);
    larger = new_table(3 * BUCKETS);
    tiny = new_table(1);

    for (i = 0; i < ag_countof(entries); i++) {
        entries[i] = new_entry(i % 3 != 0, i % 3 == 1 ? 10 : LATER);
        assert_non_null(ag_table_add(&from, &entries[i], SHARE, 0));
    }

    assert_int_equal(ag_table_import(&larger, &from, 10), 0);

    for (i = 0; i < ag_countof(entries); i++) {
        assert_int_equal(holds(&larger, &entries[i], 0), i % 3 != 1);
    }

    assert_int_equal(ag_table_import(&tiny, &from, 10),
                     ag_countof(entries) / 3 - (AG_TABLE_BUCKET_SLOTS - 1));
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_an_entry_until_it_expires),
        cmocka_unit_test(evicts_the_cached_entry_that_expires_first),
        cmocka_unit_test(has_room_for_a_cache_when_full_of_kept_entries),
        cmocka_unit_test(lets_no_keeper_crowd_out_another),
        cmocka_unit_test(lets_only_a_signer_evict_weak_entries),
        cmocka_unit_test(never_loses_a_kept_entry),
        cmocka_unit_test(imports_what_is_live_and_counts_what_it_loses),
    };

    return cmocka_run_group_tests_name("table", tests, NULL, NULL);
}
