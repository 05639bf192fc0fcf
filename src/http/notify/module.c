#include "http/notify/notify.h"


static ngx_http_module_t ngx_http_ag_notify_module_ctx;


ngx_module_t ngx_http_ag_notify_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_notify_module_ctx,
    .type = NGX_HTTP_MODULE,
};
