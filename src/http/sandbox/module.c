#include "http/sandbox/sandbox.h"


ngx_int_t
ngx_http_ag_sandbox_collect(ngx_http_ag_request_t *rq)
{
    return NGX_OK;
}


ngx_int_t
ngx_http_ag_sandbox_name(ngx_http_ag_request_t *rq)
{
    return NGX_OK;
}


ngx_int_t
ngx_http_ag_sandbox_enter(ngx_http_ag_request_t *rq)
{
    return NGX_OK;
}


static ngx_http_module_t ngx_http_ag_sandbox_module_ctx;


ngx_module_t ngx_http_ag_sandbox_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_sandbox_module_ctx,
    .type = NGX_HTTP_MODULE,
};
