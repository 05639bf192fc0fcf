#include "unit.h"

#include "core/log_series.h"

#include <fcntl.h>
#include <ftw.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>


static char             directory[64];
static ag_log_series_t *series;
static int              log_fd;


static int
open_log(const char *name)
{
    int fd = open(name, O_WRONLY | O_APPEND | O_CREAT, S_IRUSR | S_IWUSR);

    assert_true(fd >= 0);

    return fd;
}


static ag_log_series_t *
map(const char *log)
{
    ag_error_t       error;
    ag_log_series_t *mapped = ag_log_series_map(".", log, &error);

    assert_non_null(mapped);

    return mapped;
}


static int
set_up(void **state)
{
    (void) snprintf(directory, sizeof(directory), "/tmp/ag-series-XXXXXX");

    if (sodium_init() < 0 || !mkdtemp(directory) || chdir(directory) != 0) {
        return -1;
    }

    series = map("log");
    log_fd = open_log("log");

    return 0;
}


static int
remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
    return remove(path);
}


static int
tear_down(void **state)
{
    ag_log_series_unmap(series);

    return close(log_fd) | nftw(directory, remove_entry, 1, FTW_DEPTH);
}


/* An opened chain that seems to be another live process's. */
static ag_log_slot_t *
join(int fd)
{
    ag_log_slot_t *slot = ag_log_series_join(series, fd);

    assert_non_null(slot);
    assert_int_equal(write(fd, "\n", 1), 1);

    ag_log_series_sealed(series, slot, 1, AG_LOG_CHAIN_OPEN);
    slot->pid = getppid();

    return slot;
}


static ag_str_t
others(const ag_log_slot_t *own, uint64_t since)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

    ag_log_series_name_others(series, own, since, &out);

    return ag_buffer_text(&out);
}


static void
test_each_log_has_a_lasting_series(void **state)
{
    ag_log_series_t *again = map("log"), *other = map("other");

    (void) join(log_fd);

    assert_int_equal(again->last_number, 1);
    assert_int_equal(other->last_number, 0);
    assert_memory_not_equal(series->name, other->name, AG_LOG_SERIES_LEN);

    ag_log_series_unmap(again);
    ag_log_series_unmap(other);
}


static void
test_others_are_the_open_and_the_newly_ended(void **state)
{
    int            elsewhere = open_log("rotated");
    ag_log_slot_t *closed = join(log_fd), *dead = join(log_fd);
    ag_log_slot_t *live = join(log_fd), *own;

    ag_log_series_sealed(series, closed, 9, AG_LOG_CHAIN_CLOSED);
    ag_log_series_sealed(series, live, 5, AG_LOG_CHAIN_OPEN);
    dead->pid = INT32_MAX;

    assert_int_equal(join(elsewhere)->file, 4);
    own = join(log_fd);

    assert_str(others(own, 0),
               "\"others\":[[1,9,\"closed\"],[2,1,\"dead\"],[3,5,\"open\"]],");
    assert_str(others(own, series->last_stamp), "\"others\":[[3,5,\"open\"]],");
    (void) close(elsewhere);
}


static void
test_the_slots_can_run_out(void **state)
{
    for (int i = 0; i < AG_LOG_SERIES_SLOTS; i++) {
        (void) join(log_fd);
    }

    assert_null(ag_log_series_join(series, log_fd));

    ag_log_series_sealed(series, &series->slots[7], 2, AG_LOG_CHAIN_CLOSED);
    assert_ptr_equal(join(log_fd), &series->slots[7]);
}


static void
test_an_unfinished_line_is_noted_unless_a_writer_lives(void **state)
{
    ag_log_slot_t *slot = join(log_fd);

    assert_int_equal(write(log_fd, "{", 1), 1);
    ag_log_series_unmap(map("log"));
    assert_int_equal(series->torn, 0);

    slot->pid = INT32_MAX;
    ag_log_series_unmap(map("log"));
    assert_int_equal(series->torn, slot->inode);

    assert_int_equal(ftruncate(log_fd, 0), 0);
    (void) join(log_fd);
    assert_int_equal(series->torn, 0);
}


/* Workers come and go; now and then the inode is reused for a new file. */
static void
test_numbers_and_files_follow_a_model(void **state)
{
    uint64_t       number = 0, file = 1;
    ag_log_slot_t *workers[8] = { NULL };

    for (int step = 0; step < 3 * AG_LOG_SERIES_SLOTS; step++) {
        size_t next = unit_random(ag_countof(workers));
        bool   rotates = (unit_random(50) == 0);

        for (size_t i = 0; i < ag_countof(workers); i++) {
            if (workers[i] == NULL || (i != next && !rotates)) {
                continue;
            }

            assert_int_equal(workers[i]->state, AG_LOG_CHAIN_OPEN);
            assert_int_equal(workers[i]->file, file);

            if (unit_random(2)) {
                ag_log_series_sealed(series, workers[i], 2,
                                     AG_LOG_CHAIN_CLOSED);

            } else {
                workers[i]->pid = INT32_MAX;
            }

            workers[i] = NULL;
        }

        if (rotates) {
            assert_int_equal(ftruncate(log_fd, 0), 0);
            file = number + 1;
        }

        workers[next] = join(log_fd);
        assert_int_equal(workers[next]->number, ++number);
    }
}


static void
test_processes_never_share_a_number(void **state)
{
    int  status;
    bool seen[4 * 50 + 1] = { false };

    /* The last holder of the lock has died. */
    series->joining = INT32_MAX;

    for (int child = 0; child < 4; child++) {
        if (fork() == 0) {
            for (int i = 0; i < 50; i++) {
                (void) join(log_fd);
            }

            _exit(0);
        }
    }

    while (wait(&status) > 0) {
        assert_int_equal(status, 0);
    }

    for (size_t i = 0; i < ag_countof(seen) - 1; i++) {
        assert_in_range(series->slots[i].number, 1, ag_countof(seen) - 1);
        assert_false(seen[series->slots[i].number]);
        seen[series->slots[i].number] = true;
    }
}


#define series_test(name)                                                      \
    cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        series_test(test_each_log_has_a_lasting_series),
        series_test(test_others_are_the_open_and_the_newly_ended),
        series_test(test_the_slots_can_run_out),
        series_test(test_an_unfinished_line_is_noted_unless_a_writer_lives),
        series_test(test_numbers_and_files_follow_a_model),
        series_test(test_processes_never_share_a_number),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
