#include "unit.h"

#include "core/signature_cache.h"


#define VALUE_LEN 64
#define CAPACITY  ((size_t) AG_SIGNATURE_CACHE_SETS * AG_SIGNATURE_CACHE_WAYS)
#define ROUNDS    5000


static ag_signature_cache_t cache;

static const ag_key_t key = { .thumbprint = "one" };
static const ag_key_t other_key = { .thumbprint = "two" };


static int
clear_cache(void **state)
{
    ag_signature_cache_clear(&cache);
    unit_pool_reset();

    return 0;
}


static ag_str_t
random_bytes(size_t len)
{
    size_t   i;
    uint8_t *bytes;

    bytes = ag_pool_alloc(&unit_pool, len);

    for (i = 0; i < len; i++) {
        bytes[i] = (uint8_t) unit_random(UINT32_MAX);
    }

    return ag_str(bytes, len);
}


static bool
has(const ag_key_t *signer, ag_str_t value, ag_str_t base)
{
    ag_wba_signature_t signature = { .value = value, .base = base };

    return ag_signature_cache_has(&cache, signer, &signature);
}


static void
add(ag_str_t value, ag_str_t base)
{
    ag_wba_signature_t signature = { .value = value, .base = base };

    ag_signature_cache_add(&cache, &key, &signature);
}


static void
hits_only_the_same_key_value_and_base(void **state)
{
    ag_str_t value = ag_literal("signature"), base = ag_literal("base");

    assert_false(has(&key, value, base));
    add(value, base);

    assert_true(has(&key, unit_copy(value), unit_copy(base)));
    assert_false(has(&other_key, value, base));
    assert_false(has(&key, ag_literal("signatureb"), ag_literal("ase")));
    assert_false(has(&key, ag_literal(""), ag_literal("")));

    ag_signature_cache_clear(&cache);
    assert_false(has(&key, value, base));
}


static void
hits_no_mutant(void **state)
{
    size_t   round;
    ag_str_t value, base, mutant;

    value = random_bytes(VALUE_LEN);
    base = random_bytes(200);
    add(value, base);

    for (round = 0; round < ROUNDS; round++) {
        mutant = unit_mutate(value);
        assert_int_equal(has(&key, mutant, base), ag_str_equal(mutant, value));

        mutant = unit_mutate(base);
        assert_int_equal(has(&key, value, mutant), ag_str_equal(mutant, base));
    }
}


static void
passes_over_what_is_too_large(void **state)
{
    ag_str_t value, fits, too_large;

    value = random_bytes(VALUE_LEN);
    fits = random_bytes(AG_SIGNATURE_CACHE_MAX_ENTRY - VALUE_LEN);
    too_large = random_bytes(fits.len + 1);

    add(value, fits);
    add(value, too_large);

    assert_true(has(&key, value, fits));
    assert_false(has(&key, value, too_large));
}


static void
keeps_the_latest_of_a_set(void **state)
{
    size_t   i, j;
    ag_str_t value, bases[3 * AG_SIGNATURE_CACHE_WAYS];

    value = random_bytes(VALUE_LEN);

    for (i = 0; i < ag_countof(bases); i++) {
        bases[i] = random_bytes(16 + unit_random(500));
        add(value, bases[i]);

        for (j = 0; j <= i; j++) {
            assert_int_equal(has(&key, value, bases[j]),
                             i - j < AG_SIGNATURE_CACHE_WAYS);
        }
    }
}


static void
spreads_signatures_over_its_sets(void **state)
{
    size_t   i, hits;
    ag_str_t values[CAPACITY / 2];

    for (i = 0; i < ag_countof(values); i++) {
        values[i] = random_bytes(VALUE_LEN);
        add(values[i], ag_literal("base"));
    }

    for (i = 0, hits = 0; i < ag_countof(values); i++) {
        hits += has(&key, values[i], ag_literal("base"));
    }

    assert_in_range(hits, ag_countof(values) * 97 / 100, ag_countof(values));
}


#define cache_test(test) cmocka_unit_test_teardown(test, clear_cache)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cache_test(hits_only_the_same_key_value_and_base),
        cache_test(hits_no_mutant),
        cache_test(passes_over_what_is_too_large),
        cache_test(keeps_the_latest_of_a_set),
        cache_test(spreads_signatures_over_its_sets),
    };

    return cmocka_run_group_tests_name("signature_cache", tests, NULL, NULL);
}
