/* How Redis servers are named, and how a Cluster shares its keys out. */

#ifndef AG_REDIS_URL_H
#define AG_REDIS_URL_H

#include "core/error.h"
#include "core/pool.h"
#include "core/str.h"


#define AG_REDIS_SLOTS 16384

typedef struct {
    const char *host; /* a name, an address with no brackets, or a path */
    uint16_t    port; /* 0 for a Unix socket */
    bool        tls;
    ag_str_t    user;
    ag_str_t    password;
    ag_str_t    database; /* digits; empty for the first */
} ag_redis_url_t;


/*
 * redis[s]://[[USER][:PASSWORD]@]HOST[:PORT][/DATABASE], or unix:PATH.  The
 * error never quotes the text, which may hold a password.
 */
bool ag_redis_url_parse(const ag_pool_t *pool, ag_str_t text,
                        ag_redis_url_t *url, ag_error_t *error);

/* Whether it can be a host's name or address. */
bool ag_redis_host_is_sound(ag_str_t host);

/* The slot of a key, or of the {tag} in it. */
unsigned ag_redis_slot(ag_str_t key);

#endif /* AG_REDIS_URL_H */
