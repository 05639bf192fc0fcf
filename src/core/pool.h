/* Memory lent by the caller, who frees it all at once. */

#ifndef AG_POOL_H
#define AG_POOL_H

#include <stddef.h>


typedef struct {
    /* Word-aligned and not cleared; NULL when there is no memory. */
    void *(*alloc)(void *data, size_t size);
    void *data;
} ag_pool_t;


static inline void *
ag_pool_alloc(const ag_pool_t *pool, size_t size)
{
    return pool->alloc(pool->data, size);
}

#endif /* AG_POOL_H */
