/*
 * The module's own paths, where a ticket becomes a pass:
 *
 *     POST solve              with "Agent-Solution: TICKET.ANSWERS"
 *     GET  wait/TICKET/BACK   for a browser without scripts; leads to the next
 *     GET  check[/BACK]       whether the browser has kept its cookie
 */

#include "core/local_url.h"
#include "core/puzzle.h"
#include "http/challenge/module.h"
#include "http/fleet/fleet.h"
#include "http/headers.h"
#include "http/refusal.h"
#include "http/reservation/nonce.h"
#include "http/store.h"


#define NGX_HTTP_AG_TICKET_SECONDS 600

struct ngx_http_ag_redemption_s {
    ag_ticket_t ticket;
    ag_str_t    text;
    ag_str_t    back; /* the target to return to; empty for a solution */

    ngx_http_ag_spend_t spend;
};


static const ngx_http_ag_refusal_t ngx_http_ag_solution_refusals[] = {
    [NGX_HTTP_AG_SOLUTION_INVALID] = {
        .status = NGX_HTTP_FORBIDDEN,
        .code = "solution_invalid",
        .title = "Forbidden",
        .detail = "This does not solve a challenge of this site.",
    },
    [NGX_HTTP_AG_SOLUTION_EXPIRED] = {
        .status = NGX_HTTP_FORBIDDEN,
        .code = "solution_expired",
        .title = "Forbidden",
        .detail = "This challenge has expired. Load the page again.",
    },
    [NGX_HTTP_AG_SOLUTION_REUSED] = {
        .status = NGX_HTTP_FORBIDDEN,
        .code = "solution_reused",
        .title = "Forbidden",
        .detail = "This challenge has bought its pass. Load the page again.",
    },
    [NGX_HTTP_AG_SOLUTION_EARLY] = {
        .status = NGX_HTTP_FORBIDDEN,
        .code = "solution_early",
        .title = "Forbidden",
        .detail = "The wait is not over.",
    },
};

static const ngx_http_ag_refusal_t ngx_http_ag_pass_missing = {
    .status = NGX_HTTP_FORBIDDEN,
    .code = "pass_missing",
    .title = "Forbidden",
    .detail = "No pass came with this request. Allow cookies for this site.",
};


static ngx_int_t
ngx_http_ag_redeem_redirect(ngx_http_ag_request_t *rq, ag_str_t by_way_of,
                            ag_str_t back)
{
    ag_pool_t   pool = ngx_http_ag_pool(rq->r->pool);
    ag_buffer_t url = ag_buffer_create(&pool, by_way_of.len + back.len + 3);

    ag_buffer_add(&url, by_way_of);
    ag_local_url_add(&url, back);

    /*
     * Not as headers_out.location, which nginx would give its own scheme and
     * port.
     */
    if (url.failed
        || ngx_http_ag_header_add(rq->r, ag_literal("Location"),
                                  ag_buffer_text(&url))
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    return NGX_HTTP_SEE_OTHER;
}


/* Gives a script its answer, and leads a browser without one on. */
static ngx_int_t
ngx_http_ag_redeem_succeed(ngx_http_ag_request_t *rq, ag_str_t by_way_of,
                           ag_str_t back)
{
    rq->answered = true;

    return back.len ? ngx_http_ag_redeem_redirect(rq, by_way_of, back)
                    : NGX_HTTP_NO_CONTENT;
}


static ngx_int_t
ngx_http_ag_redeem_check(ngx_http_ag_request_t *rq, ag_str_t back)
{
    ag_str_t id;

    static const ngx_http_ag_terms_t any = { .ttl = NGX_MAX_INT32_VALUE,
                                             .wait = 1 };

    const ngx_http_ag_page_t page = { .code = ngx_http_ag_pass_missing.code,
                                      .status = NGX_HTTP_AG_TEXT_NO_COOKIES,
                                      .target = back };

    if (ngx_http_ag_pass_find(rq->r, &any, &id) == NGX_HTTP_AG_PASS_VALID) {
        return ngx_http_ag_redeem_succeed(rq, ag_literal(""), back);
    }

    return back.len ? ngx_http_ag_challenge_show(rq, &page)
                    : ngx_http_ag_refuse(rq, &ngx_http_ag_pass_missing);
}


static ngx_int_t
ngx_http_ag_redeem_answer(ngx_http_ag_request_t        *rq,
                          ngx_http_ag_challenge_state_t state)
{
    ag_ticket_t                     pass;
    ngx_http_ag_page_t              page;
    const ngx_http_ag_redemption_t *red = rq->challenge->redemption;

    rq->challenge->state = state;
    ngx_http_ag_count(&ngx_http_ag_solutions, state, 0, 0);

    if (state <= NGX_HTTP_AG_SOLUTION_WAITED) {
        pass = red->ticket;
        pass.kind = red->back.len ? AG_TICKET_WAITED : AG_TICKET_SOLVED;
        pass.issued = ngx_time();

        rq->subject.pass = ag_str(pass.id, AG_TICKET_ID_SIZE);

        if (ngx_http_ag_pass_grant(rq->r, &pass) != NGX_OK) {
            return NGX_ERROR;
        }

        return ngx_http_ag_redeem_succeed(
            rq, ag_literal(NGX_HTTP_AG_OWN_PATHS "check"), red->back);
    }

    if (red->back.len == 0) {
        return ngx_http_ag_refuse(rq, &ngx_http_ag_solution_refusals[state]);
    }

    page = (ngx_http_ag_page_t){
        .code = ngx_http_ag_solution_refusals[state].code,
        .status = NGX_HTTP_AG_TEXT_FAILED,
        .target = red->back,
    };

    if (state == NGX_HTTP_AG_SOLUTION_EARLY) {
        page.status = NGX_HTTP_AG_TEXT_WAITING;
        page.waits = red->text;
        page.refreshes = true;
    }

    return ngx_http_ag_challenge_show(rq, &page);
}


/*
 * A ticket that could not be recorded is honoured all the same.  Its pass has
 * the ticket's id, so to redeem it again gains nothing that copying would not.
 */
static ngx_int_t
ngx_http_ag_redeem_spend(ngx_http_ag_request_t *rq)
{
    ngx_int_t                  rc;
    ngx_http_ag_redemption_t  *red = rq->challenge->redemption;
    ngx_http_ag_spend_t       *spend = &red->spend;
    const ngx_http_ag_token_t *token;

    if (spend->here == NGX_HTTP_AG_NONCE_UNTRIED) {
        rc = ngx_http_ag_fleet_await(rq);
        if (rc != NGX_OK) {
            return rc;
        }

        token = ngx_http_ag_reservation_token(rq);
        if (token == NULL) {
            return NGX_ERROR;
        }

        ngx_http_ag_nonce_spend(rq, spend, token);
    }

    if (spend->fleet == NGX_HTTP_AG_NONCE_ASKED) {
        rc = ngx_http_ag_fleet_wait(rq, &spend->waiter);
        if (rc != NGX_DECLINED) {
            return rc;
        }
    }

    if (spend->here == NGX_HTTP_AG_NONCE_REPLAYED
        || spend->fleet == NGX_HTTP_AG_NONCE_REPLAYED)
    {
        return ngx_http_ag_redeem_answer(rq, NGX_HTTP_AG_SOLUTION_REUSED);
    }

    return ngx_http_ag_redeem_answer(rq, red->back.len
                                             ? NGX_HTTP_AG_SOLUTION_WAITED
                                             : NGX_HTTP_AG_SOLUTION_SOLVED);
}


/* Readies the record of the ticket.  False if this machine has it already. */
static bool
ngx_http_ag_redeem_is_new(ngx_http_ag_redemption_t *red, time_t good_until)
{
    bool spent;

    const ngx_http_ag_nonce_t nonce = {
        .signer = ag_string("challenge"),
        .thumbprint = ag_string(""),
        .nonce = red->text,
        .good_until = good_until,
    };

    ngx_http_ag_nonce_init(&red->spend, &nonce);

    /*
     * Each kind gets a stranger's share of the memory.  Waiting is free, so it
     * must not use up the room of those who work.
     */
    red->spend.entry.keeper = AG_TABLE_WEAK_KEEPER(red->back.len ? 1 : 2);

    ngx_http_ag_store_lock();
    spent = ag_table_find(&ngx_http_ag_store->table, red->spend.entry.key,
                          ngx_http_ag_now());
    ngx_http_ag_store_unlock();

    return !spent;
}


/* The cheapest test comes first.  Gives "none" if nothing is wrong. */
static ngx_http_ag_challenge_state_t
ngx_http_ag_redeem_find_fault(ngx_http_request_t       *r,
                              ngx_http_ag_redemption_t *red, ag_str_t answers)
{
    time_t       good_until;
    ag_ticket_t *ticket = &red->ticket;

    if (!ag_ticket_read(&ngx_http_ag_challenger->keys,
                        ngx_http_ag_challenge_host(r), red->text, ticket)
        || ag_ticket_is_pass(ticket)
        || (red->back.len && ticket->kind != AG_TICKET_TO_SOLVE_OR_WAIT))
    {
        return NGX_HTTP_AG_SOLUTION_INVALID;
    }

    good_until = (time_t) ticket->issued
                 + (red->back.len ? NGX_HTTP_AG_WAIT_SECONDS : 0)
                 + ngx_min(ticket->ttl, NGX_HTTP_AG_TICKET_SECONDS);

    if (ngx_time() > good_until) {
        return NGX_HTTP_AG_SOLUTION_EXPIRED;
    }

    if (!ngx_http_ag_redeem_is_new(red, good_until)) {
        return NGX_HTTP_AG_SOLUTION_REUSED;
    }

    if (red->back.len) {
        return ngx_time() - (time_t) ticket->issued < NGX_HTTP_AG_WAIT_SECONDS
                   ? NGX_HTTP_AG_SOLUTION_EARLY
                   : NGX_HTTP_AG_CHALLENGE_NONE;
    }

    /* The seed is the ticket's tag, which nobody can foresee. */
    return ag_puzzle_check(red->text.data + AG_TICKET_SIZE
                               - AG_PUZZLE_SEED_SIZE,
                           ticket->work, answers)
               ? NGX_HTTP_AG_CHALLENGE_NONE
               : NGX_HTTP_AG_SOLUTION_INVALID;
}


static ngx_int_t
ngx_http_ag_redeem_ticket(ngx_http_ag_request_t *rq, ag_str_t text,
                          ag_str_t answers, ag_str_t back)
{
    ngx_http_ag_redemption_t     *red;
    ngx_http_ag_challenge_state_t fault;

    if (ngx_http_ag_challenge_get(rq) == NULL) {
        return NGX_ERROR;
    }

    if (rq->challenge->redemption) {
        return ngx_http_ag_redeem_spend(rq);
    }

    red = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_redemption_t));
    if (red == NULL) {
        return NGX_ERROR;
    }

    red->text = text;
    red->back = back;
    rq->challenge->redemption = red;

    fault = ngx_http_ag_redeem_find_fault(rq->r, red, answers);

    return fault == NGX_HTTP_AG_CHALLENGE_NONE
               ? ngx_http_ag_redeem_spend(rq)
               : ngx_http_ag_redeem_answer(rq, fault);
}


/* Takes a segment from the path, and leaves the slash that ends it. */
static ag_str_t
ngx_http_ag_redeem_segment(ag_str_t *path)
{
    ag_str_t rest = *path;
    ag_str_t segment = ag_str_cut(&rest, '/');

    *path = ag_str_skip(*path, segment.len);

    return segment;
}


static ngx_int_t
ngx_http_ag_redeem_route(ngx_http_ag_request_t *rq, ag_str_t rest)
{
    ag_str_t            name, text;
    ngx_table_elt_t    *h;
    ngx_http_request_t *r = rq->r;

    name = ngx_http_ag_redeem_segment(&rest);

    /* No other site can send the header, and so plant a pass of its own. */
    if (r->method == NGX_HTTP_POST && ag_str_equal(name, ag_literal("solve"))) {
        h = ngx_http_ag_header_find(r, ag_literal("agent-solution"));
        rest = h ? ngx_http_ag_str(h->value) : ag_literal("");
        text = ag_str_cut(&rest, '.');

        return ngx_http_ag_redeem_ticket(rq, text, rest, ag_literal(""));
    }

    if (r->method == NGX_HTTP_GET && ag_str_equal(name, ag_literal("wait"))
        && rest.len)
    {
        rest = ag_str_skip(rest, 1);
        text = ngx_http_ag_redeem_segment(&rest);

        return ngx_http_ag_redeem_ticket(rq, text, ag_literal(""),
                                         rest.len ? rest : ag_literal("/"));
    }

    if (r->method == NGX_HTTP_GET && ag_str_equal(name, ag_literal("check"))) {
        return ngx_http_ag_redeem_check(rq, rest);
    }

    return ngx_http_ag_refuse(
        rq, &ngx_http_ag_solution_refusals[NGX_HTTP_AG_SOLUTION_INVALID]);
}


ngx_int_t
ngx_http_ag_challenge_redeem(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_challenge_srv_conf_t *scf;

    const ag_str_t own = ag_string(NGX_HTTP_AG_OWN_PATHS);

    if (ngx_http_ag_challenger == NULL
        || !ag_str_starts(rq->subject.target, own)) {
        return NGX_OK;
    }

    scf = ngx_http_get_module_srv_conf(rq->r, ngx_http_ag_challenge_module);

    if (!scf->redeems || rq->r->internal) {
        return NGX_OK;
    }

    return ngx_http_ag_redeem_route(rq,
                                    ag_str_skip(rq->subject.target, own.len));
}
