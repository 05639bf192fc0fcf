/* What happened: the steps that write a request's records. */

#ifndef NGX_HTTP_AG_LOG_H
#define NGX_HTTP_AG_LOG_H

#include "http/request.h"


/* Keeps the query and the Referer out of nginx's own error messages. */
ngx_int_t ngx_http_ag_log_hush(ngx_http_ag_request_t *rq);

/* Notes the present location's log, which outlasts a redirect. */
ngx_int_t ngx_http_ag_log_collect(ngx_http_ag_request_t *rq);

/* Reads a write's body, where "bodies=" asks for it. */
ngx_int_t ngx_http_ag_log_read_body(ngx_http_ag_request_t *rq);

/* Puts it on record that a write is about to be forwarded. */
ngx_int_t ngx_http_ag_log_intent(ngx_http_ag_request_t *rq);

/* As the request ends. */
ngx_int_t ngx_http_ag_log_outcome(ngx_http_ag_request_t *rq);

/* Whether the log's selectors ask who it is, even where the guard is off. */
bool ngx_http_ag_log_needs_identity(const ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_LOG_H */
