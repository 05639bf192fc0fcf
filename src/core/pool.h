/* Memory lent by the caller, who frees it all at once. */

#ifndef AG_POOL_H
#define AG_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>


typedef void (*ag_pool_cleanup_pt)(void *object);

typedef struct {
    /* Word-aligned and not cleared; NULL when there is no memory. */
    void *(*alloc)(void *data, size_t size);
    void *data;

    /* Has the cleanup called when the pool goes; false without memory. */
    bool (*defer)(void *data, ag_pool_cleanup_pt cleanup, void *object);
} ag_pool_t;


static inline void *
ag_pool_alloc(const ag_pool_t *pool, size_t size)
{
    return pool->alloc(pool->data, size);
}


static inline void *
ag_pool_calloc(const ag_pool_t *pool, size_t size)
{
    void *p;

    p = ag_pool_alloc(pool, size);

    return p ? memset(p, 0, size) : NULL;
}


static inline bool
ag_pool_defer(const ag_pool_t *pool, ag_pool_cleanup_pt cleanup, void *object)
{
    return pool->defer(pool->data, cleanup, object);
}

#endif /* AG_POOL_H */
