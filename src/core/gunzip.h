/* Undoes an application's own gzip, for a client that has not asked for it. */

#ifndef AG_GUNZIP_H
#define AG_GUNZIP_H

#include "core/pool.h"
#include "core/str.h"


/* False unless it is whole and sound gzip that gives at most max_size bytes. */
bool ag_gunzip(const ag_pool_t *pool, ag_str_t packed, size_t max_size,
               ag_str_t *plain);

#endif /* AG_GUNZIP_H */
