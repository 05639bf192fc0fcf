/* Whose sandbox a request belongs in. */

#ifndef NGX_HTTP_AG_SANDBOX_OWNER_H
#define NGX_HTTP_AG_SANDBOX_OWNER_H

#include "core/secret.h"
#include "core/table.h"
#include "http/request.h"


typedef struct {
    ag_table_key_t id;     /* the site, the agent and the caller */
    ag_table_key_t client; /* whom a new sandbox counts against */

    /* For an admin to read; either may be empty. */
    ag_str_t agent;
    ag_str_t account;
} ngx_http_ag_sandbox_owner_t;


/* After authentication.  The hashes are keyed by the secret. */
ngx_int_t ngx_http_ag_sandbox_owner(ngx_http_ag_request_t       *rq,
                                    const ag_secret_t           *secret,
                                    ngx_http_ag_sandbox_owner_t *owner);

#endif /* NGX_HTTP_AG_SANDBOX_OWNER_H */
