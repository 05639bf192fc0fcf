/* Answers a request that the rules have challenged.  Nothing is stored. */

#include "core/local_url.h"
#include "http/challenge/module.h"
#include "http/headers.h"
#include "http/refusal.h"


static const ngx_http_ag_refusal_t ngx_http_ag_challenge_required = {
    .status = NGX_HTTP_FORBIDDEN,
    .code = "challenge_required",
    .title = "Forbidden",
    .detail = "This request needs a pass. A web browser gets one by opening "
              "this address and passing a short check.",
};


/*
 * It has waited, and come back with no pass that counts here.  The page sets
 * its own referrer policy, since the site's might hide that.
 */
static bool
ngx_http_ag_challenge_is_looping(ngx_http_ag_request_t *rq)
{
    ngx_table_elt_t *referer = rq->r->headers_in.referer;

    return referer
           && ag_local_url_is_target_of(ngx_http_ag_str(referer->value),
                                        rq->subject.target);
}


static ngx_int_t
ngx_http_ag_challenge_issue(ngx_http_ag_request_t *rq)
{
    u_char                     text[AG_TICKET_SIZE];
    ag_str_t                   id;
    ag_ticket_t                ticket;
    ngx_http_ag_page_t         page;
    ngx_http_request_t        *r = rq->r;
    const ngx_http_ag_terms_t *terms = &ngx_http_ag_challenge_conf(r)->terms;

    /* It is random, and leads from a pass to its challenge in the log. */
    id = ngx_http_ag_request_id(r);

    if (id.len < AG_TICKET_ID_SIZE) {
        return NGX_ERROR;
    }

    ticket = (ag_ticket_t){
        .kind = terms->wait ? AG_TICKET_TO_SOLVE_OR_WAIT : AG_TICKET_TO_SOLVE,
        .issued = ngx_time(),
        .ttl = terms->ttl,
        .work = terms->work,
        .id = id.data,
    };

    page = (ngx_http_ag_page_t){
        .code = ngx_http_ag_challenge_required.code,
        .status = NGX_HTTP_AG_TEXT_NO_SCRIPT,
        .ticket = ag_ticket_write(&ngx_http_ag_challenger->keys,
                                  ngx_http_ag_challenge_host(r), &ticket, text),
        .work = ticket.work,
    };

    if (terms->wait) {
        page.status = NGX_HTTP_AG_TEXT_WAITING;
        page.target = rq->subject.target;
        page.waits = page.ticket;
        page.refreshes = !ngx_http_ag_challenge_is_looping(rq);
    }

    return ngx_http_ag_challenge_show(rq, &page);
}


ag_hot ngx_int_t
ngx_http_ag_challenge(ngx_http_ag_request_t *rq)
{
    bool                     page, dry;
    ngx_http_ag_challenge_t *challenge;

    if (!ngx_http_ag_request_needs(rq, AG_ACTION_CHALLENGE)) {
        return NGX_OK;
    }

    challenge = ngx_http_ag_challenge_get(rq);
    if (challenge == NULL) {
        return NGX_ERROR;
    }

    dry = (rq->mode == NGX_HTTP_AG_DRY_RUN);
    page = !rq->subject.write
           && (rq->r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))
           && ngx_http_ag_refusal_is_html(rq->r);

    challenge->state =
        page ? NGX_HTTP_AG_CHALLENGE_PAGE : NGX_HTTP_AG_CHALLENGE_PROBLEM;

    ngx_http_ag_count(&ngx_http_ag_challenges, !page, dry, 0);

    return (page && !dry)
               ? ngx_http_ag_challenge_issue(rq)
               : ngx_http_ag_refuse(rq, &ngx_http_ag_challenge_required);
}
