#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>


#define UNIT_MAX_EDITS     4
#define UNIT_MAX_EDIT_SIZE 16

typedef struct unit_block_s {
    struct unit_block_s *next;
    ag_pool_cleanup_pt   cleanup;
    void                *object;
    max_align_t          data[];
} unit_block_t;

static unit_block_t *unit_blocks;


static void *
unit_alloc(void *data, size_t size)
{
    unit_block_t *block;

    (void) data;

    block = malloc(sizeof(unit_block_t) + size);
    if (block == NULL) {
        abort();
    }

    block->next = unit_blocks;
    block->cleanup = NULL;
    unit_blocks = block;

    return block->data;
}


static bool
unit_defer(void *data, ag_pool_cleanup_pt cleanup, void *object)
{
    unit_alloc(data, 0);
    unit_blocks->cleanup = cleanup;
    unit_blocks->object = object;

    return true;
}


const ag_pool_t unit_pool = { unit_alloc, NULL, unit_defer };


__attribute__((destructor)) void
unit_pool_reset(void)
{
    unit_block_t *next;

    for (; unit_blocks; unit_blocks = next) {
        next = unit_blocks->next;

        if (unit_blocks->cleanup) {
            unit_blocks->cleanup(unit_blocks->object);
        }

        free(unit_blocks);
    }
}


ag_str_t
unit_copy(ag_str_t s)
{
    void *copy;

    copy = unit_alloc(NULL, s.len);

    return ag_str(s.len ? memcpy(copy, s.data, s.len) : copy, s.len);
}


uint64_t
unit_random(uint64_t bound)
{
    static uint64_t state = 0x9e3779b97f4a7c15;

    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;

    return state % bound;
}


ag_str_t
unit_mutate(ag_str_t s)
{
    size_t   edits, len, at, n;
    uint8_t *p;

    p = unit_alloc(NULL, s.len + (size_t) UNIT_MAX_EDITS * UNIT_MAX_EDIT_SIZE);
    len = s.len;
    memcpy(p, s.data, len);

    for (edits = 1 + unit_random(UNIT_MAX_EDITS); edits && len; edits--) {
        at = unit_random(len);
        n = 1 + unit_random(UNIT_MAX_EDIT_SIZE);
        n = n < len - at ? n : len - at;

        switch (unit_random(4)) {
        case 0:
            p[at] = (uint8_t) unit_random(256);
            break;

        case 1:
            p[at] = p[unit_random(len)];
            break;

        case 2:
            memmove(p + at + n, p + at, len - at);
            len += n;
            break;

        default:
            memmove(p + at, p + at + n, len - at - n);
            len -= n;
        }
    }

    return unit_copy(ag_str(p, len));
}


const char *
unit_data_path(const char *name)
{
    char       *path;
    size_t      size;
    const char *root;

    root = getenv("AGENT_GUARD_DATA");
    root = root ? root : "../shared/data";

    size = strlen(root) + strlen(name) + 2;
    path = unit_alloc(NULL, size);
    (void) snprintf(path, size, "%s/%s", root, name);

    if (access(path, R_OK) != 0) {
        print_message("needs the public test data: %s\n", path);
        skip();
    }

    return path;
}


void
unit_assert_str(ag_str_t actual, const char *expected, const char *file,
                int line)
{
    if (!ag_str_equal(actual, ag_cstr(expected))) {
        print_error("\"%.*s\" != \"%s\"\n", (int) actual.len,
                    actual.len ? (const char *) actual.data : "", expected);
        _fail(file, line);
    }
}
