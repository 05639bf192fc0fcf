#include "http/body.h"


#define NGX_HTTP_AG_BODY_PIECE 32768


static bool
ngx_http_ag_body_announced(const ngx_http_request_t *r)
{
    return r->headers_in.content_length_n > 0 || r->headers_in.chunked;
}


static void
ngx_http_ag_body_arrived(ngx_http_request_t *r)
{
    r->write_event_handler = ngx_http_core_run_phases;
    ngx_http_core_run_phases(r);
}


ngx_int_t
ngx_http_ag_body_read(ngx_http_ag_request_t *rq)
{
    ngx_int_t           rc;
    ngx_http_request_t *r = rq->r;

    if (r->request_body || r->discard_body || !ngx_http_ag_body_announced(r)) {
        return NGX_OK;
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


static ngx_int_t
ngx_http_ag_body_each_of_file(const ngx_buf_t *b, ngx_http_ag_body_pt handler,
                              void *data)
{
    off_t      offset;
    u_char     piece[NGX_HTTP_AG_BODY_PIECE];
    ssize_t    n;
    ngx_file_t file;

    /* Reading moves a file's offset, by which nginx knows the body's length. */
    file = *b->file;

    for (offset = b->file_pos; offset < b->file_last; offset += n) {
        n = ngx_min(b->file_last - offset, NGX_HTTP_AG_BODY_PIECE);

        n = ngx_read_file(&file, piece, n, offset);
        if (n <= 0) {
            return NGX_ERROR;
        }

        handler(data, ag_str(piece, n));
    }

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_body_each(ngx_http_request_t *r, ngx_http_ag_body_pt handler,
                      void *data)
{
    ngx_buf_t   *b;
    ngx_chain_t *cl;

    for (cl = r->request_body ? r->request_body->bufs : NULL; cl; cl = cl->next)
    {
        b = cl->buf;

        if (ngx_buf_in_memory(b)) {
            handler(data, ag_str(b->pos, b->last - b->pos));

        } else if (b->in_file
                   && ngx_http_ag_body_each_of_file(b, handler, data) != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_body_drop(ngx_http_request_t *r)
{
    if (r->discard_body || !ngx_http_ag_body_announced(r)) {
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
