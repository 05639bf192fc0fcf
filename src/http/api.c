#include "http/api.h"
#include "core/json_text.h"
#include "core/target.h"
#include "http/conf.h"
#include "http/headers.h"
#include "http/park.h"


#define NGX_HTTP_AG_API_DETAIL_SIZE 512

#define NGX_HTTP_AG_API_PAGE     100
#define NGX_HTTP_AG_API_MAX_PAGE 1000

typedef struct {
    ngx_http_ag_api_call_t *call;
    ngx_ag_redis_handler_pt handler;
    void                   *data;
} ngx_http_ag_api_question_t;


extern ngx_module_t ngx_http_ag_api_module;


ngx_int_t
ngx_http_ag_api_add(ngx_conf_t *cf, const ngx_http_ag_api_route_t *routes)
{
    ngx_array_t             *all;
    ngx_http_ag_api_route_t *route;

    all = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_api_module);

    for (/* void */; routes->path; routes++) {
        route = ngx_http_ag_conf_push(cf, all, sizeof(ngx_http_ag_api_route_t));
        if (route == NULL) {
            return NGX_ERROR;
        }

        *route = *routes;
    }

    return NGX_OK;
}


static bool
ngx_http_ag_api_matches(const ngx_http_ag_api_route_t *route, ag_str_t path,
                        ag_str_t *id)
{
    ag_str_t wanted, given, pattern = ag_cstr(route->path);

    *id = ag_literal("");

    while (pattern.len && path.len) {
        wanted = ag_str_cut(&pattern, '/');
        given = ag_str_cut(&path, '/');

        if (given.len && ag_str_equal(wanted, ag_literal("ID"))) {
            *id = given;

        } else if (!ag_str_equal(wanted, given)) {
            return false;
        }
    }

    return pattern.len == 0 && path.len == 0;
}


void
ngx_http_ag_api_find(ngx_http_ag_api_call_t *call, ag_str_t path)
{
    ngx_uint_t               i, method, others;
    ngx_array_t             *all;
    ngx_http_request_t      *r = call->rq->r;
    ngx_http_ag_api_route_t *routes;

    all = ngx_http_get_module_main_conf(r, ngx_http_ag_api_module);
    routes = all->elts;

    method = (r->method == NGX_HTTP_HEAD) ? NGX_HTTP_GET : r->method;
    others = 0;

    for (i = 0; i < all->nelts; i++) {
        if (!ngx_http_ag_api_matches(&routes[i], path, &call->id)) {
            continue;
        }

        if (routes[i].method == method) {
            call->route = &routes[i];
            return;
        }

        others |= routes[i].method;
    }

    if (others) {
        ngx_http_ag_api_refuse_method(call, others);

    } else {
        ngx_http_ag_api_fail(call, NGX_HTTP_NOT_FOUND, "not_found",
                             "The API has no such call.");
    }
}


void
ngx_http_ag_api_refuse_method(ngx_http_ag_api_call_t *call, ngx_uint_t allowed)
{
    size_t      i;
    ag_pool_t   pool = ngx_http_ag_pool(call->rq->r->pool);
    ag_buffer_t names = ag_buffer_create(&pool, sizeof("GET, HEAD, DELETE"));

    static const struct {
        ngx_uint_t  method;
        const char *name;
    } methods[] = { { NGX_HTTP_GET, "GET, HEAD" },
                    { NGX_HTTP_POST, "POST" },
                    { NGX_HTTP_PUT, "PUT" },
                    { NGX_HTTP_DELETE, "DELETE" } };

    for (i = 0; i < ag_countof(methods); i++) {
        if (allowed & methods[i].method) {
            ag_buffer_printf(&names, "%s%s", names.len ? ", " : "",
                             methods[i].name);
        }
    }

    (void) ngx_http_ag_header_add(call->rq->r, ag_literal("Allow"),
                                  ag_buffer_text(&names));

    ngx_http_ag_api_fail(call, NGX_HTTP_NOT_ALLOWED, "method_not_allowed",
                         "This path takes %*s.", ngx_http_ag_fmt(names));
}


void
ngx_http_ag_api_answer(ngx_http_ag_api_call_t *call, ngx_uint_t status,
                       json_t *value)
{
    char     *text;
    ag_pool_t pool = ngx_http_ag_pool(call->rq->r->pool);

    text =
        (value && call->status == 0) ? json_dumps(value, JSON_COMPACT) : NULL;

    json_decref(value);

    if (call->status) {
        return;
    }

    if (text && ag_pool_defer(&pool, free, text)) {
        call->status = status;
        call->answer = ag_cstr(text);

    } else {
        free(text);
        call->status = NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    ngx_http_ag_wake(&call->waiter);
}


void
ngx_http_ag_api_fail(ngx_http_ag_api_call_t *call, ngx_uint_t status,
                     const char *code, const char *format, ...)
{
    u_char  *p, detail[NGX_HTTP_AG_API_DETAIL_SIZE];
    va_list  args;
    ag_str_t id;

    if (call->status) {
        return;
    }

    va_start(args, format);
    p = ngx_vslprintf(detail, detail + sizeof(detail), format, args);
    va_end(args);

    id = ngx_http_ag_request_id(call->rq->r);

    ngx_http_ag_api_note(call, "error", ag_cstr(code));
    ngx_http_ag_api_answer(
        call, status,
        json_pack("{ss si so ss ss%}", "type", "about:blank", "status",
                  (int) status, "detail",
                  ngx_http_ag_api_string(call, ag_str(detail, p - detail)),
                  "code", code, "request_id", id.data, id.len));
}


static void
ngx_http_ag_api_lacks_redis(ngx_http_ag_api_call_t *call, const char *detail)
{
    ngx_http_ag_api_fail(call, NGX_HTTP_SERVICE_UNAVAILABLE,
                         "redis_unavailable", "%s", detail);
}


bool
ngx_http_ag_api_has_fleet(ngx_http_ag_api_call_t *call)
{
    switch (ngx_http_ag_fleet.state) {

    case NGX_HTTP_AG_FLEET_JOINED:
        return true;

    case NGX_HTTP_AG_FLEET_NONE:
        ngx_http_ag_api_fail(call, NGX_HTTP_NOT_IMPLEMENTED, "redis_required",
                             "This call needs \"agent_redis\".");
        break;

    case NGX_HTTP_AG_FLEET_FOREIGN:
        ngx_http_ag_api_lacks_redis(
            call, "Redis was filled under another \"agent_secret\".");
        break;

    default:
        ngx_http_ag_api_lacks_redis(call, "Redis cannot be reached.");
    }

    return false;
}


static void
ngx_http_ag_api_replied(void *data, const redisReply *reply)
{
    ngx_http_ag_api_question_t *question = data;

    ngx_http_ag_api_call_t    *call = question->call;
    ngx_http_ag_api_handler_pt then;

    call->pending--;

    if (reply == NULL) {
        ngx_http_ag_api_lacks_redis(
            call, call->route->change ? "Redis has failed to answer; look "
                                        "whether the change was made."
                                      : "Redis has failed to answer.");
    }

    if (call->status == 0 && question->handler) {
        question->handler(question->data, reply);
    }

    if (call->status == 0 && call->pending == 0 && call->then) {
        then = call->then;
        call->then = NULL;
        then(call);
    }
}


void
ngx_http_ag_api_ask(ngx_http_ag_api_call_t *call, bool lasting,
                    const ngx_ag_redis_call_t *command)
{
    ngx_ag_redis_call_t         own = *command;
    ngx_http_ag_api_question_t *question;

    question =
        ngx_palloc(call->rq->r->pool, sizeof(ngx_http_ag_api_question_t));
    if (question == NULL) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    *question =
        (ngx_http_ag_api_question_t){ call, command->handler,
                                      command->data ? command->data : call };

    lasting = lasting && ngx_http_ag_fleet.records;

    own.handler = ngx_http_ag_api_replied;
    own.data = question;
    own.confirm &= lasting;

    if (ngx_http_ag_fleet_call(
            call->rq,
            lasting ? ngx_http_ag_fleet.records : ngx_http_ag_fleet.redis, &own)
        == NGX_OK)
    {
        call->pending++;

    } else {
        ngx_http_ag_api_lacks_redis(
            call, "Redis cannot be used now; the error log says why.");
    }
}


void
ngx_http_ag_api_note(ngx_http_ag_api_call_t *call, const char *name,
                     ag_str_t value)
{
    u_char     *copy;
    ngx_str_t   text = ngx_http_ag_ngx_str(value);
    ag_field_t *field;

    if (call->rq->change == NULL || value.len == 0) {
        return;
    }

    copy = ngx_pstrdup(call->rq->r->pool, &text);
    field = copy ? ngx_array_push(call->rq->change) : NULL;

    if (field) {
        *field = (ag_field_t){ ag_cstr(name), ag_str(copy, value.len) };
    }
}


ag_str_t
ngx_http_ag_api_arg(ngx_http_ag_api_call_t *call, const char *name)
{
    size_t    len;
    u_char   *p;
    ag_str_t  rest;
    ngx_str_t value;

    if (ngx_http_arg(call->rq->r, (u_char *) name, ngx_strlen(name), &value)
        != NGX_OK)
    {
        return ag_literal("");
    }

    p = ngx_pnalloc(call->rq->r->pool, value.len);

    for (rest = ngx_http_ag_str(value), len = 0; p && rest.len; len++) {
        p[len] = ag_target_take_form(&rest);
    }

    return ag_str(p, len);
}


static bool
ngx_http_ag_api_number(ngx_http_ag_api_call_t *call, const char *name,
                       ngx_uint_t max, ngx_uint_t *value)
{
    ngx_int_t number;
    ag_str_t  text = ngx_http_ag_api_arg(call, name);

    if (text.len == 0) {
        return true;
    }

    number = ngx_atoi((u_char *) text.data, text.len);

    if (number == NGX_ERROR || (ngx_uint_t) number > max) {
        ngx_http_ag_api_reject(call, "\"%s\" must be a whole number up to %ui.",
                               name, max);
        return false;
    }

    *value = number;

    return true;
}


bool
ngx_http_ag_api_page(ngx_http_ag_api_call_t *call, ngx_uint_t *offset,
                     ngx_uint_t *limit)
{
    *offset = 0;
    *limit = NGX_HTTP_AG_API_PAGE;

    return ngx_http_ag_api_number(call, "offset", NGX_MAX_INT32_VALUE, offset)
           && ngx_http_ag_api_number(call, "limit", NGX_HTTP_AG_API_MAX_PAGE,
                                     limit);
}


bool
ngx_http_ag_api_text(ngx_http_ag_api_call_t *call, const char *name,
                     ag_str_t *value)
{
    json_t *member = json_object_get(call->body, name);

    if (member == NULL || json_is_null(member)) {
        return true;
    }

    if (!json_is_string(member)) {
        ngx_http_ag_api_reject(call, "\"%s\" must be a string.", name);
        return false;
    }

    *value = ag_cstr(json_string_value(member));

    return true;
}


bool
ngx_http_ag_api_seconds(ngx_http_ag_api_call_t *call, const char *name,
                        time_t max, time_t *value)
{
    json_t    *member = json_object_get(call->body, name);
    ngx_str_t  text;
    json_int_t seconds;

    if (member == NULL || json_is_null(member)) {
        return true;
    }

    text = (ngx_str_t){ json_string_length(member),
                        (u_char *) json_string_value(member) };
    seconds = text.len ? ngx_parse_time(&text, 1) : json_integer_value(member);

    if (seconds <= 0 || seconds > max) {
        ngx_http_ag_api_reject(
            call,
            "\"%s\" must be a time such as \"90s\", \"1h\" or "
            "\"7d\", or a number, from 1 to %T seconds.",
            name, max);
        return false;
    }

    *value = seconds;

    return true;
}


json_t *
ngx_http_ag_api_string(ngx_http_ag_api_call_t *call, ag_str_t text)
{
    json_t     *string;
    ag_pool_t   pool;
    ag_buffer_t quoted;

    string = json_stringn(text.len ? (const char *) text.data : "", text.len);
    if (string) {
        return string;
    }

    pool = ngx_http_ag_pool(call->rq->r->pool);
    quoted = ag_buffer_create(&pool, 2 * text.len + 2);

    ag_buffer_add_byte(&quoted, '"');
    ag_json_escape(&quoted, text);
    ag_buffer_add_byte(&quoted, '"');

    return json_loadb((char *) quoted.data, quoted.len,
                      JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}


json_t *
ngx_http_ag_api_time(time_t seconds)
{
    ngx_tm_t tm;

    ngx_gmtime(seconds, &tm);

    return json_sprintf("%04d-%02d-%02dT%02d:%02d:%02dZ", tm.ngx_tm_year,
                        tm.ngx_tm_mon, tm.ngx_tm_mday, tm.ngx_tm_hour,
                        tm.ngx_tm_min, tm.ngx_tm_sec);
}


static void *
ngx_http_ag_api_create_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_array_t));
}


static ngx_http_module_t ngx_http_ag_api_module_ctx = {
    .create_main_conf = ngx_http_ag_api_create_conf,
};


ngx_module_t ngx_http_ag_api_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_api_module_ctx,
    .type = NGX_HTTP_MODULE,
};
