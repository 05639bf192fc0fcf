#include "redis/reader.h"


#define NGX_AG_REDIS_MAX_ELEMENTS 65536
#define NGX_AG_REDIS_MAX_BUFFERED ((size_t) 128 * 1024 * 1024)
#define NGX_AG_REDIS_READ_SIZE    65536
#define NGX_AG_REDIS_READS_A_TURN 16

#if (HIREDIS_MAJOR >= 1)
typedef size_t ngx_ag_redis_count_t;
#else
typedef int ngx_ag_redis_count_t;
#endif

static redisReplyObjectFunctions ngx_ag_redis_stock_functions;
static redisReplyObjectFunctions ngx_ag_redis_functions;


/* hiredis allocates for whatever number of elements is announced. */
static void *
ngx_ag_redis_create_array(const redisReadTask *task, ngx_ag_redis_count_t count)
{
    return count <= NGX_AG_REDIS_MAX_ELEMENTS
               ? ngx_ag_redis_stock_functions.createArray(task, count)
               : NULL;
}


redisReader *
ngx_ag_redis_reader_create(void)
{
    redisReader *reader;

    reader = redisReaderCreate();
    if (reader == NULL) {
        return NULL;
    }

    ngx_ag_redis_stock_functions = *reader->fn;
    ngx_ag_redis_functions = *reader->fn;
    ngx_ag_redis_functions.createArray = ngx_ag_redis_create_array;

    reader->fn = &ngx_ag_redis_functions;

    return reader;
}


const char *
ngx_ag_redis_reader_fill(redisReader *reader, ngx_connection_t *c)
{
    u_char     piece[NGX_AG_REDIS_READ_SIZE];
    ssize_t    n;
    ngx_uint_t i;

    for (i = 0; c->read->ready; i++) {
        if (i == NGX_AG_REDIS_READS_A_TURN) {
            ngx_post_event(c->read, &ngx_posted_next_events);
            return NULL;
        }

        n = c->recv(c, piece, sizeof(piece));

        if (n == NGX_AGAIN) {
            break;
        }

        if (n <= 0) {
            return "the connection was closed";
        }

        if (reader->len > NGX_AG_REDIS_MAX_BUFFERED
            || redisReaderFeed(reader, (char *) piece, n) != REDIS_OK)
        {
            return "its reply is too large";
        }
    }

    return ngx_handle_read_event(c->read, 0) == NGX_OK ? NULL : "cannot read";
}
