#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>


ag_buffer_t
ag_buffer_create(const ag_pool_t *pool, size_t size)
{
    uint8_t *data;

    data = ag_pool_alloc(pool, size);

    return (ag_buffer_t){ data, 0, data ? size : 0, pool, data == NULL };
}


bool
ag_buffer_grow(ag_buffer_t *buffer, size_t n)
{
    size_t   size;
    uint8_t *data;

    if (buffer->failed) {
        return false;
    }

    size = 2 * buffer->size + n;

    data = ag_pool_alloc(buffer->pool, size);
    if (data == NULL) {
        buffer->failed = true;
        return false;
    }

    buffer->data = memcpy(data, buffer->data, buffer->len);
    buffer->size = size;

    return true;
}


void
ag_buffer_printf(ag_buffer_t *buffer, const char *format, ...)
{
    int      len;
    va_list  args;
    uint8_t *p;

    va_start(args, format);
    len = vsnprintf(NULL, 0, format, args);
    va_end(args);

    /* What is reserved has a byte to spare, which takes the NUL. */
    p = (len < 0) ? NULL : ag_buffer_reserve(buffer, (size_t) len);

    if (p == NULL) {
        buffer->failed = true;
        return;
    }

    va_start(args, format);
    buffer->len +=
        (size_t) vsnprintf((char *) p, (size_t) len + 1, format, args);
    va_end(args);
}
