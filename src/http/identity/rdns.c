#include "http/identity/rdns.h"
#include "http/compat.h"
#include "http/park.h"
#include "http/store.h"


#define NGX_HTTP_AG_MAX_LOOKUPS         256  /* at once, in each worker */
#define NGX_HTTP_AG_MAX_NETWORK_LOOKUPS 8    /* of those, for one client */
#define NGX_HTTP_AG_DNS_TIMEOUT         5000 /* milliseconds, at most */

/* Seconds for which all the workers remember an answer. */
#define NGX_HTTP_AG_CONFIRMED_TTL 3600
#define NGX_HTTP_AG_MISMATCH_TTL  600
#define NGX_HTTP_AG_FAILED_TTL    10

/* It serves every request that asks the same, and outlives them. */
typedef struct {
    bool               busy;
    ag_table_key_t     key;
    ag_address_t       address;
    const ngx_array_t *suffixes;
    ngx_resolver_t    *resolver;
    ngx_msec_t         timeout;
    ngx_queue_t        waiters;
    ngx_sockaddr_t     sockaddr;
    u_char             name[255];
    ag_reason_t        answer;
} ngx_http_ag_lookup_t;

static ngx_http_ag_lookup_t ngx_http_ag_lookups[NGX_HTTP_AG_MAX_LOOKUPS];


static ag_table_key_t
ngx_http_ag_rdns_key(ag_address_t address, const ngx_array_t *suffixes)
{
    const ag_str_t parts[] = { ag_string("rdns"),
                               ag_str(&address, sizeof(address)) };

    return ag_table_key_extend(ngx_http_ag_store_key(parts, ag_countof(parts)),
                               suffixes->elts, suffixes->nelts);
}


static ag_reason_t
ngx_http_ag_rdns_recall(ag_table_key_t key)
{
    ag_reason_t       answer;
    ag_table_entry_t *entry;

    ngx_http_ag_store_lock();

    entry = ag_table_find(&ngx_http_ag_store->table, key, ngx_http_ag_now());
    answer = entry ? entry->value : AG_REASON_NONE;

    ngx_http_ag_store_unlock();

    return answer;
}


static void
ngx_http_ag_rdns_finish(ngx_http_ag_lookup_t *lookup, ag_reason_t answer)
{
    int64_t          now, ttl;
    ag_table_entry_t entry, *known;

    ttl = answer == AG_REASON_RDNS_CONFIRMED  ? NGX_HTTP_AG_CONFIRMED_TTL
          : answer == AG_REASON_RDNS_MISMATCH ? NGX_HTTP_AG_MISMATCH_TTL
                                              : NGX_HTTP_AG_FAILED_TTL;
    now = ngx_http_ag_now();

    entry = (ag_table_entry_t){ .key = lookup->key,
                                .expires = now + ttl * AG_SECOND,
                                .value = answer };

    ngx_http_ag_store_lock();

    /* Another worker may have asked too; the surer answer lasts longer. */
    known = ag_table_find(&ngx_http_ag_store->table, entry.key, now);

    if (known == NULL) {
        (void) ag_table_add(&ngx_http_ag_store->table, &entry, 0, now);

    } else if (known->expires < entry.expires) {
        *known = entry;
    }

    ngx_http_ag_store_unlock();

    ngx_http_ag_wake(&lookup->waiters);
    lookup->answer = answer;
    lookup->busy = false;
}


/* Only "no such name" is an answer; a timeout or SERVFAIL says nothing. */
static ag_reason_t
ngx_http_ag_rdns_negative(const ngx_resolver_ctx_t *ctx)
{
    return (ctx->state == NGX_OK || ctx->state == NGX_RESOLVE_NXDOMAIN)
               ? AG_REASON_RDNS_MISMATCH
               : AG_REASON_RDNS_FAILED;
}


static ngx_resolver_ctx_t *
ngx_http_ag_rdns_query(ngx_http_ag_lookup_t   *lookup,
                       ngx_resolver_handler_pt handler)
{
    ngx_resolver_ctx_t *ctx;

    ctx = ngx_resolve_start(lookup->resolver, NULL);

    if (ctx == NULL || ctx == NGX_NO_RESOLVER) {
        return NULL;
    }

    ctx->handler = handler;
    ctx->data = lookup;
    ctx->timeout = lookup->timeout;
    ctx->cancelable = 1;

    return ctx;
}


static void
ngx_http_ag_rdns_forward_done(ngx_resolver_ctx_t *ctx)
{
    ngx_uint_t            i;
    ag_reason_t           answer;
    ag_address_t          address;
    ngx_http_ag_lookup_t *lookup = ctx->data;

    answer = ngx_http_ag_rdns_negative(ctx);

    for (i = 0; ctx->state == NGX_OK && i < ctx->naddrs; i++) {
        if (ag_address_from_sockaddr(ctx->addrs[i].sockaddr, &address)
            && ag_address_equal(address, lookup->address))
        {
            answer = AG_REASON_RDNS_CONFIRMED;
        }
    }

    ngx_resolve_name_done(ctx);
    ngx_http_ag_rdns_finish(lookup, answer);
}


static bool
ngx_http_ag_rdns_is_under(ag_str_t name, const ngx_array_t *suffixes)
{
    size_t          rest;
    ngx_uint_t      i;
    const ag_str_t *suffix = suffixes->elts;

    for (i = 0; i < suffixes->nelts; i++) {
        rest = name.len - suffix[i].len;

        if (name.len >= suffix[i].len
            && (rest == 0 || name.data[rest - 1] == '.')
            && ag_str_case_equal(ag_str_skip(name, rest), suffix[i]))
        {
            return true;
        }
    }

    return false;
}


static void
ngx_http_ag_rdns_reverse_done(ngx_resolver_ctx_t *ctx)
{
    size_t                len;
    ag_reason_t           answer;
    ngx_http_ag_lookup_t *lookup = ctx->data;

    answer = ngx_http_ag_rdns_negative(ctx);
    len = 0;

    if (ctx->state == NGX_OK && ctx->name.len <= sizeof(lookup->name)
        && ngx_http_ag_rdns_is_under(ngx_http_ag_str(ctx->name),
                                     lookup->suffixes))
    {
        len = ctx->name.len;
        ngx_memcpy(lookup->name, ctx->name.data, len);
    }

    ngx_resolve_addr_done(ctx);

    if (len == 0) {
        ngx_http_ag_rdns_finish(lookup, answer);
        return;
    }

    ctx = ngx_http_ag_resolver_asks_for(lookup->resolver,
                                        ag_address_is_ipv4(lookup->address))
              ? ngx_http_ag_rdns_query(lookup, ngx_http_ag_rdns_forward_done)
              : NULL;

    if (ctx) {
        ctx->name = (ngx_str_t){ len, lookup->name };
    }

    if (ctx == NULL || ngx_resolve_name(ctx) != NGX_OK) {
        ngx_http_ag_rdns_finish(lookup, AG_REASON_RDNS_FAILED);
    }
}


/* A mapped address is asked about as the IPv4 address that it is. */
static socklen_t
ngx_http_ag_rdns_sockaddr(ngx_http_ag_lookup_t *lookup)
{
    uint64_t        words[2];
    ngx_sockaddr_t *sa = &lookup->sockaddr;

    if (ag_address_is_ipv4(lookup->address)) {
        sa->sockaddr_in.sin_family = AF_INET;
        sa->sockaddr_in.sin_addr.s_addr = htonl((uint32_t) lookup->address.low);

        return sizeof(sa->sockaddr_in);
    }

    words[0] = htobe64(lookup->address.high);
    words[1] = htobe64(lookup->address.low);

    sa->sockaddr_in6.sin6_family = AF_INET6;
    ngx_memcpy(&sa->sockaddr_in6.sin6_addr, words, sizeof(words));

    return sizeof(sa->sockaddr_in6);
}


static void
ngx_http_ag_rdns_start(ngx_http_ag_lookup_t *lookup)
{
    ngx_resolver_ctx_t *ctx;

    ngx_queue_init(&lookup->waiters);

    ctx = ngx_http_ag_rdns_query(lookup, ngx_http_ag_rdns_reverse_done);

    if (ctx) {
        ctx->addr.sockaddr = &lookup->sockaddr.sockaddr;
        ctx->addr.socklen = ngx_http_ag_rdns_sockaddr(lookup);
    }

    if (ctx == NULL || ngx_resolve_addr(ctx) != NGX_OK) {
        ngx_http_ag_rdns_finish(lookup, AG_REASON_RDNS_FAILED);
    }
}


/* One client has one IPv4 address, or a whole IPv6 /64. */
static bool
ngx_http_ag_rdns_same_network(ag_address_t a, ag_address_t b)
{
    return (ag_address_is_ipv4(a) || ag_address_is_ipv4(b))
               ? ag_address_equal(a, b)
               : a.high == b.high;
}


/* The lookup under way for the key, else an idle one that it may have. */
static ngx_http_ag_lookup_t *
ngx_http_ag_rdns_find_lookup(ag_table_key_t key, ag_address_t address)
{
    size_t                i, held;
    ngx_http_ag_lookup_t *lookup, *idle;

    idle = NULL;
    held = 0;

    for (i = NGX_HTTP_AG_MAX_LOOKUPS; i > 0; i--) {
        lookup = &ngx_http_ag_lookups[i - 1];

        if (!lookup->busy) {
            idle = lookup;

        } else if (ag_table_key_equal(lookup->key, key)) {
            return lookup;

        } else {
            held += ngx_http_ag_rdns_same_network(lookup->address, address);
        }
    }

    return held < NGX_HTTP_AG_MAX_NETWORK_LOOKUPS ? idle : NULL;
}


ngx_int_t
ngx_http_ag_rdns_check(ngx_http_ag_request_t *rq, const ngx_array_t *suffixes,
                       ngx_msec_t deadline, ag_reason_t *answer)
{
    ngx_int_t                 rc;
    ag_table_key_t            key;
    ngx_http_ag_lookup_t     *lookup;
    ngx_http_core_srv_conf_t *cscf;
    ngx_http_core_loc_conf_t *clcf;

    cscf = ngx_http_get_module_srv_conf(rq->r, ngx_http_core_module);
    clcf = cscf->ctx->loc_conf[ngx_http_core_module.ctx_index];

    if (clcf->resolver->connections.nelts == 0) {
        *answer = AG_REASON_RESOLVER_MISSING;
        return NGX_OK;
    }

    key = ngx_http_ag_rdns_key(rq->subject.address, suffixes);

    *answer = ngx_http_ag_rdns_recall(key);
    if (*answer != AG_REASON_NONE) {
        return NGX_OK;
    }

    *answer = AG_REASON_RDNS_FAILED;

    lookup = ngx_http_ag_rdns_find_lookup(key, rq->subject.address);
    if (lookup == NULL) {
        return NGX_OK;
    }

    if (!lookup->busy) {
        *lookup = (ngx_http_ag_lookup_t){
            .busy = true,
            .key = key,
            .address = rq->subject.address,
            .suffixes = suffixes,
            .resolver = clcf->resolver,
            .timeout = ngx_min(clcf->resolver_timeout, NGX_HTTP_AG_DNS_TIMEOUT),
        };

        ngx_http_ag_rdns_start(lookup);
    }

    /* The resolver answers at once from its own cache. */
    if (!lookup->busy) {
        *answer = lookup->answer;
        return NGX_OK;
    }

    rc = ngx_http_ag_park(rq, &lookup->waiters, deadline);

    return rc == NGX_DECLINED ? NGX_OK : rc;
}
