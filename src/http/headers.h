/* Walks and adds to nginx's lists of headers. */

#ifndef NGX_HTTP_AG_HEADERS_H
#define NGX_HTTP_AG_HEADERS_H

#include "core/message.h"
#include "http/bridge.h"


typedef struct {
    ngx_list_part_t *part;
    ngx_uint_t       index;
} ngx_http_ag_headers_t;


static ngx_inline ngx_http_ag_headers_t
ngx_http_ag_headers(ngx_list_t *list)
{
    return (ngx_http_ag_headers_t){ &list->part, 0 };
}


/* NULL after the last. */
static ngx_inline ngx_table_elt_t *
ngx_http_ag_headers_next(ngx_http_ag_headers_t *walk)
{
    while (walk->index == walk->part->nelts) {
        if (walk->part->next == NULL) {
            return NULL;
        }

        walk->part = walk->part->next;
        walk->index = 0;
    }

    return (ngx_table_elt_t *) walk->part->elts + walk->index++;
}


/* A request header's name, in lower case. */
static ngx_inline ag_str_t
ngx_http_ag_header_name(const ngx_table_elt_t *h)
{
    return ag_str(h->lowcase_key, h->key.len);
}


/* Of a lower-case name. */
static ngx_inline bool
ngx_http_ag_header_is_credential(ag_str_t name)
{
    return ag_str_equal(name, ag_literal("authorization"))
           || ag_str_equal(name, ag_literal("cookie"))
           || ag_str_equal(name, ag_literal("x-api-key"))
           || ag_str_equal(name, ag_literal("api-key"));
}


/* The first request header with the lower-case name, or NULL. */
ngx_table_elt_t *ngx_http_ag_header_find(ngx_http_request_t *r, ag_str_t name);

/* Adds to a response's headers or trailers.  Neither string is copied. */
ngx_table_elt_t *ngx_http_ag_field_push(ngx_list_t *list, ag_field_t field);

ngx_int_t ngx_http_ag_header_add(ngx_http_request_t *r, ag_str_t name,
                                 ag_str_t value);

/* Removes every response header with the name. */
void ngx_http_ag_header_remove(ngx_http_request_t *r, ag_str_t name);

#endif /* NGX_HTTP_AG_HEADERS_H */
