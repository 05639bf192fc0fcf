/*
 * Text that grows in a pool.  A failure sticks, so one check at the end does.
 */

#ifndef AG_BUFFER_H
#define AG_BUFFER_H

#include "core/pool.h"
#include "core/str.h"


typedef struct {
    uint8_t         *data;
    size_t           len;
    size_t           size;
    const ag_pool_t *pool;
    bool             failed; /* the pool refused, and bytes are missing */
} ag_buffer_t;


/* "size" is a guess, above zero, at how much will be added. */
ag_buffer_t ag_buffer_create(const ag_pool_t *pool, size_t size);

void ag_buffer_printf(ag_buffer_t *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For ag_buffer_reserve() alone. */
bool ag_buffer_grow(ag_buffer_t *buffer, size_t n);


/* Room for n more bytes, or NULL.  The caller adds what it uses to "len". */
static inline uint8_t *
ag_buffer_reserve(ag_buffer_t *buffer, size_t n)
{
    if (n >= buffer->size - buffer->len && !ag_buffer_grow(buffer, n)) {
        return NULL;
    }

    return buffer->data + buffer->len;
}


static inline void
ag_buffer_add(ag_buffer_t *buffer, ag_str_t s)
{
    uint8_t *p;

    p = ag_buffer_reserve(buffer, s.len);

    if (p != NULL && s.len != 0) {
        memcpy(p, s.data, s.len);
        buffer->len += s.len;
    }
}


static inline void
ag_buffer_add_byte(ag_buffer_t *buffer, uint8_t c)
{
    ag_buffer_add(buffer, ag_str(&c, 1));
}


static inline ag_str_t
ag_buffer_text(const ag_buffer_t *buffer)
{
    return ag_str(buffer->data, buffer->len);
}

#endif /* AG_BUFFER_H */
