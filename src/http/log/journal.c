/* Decides which records a request gets, and when. */

#include "http/body.h"
#include "http/caller.h"
#include "http/log/log.h"
#include "http/log/module.h"
#include "http/refusal.h"


static const ngx_http_ag_refusal_t ngx_http_ag_log_unavailable = {
    .status = NGX_HTTP_SERVICE_UNAVAILABLE,
    .code = "log_unavailable",
    .title = "Service Unavailable",
    .detail = "The request cannot be put on record now, so nothing was done.",
    .headers = { { ag_string("Retry-After"), ag_string("30") } },
};


ngx_int_t
ngx_http_ag_log_collect(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_journal_t        *journal = rq->journal;
    ngx_http_ag_log_loc_conf_t   *lcf;
    const ngx_http_ag_log_conf_t *here;

    lcf = ngx_http_get_module_loc_conf(rq->r, ngx_http_ag_log_module);
    here = lcf->settings;

    /* "index" has passed it on, and this location may yet refuse it. */
    if (journal && !journal->handled && !rq->r->error_page) {
        journal->forwarded = false;
    }

    if (here == NULL) {
        return NGX_OK;
    }

    if (journal == NULL) {
        rq->journal = ngx_pcalloc(rq->r->pool, sizeof(ngx_http_ag_journal_t));
        if (rq->journal == NULL) {
            return NGX_ERROR;
        }

        rq->journal->conf = here;
        return NGX_OK;
    }

    /* A location's own log outranks an inherited one; "off" lifts nothing. */
    if (here->chain && here->of_location && !journal->intended
        && (!journal->conf->of_location || journal->conf->chain == NULL))
    {
        journal->conf = here;
    }

    return NGX_OK;
}


bool
ngx_http_ag_log_needs_identity(const ngx_http_ag_request_t *rq)
{
    return rq->journal
           && ag_selector_needs_identity(&rq->journal->conf->selector);
}


static bool
ngx_http_ag_log_wants(const ngx_http_ag_request_t *rq)
{
    const ngx_http_ag_journal_t *journal = rq->journal;

    return journal && journal->conf->chain
           && (journal->intended || rq->change
               || ag_selector_match(&journal->conf->selector, &rq->subject));
}


ngx_int_t
ngx_http_ag_log_read_body(ngx_http_ag_request_t *rq)
{
    if (!rq->subject.write || rq->journal == NULL
        || rq->journal->conf->bodies == 0 || ngx_http_ag_request_lost_method(rq)
        || !ngx_http_ag_log_wants(rq))
    {
        return NGX_OK;
    }

    return ngx_http_ag_body_read(rq);
}


static void
ngx_http_ag_log_note_body(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_journal_t *journal = rq->journal;

    if (journal->digest.len == 0 && rq->body.len) {
        journal->digest = ngx_http_ag_log_digest(
            ngx_http_get_module_main_conf(rq->r, ngx_http_ag_log_module),
            rq->body, &journal->digest_text);
    }
}


static bool
ngx_http_ag_log_write(ngx_http_ag_request_t *rq, bool outcome)
{
    ag_buffer_t         *out;
    ngx_http_ag_chain_t *chain = rq->journal->conf->chain;

    out = ngx_http_ag_chain_begin(chain);
    if (out == NULL) {
        return false;
    }

    ngx_http_ag_log_note_body(rq);
    ngx_http_ag_log_record(rq, out, outcome);

    return ngx_http_ag_chain_end(chain, !outcome);
}


/* An admin's change goes to the first log, where its location has none. */
static ngx_int_t
ngx_http_ag_log_borrow(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_log_main_conf_t *lmcf;

    lmcf = ngx_http_get_module_main_conf(rq->r, ngx_http_ag_log_module);

    if (lmcf->logs.nelts == 0 || ngx_http_ag_log_wants(rq)) {
        return NGX_OK;
    }

    rq->journal = ngx_pcalloc(rq->r->pool, sizeof(ngx_http_ag_journal_t));
    if (rq->journal == NULL) {
        return NGX_ERROR;
    }

    rq->journal->conf = *(ngx_http_ag_log_conf_t **) lmcf->logs.elts;

    return NGX_OK;
}


/* With no log at all it goes to the error log, whatever that one's level. */
static void
ngx_http_ag_log_announce(ngx_http_ag_request_t *rq)
{
    ngx_log_t  *log = ngx_http_ag_error_log(rq->r);
    ag_pool_t   pool = ngx_http_ag_pool(rq->r->pool);
    ag_buffer_t members = ag_buffer_create(&pool, NGX_MAX_ERROR_STR);

    ngx_http_ag_log_change(rq->change, &members);

    log->log_level = NGX_LOG_NOTICE;

    ngx_log_error(NGX_LOG_NOTICE, log, 0,
                  "agent guard: an admin's change: {\"status\":%ui,%*s}",
                  rq->r->headers_out.status, members.len - !members.failed,
                  members.data);
}


ngx_int_t
ngx_http_ag_log_intent(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_journal_t *journal;

    bool handled = (rq->r->content_handler != NULL);

    if (rq->change && ngx_http_ag_log_borrow(rq) != NGX_OK) {
        return NGX_ERROR;
    }

    journal = rq->journal;

    /* An error page that is only a file has taken the application's place. */
    if (journal == NULL
        || (!handled
            && (rq->r->error_page || ngx_http_ag_request_lost_method(rq))))
    {
        return NGX_OK;
    }

    if (rq->subject.write && !journal->intended && ngx_http_ag_log_wants(rq)) {
        journal->intended = true;
        journal->intent_written = ngx_http_ag_log_write(rq, false);

        if (!journal->intent_written && journal->conf->deny_on_error) {
            return ngx_http_ag_refuse(rq, &ngx_http_ag_log_unavailable);
        }
    }

    journal->forwarded = true;
    journal->handled |= handled;

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_log_outcome(ngx_http_ag_request_t *rq)
{
    /* It has ended before it came to any location. */
    if (rq->caller == NULL
        && (ngx_http_ag_log_collect(rq) != NGX_OK
            || ngx_http_ag_caller_collect(rq) != NGX_OK))
    {
        return NGX_ERROR;
    }

    if (ngx_http_ag_log_wants(rq)) {
        (void) ngx_http_ag_log_write(rq, true);

    } else if (rq->change) {
        ngx_http_ag_log_announce(rq);
    }

    return NGX_OK;
}
