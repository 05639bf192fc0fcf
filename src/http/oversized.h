/*
 * nginx refuses a body as too large before its location has had a step, and a
 * named error page would be sent the write that the rules there have not seen.
 */

#ifndef NGX_HTTP_AG_OVERSIZED_H
#define NGX_HTTP_AG_OVERSIZED_H

#include "http/request.h"


/* As a guarded block is merged. */
void ngx_http_ag_note_oversized(ngx_conf_t                     *cf,
                                const ngx_http_core_loc_conf_t *clcf);

/* The step that turns such a write into a GET. */
ngx_int_t ngx_http_ag_disarm_oversized(ngx_http_ag_request_t *rq);

#endif /* NGX_HTTP_AG_OVERSIZED_H */
