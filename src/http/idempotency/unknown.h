/*
 * Unknown outcomes, as an admin meets them.  The records are the truth; a list
 * in Redis says which to look at.  A living worker enters its own there, and a
 * sweep finds those of a dead one, so that an ordinary write pays for neither.
 */

#ifndef NGX_HTTP_AG_UNKNOWN_H
#define NGX_HTTP_AG_UNKNOWN_H

#include "http/idempotency/envelope.h"


#define NGX_HTTP_AG_OUTCOME_ID_LEN 23
#define NGX_HTTP_AG_ATTEMPT_ID_LEN (NGX_HTTP_AG_OUTCOME_ID_LEN + 8)

/* The letter of a record's kind, then its name in base64url. */
typedef struct {
    u_char text[NGX_HTTP_AG_OUTCOME_ID_LEN];
} ngx_http_ag_outcome_id_t;

/* A member of the list: one attempt under a key. */
typedef struct {
    ngx_http_ag_outcome_id_t id;
    uint8_t                  token[AG_RECORD_TOKEN_SIZE];
} ngx_http_ag_attempt_t;

/* A record as it was found.  It borrows from the reply. */
typedef struct {
    ag_table_key_t    name;
    ag_record_t       record;
    ag_record_state_t state; /* unknown, if it runs and its worker is silent */
    int64_t           left;  /* of its lifetime, in milliseconds */
    ag_trace_t        trace; /* these two are empty where nothing is known */
    ag_note_t         note;
    u_char            plain[AG_NOTE_MAX_SIZE];
} ngx_http_ag_outcome_t;

/* The words of a call, which the client copies. */
typedef struct {
    ngx_ag_redis_call_t call;
    ag_str_t            words[5];
    u_char              key[NGX_HTTP_AG_FLEET_KEY_SIZE];
    u_char              number[NGX_INT64_LEN];
} ngx_http_ag_outcome_call_t;


/* unknown.c */

/* From a record's whole key in Redis. */
ngx_http_ag_outcome_id_t ngx_http_ag_outcome_id(ag_str_t key);

/*
 * What an admin calls an outcome: the record's id, and a sum of the token.  So
 * what is decided about one attempt cannot fall on the next under that key.
 */
ag_str_t ngx_http_ag_attempt_id(ngx_http_ag_outcome_id_t id,
                                const uint8_t           *token,
                                u_char text[NGX_HTTP_AG_ATTEMPT_ID_LEN]);

/* Takes the record's id from an attempt's. */
bool ngx_http_ag_outcome_id_parse(ag_str_t text, ngx_http_ag_outcome_id_t *id);

/* Fill in a call of outcome.lua, and one of unknown.lua. */
void ngx_http_ag_outcome_call(ngx_http_ag_outcome_call_t     *c,
                              const ngx_http_ag_outcome_id_t *id,
                              const char *action, ag_str_t claim,
                              int64_t number, ag_str_t bytes);
void ngx_http_ag_unknown_call(ngx_http_ag_outcome_call_t *c, const char *action,
                              ag_str_t word, int64_t number);

/* Fills in a call for a record, and reads its reply: false if there is none. */
void ngx_http_ag_outcome_peek(ngx_http_ag_outcome_call_t     *c,
                              const ngx_http_ag_outcome_id_t *id);
bool ngx_http_ag_outcome_read(const ngx_http_ag_outcome_id_t *id,
                              const redisReply               *reply,
                              ngx_http_ag_outcome_t          *outcome);

/* Reads that reply too: whether the record is this attempt's, and unsettled. */
bool ngx_http_ag_attempt_is_open(const ngx_http_ag_attempt_t *attempt,
                                 const redisReply            *reply,
                                 ngx_http_ag_outcome_t       *outcome);

/* Leaves the note with a running record, if that has none. */
bool ngx_http_ag_unknown_annotate(ag_str_t key, ag_table_key_t name,
                                  const ag_record_t *record,
                                  const ag_note_t   *note);

/* Lists it for "left" milliseconds, and the first time tells the webhook. */
void ngx_http_ag_unknown_enter(ag_str_t key, const ag_record_t *record,
                               int64_t left);


/* roll.c: who in the fleet has work that a crash would leave unreported */

/* This worker is on the roll from an "enter" to its "leave". */
void ngx_http_ag_roll_enter(void);
void ngx_http_ag_roll_leave(void);

/* It has failed to report something: it will be missed, as if it had died. */
void ngx_http_ag_roll_default(void);

/* The handler gets 1 if someone is missed and this worker is to sweep. */
bool ngx_http_ag_roll_call(ngx_ag_redis_handler_pt handler);


/* sweep.c */

void ngx_http_ag_sweep_start(ngx_cycle_t *cycle);

#endif /* NGX_HTTP_AG_UNKNOWN_H */
