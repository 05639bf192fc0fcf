#include "http/headers.h"


ngx_table_elt_t *
ngx_http_ag_header_find(ngx_http_request_t *r, ag_str_t name)
{
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk;

    walk = ngx_http_ag_headers(&r->headers_in.headers);

    do {
        h = ngx_http_ag_headers_next(&walk);
    } while (h && !ag_str_equal(ngx_http_ag_header_name(h), name));

    return h;
}


ngx_int_t
ngx_http_ag_header_add(ngx_http_request_t *r, ag_str_t name, ag_str_t value)
{
    ngx_table_elt_t *h;

    h = ngx_list_push(&r->headers_out.headers);
    if (h == NULL) {
        return NGX_ERROR;
    }

    *h = (ngx_table_elt_t){ .hash = 1,
                            .key = ngx_http_ag_ngx_str(name),
                            .value = ngx_http_ag_ngx_str(value) };
    return NGX_OK;
}


void
ngx_http_ag_header_remove(ngx_http_request_t *r, ag_str_t name)
{
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk;

    walk = ngx_http_ag_headers(&r->headers_out.headers);

    while ((h = ngx_http_ag_headers_next(&walk))) {
        if (h->hash && ag_str_case_equal(ngx_http_ag_str(h->key), name)) {
            h->hash = 0;
        }
    }
}
