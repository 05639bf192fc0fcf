/* An approval as the admin API shows it. */

#ifndef NGX_HTTP_AG_APPROVAL_VIEW_H
#define NGX_HTTP_AG_APPROVAL_VIEW_H

#include "http/api.h"
#include "http/approval/docket.h"


typedef struct {
    ngx_http_ag_api_call_t    *call;
    ngx_http_ag_docket_entry_t entry;

    /* Both are empty if there is none, or if it cannot be decrypted. */
    ag_str_t payload;
    ag_str_t decision;

    bool decided;
    bool dropped; /* Redis no longer has the payload */
} ngx_http_ag_view_t;


/* Takes in what the script says of one.  False once it has failed the call. */
bool ngx_http_ag_view_read(ngx_http_ag_view_t *view, const redisReply *reply);

/* Asks Redis for the payload. */
void ngx_http_ag_view_fetch(ngx_http_ag_view_t *view);

/* NULL when there is no memory. */
json_t *ngx_http_ag_view_json(const ngx_http_ag_view_t *view);

/* Adds to the record of a decision what request it is about. */
void ngx_http_ag_view_note(const ngx_http_ag_view_t *view);

#endif /* NGX_HTTP_AG_APPROVAL_VIEW_H */
