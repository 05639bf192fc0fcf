#include "http/approval/view.h"


bool
ngx_http_ag_view_read(ngx_http_ag_view_t *view, const redisReply *reply)
{
    ngx_http_ag_docket_entry_t *entry = &view->entry;

    ngx_http_ag_docket_read(reply, entry);

    if (entry->status == NGX_HTTP_AG_APPROVAL_MISSING) {
        ngx_http_ag_api_fail(view->call, NGX_HTTP_NOT_FOUND, "not_found",
                             "There is no such approval, or no longer.");
        return false;
    }

    if (entry->status > NGX_HTTP_AG_APPROVAL_MISSING) {
        ngx_http_ag_api_fail(view->call, NGX_HTTP_SERVICE_UNAVAILABLE,
                             "redis_unavailable",
                             "Redis has given an answer that cannot be read.");
        return false;
    }

    view->decided = (entry->decision.len != 0);
    view->decision = ngx_http_ag_docket_open(
        view->call->rq->r->pool, "decision", &entry->id, entry->decision);

    return true;
}


static void
ngx_http_ag_view_fetched(void *data, const redisReply *reply)
{
    ngx_http_ag_view_t *view = data;

    view->dropped = (reply->type == REDIS_REPLY_NIL);
    view->payload =
        ngx_http_ag_docket_open(view->call->rq->r->pool, "payload",
                                &view->entry.id, ngx_ag_redis_text(reply));
}


void
ngx_http_ag_view_fetch(ngx_http_ag_view_t *view)
{
    ngx_http_ag_docket_command_t command;

    ngx_http_ag_docket_get_payload(&command, &view->entry.id);
    command.call.handler = ngx_http_ag_view_fetched;
    command.call.data = view;

    ngx_http_ag_api_ask(view->call, true, &command.call);
}


static json_t *
ngx_http_ag_view_parse(ag_str_t text)
{
    return json_loadb((const char *) text.data, text.len, JSON_ALLOW_NUL, NULL);
}


/* Gives 0, or -1 as Jansson does. */
static int
ngx_http_ag_view_add_body(const ngx_http_ag_view_t *view, json_t *object,
                          ag_str_t body)
{
    json_t   *text;
    ngx_str_t base64, bytes = ngx_http_ag_ngx_str(body);

    text = json_stringn((const char *) body.data, body.len);

    if (text == NULL) {
        base64.data = ngx_pnalloc(view->call->rq->r->pool,
                                  ngx_base64_encoded_length(body.len));
        if (base64.data == NULL) {
            return -1;
        }

        ngx_encode_base64(&base64, &bytes);

        if (json_object_set_new(object, "body_base64",
                                json_stringn((char *) base64.data, base64.len)))
        {
            return -1;
        }

        text = ngx_http_ag_api_string(view->call, body);
    }

    return json_object_set_new(object, "body", text)
           | json_object_set_new(object, "body_bytes",
                                 json_integer((json_int_t) body.len));
}


static int
ngx_http_ag_view_add_request(const ngx_http_ag_view_t *view, json_t *object)
{
    int      rc;
    json_t  *request;
    ag_str_t body = view->payload;

    if (body.len == 0) {
        return json_object_set_new(object, "unreadable", json_true())
               | json_object_set_new(object, "dropped",
                                     json_boolean(view->dropped))
               | json_object_set_new(object, "body", json_string(""));
    }

    request = ngx_http_ag_view_parse(ag_str_cut(&body, '\n'));

    (void) json_object_del(request, "session_in_target");
    rc = json_object_update(object, request);
    json_decref(request);

    return rc | ngx_http_ag_view_add_body(view, object, body);
}


json_t *
ngx_http_ag_view_json(const ngx_http_ag_view_t *view)
{
    json_t                           *object;
    const ngx_http_ag_docket_entry_t *entry = &view->entry;

    ag_str_t state = ngx_http_ag_approval_statuses[entry->status];

    object = json_pack("{ss% ss% so so}", "id", entry->id.text,
                       sizeof(entry->id.text), "state", state.data, state.len,
                       "created", ngx_http_ag_api_time(entry->created),
                       "expires", ngx_http_ag_api_time(entry->expires));

    if (ngx_http_ag_view_add_request(view, object)
        || (view->decision.len
            && json_object_set_new(object, "decision",
                                   ngx_http_ag_view_parse(view->decision))))
    {
        json_decref(object);
        return NULL;
    }

    return object;
}


void
ngx_http_ag_view_note(const ngx_http_ag_view_t *view)
{
    size_t      i;
    json_t     *request;
    ag_str_t    rest = view->payload;
    const char *value;

    /* A member, and its name in the log, which redacts a "url". */
    static const char *notes[][2] = { { "method", "method" },
                                      { "host", "host" },
                                      { "target", "url" },
                                      { "request_id", "request_id" } };

    request = ngx_http_ag_view_parse(ag_str_cut(&rest, '\n'));

    if (json_object_get(request, "session_in_target")) {
        (void) json_object_del(request, "target");
    }

    for (i = 0; i < ag_countof(notes); i++) {
        value = json_string_value(json_object_get(request, notes[i][0]));

        if (value) {
            ngx_http_ag_api_note(view->call, notes[i][1], ag_cstr(value));
        }
    }

    json_decref(request);
}
