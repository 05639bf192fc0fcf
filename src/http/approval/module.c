#include "http/approval/approval.h"


ngx_int_t
ngx_http_ag_approval_collect(ngx_http_ag_request_t *rq)
{
    return NGX_OK;
}


ngx_int_t
ngx_http_ag_approval_await(ngx_http_ag_request_t *rq)
{
    return NGX_OK;
}


static ngx_http_module_t ngx_http_ag_approval_module_ctx;


ngx_module_t ngx_http_ag_approval_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_approval_module_ctx,
    .type = NGX_HTTP_MODULE,
};
