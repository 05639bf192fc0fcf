/*
 * The admin API, as the capabilities see it.  Each adds its own routes, and its
 * handlers get only calls that are authenticated, well formed and on record.
 */

#ifndef NGX_HTTP_AG_API_H
#define NGX_HTTP_AG_API_H

#include "http/fleet/fleet.h"

#include <jansson.h>


/* It answers, fails, or asks Redis. */
typedef void (*ngx_http_ag_api_handler_pt)(ngx_http_ag_api_call_t *call);

/* A table of them ends with a NULL path. */
typedef struct {
    ngx_uint_t                 method; /* NGX_HTTP_GET, or that of a change */
    const char                *path;   /* below "api/"; a segment may be "ID" */
    ngx_http_ag_api_handler_pt handler;
    bool                       needs_redis;

    /*
     * The name under which a change is logged, such as "block_lift".  Without
     * one the call changes nothing, and needs no reason.
     */
    const char *change;

    /* All that the body may have beside "reason", each list with spaces. */
    const char *members;
    const char *secret_members; /* kept out of the log */
} ngx_http_ag_api_route_t;

/* All of it lasts as long as the request. */
struct ngx_http_ag_api_call_s {
    ngx_http_ag_request_t *rq;
    ag_str_t               admin;
    ag_str_t               id;
    ag_str_t               reason;
    json_t                *body; /* an object; NULL for a GET */

    /* The handler's own.  "then" is called once all replies so far are in. */
    void                      *data;
    ngx_http_ag_api_handler_pt then;

    /* The rest is for api.c and the admin's steps. */
    const ngx_http_ag_api_route_t *route; /* NULL for the console's page */
    bool                           read;
    bool                           started;
    ngx_uint_t                     pending;
    ngx_queue_t                    waiter;
    ngx_uint_t                     status; /* 0 until it is answered */
    ag_str_t                       answer;
};


/* At load time. */
ngx_int_t ngx_http_ag_api_add(ngx_conf_t                    *cf,
                              const ngx_http_ag_api_route_t *routes);

/* Sets call->route and call->id, or fails the call. */
void ngx_http_ag_api_find(ngx_http_ag_api_call_t *call, ag_str_t path);

/* Fails with 405. */
void ngx_http_ag_api_refuse_method(ngx_http_ag_api_call_t *call,
                                   ngx_uint_t              allowed);

/* Takes the value over; NULL stands for a want of memory.  The first counts. */
void ngx_http_ag_api_answer(ngx_http_ag_api_call_t *call, ngx_uint_t status,
                            json_t *value);

/* Answers with a problem document.  The format is nginx's. */
void ngx_http_ag_api_fail(ngx_http_ag_api_call_t *call, ngx_uint_t status,
                          const char *code, const char *format, ...);

/* Fails with 400 and "invalid_request". */
#define ngx_http_ag_api_reject(call, ...)                                      \
    ngx_http_ag_api_fail(call, NGX_HTTP_BAD_REQUEST, "invalid_request",        \
                         __VA_ARGS__)

/* Whether the fleet's keys can be named now.  If not, it fails the call. */
bool ngx_http_ag_api_has_fleet(ngx_http_ag_api_call_t *call);

/*
 * Sends a command; several may be under way.  Its handler gets its "data", or
 * else the call, and is not called after a failure, which answers 503.  What is
 * "lasting" goes by the connections for records, where this nginx has them.
 */
void ngx_http_ag_api_ask(ngx_http_ag_api_call_t *call, bool lasting,
                         const ngx_ag_redis_call_t *command);

/* Adds to what the log says of a change.  The value is copied. */
void ngx_http_ag_api_note(ngx_http_ag_api_call_t *call, const char *name,
                          ag_str_t value);

/* A decoded argument of the query; empty if there is none. */
ag_str_t ngx_http_ag_api_arg(ngx_http_ag_api_call_t *call, const char *name);

/* These three give false once they have failed the call. */

/* The part of a list that the query asks for. */
bool ngx_http_ag_api_page(ngx_http_ag_api_call_t *call, ngx_uint_t *offset,
                          ngx_uint_t *limit);

/* The next two leave *value as it is when the body has no such member. */

/* A string in the body.  A NUL follows it, and none is in it. */
bool ngx_http_ag_api_text(ngx_http_ag_api_call_t *call, const char *name,
                          ag_str_t *value);

/* A time above zero in the body: seconds, or text such as "1h". */
bool ngx_http_ag_api_seconds(ngx_http_ag_api_call_t *call, const char *name,
                             time_t max, time_t *value);

/* A string of any bytes.  What is not sound UTF-8 is read as Latin-1. */
json_t *ngx_http_ag_api_string(ngx_http_ag_api_call_t *call, ag_str_t text);

/* Such as "2027-01-02T12:50:40Z". */
json_t *ngx_http_ag_api_time(time_t seconds);

#endif /* NGX_HTTP_AG_API_H */
