/*
 * This worker's claims in Redis.  A claim is renewed while its request runs,
 * and its outcome is delivered even if the request, or Redis, has gone away.
 */

#ifndef NGX_HTTP_AG_LEDGER_H
#define NGX_HTTP_AG_LEDGER_H

#include "http/idempotency/unknown.h"


typedef enum {
    NGX_HTTP_AG_ENTRY_IDLE = 0, /* nothing is claimed */
    NGX_HTTP_AG_ENTRY_ASKING,
    NGX_HTTP_AG_ENTRY_DOUBTFUL, /* the claim may or may not have been made */
    NGX_HTTP_AG_ENTRY_HELD,
    NGX_HTTP_AG_ENTRY_CLOSING,
    NGX_HTTP_AG_ENTRY_CLOSED
} ngx_http_ag_entry_state_t;

/* The record that stood in a claim's way. */
typedef struct {
    ag_record_t record; /* unknown, if it is running and its worker is silent */
    uint8_t     head[AG_RECORD_HEAD_SIZE];
    ag_str_t    sealed; /* good only during the call */
    int64_t     left;   /* of a running one's lifetime; otherwise 0 */
} ngx_http_ag_found_t;

/*
 * Told when a claim has been answered, with what was found or NULL, and when
 * the first attempt to close has ended.
 */
typedef void (*ngx_http_ag_entry_pt)(void                      *data,
                                     const ngx_http_ag_found_t *found);

typedef struct {
    ngx_http_ag_entry_state_t state;
    ag_record_t               record;
    ag_table_key_t            name;
    time_t                    ttl;

    ngx_http_ag_entry_pt handler;
    void                *data;

    /* The note borrows from the request, and is gone with the handler. */
    ag_note_t note;
    bool      traced; /* "running" has a trace, and an admin is to hear of it */

    /* The ledger's own. */
    ngx_http_ag_found_t found;
    ngx_queue_t         link;
    ngx_uint_t          calls;
    bool                noted;
    ngx_msec_t          renewed;
    ngx_msec_t          closed;
    ngx_msec_t          offered; /* when the outcome was last sent */
    ag_str_t            outcome; /* the record to be left; empty to delete it */
    uint8_t             running[AG_RECORD_TRACED_SIZE];
    ag_str_t            key;
    u_char              key_bytes[NGX_HTTP_AG_FLEET_KEY_SIZE];
} ngx_http_ag_entry_t;

typedef struct {
    bool           create;   /* false to look only */
    bool           confirm;  /* by a replica, if there is any */
    const uint8_t *replaces; /* the head of a record to take over, or NULL */
} ngx_http_ag_claim_t;


/* The caller fills in record, but for its state, and the handler. */
ngx_http_ag_entry_t *ngx_http_ag_entry_create(const char    *kind,
                                              ag_table_key_t name, time_t ttl);

/* For an idle entry.  False, and it stays idle, if Redis cannot be asked. */
bool ngx_http_ag_entry_claim(ngx_http_ag_entry_t       *entry,
                             const ngx_http_ag_claim_t *claim);

/*
 * Ends a claim that is or may be held, with a response for AG_RECORD_STORED.
 * True if the handler will be called when Redis has it, or has failed to.
 */
bool ngx_http_ag_entry_close(ngx_http_ag_entry_t *entry,
                             ag_record_state_t state, ngx_uint_t status,
                             ag_str_t response);

/* The id by which an admin knows it. */
void ngx_http_ag_entry_id(const ngx_http_ag_entry_t *entry,
                          u_char id[NGX_HTTP_AG_ATTEMPT_ID_LEN]);

/* The owner lets go of an entry that is idle or that it has closed. */
void ngx_http_ag_entry_release(ngx_http_ag_entry_t *entry);

/* After the Redis client is gone. */
void ngx_http_ag_ledger_stop(void);

#endif /* NGX_HTTP_AG_LEDGER_H */
