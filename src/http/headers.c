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


ngx_table_elt_t *
ngx_http_ag_field_push(ngx_list_t *list, ag_field_t field)
{
    ngx_table_elt_t *h = ngx_list_push(list);

    if (h) {
        *h = (ngx_table_elt_t){ .hash = 1,
                                .key = ngx_http_ag_ngx_str(field.name),
                                .value = ngx_http_ag_ngx_str(field.value) };
    }

    return h;
}


ngx_int_t
ngx_http_ag_header_add(ngx_http_request_t *r, ag_str_t name, ag_str_t value)
{
    return ngx_http_ag_field_push(&r->headers_out.headers,
                                  (ag_field_t){ name, value })
               ? NGX_OK
               : NGX_ERROR;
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
