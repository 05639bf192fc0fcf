/* The approvals in Redis: commands for docket.lua, and what it answers. */

#ifndef NGX_HTTP_AG_DOCKET_H
#define NGX_HTTP_AG_DOCKET_H

#include "http/fleet/fleet.h"


#define NGX_HTTP_AG_APPROVAL_ID_LEN 32

#define NGX_HTTP_AG_DOCKET_KEYS  5
#define NGX_HTTP_AG_DOCKET_WORDS 16

/* The values of $agent_approval_status; up to "missing", states in Redis. */
typedef enum {
    NGX_HTTP_AG_APPROVAL_NONE = 0,
    NGX_HTTP_AG_APPROVAL_PENDING,
    NGX_HTTP_AG_APPROVAL_APPROVED,
    NGX_HTTP_AG_APPROVAL_DENIED,
    NGX_HTTP_AG_APPROVAL_USED,
    NGX_HTTP_AG_APPROVAL_EXPIRED,
    NGX_HTTP_AG_APPROVAL_MISSING,
    NGX_HTTP_AG_APPROVAL_OVER_QUOTA,
    NGX_HTTP_AG_APPROVAL_QUEUE_FULL,
    NGX_HTTP_AG_APPROVAL_NO_CALLER,
    NGX_HTTP_AG_APPROVAL_TOO_LARGE,
    NGX_HTTP_AG_APPROVAL_UNAVAILABLE,
    NGX_HTTP_AG_APPROVAL_STATUSES
} ngx_http_ag_approval_status_t;

/* 128 bits in hexadecimal. */
typedef struct {
    u_char text[NGX_HTTP_AG_APPROVAL_ID_LEN];
} ngx_http_ag_approval_id_t;

/* An approval but for its payload. */
typedef struct {
    ngx_http_ag_approval_id_t     id;
    ngx_http_ag_approval_status_t status;
    time_t                        created;
    time_t                        expires;
    ngx_msec_int_t                left;
    ag_str_t decision; /* sealed; it lasts as the reply does */
    int64_t  mark;     /* any later decision has a higher one */
} ngx_http_ag_docket_entry_t;

/* A call, and the room for its words. */
typedef struct {
    ngx_ag_redis_call_t call;
    ag_str_t            words[NGX_HTTP_AG_DOCKET_WORDS];
    u_char keys[NGX_HTTP_AG_DOCKET_KEYS][NGX_HTTP_AG_FLEET_KEY_SIZE];
    u_char texts[NGX_HTTP_AG_DOCKET_WORDS][NGX_HTTP_AG_APPROVAL_ID_LEN + 2];
} ngx_http_ag_docket_command_t;


extern const ag_str_t
    ngx_http_ag_approval_statuses[NGX_HTTP_AG_APPROVAL_STATUSES];


static ngx_inline ag_str_t
ngx_http_ag_approval_id_text(const ngx_http_ag_approval_id_t *id)
{
    return ag_str(id->text, sizeof(id->text));
}


/* False for text of another form. */
bool ngx_http_ag_approval_id_parse(ag_str_t                   text,
                                   ngx_http_ag_approval_id_t *id);

/* Begins a call of one of the script's actions.  The id may be NULL. */
void ngx_http_ag_docket_begin(ngx_http_ag_docket_command_t    *command,
                              const char                      *action,
                              const ngx_http_ag_approval_id_t *id);

/* These add an argument: text, which is not copied; a number; 16 bytes. */
void ngx_http_ag_docket_add(ngx_http_ag_docket_command_t *command,
                            ag_str_t                      word);
void ngx_http_ag_docket_add_number(ngx_http_ag_docket_command_t *command,
                                   int64_t                       number);
void ngx_http_ag_docket_add_hex(ngx_http_ag_docket_command_t *command,
                                const void                   *bytes);

/* Asks for the sealed payload. */
void ngx_http_ag_docket_get_payload(ngx_http_ag_docket_command_t    *command,
                                    const ngx_http_ag_approval_id_t *id);

/* Asks for ids and marks, in turn, of the first decisions after the mark. */
void ngx_http_ag_docket_get_news(ngx_http_ag_docket_command_t *command,
                                 int64_t mark, ngx_uint_t count);

/*
 * Sets the status, and the rest where the reply has an approval.  Any failure
 * is "unavailable".
 */
void ngx_http_ag_docket_read(const redisReply           *reply,
                             ngx_http_ag_docket_entry_t *entry);

/*
 * Each kind of text opens only as that kind, and under its own id.  Both give
 * empty text on a failure.
 */
ag_str_t ngx_http_ag_docket_seal(ngx_pool_t *pool, const char *kind,
                                 const ngx_http_ag_approval_id_t *id,
                                 ag_str_t                         plain);
ag_str_t ngx_http_ag_docket_open(ngx_pool_t *pool, const char *kind,
                                 const ngx_http_ag_approval_id_t *id,
                                 ag_str_t                         box);

#endif /* NGX_HTTP_AG_DOCKET_H */
