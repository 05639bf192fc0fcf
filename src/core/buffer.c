#include "core/buffer.h"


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
