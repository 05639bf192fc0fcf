/*
 * Address lists and key directories.  One worker fetches a source and leaves
 * it in shared memory; each keeps a copy of its own, and reads it with no lock.
 */

#ifndef NGX_HTTP_AG_SOURCE_H
#define NGX_HTTP_AG_SOURCE_H

#include "core/address.h"
#include "core/jwks.h"
#include "core/table.h"
#include "http/request.h"


/* Seconds for which a list, once confirmed, may speak against a client. */
#define NGX_HTTP_AG_LIST_LIFETIME (7 * 24 * 3600)

/* The same for fetched keys to count, since they may have been revoked. */
#define NGX_HTTP_AG_KEYS_LIFETIME (30 * 24 * 3600)

typedef enum {
    NGX_HTTP_AG_SOURCE_LIST = 0,
    NGX_HTTP_AG_SOURCE_KEYS
} ngx_http_ag_source_kind_t;

typedef enum {
    NGX_HTTP_AG_SOURCE_PINNED = 0, /* a file, read with the configuration */
    NGX_HTTP_AG_SOURCE_LISTED,     /* a URL in the configuration */
    NGX_HTTP_AG_SOURCE_DISCOVERED  /* a URL that a client has named */
} ngx_http_ag_source_origin_t;

typedef enum {
    NGX_HTTP_AG_SOURCE_UNAVAILABLE = 0,
    NGX_HTTP_AG_SOURCE_MALFORMED,
    NGX_HTTP_AG_SOURCE_FORBIDDEN
} ngx_http_ag_source_fault_t;

/* The same on every worker, after ngx_http_ag_source_sync(). */
typedef struct {
    ngx_uint_t version;   /* of the content */
    time_t     confirmed; /* when the content was last known good; or 0 */
    time_t     max_age;   /* as its server has said; -1 if unsaid */

    ngx_uint_t attempts;
    time_t     attempted;
    time_t     leased_until; /* a worker is fetching it */
    ngx_uint_t failures;     /* in a row */

    ngx_http_ag_source_fault_t fault; /* of the last failure */
} ngx_http_ag_source_state_t;

typedef struct {
    ngx_http_ag_source_kind_t   kind;
    ngx_http_ag_source_origin_t origin;
    const char                 *name;   /* its URL or file, with any #member */
    bool                        wanted; /* by a bot that was not replaced */

    ag_table_key_t             key;
    ngx_atomic_uint_t          generation;
    time_t                     synced;
    ngx_http_ag_source_state_t state;

    ag_ranges_t ranges;
    ag_jwks_t  *jwks;
} ngx_http_ag_source_t;


/*
 * The configuration's one source of this kind and name.  A name without "://"
 * is a file, which is read now.  NULL once a mistake has been logged.
 */
ngx_http_ag_source_t *ngx_http_ag_source_add(ngx_conf_t               *cf,
                                             ngx_http_ag_source_kind_t kind,
                                             ag_str_t                  name);

/* The source for an ag_signer_url_t's "directory", until the next call. */
ngx_http_ag_source_t *ngx_http_ag_source_discover(ag_str_t url);

/* Changes whenever any source does. */
ngx_atomic_uint_t ngx_http_ag_sources_generation(void);

/* Brings this worker's copy up to date.  Cheap when it is. */
void ngx_http_ag_source_sync(ngx_http_ag_source_t *source);

/* Whether it is time to fetch it again. */
bool ngx_http_ag_source_is_due(const ngx_http_ag_source_t *source);

/*
 * For a request that a synced directory does not satisfy.  Starts a fetch
 * unless there was one lately; true while one is worth waiting for.  May
 * replace the keys.
 */
bool ngx_http_ag_source_demand(ngx_http_ag_source_t *source,
                               ag_address_t          client);

/* Parks the request, as ngx_http_ag_park() does, until any source changes. */
ngx_int_t ngx_http_ag_sources_wait(ngx_http_ag_request_t *rq,
                                   ngx_msec_t             deadline);

#endif /* NGX_HTTP_AG_SOURCE_H */
