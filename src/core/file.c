#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>


/* The first guess for a pipe, whose size is not known. */
#define AG_FILE_MIN_BUFFER 4096

/* The characters after the mark that must be Latin. */
#define AG_FILE_UTF16_PROOF 4


static bool
ag_file_fail(const char *verb, const char *path, int cause, ag_error_t *error)
{
    ag_error_set(error, "cannot %s \"%s\": %s", verb, path, strerror(cause));
    errno = cause;

    return false;
}


/* This and the other steps return 0, or what errno would be. */
static int
ag_file_load(int fd, size_t max_size, ag_file_t *file)
{
    int         cause;
    size_t      len, size;
    ssize_t     n;
    uint8_t    *data, *grown;
    struct stat info;

    if (fstat(fd, &info) != 0) {
        return errno;
    }

    if (S_ISREG(info.st_mode) && (uint64_t) info.st_size > max_size) {
        return EFBIG;
    }

    data = NULL;
    len = 0;
    size = 0;

    for (;;) {
        if (len == size) {
            size = size ? 2 * size : (size_t) info.st_size + AG_FILE_MIN_BUFFER;

            grown = realloc(data, size);
            if (grown == NULL) {
                cause = ENOMEM;
                break;
            }

            data = grown;
        }

        n = read(fd, data + len, size - len);

        if (n == 0) {
            data[len] = '\0';
            file->content = ag_str(data, len);
            file->modified = info.st_mtime;
            return 0;
        }

        if (n < 0 && errno != EINTR) {
            cause = errno;
            break;
        }

        len += n > 0 ? (size_t) n : 0;

        if (len > max_size) {
            cause = EFBIG;
            break;
        }
    }

    free(data);

    return cause;
}


bool
ag_file_read(const char *path, size_t max_size, ag_file_t *file,
             ag_error_t *error)
{
    int fd, cause;

    fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd == -1) {
        return ag_file_fail("read", path, errno, error);
    }

    cause = ag_file_load(fd, max_size, file);
    (void) close(fd);

    if (cause == EFBIG) {
        ag_error_set(error, "\"%s\" is larger than %zu bytes", path, max_size);
        errno = EFBIG;
        return false;
    }

    return cause == 0 || ag_file_fail("read", path, cause, error);
}


bool
ag_file_is_utf16(ag_str_t content)
{
    size_t i, high;

    if (ag_str_starts(content, ag_literal("\xff\xfe"))) {
        high = 1;

    } else if (ag_str_starts(content, ag_literal("\xfe\xff"))) {
        high = 0;

    } else {
        return false;
    }

    for (i = 1; i <= AG_FILE_UTF16_PROOF; i++) {
        if (2 * i + high >= content.len || content.data[2 * i + high] != 0) {
            return false;
        }
    }

    return true;
}


bool
ag_file_read_text(const char *path, size_t max_size, ag_file_t *file,
                  ag_error_t *error)
{
    if (!ag_file_read(path, max_size, file, error)) {
        return false;
    }

    if (!ag_file_is_utf16(file->content)) {
        return true;
    }

    free((void *) file->content.data);
    ag_error_set(error, "\"%s\" is UTF-16; save it as UTF-8", path);
    errno = EILSEQ;

    return false;
}


static int
ag_file_store(int fd, const ag_str_t *parts, size_t count)
{
    size_t   i;
    ssize_t  n;
    ag_str_t rest;

    for (i = 0; i < count; i++) {
        for (rest = parts[i]; rest.len > 0;) {
            n = write(fd, rest.data, rest.len);

            if (n < 0 && errno != EINTR) {
                return errno;
            }

            rest = ag_str_skip(rest, n > 0 ? (size_t) n : 0);
        }
    }

    return fsync(fd) == 0 ? 0 : errno;
}


/* The file is in place by now, so a failure here is no failure to write. */
static void
ag_file_sync_directory(const char *directory)
{
    int fd;

    fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd != -1) {
        (void) fsync(fd);
        (void) close(fd);
    }
}


bool
ag_file_write(const char *path, const ag_str_t *parts, size_t count,
              bool replace, ag_error_t *error)
{
    int  fd, cause;
    char draft[PATH_MAX];

    if (snprintf(draft, sizeof(draft), "%s.XXXXXX", path) >= PATH_MAX) {
        return ag_file_fail("write", path, ENAMETOOLONG, error);
    }

    fd = mkstemp(draft);
    if (fd == -1) {
        return ag_file_fail("write", path, errno, error);
    }

    cause = ag_file_store(fd, parts, count);
    (void) close(fd);

    if (cause == 0 && (replace ? rename : link)(draft, path) != 0) {
        cause = errno;
    }

    if (cause != 0 || !replace) {
        (void) unlink(draft);
    }

    if (cause != 0) {
        return ag_file_fail("write", path, cause, error);
    }

    ag_file_sync_directory(dirname(draft));

    return true;
}
