/*
 * Copies the response to a claimed request, before any filter has changed it.
 *
 * The copy is taken as fast as the application sends, whatever the client
 * does.  The client gets no whole answer until Redis has the outcome, so a
 * retry finds it there; but what the application flushes goes on meanwhile.
 */

#include "http/headers.h"
#include "http/idempotency/once.h"


/* The one bit of r->buffered that nginx leaves free. */
#define NGX_HTTP_AG_BUFFERED 0x08

#define NGX_HTTP_AG_BODY_GUESS 2048

struct ngx_http_ag_capture_s {
    ag_pool_t            pool;
    ag_response_writer_t writer;
    ngx_uint_t           status;
    off_t                length; /* as announced; -1 if it is not */

    bool whole;
    bool released; /* by Redis */
    bool over;     /* all that follows passes untouched */

    bool   streams;
    bool   header_passed;
    bool   flushed;
    size_t passed;
    bool   client_gone;

    ngx_http_event_handler_pt write_handler; /* the upstream's */
};

static ngx_http_output_header_filter_pt ngx_http_next_header_filter;
static ngx_http_output_body_filter_pt   ngx_http_next_body_filter;


static ngx_http_ag_once_t *
ngx_http_ag_capture_find(ngx_http_request_t *r)
{
    ngx_http_ag_request_t *rq = ngx_http_ag_request_find_own(r);

    return rq ? rq->once : NULL;
}


static void
ngx_http_ag_capture_fields(ngx_http_ag_capture_t *capture, ngx_list_t *list)
{
    ag_field_t            field;
    ngx_table_elt_t      *h;
    ngx_http_ag_headers_t walk = ngx_http_ag_headers(list);

    /* Of one connection, of one moment, or a credential. */
    static const ag_str_t unsafe[] = {
        ag_string("Set-Cookie"),      ag_string("Set-Cookie2"),
        ag_string("Clear-Site-Data"), ag_string("Authentication-Info"),
        ag_string("Content-Length"),  ag_string("Transfer-Encoding"),
        ag_string("Connection"),      ag_string("Keep-Alive"),
        ag_string("Upgrade"),         ag_string("Date"),
        ag_string("Server"),          ag_string("Idempotent-Replayed"),
        ag_string("RateLimit"),       ag_string("RateLimit-Policy"),
    };

    while ((h = ngx_http_ag_headers_next(&walk))) {
        field =
            (ag_field_t){ ngx_http_ag_str(h->key), ngx_http_ag_str(h->value) };

        if (h->hash
            && !ag_str_case_among(field.name, unsafe, ag_countof(unsafe))) {
            ag_response_add_field(&capture->writer, field);
        }
    }
}


static void
ngx_http_ag_capture_close(ngx_http_ag_once_t *once, ag_record_state_t state,
                          ag_str_t response)
{
    once->capture->released =
        !ngx_http_ag_once_close(once, state, once->capture->status, response);
}


static void
ngx_http_ag_capture_store(ngx_http_ag_once_t *once)
{
    ag_str_t               response;
    ngx_http_ag_capture_t *capture = once->capture;

    static time_t warned;

    ngx_http_ag_capture_fields(capture, &once->rq->r->headers_out.trailers);
    response = ag_response_finish(&capture->writer);
    once->rq->response_body = ag_response_body(&capture->writer);

    if (response.len
        && ngx_http_ag_once_charge(once, NGX_HTTP_AG_QUOTA_RESPONSES,
                                   (int64_t) response.len))
    {
        ngx_http_ag_capture_close(once, AG_RECORD_STORED, response);
        return;
    }

    if (ngx_http_ag_warning_due(&warned)) {
        ngx_log_error(
            NGX_LOG_ERR, ngx_http_ag_error_log(once->rq->r), 0,
            "agent guard: this caller's responses are no longer stored; "
            "if it is an honest one, raise max_stored=");
    }

    ngx_http_ag_capture_close(once, AG_RECORD_NOT_STORED, ag_literal(""));
}


/* Passes on the header and what has been copied, then "rest". */
static ngx_int_t
ngx_http_ag_capture_pass(ngx_http_request_t *r, ngx_http_ag_capture_t *capture,
                         bool last, ngx_chain_t *rest)
{
    ag_str_t     body;
    ngx_int_t    rc;
    ngx_str_t    copy;
    ngx_chain_t *out = rest;

    if (!capture->header_passed) {
        capture->header_passed = true;

        rc = ngx_http_next_header_filter(r);
        if (rc == NGX_ERROR || rc > NGX_OK) {
            return NGX_ERROR;
        }
    }

    if (r->header_only) {
        return NGX_OK;
    }

    body = ag_str_skip(ag_response_body(&capture->writer), capture->passed);
    capture->passed += body.len;

    /* A filter that recodes in place must not change what is to be stored. */
    if (body.len && r->filter_need_temporary) {
        copy = ngx_http_ag_ngx_str(body);
        body.data = ngx_pstrdup(r->pool, &copy);

        if (body.data == NULL) {
            return NGX_ERROR;
        }
    }

    if (body.len || last || !capture->flushed) {
        out = ngx_http_ag_chain(r->pool, body, last);
        if (out == NULL) {
            return NGX_ERROR;
        }

        out->next = rest;
        capture->flushed = true;
    }

    return ngx_http_next_body_filter(r, out);
}


static ngx_int_t
ngx_http_ag_capture_let_go(ngx_http_request_t    *r,
                           ngx_http_ag_capture_t *capture, ngx_chain_t *rest)
{
    capture->over = true;
    r->buffered &= ~NGX_HTTP_AG_BUFFERED;

    if (capture->client_gone || capture->writer.text.failed) {
        return NGX_ERROR;
    }

    return ngx_http_ag_capture_pass(r, capture, capture->whole, rest);
}


/* The upstream would end the request when the client stalls. */
static void
ngx_http_ag_capture_writable(ngx_http_request_t *r)
{
    ngx_event_t           *wev = r->connection->write;
    ngx_http_ag_capture_t *capture = ngx_http_ag_capture_find(r)->capture;

    if (wev->timedout && !capture->over) {
        wev->timedout = 0;
        capture->client_gone = true;

        r->connection->timedout = 1;
        ngx_connection_error(r->connection, NGX_ETIMEDOUT, "client timed out");
    }

    capture->write_handler(r);
}


static void
ngx_http_ag_capture_stream(ngx_http_request_t    *r,
                           ngx_http_ag_capture_t *capture)
{
    bool unfinished;

    if (capture->write_handler == NULL && r->upstream && r->upstream->cleanup) {
        capture->write_handler = r->write_event_handler;
        r->write_event_handler = ngx_http_ag_capture_writable;
    }

    /* With the last byte of an announced length, the client has it all. */
    unfinished = !capture->whole
                 && (capture->length < 0
                     || (off_t) ag_response_body(&capture->writer).len
                            < capture->length);

    if (unfinished && !capture->client_gone) {
        capture->client_gone =
            (ngx_http_ag_capture_pass(r, capture, false, NULL) == NGX_ERROR);
    }
}


/* No more is kept, but the record says that the request has run. */
static void
ngx_http_ag_capture_overflow(ngx_http_ag_once_t *once, ngx_uint_t status)
{
    if (ngx_http_ag_once_holds_claim(once)
        && ngx_http_ag_once_close(once, AG_RECORD_NOT_STORED, status,
                                  ag_literal("")))
    {
        ngx_ag_redis_flush(ngx_http_ag_fleet.records);
    }
}


/* An upstream that fails after its header says so only by a last flush. */
static bool
ngx_http_ag_capture_is_cut_short(const ngx_http_request_t *r,
                                 const ngx_buf_t          *b)
{
    return b->flush && ngx_buf_special(b) && r->upstream
           && r->upstream->header_sent && r->upstream->cleanup == NULL;
}


static ngx_int_t
ngx_http_ag_capture_body_filter(ngx_http_request_t *r, ngx_chain_t *in)
{
    bool                   cut_short = false;
    off_t                  size;
    ngx_buf_t             *b;
    ngx_http_ag_once_t    *once = ngx_http_ag_capture_find(r);
    ngx_http_ag_capture_t *capture = once ? once->capture : NULL;

    if (capture == NULL || capture->over) {
        return ngx_http_next_body_filter(r, in);
    }

    for (/* void */; in; in = in->next) {
        b = in->buf;
        size = ngx_buf_size(b);

        if ((size && !ngx_buf_in_memory(b))
            || ag_response_body(&capture->writer).len + size
                   > once->conf->max_response)
        {
            ngx_http_ag_capture_overflow(once, capture->status);
            return ngx_http_ag_capture_let_go(r, capture, in);
        }

        cut_short |= ngx_http_ag_capture_is_cut_short(r, b);

        ag_response_add_body(&capture->writer, ag_str(b->pos, size));

        b->pos = b->last;
        b->file_pos = b->file_last;

        capture->streams |= b->flush;
        capture->whole |= b->last_buf;
    }

    if (capture->whole && ngx_http_ag_once_holds_claim(once)) {
        ngx_http_ag_capture_store(once);

    } else if (cut_short && ngx_http_ag_once_holds_claim(once)) {
        ngx_http_ag_capture_close(once, AG_RECORD_UNKNOWN, ag_literal(""));
    }

    if (capture->released) {
        return ngx_http_ag_capture_let_go(r, capture, NULL);
    }

    if (capture->streams) {
        ngx_http_ag_capture_stream(r, capture);
    }

    return NGX_OK;
}


void
ngx_http_ag_capture_release(ngx_http_ag_once_t *once)
{
    ngx_http_ag_capture_t *capture = once->capture;

    if (capture && !capture->over) {
        capture->released = true;
        ngx_post_event(once->rq->r->connection->write, &ngx_posted_events);
    }
}


ag_record_state_t
ngx_http_ag_once_outcome(const ngx_http_ag_once_t *once)
{
    ngx_http_ag_progress_t progress = ngx_http_ag_once_progress(once);

    if (!progress.sent
        || ngx_http_ag_once_releases(once->conf, progress.status)) {
        return AG_RECORD_FREE;
    }

    return progress.status ? AG_RECORD_STORED : AG_RECORD_UNKNOWN;
}


static ngx_int_t
ngx_http_ag_capture_begin(ngx_http_ag_once_t *once)
{
    ngx_http_request_t    *r = once->rq->r;
    ngx_http_ag_capture_t *capture;

    capture = ngx_pcalloc(r->pool, sizeof(ngx_http_ag_capture_t));
    if (capture == NULL) {
        return NGX_ERROR;
    }

    capture->pool = ngx_http_ag_pool(r->pool);
    capture->status = r->headers_out.status;
    capture->length = r->headers_out.content_length_n;
    capture->whole = r->header_only;

    if (capture->status == NGX_HTTP_NO_CONTENT
        || capture->status == NGX_HTTP_NOT_MODIFIED)
    {
        capture->length = 0;
    }

    capture->writer = ag_response_start(
        &capture->pool, (capture->length < 0
                         || capture->length > (off_t) once->conf->max_response)
                            ? NGX_HTTP_AG_BODY_GUESS
                            : (size_t) capture->length);

    if (r->headers_out.content_type.len) {
        ag_response_add_field(
            &capture->writer,
            (ag_field_t){ ag_string("Content-Type"),
                          ngx_http_ag_str(r->headers_out.content_type) });
    }

    ngx_http_ag_capture_fields(capture, &r->headers_out.headers);
    ag_response_end_headers(&capture->writer);

    once->capture = capture;

    /* The filter that would cut a range sees the body before its header. */
    r->allow_ranges = 0;

    r->filter_need_in_memory = 1;
    r->buffered |= NGX_HTTP_AG_BUFFERED;

    return NGX_OK;
}


static ngx_int_t
ngx_http_ag_capture_header_filter(ngx_http_request_t *r)
{
    ngx_uint_t          status = r->headers_out.status;
    ag_record_state_t   outcome;
    ngx_http_ag_once_t *once = ngx_http_ag_capture_find(r);

    if (!ngx_http_ag_once_holds_claim(once)) {
        return ngx_http_next_header_filter(r);
    }

    if (ngx_http_ag_once_is_dry(once)) {
        outcome =
            (once->rq->refused || ngx_http_ag_once_releases(once->conf, status))
                ? AG_RECORD_FREE
                : AG_RECORD_NOT_STORED;

        (void) ngx_http_ag_once_close(once, outcome, status, ag_literal(""));

        return ngx_http_next_header_filter(r);
    }

    /* A second header says that the first one's handler has failed. */
    if (once->capture) {
        return NGX_ERROR;
    }

    outcome = ngx_http_ag_once_outcome(once);

    if (outcome == AG_RECORD_STORED
        && (status < NGX_HTTP_OK
            || r->headers_out.content_length_n
                   > (off_t) once->conf->max_response))
    {
        ngx_http_ag_capture_overflow(once, status);
        return ngx_http_next_header_filter(r);
    }

    if (ngx_http_ag_capture_begin(once) != NGX_OK) {
        return NGX_ERROR;
    }

    if (outcome != AG_RECORD_STORED) {
        ngx_http_ag_capture_close(once, outcome, ag_literal(""));
    }

    /* No body filter will be called for it. */
    return r->header_only ? ngx_http_ag_capture_body_filter(r, NULL) : NGX_OK;
}


void
ngx_http_ag_capture_install(void)
{
    ngx_http_next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = ngx_http_ag_capture_header_filter;

    ngx_http_next_body_filter = ngx_http_top_body_filter;
    ngx_http_top_body_filter = ngx_http_ag_capture_body_filter;
}
