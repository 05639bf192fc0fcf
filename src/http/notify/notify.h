/* Tells the operator's webhook of what needs a person. */

#ifndef NGX_HTTP_AG_NOTIFY_H
#define NGX_HTTP_AG_NOTIFY_H

#include "core/message.h"
#include "http/bridge.h"


typedef enum {
    NGX_HTTP_AG_NOTIFY_APPROVAL = 0, /* a new one is pending */
    NGX_HTTP_AG_NOTIFY_OUTCOME,      /* one is unknown */
    NGX_HTTP_AG_NOTIFY_LOCKDOWN,     /* an admin has changed it */
    NGX_HTTP_AG_NOTIFY_REDIS_DOWN,
    NGX_HTTP_AG_NOTIFY_REDIS_UP,
    NGX_HTTP_AG_NOTIFY_COUNT
} ngx_http_ag_notify_event_t;


/* Whether "agent_notify" asks for it. */
bool ngx_http_ag_notify_wants(ngx_http_ag_notify_event_t event);

/*
 * Call it once in the fleet for each event; it copies, and returns at once.
 * The details, such as { ag_string("path"), path }, may be a client's text, but
 * never a payload, query or credential.  Empty ones are left out.
 */
void ngx_http_ag_notify(ngx_http_ag_notify_event_t event,
                        const ag_field_t *details, size_t count);

#endif /* NGX_HTTP_AG_NOTIFY_H */
