/* The way of a request through the module. */

#ifndef NGX_HTTP_AG_STEPS_H
#define NGX_HTTP_AG_STEPS_H

#include "http/bridge.h"


/* Puts the steps into nginx's phases. */
ngx_int_t ngx_http_ag_steps_init(ngx_conf_t *cf);

#endif /* NGX_HTTP_AG_STEPS_H */
