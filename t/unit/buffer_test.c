#include "unit.h"

#include "core/buffer.h"


static void *
alloc_small(void *data, size_t size)
{
    return size <= 8 ? ag_pool_alloc(&unit_pool, size) : NULL;
}


static void
test_growth_keeps_the_text(void **state)
{
    ag_buffer_t buffer = ag_buffer_create(&unit_pool, 1);

    ag_buffer_add_byte(&buffer, 'a');
    ag_buffer_add(&buffer, ag_str(NULL, 0));
    ag_buffer_add(&buffer, ag_literal(" longer text than there is room for"));

    assert_false(buffer.failed);
    assert_str(ag_buffer_text(&buffer), "a longer text than there is room for");
}


static void
test_a_failure_sticks(void **state)
{
    ag_pool_t   pool = { .alloc = alloc_small };
    ag_buffer_t buffer = ag_buffer_create(&pool, 8);

    ag_buffer_add(&buffer, ag_literal("too much text"));
    ag_buffer_add_byte(&buffer, 'a');
    assert_true(buffer.failed);

    buffer = ag_buffer_create(&pool, 9);
    ag_buffer_add_byte(&buffer, 'a');
    assert_true(buffer.failed);
    assert_int_equal(buffer.len, 0);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_growth_keeps_the_text),
        cmocka_unit_test(test_a_failure_sticks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
