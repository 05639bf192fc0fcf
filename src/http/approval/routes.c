#include "http/approval/routes.h"
#include "http/approval/view.h"


#define NGX_HTTP_AG_GONE 410


/* A page ends with the approval whose payload brings it to this. */
#define NGX_HTTP_AG_PAGE_BYTES ((int64_t) 2 * 1024 * 1024)

/* Each sweeps a few hundred expired approvals. */
#define NGX_HTTP_AG_MAX_LIST_CALLS 2000

typedef struct {
    bool       all;
    ngx_uint_t offset;
    ngx_uint_t limit;
    ngx_uint_t calls;

    json_int_t          pending;
    json_int_t          total;
    ngx_http_ag_view_t *views;
    size_t              count;
} ngx_http_ag_page_t;

typedef struct {
    ngx_http_ag_view_t            view;
    ngx_http_ag_approval_status_t verdict;
} ngx_http_ag_ruling_t;


static void ngx_http_ag_approvals_ask_page(ngx_http_ag_api_call_t *call);


static void
ngx_http_ag_approvals_send_page(ngx_http_ag_api_call_t *call)
{
    size_t              i;
    json_t             *list, *answer;
    json_int_t          next;
    ngx_http_ag_page_t *page = call->data;

    list = json_array();

    for (i = 0; list && i < page->count; i++) {
        if (json_array_append_new(list, ngx_http_ag_view_json(&page->views[i])))
        {
            json_decref(list);
            list = NULL;
        }
    }

    answer = json_pack("{so sI sI}", "approvals", list, "total", page->total,
                       "pending", page->pending);
    next = (json_int_t) page->offset + (json_int_t) page->count;

    if (page->count && next < page->total) {
        (void) json_object_set_new(answer, "next_offset", json_integer(next));
    }

    ngx_http_ag_api_answer(call, NGX_HTTP_OK, answer);
}


static void
ngx_http_ag_approvals_got_page(void *data, const redisReply *reply)
{
    ngx_http_ag_api_call_t *call = data;

    size_t              i;
    ngx_http_ag_page_t *page = call->data;

    if (reply->elements < 2) {
        ngx_http_ag_approvals_ask_page(call);
        return;
    }

    page->pending = reply->element[0]->integer;
    page->total = page->pending + (page->all ? reply->element[1]->integer : 0);
    page->count = reply->elements - 2;

    page->views = ngx_pcalloc(call->rq->r->pool,
                              page->count * sizeof(ngx_http_ag_view_t));
    if (page->views == NULL) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    for (i = 0; i < page->count && call->status == 0; i++) {
        page->views[i].call = call;

        if (ngx_http_ag_view_read(&page->views[i], reply->element[i + 2])) {
            ngx_http_ag_view_fetch(&page->views[i]);
        }
    }

    call->then = ngx_http_ag_approvals_send_page;
}


static void
ngx_http_ag_approvals_ask_page(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_page_t          *page = call->data;
    ngx_http_ag_docket_command_t command;

    if (++page->calls > NGX_HTTP_AG_MAX_LIST_CALLS) {
        ngx_http_ag_api_fail(call, NGX_HTTP_SERVICE_UNAVAILABLE,
                             "redis_unavailable", "Redis has given no list.");
        return;
    }

    ngx_http_ag_docket_begin(&command, "list", NULL);
    ngx_http_ag_docket_add(&command, page->all ? ag_literal("all")
                                               : ag_literal("pending"));
    ngx_http_ag_docket_add_number(&command, (int64_t) page->offset);
    ngx_http_ag_docket_add_number(&command, (int64_t) page->limit);
    ngx_http_ag_docket_add_number(&command, NGX_HTTP_AG_PAGE_BYTES);
    command.call.handler = ngx_http_ag_approvals_got_page;

    ngx_http_ag_api_ask(call, true, &command.call);
}


static void
ngx_http_ag_approvals_list(ngx_http_ag_api_call_t *call)
{
    ag_str_t            state = ngx_http_ag_api_arg(call, "state");
    ngx_http_ag_page_t *page;

    page = ngx_pcalloc(call->rq->r->pool, sizeof(ngx_http_ag_page_t));
    if (page == NULL) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    page->all = (state.len == 0 || ag_str_equal(state, ag_literal("all")));

    call->data = page;

    if (!page->all && !ag_str_equal(state, ag_literal("pending"))) {
        ngx_http_ag_api_reject(call,
                               "\"state\" must be \"pending\" or \"all\".");

    } else if (ngx_http_ag_api_page(call, &page->offset, &page->limit)) {
        ngx_http_ag_approvals_ask_page(call);
    }
}


static void
ngx_http_ag_approvals_got_one(void *data, const redisReply *reply)
{
    if (ngx_http_ag_view_read(data, reply)) {
        ngx_http_ag_view_fetch(data);
    }
}


/* Makes call->data a ruling, with the approval of the path in its view. */
static void
ngx_http_ag_approvals_load(ngx_http_ag_api_call_t       *call,
                           ngx_http_ag_approval_status_t verdict,
                           ngx_http_ag_api_handler_pt    then)
{
    ngx_http_ag_ruling_t        *ruling;
    ngx_http_ag_docket_command_t command;

    ruling = ngx_pcalloc(call->rq->r->pool, sizeof(ngx_http_ag_ruling_t));
    if (ruling == NULL) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    if (!ngx_http_ag_approval_id_parse(call->id, &ruling->view.entry.id)) {
        ngx_http_ag_api_fail(call, NGX_HTTP_NOT_FOUND, "not_found",
                             "An approval's id has %d hexadecimal digits.",
                             NGX_HTTP_AG_APPROVAL_ID_LEN);
        return;
    }

    ruling->view.call = call;
    ruling->verdict = verdict;

    call->data = ruling;
    call->then = then;

    ngx_http_ag_docket_begin(&command, "look", &ruling->view.entry.id);
    command.call.handler = ngx_http_ag_approvals_got_one;
    command.call.data = &ruling->view;

    ngx_http_ag_api_ask(call, true, &command.call);
}


static void
ngx_http_ag_approvals_send_one(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_ruling_t *ruling = call->data;

    ngx_http_ag_api_answer(call, NGX_HTTP_OK,
                           ngx_http_ag_view_json(&ruling->view));
}


static void
ngx_http_ag_approvals_show(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_approvals_load(call, NGX_HTTP_AG_APPROVAL_NONE,
                               ngx_http_ag_approvals_send_one);
}


static void
ngx_http_ag_approvals_ruled(void *data, const redisReply *reply)
{
    ngx_http_ag_api_call_t *call = data;

    ngx_http_ag_ruling_t *ruling = call->data;
    ngx_http_ag_view_t   *view = &ruling->view;

    if (reply->type == REDIS_REPLY_INTEGER && reply->integer == 1) {
        view->entry.status = ruling->verdict;
        ngx_http_ag_approvals_send_one(call);

    } else if (!ngx_http_ag_view_read(view, reply)) {
        return;

    } else if (view->entry.status == NGX_HTTP_AG_APPROVAL_EXPIRED
               && !view->decided) {
        ngx_http_ag_api_fail(call, NGX_HTTP_AG_GONE, "approval_expired",
                             "The approval has expired; the client must send "
                             "its request again.");

    } else {
        ngx_http_ag_api_fail(
            call, NGX_HTTP_CONFLICT, "already_decided",
            "The approval has been decided, and is now %*s.",
            ngx_http_ag_fmt(ngx_http_ag_approval_statuses[view->entry.status]));
    }
}


/* Who, when and why, as JSON.  Empty when there is no memory. */
static ag_str_t
ngx_http_ag_approvals_decision(ngx_http_ag_api_call_t *call)
{
    char     *text;
    json_t   *decision;
    ag_pool_t pool = ngx_http_ag_pool(call->rq->r->pool);

    decision =
        json_pack("{so so so}", "by", ngx_http_ag_api_string(call, call->admin),
                  "at", ngx_http_ag_api_time(ngx_time()), "reason",
                  ngx_http_ag_api_string(call, call->reason));
    text = json_dumps(decision, JSON_COMPACT);

    json_decref(decision);

    if (text == NULL || !ag_pool_defer(&pool, free, text)) {
        free(text);
        return ag_literal("");
    }

    return ag_cstr(text);
}


static void
ngx_http_ag_approvals_rule(ngx_http_ag_api_call_t *call)
{
    ag_str_t                     sealed;
    ngx_http_ag_ruling_t        *ruling = call->data;
    ngx_http_ag_view_t          *view = &ruling->view;
    ngx_http_ag_docket_command_t command;

    ngx_http_ag_view_note(view);

    if (view->payload.len == 0
        && view->entry.status == NGX_HTTP_AG_APPROVAL_PENDING
        && ruling->verdict == NGX_HTTP_AG_APPROVAL_APPROVED)
    {
        ngx_http_ag_api_fail(call, NGX_HTTP_CONFLICT, "approval_unreadable",
                             "The request cannot be decrypted, and is not "
                             "approved unseen. If the secret has changed, give "
                             "\"agent_secret\" both the new file and the old.");
        return;
    }

    view->decision = ngx_http_ag_approvals_decision(call);
    sealed = ngx_http_ag_docket_seal(call->rq->r->pool, "decision",
                                     &view->entry.id, view->decision);

    if (view->decision.len == 0 || sealed.len == 0) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    ngx_http_ag_docket_begin(&command, "decide", &view->entry.id);
    ngx_http_ag_docket_add(&command,
                           ngx_http_ag_approval_statuses[ruling->verdict]);
    ngx_http_ag_docket_add(&command, sealed);
    command.call.handler = ngx_http_ag_approvals_ruled;
    command.call.confirm = true;

    ngx_http_ag_api_ask(call, true, &command.call);
}


static void
ngx_http_ag_approvals_decide(ngx_http_ag_api_call_t *call)
{
    ag_str_t decision = ag_string("");

    if (!ngx_http_ag_api_text(call, "decision", &decision)) {
        return;
    }

    if (ag_str_equal(decision, ag_literal("approve"))) {
        ngx_http_ag_approvals_load(call, NGX_HTTP_AG_APPROVAL_APPROVED,
                                   ngx_http_ag_approvals_rule);

    } else if (ag_str_equal(decision, ag_literal("deny"))) {
        ngx_http_ag_approvals_load(call, NGX_HTTP_AG_APPROVAL_DENIED,
                                   ngx_http_ag_approvals_rule);

    } else {
        ngx_http_ag_api_reject(call,
                               "\"decision\" must be \"approve\" or \"deny\".");
    }
}


const ngx_http_ag_api_route_t ngx_http_ag_approval_routes[] = {

    { .method = NGX_HTTP_GET,
      .path = "approvals",
      .handler = ngx_http_ag_approvals_list,
      .needs_redis = true },

    { .method = NGX_HTTP_GET,
      .path = "approvals/ID",
      .handler = ngx_http_ag_approvals_show,
      .needs_redis = true },

    { .method = NGX_HTTP_POST,
      .path = "approvals/ID",
      .handler = ngx_http_ag_approvals_decide,
      .needs_redis = true,
      .change = "approval_decide",
      .members = "decision" },

    { .path = NULL },
};
