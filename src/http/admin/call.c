/* The way of an admin's request, from its path and body to its answer. */

#include "core/ascii.h"
#include "http/admin/admin.h"
#include "http/admin/module.h"
#include "http/body.h"
#include "http/headers.h"
#include "http/park.h"


#define NGX_HTTP_AG_MAX_REASON    1000
#define NGX_HTTP_AG_MAX_CALL_BODY ((size_t) 2 * 1024 * 1024)


static void
ngx_http_ag_admin_free_body(void *body)
{
    json_decref(body);
}


static bool
ngx_http_ag_admin_is_listed(const char *list, const char *name)
{
    ag_str_t rest = ag_cstr(list ? list : "");

    while (rest.len) {
        if (ag_str_equal(ag_str_cut(&rest, ' '), ag_cstr(name))) {
            return true;
        }
    }

    return false;
}


static void
ngx_http_ag_admin_note_member(ngx_http_ag_api_call_t *call, const char *name,
                              json_t *value)
{
    char *text;

    if (json_is_string(value)) {
        ngx_http_ag_api_note(call, name, ag_cstr(json_string_value(value)));
        return;
    }

    text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

    if (text) {
        ngx_http_ag_api_note(call, name, ag_cstr(text));
        free(text);
    }
}


/* A misspelt member must not make a change wider than was meant. */
static void
ngx_http_ag_admin_check_members(ngx_http_ag_api_call_t *call)
{
    json_t                        *value;
    const char                    *name;
    const ngx_http_ag_api_route_t *route = call->route;

    json_object_foreach(call->body, name, value)
    {
        if (ngx_http_ag_admin_is_listed(route->members, name)) {
            ngx_http_ag_admin_note_member(call, name, value);

        } else if (ngx_strcmp(name, "reason") != 0
                   && !ngx_http_ag_admin_is_listed(route->secret_members, name))
        {
            ngx_http_ag_api_reject(
                call, "Unknown member \"%s\"; this call takes: reason%s%s%s%s.",
                name, route->members ? " " : "",
                route->members ? route->members : "",
                route->secret_members ? " " : "",
                route->secret_members ? route->secret_members : "");
        }
    }
}


static void
ngx_http_ag_admin_check_reason(ngx_http_ag_api_call_t *call)
{
    call->reason = ag_literal("");

    if (!ngx_http_ag_api_text(call, "reason", &call->reason)) {
        return;
    }

    if (strspn((const char *) call->reason.data, " \t\r\n") == call->reason.len)
    {
        ngx_http_ag_api_fail(
            call, NGX_HTTP_BAD_REQUEST, "reason_required",
            "Every change needs a \"reason\" in its JSON body.");

    } else if (call->reason.len > NGX_HTTP_AG_MAX_REASON) {
        ngx_http_ag_api_reject(call, "The \"reason\" is over %d bytes.",
                               NGX_HTTP_AG_MAX_REASON);

    } else {
        ngx_http_ag_api_note(call, "reason", call->reason);
    }
}


static void
ngx_http_ag_admin_parse(ngx_http_ag_api_call_t *call)
{
    ag_pool_t    pool = ngx_http_ag_pool(call->rq->r->pool);
    ag_str_t     text = call->rq->body;
    json_error_t error;

    if (text.len > NGX_HTTP_AG_MAX_CALL_BODY) {
        ngx_http_ag_api_fail(call, NGX_HTTP_REQUEST_ENTITY_TOO_LARGE,
                             "invalid_request", "The body is over %uz bytes.",
                             NGX_HTTP_AG_MAX_CALL_BODY);
        return;
    }

    if (ag_str_starts(text, ag_literal("\xef\xbb\xbf"))) {
        text = ag_str_skip(text, 3);
    }

    text = text.len ? text : ag_literal("{}");

    call->body = json_loadb((const char *) text.data, text.len,
                            JSON_REJECT_DUPLICATES, &error);

    if (call->body == NULL) {
        ngx_http_ag_api_reject(call, "The body is not JSON: %s.", error.text);

    } else if (!ag_pool_defer(&pool, ngx_http_ag_admin_free_body, call->body)) {
        json_decref(call->body);
        ngx_http_ag_api_answer(call, 0, NULL);

    } else if (!json_is_object(call->body)) {
        ngx_http_ag_api_reject(call, "The body must be a JSON object.");

    } else {
        ngx_http_ag_admin_check_members(call);

        if (call->route->change) {
            ngx_http_ag_admin_check_reason(call);
        }
    }
}


/* No form can send this type, and no other origin's script without leave. */
static bool
ngx_http_ag_admin_sends_json(ngx_http_request_t *r)
{
    ag_str_t type;

    if (r->headers_in.content_type == NULL) {
        return r->method != NGX_HTTP_POST;
    }

    type = ngx_http_ag_str(r->headers_in.content_type->value);

    return ag_str_case_equal(ag_ascii_trim(ag_str_cut(&type, ';')),
                             ag_literal("application/json"));
}


static ngx_int_t
ngx_http_ag_admin_route(ngx_http_ag_api_call_t         *call,
                        const ngx_http_ag_admin_conf_t *conf, ag_str_t path)
{
    ngx_http_request_t *r = call->rq->r;

    bool reads = (r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD));

    call->read = reads;

    if (path.len == 0) {
        if (!reads) {
            ngx_http_ag_api_refuse_method(call, NGX_HTTP_GET);
        }

        return NGX_OK;
    }

    if (!ag_str_equal(ag_str_cut(&path, '/'), ag_literal("api"))) {
        path = ag_literal("");
    }

    ngx_http_ag_api_find(call, path);

    if (call->route && call->route->change) {
        call->rq->change = ngx_array_create(r->pool, 8, sizeof(ag_field_t));
        if (call->rq->change == NULL) {
            return NGX_ERROR;
        }

        ngx_http_ag_api_note(call, "user", call->admin);
        ngx_http_ag_api_note(call, "change", ag_cstr(call->route->change));
        ngx_http_ag_api_note(call, "target", call->id);
    }

    if (!reads && ngx_http_ag_admin_is_ambient(r, conf)
        && !ngx_http_ag_admin_sends_json(r))
    {
        ngx_http_ag_api_fail(call, NGX_HTTP_UNSUPPORTED_MEDIA_TYPE,
                             "json_required",
                             "Send \"Content-Type: application/json\".");
    }

    return NGX_OK;
}


/* The page names the API by a relative URL. */
static ngx_int_t
ngx_http_ag_admin_add_slash(ngx_http_request_t *r)
{
    u_char *p, *location;

    location = ngx_pnalloc(r->pool, 3 * r->uri.len + 1);
    if (location == NULL) {
        return NGX_ERROR;
    }

    p = (u_char *) ngx_escape_uri(location, r->uri.data, r->uri.len,
                                  NGX_ESCAPE_URI);
    *p++ = '/';

    return ngx_http_ag_header_add(r, ag_literal("Location"),
                                  ag_str(location, p - location))
                   == NGX_OK
               ? NGX_HTTP_MOVED_PERMANENTLY
               : NGX_ERROR;
}


static ngx_int_t
ngx_http_ag_admin_begin(ngx_http_ag_request_t *rq)
{
    ag_str_t                  path, admin;
    ngx_int_t                 rc;
    ngx_http_ag_admin_conf_t *conf;

    conf = ngx_http_get_module_loc_conf(rq->r, ngx_http_ag_admin_module);
    path = ngx_http_ag_str(rq->r->uri);

    /* As after "rewrite ... break". */
    if (!ag_str_starts(path, conf->prefix)) {
        return NGX_HTTP_NOT_FOUND;
    }

    path = ag_str_skip(path, conf->prefix.len);

    /* nginx brings "/guardian" to "location /guard" too. */
    if (conf->prefix.data[conf->prefix.len - 1] != '/') {
        if (path.len == 0) {
            return ngx_http_ag_admin_add_slash(rq->r);
        }

        if (ag_str_cut(&path, '/').len) {
            return NGX_HTTP_NOT_FOUND;
        }
    }

    rc = ngx_http_ag_admin_authenticate(rq, conf, path.len == 0, &admin);
    if (rc != NGX_OK) {
        return rc;
    }

    rq->api_call = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_api_call_t));
    if (rq->api_call == NULL) {
        return NGX_ERROR;
    }

    *rq->api_call = (ngx_http_ag_api_call_t){ .rq = rq, .admin = admin };
    ngx_queue_init(&rq->api_call->waiter);

    return ngx_http_ag_admin_route(rq->api_call, conf, path);
}


ngx_int_t
ngx_http_ag_admin_admit(ngx_http_ag_request_t *rq)
{
    ngx_int_t rc;

    if (rq->r->content_handler != ngx_http_ag_admin_handler) {
        return NGX_OK;
    }

    rc = rq->api_call ? NGX_OK : ngx_http_ag_admin_begin(rq);

    if (rc != NGX_OK || rq->api_call->status || rq->api_call->read) {
        return rc;
    }

    rc = ngx_http_ag_body_read(rq);

    if (rc == NGX_OK) {
        rq->api_call->read = true;
        ngx_http_ag_admin_parse(rq->api_call);
    }

    return rc;
}


ngx_int_t
ngx_http_ag_admin_act(ngx_http_ag_request_t *rq)
{
    ngx_int_t               rc;
    ngx_http_ag_api_call_t *call = rq->api_call;

    if (call == NULL || call->route == NULL || call->status || call->started
        || rq->r->content_handler != ngx_http_ag_admin_handler)
    {
        return NGX_OK;
    }

    rc = ngx_http_ag_fleet_await(rq);
    if (rc != NGX_OK) {
        return rc;
    }

    call->started = true;

    if (!call->route->needs_redis || ngx_http_ag_api_has_fleet(call)) {
        call->route->handler(call);
    }

    return call->status ? NGX_OK
                        : ngx_http_ag_park_for_redis(rq, &call->waiter,
                                                     NGX_HTTP_AG_BACKSTOP);
}


ngx_int_t
ngx_http_ag_admin_handler(ngx_http_request_t *r)
{
    ngx_str_t                type = ngx_string("application/json");
    ngx_http_ag_request_t   *rq = ngx_http_ag_request_find_own(r);
    ngx_http_ag_api_call_t  *call = rq ? rq->api_call : NULL;
    ngx_http_complex_value_t body = { .value = ngx_null_string };

    /* A subrequest, or a refusal's error page: it has not been admitted. */
    if (call == NULL || rq->refused) {
        return NGX_HTTP_FORBIDDEN;
    }

    rq->answered = true;
    r->disable_not_modified = 1;

    if (ngx_http_ag_header_add(r, ag_literal("X-Content-Type-Options"),
                               ag_literal("nosniff"))
        != NGX_OK)
    {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    if (call->route == NULL && call->status == 0) {
        return ngx_http_ag_console_send(r);
    }

    if (call->answer.len == 0) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    if (call->status >= NGX_HTTP_BAD_REQUEST) {
        ngx_str_set(&type, "application/problem+json");
    }

    body.value = ngx_http_ag_ngx_str(call->answer);

    return ngx_http_send_response(r, call->status, &type, &body);
}
