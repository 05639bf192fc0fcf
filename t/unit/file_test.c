#include "unit.h"

#include "core/file.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>


static char       directory[32], path[PATH_MAX];
static ag_error_t error;


static int
make_directory(void **state)
{
    (void) snprintf(directory, sizeof(directory), "/tmp/ag-file-XXXXXX");
    assert_non_null(mkdtemp(directory));
    (void) snprintf(path, sizeof(path), "%s/file", directory);

    return 0;
}


/* Fails if a draft was left behind. */
static int
remove_directory(void **state)
{
    (void) unlink(path);

    return rmdir(directory);
}


static bool
put(const char *text, bool replace)
{
    ag_str_t part = ag_cstr(text);

    return ag_file_write(path, &part, 1, replace, &error);
}


static void
assert_content(const char *name, const char *expected)
{
    ag_file_t file;

    assert_true(ag_file_read(name, strlen(expected), &file, &error));
    assert_str(file.content, expected);
    assert_int_equal(file.content.data[file.content.len], '\0');
    free((void *) file.content.data);
}


static void
joins_parts_in_a_private_file(void **state)
{
    ag_file_t      file;
    struct stat    info;
    const ag_str_t parts[] = { ag_string("one "), { 0 }, ag_string("two") };

    assert_true(ag_file_write(path, parts, ag_countof(parts), false, &error));
    assert_content(path, "one two");

    assert_int_equal(stat(path, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);

    assert_true(ag_file_read(path, SIZE_MAX, &file, &error));
    assert_int_equal(file.modified, info.st_mtime);
    free((void *) file.content.data);
}


static void
replaces_only_when_asked(void **state)
{
    assert_true(put("first", true));

    assert_false(put("second", false));
    assert_int_equal(errno, EEXIST);
    assert_content(path, "first");

    assert_true(put("", true));
    assert_content(path, "");
}


static void
keeps_the_old_file_when_a_write_fails(void **state)
{
    int           cause;
    bool          written;
    struct rlimit before, tight;

    assert_true(put("old", true));
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);

    tight = before;
    tight.rlim_cur = 4;
    (void) signal(SIGXFSZ, SIG_IGN);

    (void) setrlimit(RLIMIT_FSIZE, &tight);
    written = put("longer than the limit", true);
    cause = errno;
    (void) setrlimit(RLIMIT_FSIZE, &before);

    assert_false(written);
    assert_int_equal(cause, EFBIG);
    assert_content(path, "old");
}


static void
says_why_it_cannot_read(void **state)
{
    ag_file_t file;

    assert_false(ag_file_read(path, 10, &file, &error));
    assert_int_equal(errno, ENOENT);
    assert_non_null(strstr(error.text, path));

    assert_false(ag_file_read(directory, 10, &file, &error));
    assert_int_equal(errno, EISDIR);

    assert_true(put("12345", true));
    assert_false(ag_file_read(path, 4, &file, &error));
    assert_int_equal(errno, EFBIG);
    assert_non_null(strstr(error.text, "larger than 4 bytes"));
}


static void
bounds_a_file_of_unknown_size(void **state)
{
    int       ends[2];
    char      text[10000] = "", name[32];
    ag_file_t file;

    memset(text, 'x', sizeof(text) - 1);

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], text, strlen(text)), strlen(text));
    (void) close(ends[1]);

    (void) snprintf(name, sizeof(name), "/dev/fd/%d", ends[0]);
    assert_content(name, text);
    (void) close(ends[0]);

    assert_false(ag_file_read("/dev/zero", 100000, &file, &error));
    assert_int_equal(errno, EFBIG);
}


#define file_test(test)                                                        \
    cmocka_unit_test_setup_teardown(test, make_directory, remove_directory)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(joins_parts_in_a_private_file),
        file_test(replaces_only_when_asked),
        file_test(keeps_the_old_file_when_a_write_fails),
        file_test(says_why_it_cannot_read),
        file_test(bounds_a_file_of_unknown_size),
    };

    return cmocka_run_group_tests_name("file", tests, NULL, NULL);
}
