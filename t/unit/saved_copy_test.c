#include "unit.h"

#include "core/saved_copy.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>


#define URL  "https://lists.example/bots.json"
#define NAME "lists.example-47da05ba46b95c644c74b6d69692946c.copy"
#define LINE "agent-guard-copy version=1 confirmed=1700000000 length=8 url=" URL
#define BODY "one\ntwo\n"

#define MAX_SIZE 100


static char       directory[32], path[PATH_MAX];
static ag_error_t error;


static int
make_directory(void **state)
{
    (void) snprintf(directory, sizeof(directory), "/tmp/ag-copy-XXXXXX");
    assert_non_null(mkdtemp(directory));
    (void) snprintf(path, sizeof(path), "%s/" NAME, directory);

    return 0;
}


/* Fails if any file but the expected one was made. */
static int
remove_directory(void **state)
{
    (void) unlink(path);

    return rmdir(directory);
}


/* Puts the content in the copy's place and reads it back. */
static ag_saved_copy_result_t
read_from(ag_str_t content, ag_saved_copy_t *copy)
{
    FILE *file;

    (void) unlink(path);

    file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(content.data, 1, content.len, file), content.len);
    assert_int_equal(fclose(file), 0);

    return ag_saved_copy_read(directory, URL, MAX_SIZE, copy, &error);
}


static void
assert_bad(const char *content, const char *cause)
{
    ag_saved_copy_t copy;

    assert_int_equal(read_from(ag_cstr(content), &copy), AG_SAVED_COPY_BAD);
    assert_non_null(strstr(error.text, cause));
    assert_non_null(strstr(error.text, path));
}


static void
writes_the_documented_format(void **state)
{
    ag_file_t file;

    assert_true(ag_saved_copy_write(directory, URL, 1700000000,
                                    ag_literal(BODY), &error));

    assert_true(ag_file_read(path, SIZE_MAX, &file, &error));
    assert_str(file.content, LINE "\n" BODY);
    free((void *) file.content.data);
}


static void
reads_the_latest_copy_of_its_own_url(void **state)
{
    ag_saved_copy_t copy;
    const ag_str_t  body = ag_string("\n\0\xff");

    assert_true(ag_saved_copy_write(directory, URL, 1, ag_literal(""), &error));
    assert_true(ag_saved_copy_write(directory, URL, 2, body, &error));

    assert_int_equal(
        ag_saved_copy_read(directory, URL, body.len, &copy, &error),
        AG_SAVED_COPY_OK);
    assert_int_equal(copy.confirmed, 2);
    assert_true(ag_str_equal(copy.body, body));
    free((void *) copy.file.content.data);

    assert_int_equal(
        ag_saved_copy_read(directory, URL, body.len - 1, &copy, &error),
        AG_SAVED_COPY_BAD);
    assert_int_equal(
        ag_saved_copy_read(directory, URL "?2", SIZE_MAX, &copy, &error),
        AG_SAVED_COPY_NONE);
}


static void
keeps_passwords_and_dots_out_of_the_name(void **state)
{
    const char *url = "https://user:secret@..:8/../../x";

    (void) snprintf(path, sizeof(path),
                    "%s/_._8-044268d90dc2b2f501b513e7e1ab51f4.copy", directory);

    assert_true(ag_saved_copy_write(directory, url, 1, ag_literal(""), &error));
    assert_int_equal(access(path, R_OK), 0);

    assert_false(
        ag_saved_copy_write(directory, URL "\n", 1, ag_literal(""), &error));
}


static void
names_what_is_wrong(void **state)
{
    assert_bad("", "is not a saved copy");
    assert_bad("{\"prefixes\": []}\n", "is not a saved copy");
    assert_bad("agent-guard-copy version=12 confirmed=1\n", "unknown format");
    assert_bad(LINE "\none\n", "cut short");
    assert_bad(LINE "\n" BODY "three\n", "damaged");
    assert_bad(LINE "l\n" BODY, "another URL");
}


static void
refuses_a_copy_cut_anywhere(void **state)
{
    ag_str_t        content = ag_string(LINE "\n" BODY);
    ag_saved_copy_t copy;

    while (content.len-- > 0) {
        assert_int_equal(read_from(content, &copy), AG_SAVED_COPY_BAD);
    }
}


static void
accepts_no_mutant_of_another_length(void **state)
{
    size_t          i;
    ag_saved_copy_t copy;

    for (i = 0; i < 2000; i++) {
        if (read_from(unit_mutate(ag_literal(LINE "\n" BODY)), &copy)
            == AG_SAVED_COPY_OK)
        {
            assert_int_equal(copy.body.len, strlen(BODY));
            free((void *) copy.file.content.data);
        }
    }
}


#define copy_test(test)                                                        \
    cmocka_unit_test_setup_teardown(test, make_directory, remove_directory)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        copy_test(writes_the_documented_format),
        copy_test(reads_the_latest_copy_of_its_own_url),
        copy_test(keeps_passwords_and_dots_out_of_the_name),
        copy_test(names_what_is_wrong),
        copy_test(refuses_a_copy_cut_anywhere),
        copy_test(accepts_no_mutant_of_another_length),
    };

    return cmocka_run_group_tests_name("saved_copy", tests, NULL, NULL);
}
