#include "http/reservation/dispatch.h"
#include "core/accept.h"
#include "http/body.h"
#include "http/headers.h"
#include "http/refusal.h"
#include "http/reservation/state.h"


typedef struct ngx_http_ag_dispatch_s ngx_http_ag_dispatch_t;

struct ngx_http_ag_dispatch_s {
    ngx_http_handler_pt content; /* the location's own handler */

    /* False for a page that follows the request: an error's, or a receipt. */
    bool carries;

    bool stored; /* the response may be replayed to another client */

    /* The application: an upstream, or a handler with none, such as Lua's. */
    ngx_http_upstream_t *recipient;
    bool                 local;

    ngx_http_upstream_t     *upstream;
    ngx_http_upstream_conf_t conf;

    /* The upstream's own. */
    ngx_int_t (*create_request)(ngx_http_request_t *r);
    ngx_output_chain_filter_pt output_filter;
    void                      *output_ctx;
};


static ngx_http_ag_dispatch_t *
ngx_http_ag_dispatch_find(ngx_http_request_t *r)
{
    return ngx_http_ag_request_find(r)->reservation->dispatch;
}


bool
ngx_http_ag_dispatch_has_sent(const ngx_http_ag_request_t *rq,
                              ngx_uint_t                  *status)
{
    ngx_uint_t                    own = rq->r->headers_out.status;
    const ngx_http_upstream_t    *u;
    const ngx_http_ag_dispatch_t *d = rq->reservation->dispatch;

    /* DAV has no handler to wrap, and shows only by its success. */
    if (d ? d->local
          : (own / 100 == 2 && !rq->answered
             && !ngx_http_ag_request_lost_method(rq)))
    {
        *status = own;
        return true;
    }

    u = d ? d->recipient : NULL;

    *status = (u && u->state->header_time != (ngx_msec_t) -1)
                  ? u->headers_in.status_n
                  : 0;

    return u != NULL;
}


static ngx_int_t
ngx_http_ag_dispatch_write(void *data, ngx_chain_t *in)
{
    ngx_http_ag_dispatch_t *d = data;

    ngx_int_t rc;

    rc = d->output_filter(d->output_ctx, in);

    /* Until a byte has left, the next server may still be tried. */
    if (d->carries && (rc != NGX_ERROR || d->upstream->peer.connection->sent)) {
        d->recipient = d->upstream;
        d->conf.next_upstream = 0;
    }

    return rc;
}


/* The next Accept-Encoding header, or NULL. */
static ngx_table_elt_t *
ngx_http_ag_dispatch_next_codings(ngx_http_ag_headers_t *walk)
{
    ngx_table_elt_t *h;

    do {
        h = ngx_http_ag_headers_next(walk);
    } while (h
             && !ag_str_equal(ngx_http_ag_header_name(h),
                              ag_literal("accept-encoding")));

    return h;
}


static ngx_int_t
ngx_http_ag_dispatch_create_request(ngx_http_request_t *r)
{
    ngx_int_t               rc;
    ngx_str_t               accepted;
    ngx_table_elt_t        *first, *h;
    ngx_http_upstream_t    *u = r->upstream;
    ngx_http_ag_headers_t   walk = ngx_http_ag_headers(&r->headers_in.headers);
    ngx_http_ag_dispatch_t *d = ngx_http_ag_dispatch_find(r);

    /* The response must suit any retry, and only gzip can be undone for one. */
    first = d->stored ? ngx_http_ag_dispatch_next_codings(&walk) : NULL;

    if (first) {
        accepted = first->value;
    }

    for (h = first; h; h = ngx_http_ag_dispatch_next_codings(&walk)) {
        h->value =
            ngx_http_ag_ngx_str(ag_accept_allows_gzip(ngx_http_ag_str(h->value))
                                    ? ag_literal("gzip")
                                    : ag_literal("identity"));
    }

    rc = d->create_request(r);

    if (first) {
        first->value = accepted;
    }

    /* gRPC has just set a filter of its own. */
    d->output_filter =
        u->output.output_filter ? u->output.output_filter : ngx_chain_writer;
    d->output_ctx = u->output.output_filter ? u->output.filter_ctx : &u->writer;

    u->output.output_filter = ngx_http_ag_dispatch_write;
    u->output.filter_ctx = d;

    return rc;
}


static void
ngx_http_ag_dispatch_start(ngx_http_request_t *r, ngx_http_ag_dispatch_t *d)
{
    ngx_http_upstream_t *u = r->upstream;

    d->upstream = u;
    d->conf = *u->conf;
    d->conf.ignore_client_abort = 1;
    d->create_request = u->create_request;

    u->conf = &d->conf;
    u->create_request = ngx_http_ag_dispatch_create_request;

    ngx_http_upstream_init(r);
}


static ngx_int_t
ngx_http_ag_dispatch_content(ngx_http_request_t *r)
{
    ngx_int_t               rc;
    ngx_http_upstream_t    *earlier = r->upstream;
    ngx_http_ag_dispatch_t *d = ngx_http_ag_dispatch_find(r);

    d->local |= d->carries;

    /*
     * The body has been read, so the handler would connect and send before it
     * returns.  An upstream that sees this flag stops short of that, as it
     * does while a cache file is being read, and waits to be started again.
     */

    r->aio = 1;
    rc = d->content(r);
    r->aio = 0;

    if (d->carries && r->upstream != earlier) {
        d->local = false;
    }

    if (rc == NGX_DONE && r->upstream != earlier && r->upstream != d->upstream
        && r->upstream->cleanup == NULL && r->upstream->state == NULL)
    {
        ngx_http_ag_dispatch_start(r, d);

    } else if (r->buffered & NGX_HTTP_COPY_BUFFERED) {
        ngx_post_event(r->connection->write, &ngx_posted_events);
    }

    return rc;
}


/* The client gets the status that sent nginx looking for a fallback. */
static ngx_int_t
ngx_http_ag_dispatch_refuse(ngx_http_ag_request_t *rq, ngx_uint_t status)
{
    ngx_http_ag_refusal_t *refusal;

    refusal = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_refusal_t));
    if (refusal == NULL) {
        return NGX_ERROR;
    }

    *refusal = (ngx_http_ag_refusal_t){
        .status =
            status >= NGX_HTTP_BAD_REQUEST ? status : NGX_HTTP_BAD_GATEWAY,
        .code = "already_sent",
        .title = "Request Failed",
        .detail =
            "The request was sent once and did not succeed. It is not sent to "
            "another server.",
    };

    return ngx_http_ag_refuse(rq, refusal);
}


ngx_int_t
ngx_http_ag_dispatch_once(ngx_http_ag_request_t *rq, bool stored)
{
    bool                    carries = !ngx_http_ag_request_lost_method(rq);
    ngx_http_request_t     *r = rq->r;
    ngx_http_ag_dispatch_t *d = rq->reservation->dispatch;

    if (r->content_handler == ngx_http_ag_dispatch_content) {
        d->stored |= stored;
        return NGX_OK;
    }

    /* A page gets no order, and may be stored: it must be there in full. */
    if (!carries) {
        r->disable_not_modified = 1;

        if (ngx_http_ag_body_drop(r) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    if (r->content_handler == NULL) {
        return NGX_OK;
    }

    if (d == NULL) {
        d = ngx_pcalloc(r->pool, sizeof(ngx_http_ag_dispatch_t));
        if (d == NULL) {
            return NGX_ERROR;
        }

        rq->reservation->dispatch = d;
    }

    if (carries && d->recipient) {

        /* A read may go on to the download that the application has named. */
        if (rq->subject.write
            || d->recipient->headers_in.x_accel_redirect == NULL) {
            return ngx_http_ag_dispatch_refuse(rq, d->recipient->state->status);
        }

        carries = false;
    }

    d->carries = carries;
    d->stored |= stored;
    d->content = r->content_handler;
    r->content_handler = ngx_http_ag_dispatch_content;

    return NGX_OK;
}
