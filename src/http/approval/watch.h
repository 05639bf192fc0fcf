/*
 * Wakes this worker's paused requests.  While there are any, however many, one
 * command asks Redis for the decisions since it last asked.
 */

#ifndef NGX_HTTP_AG_WATCH_H
#define NGX_HTTP_AG_WATCH_H

#include "http/approval/docket.h"


typedef struct {
    ngx_str_node_t node;
    ngx_queue_t    waiter;
    bool           active;
} ngx_http_ag_watch_t;


/*
 * Wakes the waiter once the pending approval, which must last until then, is
 * decided.
 */
void ngx_http_ag_watch_start(ngx_http_ag_watch_t              *watch,
                             const ngx_http_ag_docket_entry_t *entry);

/* Harmless for one that is not active. */
void ngx_http_ag_watch_stop(ngx_http_ag_watch_t *watch);

#endif /* NGX_HTTP_AG_WATCH_H */
