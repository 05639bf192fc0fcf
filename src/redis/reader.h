/* hiredis's reader, with limits on what a broken server can make it hold. */

#ifndef NGX_AG_REDIS_READER_H
#define NGX_AG_REDIS_READER_H

#include "redis/redis.h"


/* NULL when there is no memory. */
redisReader *ngx_ag_redis_reader_create(void);

/*
 * Feeds it what the connection has, or a fair share of that, in which case the
 * read event comes again.  Gives NULL, or why the connection is of no more use;
 * what came before that has been fed.
 */
const char *ngx_ag_redis_reader_fill(redisReader *reader, ngx_connection_t *c);

#endif /* NGX_AG_REDIS_READER_H */
