/* The way of a held request: it asks, pauses, and takes its grant. */

#include "http/approval/hold.h"
#include "http/body.h"
#include "http/park.h"
#include "http/reservation/dispatch.h"
#include "http/reservation/reservation.h"


/* A grant that is taken and given back by turns must not keep it going. */
#define NGX_HTTP_AG_MAX_TAKES 4


ngx_http_ag_approval_t *
ngx_http_ag_hold_get(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_approval_t *hold = rq->approval;

    if (hold) {
        return hold;
    }

    hold = ngx_pcalloc(rq->r->pool, sizeof(ngx_http_ag_approval_t));
    if (hold == NULL) {
        return NULL;
    }

    hold->rq = rq;
    ngx_queue_init(&hold->watch.waiter);

    rq->approval = hold;

    return hold;
}


ngx_int_t
ngx_http_ag_approval_collect(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_approval_t            *hold;
    const ngx_http_ag_approval_conf_t *here;

    /*
     * Even with no demand so far: a later location, or an "if=", may make one.
     */
    here = ngx_http_ag_approval_conf(rq->r);

    if (!here->of_location) {
        return NGX_OK;
    }

    hold = ngx_http_ag_hold_get(rq);
    if (hold == NULL) {
        return NGX_ERROR;
    }

    hold->conf = here;

    return NGX_OK;
}


static void
ngx_http_ag_hold_told(void *data, const redisReply *reply)
{
    ngx_http_ag_approval_t *hold = data;

    hold->stage = NGX_HTTP_AG_HOLD_TOLD;

    ngx_http_ag_docket_read(reply, &hold->entry);
    ngx_http_ag_wake(&hold->watch.waiter);
}


static void
ngx_http_ag_hold_asked(void *data, const redisReply *reply)
{
    ngx_http_ag_approval_t *hold = data;

    ngx_http_ag_hold_told(hold, reply);

    if (ngx_memcmp(&hold->entry.id, &hold->proposed, sizeof(hold->proposed))
        == 0) {
        ngx_http_ag_approval_count_event(NGX_HTTP_AG_APPROVAL_OPENED);
        ngx_http_ag_petition_announce(hold);
    }
}


static void
ngx_http_ag_hold_taken(void *data, const redisReply *reply)
{
    ngx_http_ag_approval_t *hold = data;

    ngx_http_ag_hold_told(hold, reply);

    if (reply && reply->type == REDIS_REPLY_INTEGER && reply->integer == 1) {
        hold->stage = NGX_HTTP_AG_HOLD_GRANTED;
        hold->entry.status = NGX_HTTP_AG_APPROVAL_APPROVED;

    } else if (hold->entry.status != NGX_HTTP_AG_APPROVAL_UNAVAILABLE) {
        ngx_http_ag_reservation_add_grant(hold->rq, NULL);
    }
}


/* As a step, as are those that follow. */
static ngx_int_t
ngx_http_ag_hold_call(ngx_http_ag_approval_t       *hold,
                      ngx_http_ag_docket_command_t *command,
                      ngx_ag_redis_handler_pt       handler)
{
    command->call.handler = handler;
    command->call.data = hold;

    if (ngx_http_ag_fleet.state != NGX_HTTP_AG_FLEET_JOINED
        || ngx_http_ag_fleet_call(hold->rq, ngx_http_ag_fleet.records,
                                  &command->call)
               != NGX_OK)
    {
        return ngx_http_ag_hold_refuse(hold, NGX_HTTP_AG_APPROVAL_UNAVAILABLE);
    }

    hold->stage = NGX_HTTP_AG_HOLD_ASKING;

    return ngx_http_ag_park_for_redis(hold->rq, &hold->watch.waiter,
                                      NGX_HTTP_AG_BACKSTOP);
}


static ngx_int_t
ngx_http_ag_hold_ask(ngx_http_ag_approval_t *hold)
{
    ngx_int_t                    rc;
    ngx_pool_t                  *scratch;
    ngx_http_ag_docket_command_t command;

    /* The request's own pool would keep two copies of the body while paused. */
    scratch = ngx_create_pool(ngx_pagesize, hold->rq->r->connection->log);
    if (scratch == NULL) {
        return NGX_ERROR;
    }

    rc = ngx_http_ag_petition_write(hold, scratch, &command);

    if (rc == NGX_OK) {
        rc = ngx_http_ag_hold_call(hold, &command, ngx_http_ag_hold_asked);
    }

    ngx_destroy_pool(scratch);

    return rc;
}


static void
ngx_http_ag_hold_give_back(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_approval_t      *hold = rq->approval;
    ngx_http_ag_docket_command_t command;

    if (hold->stage == NGX_HTTP_AG_HOLD_GRANTED) {
        ngx_http_ag_approval_count_event(NGX_HTTP_AG_APPROVAL_GIVEN_BACK);
    }

    /* Whatever nginx may yet do with the request, it has no grant. */
    hold->stage = NGX_HTTP_AG_HOLD_ASKING;

    ngx_http_ag_docket_begin(&command, "give_back", &hold->entry.id);
    ngx_http_ag_docket_add_hex(&command, ngx_http_ag_reservation_token(rq));

    /* At once, to be ahead of a client that retries on another machine. */
    if (ngx_ag_redis_call(ngx_http_ag_fleet.records, &command.call) == NGX_OK) {
        ngx_ag_redis_flush(ngx_http_ag_fleet.records);
    }
}


static ngx_int_t
ngx_http_ag_hold_take(ngx_http_ag_approval_t *hold)
{
    const ngx_http_ag_token_t   *token;
    ngx_http_ag_docket_command_t command;

    token = ngx_http_ag_reservation_token(hold->rq);
    if (token == NULL) {
        return NGX_ERROR;
    }

    if (++hold->takes > NGX_HTTP_AG_MAX_TAKES) {
        return ngx_http_ag_hold_refuse(hold, NGX_HTTP_AG_APPROVAL_USED);
    }

    ngx_http_ag_docket_begin(&command, "take", &hold->entry.id);
    ngx_http_ag_docket_add_hex(&command, token);
    command.call.confirm = true;

    /* Redis may take it, and its answer be lost. */
    ngx_http_ag_reservation_add_grant(hold->rq, ngx_http_ag_hold_give_back);

    return ngx_http_ag_hold_call(hold, &command, ngx_http_ag_hold_taken);
}


static void
ngx_http_ag_hold_end_pause(void *data)
{
    ngx_http_ag_approval_t *hold = data;

    if (hold->stage == NGX_HTTP_AG_HOLD_PAUSED) {
        hold->stage = NGX_HTTP_AG_HOLD_TOLD;

        ngx_http_ag_watch_stop(&hold->watch);
        ngx_http_ag_approval_count_event(NGX_HTTP_AG_APPROVAL_RESUMED);
    }
}


static ngx_int_t
ngx_http_ag_hold_pause(ngx_http_ag_approval_t *hold)
{
    ngx_int_t      rc;
    ag_pool_t      pool = ngx_http_ag_pool(hold->rq->r->pool);
    ngx_msec_int_t left = (ngx_msec_int_t) (hold->deadline - ngx_current_msec);

    if (!hold->has_paused
        && !ag_pool_defer(&pool, ngx_http_ag_hold_end_pause, hold))
    {
        return NGX_ERROR;
    }

    rc = ngx_http_ag_park_for_person(hold->rq, &hold->watch.waiter,
                                     ngx_min(left, hold->entry.left + 1));

    if (rc == NGX_DECLINED) {
        return ngx_http_ag_hold_refuse(hold, NGX_HTTP_AG_APPROVAL_PENDING);
    }

    if (rc != NGX_AGAIN) {
        return rc;
    }

    hold->stage = NGX_HTTP_AG_HOLD_PAUSED;
    hold->has_paused = true;

    ngx_http_ag_watch_start(&hold->watch, &hold->entry);
    ngx_http_ag_approval_count_event(NGX_HTTP_AG_APPROVAL_PAUSED);

    return NGX_BUSY;
}


static ngx_int_t
ngx_http_ag_hold_heed(ngx_http_ag_approval_t *hold)
{
    switch (hold->entry.status) {

    case NGX_HTTP_AG_APPROVAL_PENDING:
        return ngx_http_ag_hold_pause(hold);

    case NGX_HTTP_AG_APPROVAL_APPROVED:
        return ngx_http_ag_hold_take(hold);

    case NGX_HTTP_AG_APPROVAL_USED:
    case NGX_HTTP_AG_APPROVAL_EXPIRED:
        /*
         * One that has just missed a grant is like any that comes later.  One
         * that has waited is a copy, of which nobody should be asked again.
         */
        if (!hold->has_paused && hold->takes) {
            return ngx_http_ag_hold_ask(hold);
        }

        /* fall through */

    default:
        return ngx_http_ag_hold_refuse(hold, hold->entry.status);
    }
}


static ngx_int_t
ngx_http_ag_hold_begin(ngx_http_ag_approval_t *hold)
{
    ngx_int_t              rc;
    ngx_http_ag_request_t *rq = hold->rq;

    if (hold->conf == NULL) {
        hold->conf = ngx_http_ag_approval_conf(rq->r);
    }

    rc = ngx_http_ag_petition_identify(hold);
    if (rc != NGX_OK) {
        return rc == NGX_ERROR ? rc
                               : ngx_http_ag_hold_refuse(
                                   hold, NGX_HTTP_AG_APPROVAL_NO_CALLER);
    }

    if (rq->r->headers_in.content_length_n > (off_t) hold->conf->max_body) {
        return ngx_http_ag_hold_refuse(hold, NGX_HTTP_AG_APPROVAL_TOO_LARGE);
    }

    if (rq->mode == NGX_HTTP_AG_DRY_RUN) {
        return ngx_http_ag_hold_refuse(hold, NGX_HTTP_AG_APPROVAL_PENDING);
    }

    rc = ngx_http_ag_body_read(rq);
    if (rc != NGX_OK) {
        return rc;
    }

    if (rq->body.len > hold->conf->max_body) {
        return ngx_http_ag_hold_refuse(hold, NGX_HTTP_AG_APPROVAL_TOO_LARGE);
    }

    rc = ngx_http_ag_fleet_await(rq);

    /* Nobody is asked about a replay. */
    if (rc == NGX_OK) {
        rc = ngx_http_ag_reservation_check(rq);
    }

    if (rc != NGX_OK) {
        return rc;
    }

    hold->deadline = ngx_current_msec + hold->conf->wait;

    return ngx_http_ag_hold_ask(hold);
}


/* A page that keeps its error status, and that cannot pass the request on. */
static bool
ngx_http_ag_hold_is_error_page(const ngx_http_ag_request_t *rq)
{
    ngx_http_request_t *r = rq->r;

    return r->err_status >= NGX_HTTP_BAD_REQUEST
           && (ngx_http_ag_request_lost_method(rq)
               || (r->content_handler == NULL
                   && (r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))));
}


ngx_int_t
ngx_http_ag_approval_await(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_approval_t      *hold;
    ngx_http_ag_docket_command_t command;

    if (!ngx_http_ag_request_needs(rq, AG_ACTION_APPROVE)
        || ngx_http_ag_reservation_is_early(rq))
    {
        return NGX_OK;
    }

    if (!rq->demand_met && ngx_http_ag_hold_is_error_page(rq)) {
        return rq->mode == NGX_HTTP_AG_ON ? ngx_http_ag_body_drop(rq->r)
                                          : NGX_OK;
    }

    hold = ngx_http_ag_hold_get(rq);
    if (hold == NULL) {
        return NGX_ERROR;
    }

    switch (hold->stage) {

    case NGX_HTTP_AG_HOLD_NEW:
        return ngx_http_ag_hold_begin(hold);

    case NGX_HTTP_AG_HOLD_TOLD:
        return ngx_http_ag_hold_heed(hold);

    case NGX_HTTP_AG_HOLD_PAUSED:
        ngx_http_ag_hold_end_pause(hold);
        ngx_http_ag_docket_begin(&command, "look", &hold->entry.id);

        return ngx_http_ag_hold_call(hold, &command, ngx_http_ag_hold_told);

    case NGX_HTTP_AG_HOLD_GRANTED:
        rq->demand_met = true;
        return NGX_OK;

    default:
        return ngx_http_ag_hold_refuse(hold, NGX_HTTP_AG_APPROVAL_UNAVAILABLE);
    }
}


ngx_int_t
ngx_http_ag_approval_forward(ngx_http_ag_request_t *rq)
{
    if (rq->approval == NULL || rq->approval->stage != NGX_HTTP_AG_HOLD_GRANTED)
    {
        return NGX_OK;
    }

    return ngx_http_ag_dispatch_once(rq, false);
}
