/* Who the application takes the client for: its session and account. */

#ifndef NGX_HTTP_AG_CALLER_H
#define NGX_HTTP_AG_CALLER_H

#include "http/request.h"


typedef enum {
    NGX_HTTP_AG_SESSION = 0,
    NGX_HTTP_AG_ACCOUNT,
    NGX_HTTP_AG_CALLER_PARTS
} ngx_http_ag_caller_part_t;


/* The step that notes a location's settings, which outlast a redirect. */
ngx_int_t ngx_http_ag_caller_collect(ngx_http_ag_request_t *rq);

/* The steps that note that nginx's checks begin, and have let it pass. */
ngx_int_t ngx_http_ag_caller_screen(ngx_http_ag_request_t *rq);
ngx_int_t ngx_http_ag_caller_admit(ngx_http_ag_request_t *rq);

/* For use after nginx's authentication.  The value is empty without one. */
ngx_int_t ngx_http_ag_caller_get(ngx_http_ag_request_t    *rq,
                                 ngx_http_ag_caller_part_t part,
                                 ag_str_t                 *value);

/* Whether any block has the directive, once the http block is read. */
bool ngx_http_ag_caller_is_configured(ngx_conf_t               *cf,
                                      ngx_http_ag_caller_part_t part);

#endif /* NGX_HTTP_AG_CALLER_H */
