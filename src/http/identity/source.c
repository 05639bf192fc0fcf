/* A worker's own copies of the sources. */

#include "core/address_list.h"
#include "core/signer_url.h"
#include "http/identity/source_internal.h"
#include "http/store.h"


#define NGX_HTTP_AG_MAX_PINNED_LIST     ((size_t) 64 * 1024 * 1024)
#define NGX_HTTP_AG_MAX_FETCHED_LIST    ((size_t) 8 * 1024 * 1024)
#define NGX_HTTP_AG_MAX_DISCOVERED_KEYS ((size_t) 16 * 1024)

/* Reading a shared copy also marks it as used. */
#define NGX_HTTP_AG_SYNC_INTERVAL 60

typedef struct {
    ngx_http_ag_source_t source;
    time_t               used;
    char url[AG_SIGNER_URL_MAX + sizeof(AG_SIGNER_DIRECTORY_PATH)];
} ngx_http_ag_discovered_t;

static ngx_http_ag_discovered_t
    ngx_http_ag_discovered[NGX_HTTP_AG_MAX_DISCOVERED];


void
ngx_http_ag_source_make_key(ngx_http_ag_source_t *source)
{
    const uint8_t  type[] = { source->kind, source->origin };
    const ag_str_t parts[] = { ag_string("source"), ag_str(type, sizeof(type)),
                               ag_cstr(source->name) };

    source->key = ngx_http_ag_store_key(parts, ag_countof(parts));
}


size_t
ngx_http_ag_source_max_size(const ngx_http_ag_source_t *source)
{
    if (source->origin == NGX_HTTP_AG_SOURCE_DISCOVERED) {
        return NGX_HTTP_AG_MAX_DISCOVERED_KEYS;
    }

    if (source->kind == NGX_HTTP_AG_SOURCE_KEYS) {
        return AG_JWKS_MAX_SIZE;
    }

    return source->origin == NGX_HTTP_AG_SOURCE_PINNED
               ? NGX_HTTP_AG_MAX_PINNED_LIST
               : NGX_HTTP_AG_MAX_FETCHED_LIST;
}


bool
ngx_http_ag_source_parse(const ngx_http_ag_source_t *source, ag_str_t document,
                         ag_str_t *content, ag_error_t *error)
{
    void       *copy;
    ag_str_t    member;
    ag_jwks_t  *jwks;
    ag_ranges_t ranges;

    if (source->kind == NGX_HTTP_AG_SOURCE_LIST) {
        member = ag_cstr(source->name);
        (void) ag_str_cut(&member, '#');

        if (!ag_address_list_parse(document, member, &ranges, error)) {
            return false;
        }

        *content = ag_str(ranges.items, ranges.count * sizeof(ag_range_t));

        return true;
    }

    jwks = ag_jwks_parse(document, error);
    if (jwks == NULL) {
        return false;
    }

    ag_jwks_free(jwks);

    copy = malloc(document.len);
    if (copy == NULL) {
        return ag_error_set(error, "out of memory");
    }

    *content = ag_str(memcpy(copy, document.data, document.len), document.len);

    return true;
}


void
ngx_http_ag_source_clear(ngx_http_ag_source_t *source)
{
    free((void *) source->ranges.items);
    ag_jwks_free(source->jwks);

    source->ranges = (ag_ranges_t){ NULL, 0 };
    source->jwks = NULL;
}


void
ngx_http_ag_source_adopt(ngx_http_ag_source_t *source, ag_str_t content)
{
    ag_error_t error;

    ngx_http_ag_source_clear(source);

    if (source->kind == NGX_HTTP_AG_SOURCE_LIST) {
        source->ranges.items = (const ag_range_t *) content.data;
        source->ranges.count = content.len / sizeof(ag_range_t);

    } else {
        source->jwks = ag_jwks_parse(content, &error);
        free((void *) content.data);
    }
}


void
ngx_http_ag_source_sync(ngx_http_ag_source_t *source)
{
    ag_str_t content;

    if (source->origin == NGX_HTTP_AG_SOURCE_PINNED
        || (source->generation == ngx_http_ag_sources_generation()
            && ngx_time() - source->synced < NGX_HTTP_AG_SYNC_INTERVAL))
    {
        return;
    }

    source->synced = ngx_time();
    content = ngx_http_ag_record_read(source);

    if (content.data) {
        ngx_http_ag_source_adopt(source, content);

    } else if (source->state.confirmed == 0) {
        ngx_http_ag_source_clear(source);
    }
}


/* Names that lead to no keys cost nothing to invent, so they go first. */
static bool
ngx_http_ag_discovered_goes_before(const ngx_http_ag_discovered_t *a,
                                   const ngx_http_ag_discovered_t *b)
{
    if ((a->source.jwks == NULL) != (b->source.jwks == NULL)) {
        return a->source.jwks == NULL;
    }

    return a->used < b->used;
}


ngx_http_ag_source_t *
ngx_http_ag_source_discover(ag_str_t url)
{
    ngx_http_ag_discovered_t *d, *victim;

    ngx_http_ag_source_t source = { .kind = NGX_HTTP_AG_SOURCE_KEYS,
                                    .origin = NGX_HTTP_AG_SOURCE_DISCOVERED,
                                    .name = (const char *) url.data };

    ngx_http_ag_source_make_key(&source);

    victim = ngx_http_ag_discovered;

    for (d = victim; d < ngx_http_ag_discovered + NGX_HTTP_AG_MAX_DISCOVERED;
         d++) {
        if (ag_table_key_equal(d->source.key, source.key)) {
            d->used = ngx_time();
            return &d->source;
        }

        if (ngx_http_ag_discovered_goes_before(d, victim)) {
            victim = d;
        }
    }

    ngx_http_ag_source_clear(&victim->source);
    ngx_cpystrn((u_char *) victim->url, (u_char *) url.data,
                sizeof(victim->url));

    victim->source = source;
    victim->source.name = victim->url;
    victim->used = ngx_time();

    return &victim->source;
}


void
ngx_http_ag_sources_forget_discovered(void)
{
    size_t i;

    for (i = 0; i < NGX_HTTP_AG_MAX_DISCOVERED; i++) {
        if (ngx_http_ag_discovered[i].used) {
            ngx_http_ag_source_clear(&ngx_http_ag_discovered[i].source);
        }
    }
}
