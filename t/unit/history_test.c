#include "unit.h"

#include "core/history.h"


#define START 1800000000

typedef struct {
    const char *name;
    int64_t     counts[AG_HISTORY_MAX_STEPS];
    int64_t     total;
} reading_t;


static ag_history_t *
create(size_t capacity)
{
    ag_history_t *history;

    history = ag_pool_calloc(
        &unit_pool, sizeof(ag_history_t) + capacity * sizeof(ag_history_row_t));
    history->capacity = capacity;
    ag_history_advance(history, START);

    return history;
}


static void
add(ag_history_t *history, const char *text, uint32_t count, bool minor)
{
    ag_str_t          part = ag_cstr(text);
    ag_history_name_t name;

    ag_history_name(&name, &part, 1);
    ag_history_add(history, &name, count, minor);
}


static void
note(void *data, ag_str_t name, size_t step, int64_t count)
{
    reading_t *reading = data;

    if (ag_str_equal(name, ag_cstr(reading->name))) {
        reading->counts[step] += count;
        reading->total += count;
    }
}


static int64_t
total(const ag_history_t *history, size_t window, const char *name)
{
    reading_t reading = { .name = name };

    ag_history_read(history, &ag_history_windows[window], note, &reading);

    return reading.total;
}


static void
test_every_window_agrees_with_a_plain_list(void **state)
{
    size_t        i, j, w;
    int64_t       times[400], step, now = START;
    reading_t     actual, expected;
    ag_history_t *history = create(2);

    static const uint64_t leaps[] = { 3, 40, 700, 9000, 3, 40, 700, 200000 };

    for (i = 0; i < ag_countof(times); i++) {
        now += (int64_t) unit_random(leaps[unit_random(i % 50 ? 7 : 8)]);
        times[i] = now;

        ag_history_advance(history, now);
        add(history, "a", 1, false);

        for (w = 0; w < AG_HISTORY_WINDOWS; w++) {
            actual = expected = (reading_t){ .name = "a" };

            for (j = 0; j <= i; j++) {
                step = times[j] / ag_history_windows[w].step
                       - ag_history_first_step(&ag_history_windows[w], now);

                if (step >= 0) {
                    expected.counts[step]++;
                }
            }

            ag_history_read(history, &ag_history_windows[w], note, &actual);
            assert_memory_equal(actual.counts, expected.counts,
                                sizeof(actual.counts));
        }
    }
}


static void
test_the_least_used_minor_name_gives_way(void **state)
{
    ag_history_t *history = create(3);

    add(history, "major", 1, false);
    add(history, "busy", 9, true);
    add(history, "rare", 2, true);
    add(history, "new", 1, true);

    assert_int_equal(total(history, 0, "rare"), 0);
    assert_int_equal(total(history, 0, "busy"), 9);
    assert_int_equal(total(history, 0, "new"), 1);

    add(history, "second", 1, false);
    add(history, "third", 1, false);
    add(history, "late", 50, true);

    assert_int_equal(total(history, 0, "major"), 1);
    assert_int_equal(total(history, 0, "late"), 0);

    ag_history_advance(history, START + 2 * 86400);
    add(history, "late", 50, true);

    assert_int_equal(total(history, 2, "late"), 50);
}


static void
test_a_clock_that_goes_back(void **state)
{
    ag_history_t *history = create(1);

    add(history, "a", 1, false);
    ag_history_advance(history, START - 2);
    add(history, "a", 1, false);
    assert_int_equal(total(history, 0, "a"), 2);

    ag_history_advance(history, START - 3600);
    add(history, "a", 1, false);
    assert_int_equal(total(history, 2, "a"), 1);
}


static void
test_news_is_taken_once_and_counts_saturate(void **state)
{
    reading_t     news = { .name = "a" };
    ag_history_t *history = create(1);

    add(history, "a", 7, false);
    ag_history_take_news(history, note, &news);
    ag_history_take_news(history, note, &news);
    assert_int_equal(news.total, 7);

    add(history, "a", UINT32_MAX, false);
    assert_int_equal(total(history, 1, "a"), UINT32_MAX);
}


static void
test_a_long_part_keeps_its_end(void **state)
{
    char              path[300];
    ag_history_name_t name;

    const ag_str_t parts[] = { ag_string("a"), ag_string(""),
                               ag_str(path, sizeof(path)), ag_string("lost") };

    memset(path, '/', sizeof(path));
    path[sizeof(path) - 1] = '7';

    ag_history_name(&name, parts, ag_countof(parts));

    assert_int_equal(name.len, AG_HISTORY_NAME_SIZE);
    assert_memory_equal(name.data, "a\t\t/", 4);
    assert_int_equal(name.data[name.len - 1], '7');
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_window_agrees_with_a_plain_list),
        cmocka_unit_test(test_the_least_used_minor_name_gives_way),
        cmocka_unit_test(test_a_clock_that_goes_back),
        cmocka_unit_test(test_news_is_taken_once_and_counts_saturate),
        cmocka_unit_test(test_a_long_part_keeps_its_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
