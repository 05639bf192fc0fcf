#include "core/saved_copy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>


#define AG_COPY_MAGIC   "agent-guard-copy "
#define AG_COPY_OPENING AG_COPY_MAGIC "version=1 confirmed="

/* Room for the first line, but for its URL. */
#define AG_COPY_FIELDS_MAX 128

#define AG_COPY_HOST_MAX   64
#define AG_COPY_HASH_BYTES 16


static void
ag_saved_copy_host(const char *url, char host[AG_COPY_HOST_MAX + 1])
{
    size_t   i;
    ag_str_t rest, authority;

    rest = ag_cstr(url);
    ag_str_cut(&rest, '/');
    ag_str_cut(&rest, '/');
    authority = ag_str_cut(&rest, '/');

    while (authority.len && memchr(authority.data, '@', authority.len)) {
        ag_str_cut(&authority, '@');
    }

    for (i = 0; i < authority.len && i < AG_COPY_HOST_MAX; i++) {
        host[i] = (char) ag_lower(authority.data[i]);

        if (!isalnum(authority.data[i])
            && (i == 0 || (host[i] != '.' && host[i] != '-')))
        {
            host[i] = '_';
        }
    }

    host[i] = '\0';
}


static bool
ag_saved_copy_path(const char *directory, const char *url, char path[PATH_MAX],
                   ag_error_t *error)
{
    char    host[AG_COPY_HOST_MAX + 1], hex[2 * AG_COPY_HASH_BYTES + 1];
    uint8_t hash[crypto_hash_sha256_BYTES];

    if (strchr(url, '\n') != NULL) {
        return ag_error_set(error, "the URL \"%s\" has a line break", url);
    }

    ag_saved_copy_host(url, host);

    crypto_hash_sha256(hash, (const uint8_t *) url, strlen(url));
    sodium_bin2hex(hex, sizeof(hex), hash, AG_COPY_HASH_BYTES);

    return snprintf(path, PATH_MAX, "%s/%s-%s.copy", directory, host, hex)
               < PATH_MAX
           || ag_error_set(error, "too long a path: \"%s\"", directory);
}


/* The first line, up to its URL. */
static ag_str_t
ag_saved_copy_fields(int64_t confirmed, size_t length,
                     char fields[AG_COPY_FIELDS_MAX])
{
    (void) snprintf(fields, AG_COPY_FIELDS_MAX,
                    AG_COPY_OPENING "%" PRId64 " length=%zu url=", confirmed,
                    length);

    return ag_cstr(fields);
}


bool
ag_saved_copy_write(const char *directory, const char *url, int64_t confirmed,
                    ag_str_t body, ag_error_t *error)
{
    char     path[PATH_MAX], fields[AG_COPY_FIELDS_MAX];
    ag_str_t parts[4];

    parts[0] = ag_saved_copy_fields(confirmed, body.len, fields);
    parts[1] = ag_cstr(url);
    parts[2] = ag_literal("\n");
    parts[3] = body;

    return ag_saved_copy_path(directory, url, path, error)
           && ag_file_write(path, parts, ag_countof(parts), true, error);
}


/* Returns what is wrong with the file, or NULL. */
static const char *
ag_saved_copy_parse(const char *url, size_t max_size, ag_saved_copy_t *copy)
{
    char     buffer[AG_COPY_FIELDS_MAX];
    ag_str_t line, fields;

    copy->body = copy->file.content;
    line = ag_str_cut(&copy->body, '\n');

    if (!ag_str_starts(line, ag_literal(AG_COPY_MAGIC))) {
        return "is not a saved copy";
    }

    if (!ag_str_starts(line, ag_literal(AG_COPY_OPENING))) {
        return "has an unknown format version";
    }

    copy->confirmed = strtoll(
        (const char *) line.data + sizeof(AG_COPY_OPENING) - 1, NULL, 10);
    fields = ag_saved_copy_fields(copy->confirmed, copy->body.len, buffer);

    if (line.len == copy->file.content.len || copy->confirmed < 0
        || !ag_str_starts(line, fields))
    {
        return "is cut short or damaged";
    }

    if (!ag_str_equal(ag_str_skip(line, fields.len), ag_cstr(url))) {
        return "is a copy of another URL";
    }

    return copy->body.len > max_size ? "is larger than allowed" : NULL;
}


ag_saved_copy_result_t
ag_saved_copy_read(const char *directory, const char *url, size_t max_size,
                   ag_saved_copy_t *copy, ag_error_t *error)
{
    char        path[PATH_MAX];
    size_t      max_file;
    const char *problem;

    if (!ag_saved_copy_path(directory, url, path, error)) {
        return AG_SAVED_COPY_BAD;
    }

    if (__builtin_add_overflow(max_size, AG_COPY_FIELDS_MAX + strlen(url),
                               &max_file))
    {
        max_file = SIZE_MAX;
    }

    if (!ag_file_read(path, max_file, &copy->file, error)) {
        return errno == ENOENT ? AG_SAVED_COPY_NONE : AG_SAVED_COPY_BAD;
    }

    problem = ag_saved_copy_parse(url, max_size, copy);

    if (problem != NULL) {
        free((void *) copy->file.content.data);
        ag_error_set(error, "\"%s\" %s", path, problem);
        return AG_SAVED_COPY_BAD;
    }

    return AG_SAVED_COPY_OK;
}
