#include "http/body.h"


static void
ngx_http_ag_body_arrived(ngx_http_request_t *r)
{
    r->write_event_handler = ngx_http_core_run_phases;
    ngx_http_core_run_phases(r);
}


static void
ngx_http_ag_body_unmap(void *data)
{
    ag_str_t *mapping = data;

    (void) munmap((void *) mapping->data, mapping->len);
}


static ngx_int_t
ngx_http_ag_body_map(ngx_http_request_t *r, const ngx_buf_t *b, ag_str_t *bytes)
{
    void               *p;
    ngx_pool_cleanup_t *cln;

    cln = ngx_pool_cleanup_add(r->pool, sizeof(ag_str_t));
    if (cln == NULL) {
        return NGX_ERROR;
    }

    p = mmap(NULL, b->file_last, PROT_READ, MAP_SHARED | MAP_POPULATE,
             b->file->fd, 0);
    if (p == MAP_FAILED) {
        ngx_log_error(NGX_LOG_CRIT, ngx_http_ag_error_log(r), ngx_errno,
                      "mmap() \"%V\" failed", &b->file->name);
        return NGX_ERROR;
    }

    *bytes = ag_str(p, b->file_last);
    *(ag_str_t *) cln->data = *bytes;
    cln->handler = ngx_http_ag_body_unmap;

    return NGX_OK;
}


static ngx_int_t
ngx_http_ag_body_gather(ngx_http_request_t *r, ag_str_t *bytes)
{
    u_char      *p;
    size_t       len;
    ngx_chain_t *first, *cl;

    first = r->request_body ? r->request_body->bufs : NULL;
    *bytes = ag_literal("");

    /* Once there is a file, nginx puts the whole body into it. */
    if (first && first->buf->in_file && first->buf->file_last > 0) {
        return ngx_http_ag_body_map(r, first->buf, bytes);
    }

    for (cl = first, len = 0; cl; cl = cl->next) {
        len += cl->buf->last - cl->buf->pos;
    }

    if (len == 0) {
        return NGX_OK;
    }

    if (len == (size_t) (first->buf->last - first->buf->pos)) {
        *bytes = ag_str(first->buf->pos, len);
        return NGX_OK;
    }

    p = ngx_pnalloc(r->pool, len);
    if (p == NULL) {
        return NGX_ERROR;
    }

    *bytes = ag_str(p, len);

    for (cl = first; cl; cl = cl->next) {
        if (cl->buf->pos != cl->buf->last) {
            p = ngx_cpymem(p, cl->buf->pos, cl->buf->last - cl->buf->pos);
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_body_read(ngx_http_ag_request_t *rq)
{
    ngx_int_t           rc;
    ngx_http_request_t *r = rq->r;

    if (rq->body.data) {
        return NGX_OK;
    }

    /* Reading has failed, and this is the error page. */
    if (r->request_body && r->request_body->rest > 0) {
        return NGX_HTTP_BAD_REQUEST;
    }

    /* On HTTP/2 even a body of length 0 has an end to wait for. */
    if (r->request_body || r->discard_body
        || (r->headers_in.content_length_n < 0 && !r->headers_in.chunked))
    {
        return ngx_http_ag_body_gather(r, &rq->body);
    }

    /* With no upstream a PUT is for the DAV module, which renames a file. */
    if (r->method == NGX_HTTP_PUT && r->content_handler == NULL) {
        r->request_body_in_file_only = 1;
        r->request_body_in_persistent_file = 1;
        r->request_body_in_clean_file = 1;
        r->request_body_file_group_access = 1;
        r->request_body_file_log_level = 0;
    }

    rc = ngx_http_read_client_request_body(r, ngx_http_ag_body_arrived);
    if (rc >= NGX_HTTP_SPECIAL_RESPONSE) {
        return rc;
    }

    /* Gives back the reference that reading took. */
    ngx_http_finalize_request(r, NGX_DONE);

    return NGX_AGAIN;
}


ngx_int_t
ngx_http_ag_body_drop(ngx_http_request_t *r)
{
    if (r->discard_body
        || (r->headers_in.content_length_n <= 0 && !r->headers_in.chunked))
    {
        return NGX_OK;
    }

    r->expect_tested = 1;

    if (r->http_version >= NGX_HTTP_VERSION_20) {
        (void) ngx_http_discard_request_body(r);

    } else if (r->request_body == NULL || r->request_body->rest != 0) {
        /*
         * Discarding counts down the very length that an upstream would be
         * told, so the bytes are left for a lingering close.
         */
        r->keepalive = 0;
        r->lingering_close = 1;
    }

    r->request_body = ngx_pcalloc(r->pool, sizeof(ngx_http_request_body_t));
    if (r->request_body == NULL) {
        return NGX_ERROR;
    }

    r->headers_in.content_length = NULL;
    r->headers_in.content_length_n = -1;
    r->headers_in.chunked = 0;

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_body_drop_write(ngx_http_request_t *r)
{
    if (r->method != NGX_HTTP_HEAD) {
        r->method = NGX_HTTP_GET;
        r->method_name = ngx_http_core_get_method;
    }

    return ngx_http_ag_body_drop(r);
}
