/* What the files named source_*.c share. */

#ifndef NGX_HTTP_AG_SOURCE_INTERNAL_H
#define NGX_HTTP_AG_SOURCE_INTERNAL_H

#include "http/identity/source.h"


#define NGX_HTTP_AG_MAX_DISCOVERED 256

typedef struct {
    ngx_flag_t  fetch;
    char       *proxy;
    char       *ca;
    time_t      refresh;
    ngx_array_t allow; /* of ag_range_t, merged */

    ngx_array_t sources; /* of ngx_http_ag_source_t * */
    const char *directory;
} ngx_http_ag_source_conf_t;

/* How an attempt to get a source has ended. */
typedef struct {
    /* Merged ranges, or the text of a key set.  NULL data on failure. */
    ag_str_t content;
    time_t   confirmed;
    time_t   max_age;

    ngx_http_ag_source_fault_t fault;
    bool                       cancelled;
} ngx_http_ag_source_outcome_t;


/* The running configuration's; set as a worker starts. */
extern const ngx_http_ag_source_conf_t *ngx_http_ag_source_conf;


/* source.c */

void ngx_http_ag_source_make_key(ngx_http_ag_source_t *source);

/* The most bytes that its document may have. */
size_t ngx_http_ag_source_max_size(const ngx_http_ag_source_t *source);

/* Checks a document, and gives its content, for free().  Safe on any thread. */
bool ngx_http_ag_source_parse(const ngx_http_ag_source_t *source,
                              ag_str_t document, ag_str_t *content,
                              ag_error_t *error);

/* Replaces this worker's copy with the content, which it takes over. */
void ngx_http_ag_source_adopt(ngx_http_ag_source_t *source, ag_str_t content);

void ngx_http_ag_source_clear(ngx_http_ag_source_t *source);

void ngx_http_ag_sources_forget_discovered(void);


/* source_record.c: the shared copies */

/* As a worker starts.  Ends the attempts of workers that have died. */
ngx_int_t ngx_http_ag_records_init(void);

/* Updates source->state.  Gives the content, for free(), if it has changed. */
ag_str_t ngx_http_ag_record_read(ngx_http_ag_source_t *source);

/* Claims the next attempt, unless another worker has since the last sync. */
bool ngx_http_ag_record_lease(const ngx_http_ag_source_t *source,
                              time_t                      seconds);

/* Ends the attempt.  Gives the failures in a row, counting a lack of room. */
ngx_uint_t ngx_http_ag_record_finish(
    const ngx_http_ag_source_t         *source,
    const ngx_http_ag_source_outcome_t *outcome);

/* Shares a copy from the disk, unless something is there already. */
void ngx_http_ag_record_restore(const ngx_http_ag_source_t         *source,
                                const ngx_http_ag_source_outcome_t *outcome);

/* Frees what no worker has read for a day. */
void ngx_http_ag_records_sweep(void);


/* source_fetch.c: one fetch, on a thread */

/* False when another worker has just begun one, or this one cannot. */
bool ngx_http_ag_fetch_start(ngx_http_ag_source_t *source);

ngx_uint_t ngx_http_ag_fetches_running(ngx_http_ag_source_origin_t origin);

/* Once the threads are gone, ends the fetches that they have left. */
void ngx_http_ag_fetches_finish(void);


/* source_schedule.c: when to fetch, and who waits */

void ngx_http_ag_schedule_start(ngx_cycle_t *cycle);

/* A fetch of this worker has ended. */
void ngx_http_ag_schedule_notify(void);

/* Asked from the fetching threads. */
bool ngx_http_ag_schedule_is_over(void);

#endif /* NGX_HTTP_AG_SOURCE_INTERNAL_H */
