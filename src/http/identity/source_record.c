/*
 * The shared copies of the sources.  Workers find a record by its key and keep
 * no pointer to it, so records outlive reloads and can go at any time.
 */

#include "http/identity/source_internal.h"
#include "http/store.h"


#define NGX_HTTP_AG_RECORD_IDLE (24 * 3600)

/* Discovered directories may fill this part of the slab. */
#define NGX_HTTP_AG_DISCOVERED_PART 4

typedef struct {
    size_t size;
    u_char data[];
} ngx_http_ag_content_t;

typedef struct ngx_http_ag_record_s ngx_http_ag_record_t;

struct ngx_http_ag_record_s {
    ngx_http_ag_record_t      *next;
    ag_table_key_t             key;
    ngx_http_ag_source_state_t state;
    ngx_http_ag_content_t     *content;
    time_t                     used;
    ngx_pid_t                  fetcher; /* who holds the lease */
    bool                       discovered;
};

typedef struct {
    ngx_atomic_t          generation;
    ngx_http_ag_record_t *first;
} ngx_http_ag_records_t;

static ngx_http_ag_records_t *ngx_http_ag_records;


/* They count as failures, so that a fetch that kills its worker backs off. */
static void
ngx_http_ag_records_end_orphaned_leases(void)
{
    ngx_http_ag_record_t *record;

    ngx_http_ag_store_lock();

    for (record = ngx_http_ag_records->first; record; record = record->next) {
        if (record->state.leased_until && kill(record->fetcher, 0) == -1
            && ngx_errno == NGX_ESRCH)
        {
            record->state.leased_until = 0;
            record->state.attempted = ngx_time();
            record->state.fault = NGX_HTTP_AG_SOURCE_UNAVAILABLE;
            record->state.failures++;
            ngx_http_ag_records->generation++;
        }
    }

    ngx_http_ag_store_unlock();
}


ngx_int_t
ngx_http_ag_records_init(void)
{
    ngx_http_ag_records = ngx_http_ag_store_root(NGX_HTTP_AG_ROOT_SOURCES,
                                                 sizeof(ngx_http_ag_records_t));
    if (ngx_http_ag_records == NULL) {
        return NGX_ERROR;
    }

    ngx_http_ag_records_end_orphaned_leases();

    return NGX_OK;
}


ngx_atomic_uint_t
ngx_http_ag_sources_generation(void)
{
    return ngx_http_ag_records->generation;
}


static ngx_http_ag_record_t *
ngx_http_ag_record_find(ag_table_key_t key)
{
    ngx_http_ag_record_t *record;

    record = ngx_http_ag_records->first;

    while (record && !ag_table_key_equal(record->key, key)) {
        record = record->next;
    }

    return record;
}


/* Unlinks before it frees, so that a death in between only leaks. */
static void
ngx_http_ag_record_delete(ngx_http_ag_record_t **link)
{
    ngx_http_ag_record_t *record = *link;

    *link = record->next;
    ngx_memory_barrier();

    if (record->content) {
        ngx_slab_free_locked(ngx_http_ag_store->slab, record->content);
    }

    ngx_slab_free_locked(ngx_http_ag_store->slab, record);
    ngx_http_ag_records->generation++;
}


static bool
ngx_http_ag_record_goes_before(const ngx_http_ag_record_t *a,
                               const ngx_http_ag_record_t *b)
{
    if ((a->content == NULL) != (b->content == NULL)) {
        return a->content == NULL;
    }

    return a->used < b->used;
}


/* Makes room for one more discovered directory.  False if all are in use. */
static bool
ngx_http_ag_records_trim(void)
{
    size_t                 bytes, count;
    ngx_http_ag_record_t **link, **victim;

    for (;;) {
        bytes = 0;
        count = 0;
        victim = NULL;

        for (link = &ngx_http_ag_records->first; *link; link = &(*link)->next) {
            if (!(*link)->discovered) {
                continue;
            }

            count++;
            bytes += sizeof(ngx_http_ag_record_t)
                     + ((*link)->content ? (*link)->content->size : 0);

            if ((*link)->state.leased_until <= ngx_time()
                && (!victim || ngx_http_ag_record_goes_before(*link, *victim)))
            {
                victim = link;
            }
        }

        if (count < NGX_HTTP_AG_MAX_DISCOVERED
            && bytes
                   < ngx_http_ag_store->slab_size / NGX_HTTP_AG_DISCOVERED_PART)
        {
            return true;
        }

        if (victim == NULL) {
            return false;
        }

        ngx_http_ag_record_delete(victim);
    }
}


static ngx_http_ag_record_t *
ngx_http_ag_record_get(const ngx_http_ag_source_t *source)
{
    bool                  discovered;
    ngx_http_ag_record_t *record;

    record = ngx_http_ag_record_find(source->key);
    if (record) {
        return record;
    }

    discovered = (source->origin == NGX_HTTP_AG_SOURCE_DISCOVERED);

    if (discovered && !ngx_http_ag_records_trim()) {
        return NULL;
    }

    record = ngx_slab_calloc_locked(ngx_http_ag_store->slab,
                                    sizeof(ngx_http_ag_record_t));
    if (record == NULL) {
        return NULL;
    }

    record->next = ngx_http_ag_records->first;
    record->key = source->key;
    record->used = ngx_time();
    record->discovered = discovered;

    ngx_memory_barrier();
    ngx_http_ag_records->first = record;

    return record;
}


static bool
ngx_http_ag_record_fill(ngx_http_ag_record_t               *record,
                        const ngx_http_ag_source_outcome_t *outcome)
{
    ngx_http_ag_content_t *old, *content;

    old = record->content;

    if (!old || !ag_str_equal(ag_str(old->data, old->size), outcome->content)) {
        content = ngx_slab_alloc_locked(ngx_http_ag_store->slab,
                                        sizeof(ngx_http_ag_content_t)
                                            + outcome->content.len);
        if (content == NULL) {
            return false;
        }

        content->size = outcome->content.len;
        ngx_memcpy(content->data, outcome->content.data, content->size);

        ngx_memory_barrier();
        record->content = content;
        record->state.version = ++ngx_http_ag_records->generation;

        if (old) {
            ngx_slab_free_locked(ngx_http_ag_store->slab, old);
        }
    }

    record->state.confirmed = outcome->confirmed;
    record->state.max_age = outcome->max_age;

    return true;
}


ag_str_t
ngx_http_ag_record_read(ngx_http_ag_source_t *source)
{
    void                 *copy;
    ag_str_t              content = { 0, NULL };
    ngx_http_ag_record_t *record;

    ngx_http_ag_store_lock();

    source->generation = ngx_http_ag_records->generation;
    record = ngx_http_ag_record_find(source->key);

    if (record == NULL) {
        ngx_memzero(&source->state, sizeof(source->state));

    } else if (!record->content
               || record->state.version == source->state.version) {
        source->state = record->state;

    } else if ((copy = malloc(record->content->size))) {
        ngx_memcpy(copy, record->content->data, record->content->size);
        content = ag_str(copy, record->content->size);
        source->state = record->state;
    }

    if (record) {
        record->used = ngx_time();
    }

    ngx_http_ag_store_unlock();

    return content;
}


bool
ngx_http_ag_record_lease(const ngx_http_ag_source_t *source, time_t seconds)
{
    bool                  leased;
    ngx_http_ag_record_t *record;

    ngx_http_ag_store_lock();

    record = ngx_http_ag_record_get(source);
    leased = (record && record->state.attempts == source->state.attempts);

    if (leased) {
        record->fetcher = ngx_pid;
        record->state.attempts++;
        record->state.attempted = ngx_time();
        record->state.leased_until = ngx_time() + seconds;
        ngx_http_ag_records->generation++;
    }

    ngx_http_ag_store_unlock();

    return leased;
}


ngx_uint_t
ngx_http_ag_record_finish(const ngx_http_ag_source_t         *source,
                          const ngx_http_ag_source_outcome_t *outcome)
{
    ngx_uint_t            failures = 0;
    ngx_http_ag_record_t *record;

    ngx_http_ag_store_lock();

    record = ngx_http_ag_record_find(source->key);

    if (record) {
        record->state.leased_until = 0;
        record->state.attempted = outcome->cancelled ? 0 : ngx_time();

        if (outcome->content.data && ngx_http_ag_record_fill(record, outcome)) {
            record->state.failures = 0;

        } else if (!outcome->cancelled) {
            record->state.fault = outcome->fault;
            failures = ++record->state.failures;
        }

        ngx_http_ag_records->generation++;
    }

    ngx_http_ag_store_unlock();

    return failures;
}


void
ngx_http_ag_record_restore(const ngx_http_ag_source_t         *source,
                           const ngx_http_ag_source_outcome_t *outcome)
{
    ngx_http_ag_record_t *record;

    ngx_http_ag_store_lock();

    record = ngx_http_ag_record_get(source);

    if (record && record->content == NULL) {
        (void) ngx_http_ag_record_fill(record, outcome);
    }

    ngx_http_ag_store_unlock();
}


void
ngx_http_ag_records_sweep(void)
{
    ngx_http_ag_record_t **link;

    ngx_http_ag_store_lock();

    for (link = &ngx_http_ag_records->first; *link; /* void */) {
        if (ngx_time() - (*link)->used > NGX_HTTP_AG_RECORD_IDLE) {
            ngx_http_ag_record_delete(link);

        } else {
            link = &(*link)->next;
        }
    }

    ngx_http_ag_store_unlock();
}
