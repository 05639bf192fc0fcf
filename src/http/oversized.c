#include "http/oversized.h"
#include "http/body.h"


void
ngx_http_ag_note_oversized(ngx_conf_t *cf, const ngx_http_core_loc_conf_t *clcf)
{
    off_t                   max = clcf->client_max_body_size;
    ngx_uint_t              i;
    ngx_http_err_page_t    *page;
    ngx_http_ag_srv_conf_t *scf;

    scf = ngx_http_conf_get_module_srv_conf(cf, ngx_http_agent_guard_module);

    for (i = 0; max && clcf->error_pages && i < clcf->error_pages->nelts; i++) {
        page = (ngx_http_err_page_t *) clcf->error_pages->elts + i;

        if (page->status == NGX_HTTP_REQUEST_ENTITY_TOO_LARGE
            && (page->value.lengths || page->value.value.data[0] == '@'))
        {
            scf->max_body = scf->max_body ? ngx_min(scf->max_body, max) : max;
            ngx_http_ag_need(cf, NGX_HTTP_AG_FOR_OVERSIZED);
        }
    }
}


ngx_int_t
ngx_http_ag_disarm_oversized(ngx_http_ag_request_t *rq)
{
    bool                    first = !rq->located;
    ngx_table_elt_t        *length = rq->r->headers_in.content_length;
    ngx_http_ag_srv_conf_t *scf;

    scf = ngx_http_get_module_srv_conf(rq->r, ngx_http_agent_guard_module);
    rq->located = true;

    if (first && rq->r->expect_tested && rq->subject.write && length
        && scf->max_body
        && ngx_atoof(length->value.data, length->value.len) > scf->max_body)
    {
        return ngx_http_ag_body_drop_write(rq->r);
    }

    return NGX_OK;
}
