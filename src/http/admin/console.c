/* The console's page. */

#include "http/admin/module.h"


ngx_int_t
ngx_http_ag_console_init(ngx_conf_t *cf)
{
    return NGX_OK;
}


ngx_int_t
ngx_http_ag_console_send(ngx_http_request_t *r)
{
    return NGX_HTTP_NOT_FOUND;
}
