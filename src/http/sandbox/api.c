/* api/sandboxes: list, fork and delete. */

#include "http/api.h"
#include "http/sandbox/module.h"
#include "http/sandbox/registry.h"


/* The elements of a sandbox, as the script describes it. */
enum {
    NGX_HTTP_AG_ELEMENT_NAME = 0,
    NGX_HTTP_AG_ELEMENT_PARENT,
    NGX_HTTP_AG_ELEMENT_LABEL,
    NGX_HTTP_AG_ELEMENT_CREATED,
    NGX_HTTP_AG_ELEMENT_USED,
    NGX_HTTP_AG_ELEMENT_EXPIRES,
    NGX_HTTP_AG_ELEMENT_CURRENT,
    NGX_HTTP_AG_ELEMENTS
};


/* NULL, which leaves the member out, for no text. */
static json_t *
ngx_http_ag_sandbox_string(ngx_http_ag_api_call_t *call, ag_str_t text)
{
    return text.len ? ngx_http_ag_api_string(call, text) : NULL;
}


static json_t *
ngx_http_ag_sandbox_time(const redisReply *milliseconds)
{
    return milliseconds->integer
               ? ngx_http_ag_api_time(milliseconds->integer / 1000)
               : NULL;
}


static json_t *
ngx_http_ag_sandbox_describe(ngx_http_ag_api_call_t *call,
                             const redisReply       *reply)
{
    redisReply *const          *e = reply->element;
    ngx_http_ag_sandbox_owner_t owner;

    /* Of a deleted one only the name is left. */
    if (reply->elements != NGX_HTTP_AG_ELEMENTS) {
        return json_pack(
            "{so}", "name",
            ngx_http_ag_sandbox_string(call, ngx_ag_redis_text(reply)));
    }

    ngx_http_ag_registry_open(call->rq->r->pool,
                              ngx_ag_redis_text(e[NGX_HTTP_AG_ELEMENT_LABEL]),
                              &owner);

    /* clang-format off */
    return json_pack(
        "{so so* so* so* so* so* so* sb}",
        "name", ngx_http_ag_sandbox_string(
                    call, ngx_ag_redis_text(e[NGX_HTTP_AG_ELEMENT_NAME])),
        "parent", ngx_http_ag_sandbox_string(
                      call, ngx_ag_redis_text(e[NGX_HTTP_AG_ELEMENT_PARENT])),
        "agent", ngx_http_ag_sandbox_string(call, owner.agent),
        "account", ngx_http_ag_sandbox_string(call, owner.account),
        "created", ngx_http_ag_sandbox_time(e[NGX_HTTP_AG_ELEMENT_CREATED]),
        "used", ngx_http_ag_sandbox_time(e[NGX_HTTP_AG_ELEMENT_USED]),
        "expires", ngx_http_ag_sandbox_time(e[NGX_HTTP_AG_ELEMENT_EXPIRES]),
        "current", e[NGX_HTTP_AG_ELEMENT_CURRENT]->integer != 0);
    /* clang-format on */
}


static void
ngx_http_ag_sandbox_listed(void *data, const redisReply *reply)
{
    ngx_http_ag_api_call_t *call = data;

    size_t            i;
    json_t           *list;
    const redisReply *page;

    if (reply->elements != 2) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    list = json_array();
    page = reply->element[1];

    for (i = 0; i < page->elements; i++) {
        (void) json_array_append_new(
            list, ngx_http_ag_sandbox_describe(call, page->element[i]));
    }

    ngx_http_ag_api_answer(call, NGX_HTTP_OK,
                           json_pack("{so sI}", "sandboxes", list, "total",
                                     (json_int_t) reply->element[0]->integer));
}


static void
ngx_http_ag_sandbox_found(void *data, const redisReply *reply)
{
    ngx_http_ag_api_call_t *call = data;

    bool forked = (call->route->method == NGX_HTTP_POST);

    if (reply->elements != NGX_HTTP_AG_ELEMENTS) {
        ngx_http_ag_api_fail(call, NGX_HTTP_NOT_FOUND, "not_found",
                             "There is no such sandbox; it may have expired.");
        return;
    }

    if (forked) {
        ngx_http_ag_api_note(
            call, "fork",
            ngx_ag_redis_text(reply->element[NGX_HTTP_AG_ELEMENT_NAME]));
    }

    ngx_http_ag_api_answer(call, forked ? NGX_HTTP_CREATED : NGX_HTTP_OK,
                           ngx_http_ag_sandbox_describe(call, reply));
}


static void
ngx_http_ag_sandbox_run(ngx_http_ag_api_call_t *call, const ag_str_t *args,
                        size_t nargs, ngx_ag_redis_handler_pt handler)
{
    ngx_ag_redis_call_t         command;
    ngx_http_ag_registry_room_t room;

    command = ngx_http_ag_registry_call(&room, args, nargs);
    command.handler = handler;

    ngx_http_ag_api_ask(call, false, &command);
}


static void
ngx_http_ag_sandbox_list(ngx_http_ag_api_call_t *call)
{
    u_char     numbers[2][NGX_INT64_LEN];
    ag_str_t   state = ngx_http_ag_api_arg(call, "state");
    ngx_uint_t offset, limit;

    if (state.len == 0) {
        state = ag_literal("live");
    }

    if (!ag_str_equal(state, ag_literal("live"))
        && !ag_str_equal(state, ag_literal("deleted")))
    {
        ngx_http_ag_api_reject(call,
                               "\"state\" must be \"live\" or \"deleted\".");
        return;
    }

    if (!ngx_http_ag_api_page(call, &offset, &limit)) {
        return;
    }

    const ag_str_t args[] = { state,
                              ngx_http_ag_registry_number(numbers[0], offset),
                              ngx_http_ag_registry_number(numbers[1], limit) };

    ngx_http_ag_sandbox_run(call, args, ag_countof(args),
                            ngx_http_ag_sandbox_listed);
}


static void
ngx_http_ag_sandbox_show(ngx_http_ag_api_call_t *call)
{
    const ag_str_t args[] = { ag_string("show"), call->id };

    ngx_http_ag_sandbox_run(call, args, ag_countof(args),
                            ngx_http_ag_sandbox_found);
}


static void
ngx_http_ag_sandbox_fork(ngx_http_ag_api_call_t *call)
{
    const ngx_http_ag_sandbox_name_t name = ngx_http_ag_sandbox_make_name(NULL);

    const ag_str_t args[] = { ag_string("fork"), call->id,
                              ngx_http_ag_sandbox_text(&name) };

    ngx_http_ag_sandbox_run(call, args, ag_countof(args),
                            ngx_http_ag_sandbox_found);
}


static void
ngx_http_ag_sandbox_delete(ngx_http_ag_api_call_t *call)
{
    const ag_str_t args[] = { ag_string("delete"), call->id };

    ngx_http_ag_sandbox_run(call, args, ag_countof(args),
                            ngx_http_ag_sandbox_found);
}


ngx_int_t
ngx_http_ag_sandbox_add_routes(ngx_conf_t *cf)
{
    static const ngx_http_ag_api_route_t routes[] = {
        { NGX_HTTP_GET, "sandboxes", ngx_http_ag_sandbox_list,
          .needs_redis = true },
        { NGX_HTTP_GET, "sandboxes/ID", ngx_http_ag_sandbox_show,
          .needs_redis = true },
        { NGX_HTTP_POST, "sandboxes/ID/fork", ngx_http_ag_sandbox_fork,
          .needs_redis = true, .change = "sandbox_fork" },
        { NGX_HTTP_DELETE, "sandboxes/ID", ngx_http_ag_sandbox_delete,
          .needs_redis = true, .change = "sandbox_delete" },
        { 0 },
    };

    return ngx_http_ag_api_add(cf, routes);
}
