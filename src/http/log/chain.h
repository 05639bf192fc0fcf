/* This worker's chain in one log file. */

#ifndef NGX_HTTP_AG_CHAIN_H
#define NGX_HTTP_AG_CHAIN_H

#include "core/log_series.h"
#include "http/bridge.h"


/* Set by the configuration, up to "rules"; the rest begins as zeros. */
typedef struct {
    ngx_str_t           name;
    ngx_open_file_t    *file;
    ag_log_series_t    *series;
    const ag_log_key_t *key;
    const ngx_array_t  *rules; /* of ag_rule_t * */

    ag_log_slot_t *slot;    /* NULL between two chains */
    ag_log_link_t  link;    /* of the last line in the buffer */
    ag_log_link_t  written; /* of the last in the file */
    uint64_t       sealed;  /* the seq of the last seal in the file */
    uint64_t       stamp;

    /* Since that seal, for want of room on the disk. */
    uint64_t lost;
    uint64_t torn;
    time_t   complained;

    /* The chain's number, and its last seal as witness.lua takes it. */
    u_char witness[384];
    bool   unwitnessed;
    size_t witness_len;

    ag_pool_t   pool;
    ag_buffer_t buffer;
    ngx_uint_t  buffered; /* records in it */
    size_t      start;    /* of the line that is being made */
    EVP_MD_CTX *hasher;
    ag_str_t    origin; /* the members that every line has */

    ngx_event_t flush;
    ngx_event_t tick;
} ngx_http_ag_chain_t;


ngx_int_t ngx_http_ag_chains_add_metrics(ngx_conf_t *cf);

ngx_int_t ngx_http_ag_chain_start(ngx_http_ag_chain_t *chain,
                                  ngx_cycle_t         *cycle);

/*
 * An ngx_open_file_t's "flush": nginx is about to reopen the file, or to exit.
 */
void ngx_http_ag_chain_close(ngx_open_file_t *file, ngx_log_t *log);

/*
 * Begins a record, with the members that every line has.  NULL if it is lost.
 */
ag_buffer_t *ngx_http_ag_chain_begin(ngx_http_ag_chain_t *chain);

/*
 * Ends it, from inside its "agent_guard" object.  It is written soon, or "now".
 * False if it is known to be lost.
 */
bool ngx_http_ag_chain_end(ngx_http_ag_chain_t *chain, bool now);

/* Writes a time as a JSON string, and a comma. */
void ngx_http_ag_log_time(ag_buffer_t *out, time_t seconds,
                          ngx_uint_t milliseconds);

#endif /* NGX_HTTP_AG_CHAIN_H */
