#include "unit.h"

#include "cli/log/sorter.h"


#define ITEMS    1000
#define MAX_ITEM 300


/* Item n has n % MAX_ITEM bytes, each of which is n's lowest. */
static bool
check_item(void *data, const ag_sorter_key_t *key, ag_str_t bytes,
           ag_error_t *error)
{
    size_t i, n = (*(size_t *) data)++;

    assert_int_equal(key->bytes[0] * 256 + key->bytes[AG_SORTER_KEY_SIZE - 1],
                     n);
    assert_int_equal(bytes.len, n % MAX_ITEM);

    for (i = 0; i < bytes.len; i++) {
        assert_int_equal(bytes.data[i], n % 256);
    }

    return true;
}


static void
test_any_memory_gives_the_same_order(void **state)
{
    size_t          i, n, seen;
    uint8_t         bytes[MAX_ITEM];
    ag_str_t        parts[2];
    ag_error_t      error;
    ag_sorter_t     sorter = { .memory = MAX_ITEM };
    ag_sorter_key_t key = { 0 };

    for (; sorter.memory < 1000000; sorter.memory *= 3) {
        for (i = 0; i < ITEMS; i++) {
            n = i * 337 % ITEMS;
            key.bytes[0] = n / 256;
            key.bytes[AG_SORTER_KEY_SIZE - 1] = n % 256;

            memset(bytes, (int) (n % 256), sizeof(bytes));
            parts[0] = ag_str(bytes, n % MAX_ITEM / 2);
            parts[1] = ag_str(bytes, n % MAX_ITEM - parts[0].len);

            assert_true(ag_sorter_add(&sorter, &key, parts, 2, &error));
        }

        seen = 0;
        assert_true(ag_sorter_drain(&sorter, check_item, &seen, &error));
        assert_int_equal(seen, ITEMS);

        ag_sorter_free(&sorter);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_memory_gives_the_same_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
