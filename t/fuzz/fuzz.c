#include "fuzz.h"

#include "core/ascii.h"

#include <dirent.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>


int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int  fuzz_fd;
static char fuzz_path[32];
static char fuzz_temporary[] = "/tmp/agent-guard-fuzz-XXXXXX";


static void
fuzz_exit(void)
{
    (void) rmdir(fuzz_temporary);
}


int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
    fuzz_fd = memfd_create("input", 0);

    if (fuzz_fd == -1 || sodium_init() < 0 || mkdtemp(fuzz_temporary) == NULL
        || atexit(fuzz_exit) != 0)
    {
        abort();
    }

    (void) snprintf(fuzz_path, sizeof(fuzz_path), "/proc/self/fd/%d", fuzz_fd);

    return 0;
}


int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one(ag_str(data, size));
    unit_pool_reset();

    return 0;
}


ag_str_t
fuzz_line(ag_str_t *rest)
{
    return unit_copy(ag_str_cut(rest, '\n'));
}


ag_buffer_t
fuzz_buffer(void)
{
    return ag_buffer_create(&unit_pool, 16);
}


char *
fuzz_cstr(ag_str_t text)
{
    char *copy = ag_pool_calloc(&unit_pool, text.len + 1);

    return text.len ? memcpy(copy, text.data, text.len) : copy;
}


char *
fuzz_file(ag_str_t content)
{
    if (pwrite(fuzz_fd, content.data, content.len, 0) != (ssize_t) content.len
        || ftruncate(fuzz_fd, (off_t) content.len) != 0)
    {
        abort();
    }

    return fuzz_path;
}


char *
fuzz_directory(void)
{
    return fuzz_temporary;
}


void
fuzz_empty_directory(void)
{
    DIR           *dir = opendir(fuzz_temporary);
    struct dirent *entry;

    assert(dir);

    while ((entry = readdir(dir)) != NULL) {
        (void) unlinkat(dirfd(dir), entry->d_name, 0);
    }

    (void) closedir(dir);
}


bool
fuzz_is_within(ag_str_t part, ag_str_t whole)
{
    return part.len == 0
           || (part.data >= whole.data
               && part.data + part.len <= whole.data + whole.len);
}


bool
fuzz_is_cause(const ag_error_t *error)
{
    return error->text[0] != '\0'
           && ag_ascii_all(ag_cstr(error->text), AG_ASCII_PRINTABLE);
}
