/* What "agent_admin" has said, and what the files of this folder share. */

#ifndef NGX_HTTP_AG_ADMIN_MODULE_H
#define NGX_HTTP_AG_ADMIN_MODULE_H

#include "core/admin_tokens.h"
#include "http/api.h"


typedef struct {
    ag_str_t                  prefix; /* the location's; empty without it */
    ag_str_t                  place;
    const ag_admin_token_t   *tokens;
    ngx_http_complex_value_t *user;
} ngx_http_ag_admin_conf_t;


extern ngx_module_t ngx_http_ag_admin_module;


/* gate.c: as a step; names the admin, or refuses. */
ngx_int_t ngx_http_ag_admin_authenticate(ngx_http_ag_request_t          *rq,
                                         const ngx_http_ag_admin_conf_t *conf,
                                         bool for_page, ag_str_t *admin);

/* Whether a browser might have added the credentials by itself. */
bool ngx_http_ag_admin_is_ambient(ngx_http_request_t             *r,
                                  const ngx_http_ag_admin_conf_t *conf);

/* call.c: the location's handler. */
ngx_int_t ngx_http_ag_admin_handler(ngx_http_request_t *r);

/* console.c */
ngx_int_t ngx_http_ag_console_send(ngx_http_request_t *r);

#endif /* NGX_HTTP_AG_ADMIN_MODULE_H */
