/* "GET api/traffic": a window of the fleet's history, or of this machine's. */

#include "http/status/module.h"


#define NGX_HTTP_AG_TRAFFIC_MAX_ROWS 100

/* No sum overflows, whatever Redis holds. */
#define NGX_HTTP_AG_TRAFFIC_MAX_COUNT ((int64_t) 1 << 40)

typedef struct {
    const char *name;
    const char *labels; /* with spaces between */
} ngx_http_ag_traffic_table_t;

typedef struct {
    ngx_http_ag_api_call_t    *call;
    const ag_history_window_t *window;
    const ag_history_t        *own;

    json_t *series; /* from a class or a fate to its count in each step */
    json_t *totals; /* from a figure's name to its count in all */

    size_t pending;
    bool   failed;
} ngx_http_ag_traffic_t;

typedef struct {
    ngx_http_ag_traffic_t *traffic;
    size_t                 step;
} ngx_http_ag_traffic_question_t;


static const ngx_http_ag_traffic_table_t ngx_http_ag_traffic_tables[] = {
    { "machines", "host" },
    { "actions", "class action mode" },
    { "agents", "class purpose name operator" },
    { "rules", "action rule" },
    { "refusals", "code" },
    { "challenges", "stage result mode" },
    { "faults", "fault" },
};

static ngx_ag_redis_script_t ngx_http_ag_traffic_hgetall = {
    .source = ag_string("HGETALL"),
    .plain = true,
};


static json_t *
ngx_http_ag_member(json_t *object, ag_str_t name)
{
    return json_object_getn(object, (const char *) name.data, name.len);
}


static void
ngx_http_ag_member_set(json_t *object, ag_str_t name, json_t *value)
{
    (void) json_object_setn_new_nocheck(object, (const char *) name.data,
                                        name.len, value);
}


static void
ngx_http_ag_member_add(json_t *object, ag_str_t name, int64_t count)
{
    json_t *sum = ngx_http_ag_member(object, name);

    ngx_http_ag_member_set(object, name,
                           json_integer(json_integer_value(sum) + count));
}


static void
ngx_http_ag_traffic_add(void *data, ag_str_t name, size_t step, int64_t count)
{
    ngx_http_ag_traffic_t *traffic = data;

    json_t  *cell;
    ag_str_t table, series;

    ngx_http_ag_member_add(traffic->totals, name, count);

    table = ag_str_cut(&name, '\t');
    series = ag_str_cut(&name, '\t');

    if (ag_str_equal(table, ag_literal("actions"))) {
        series = ag_str_cut(&name, '\t');

    } else if (!ag_str_equal(table, ag_literal("refusals"))) {
        return;
    }

    cell = json_array_get(ngx_http_ag_member(traffic->series, series), step);

    (void) json_integer_set(cell, json_integer_value(cell) + count);
}


static void
ngx_http_ag_traffic_add_series(ngx_http_ag_traffic_t *traffic, ag_str_t name)
{
    size_t  i;
    json_t *counts = json_array();

    for (i = 0; i < traffic->window->steps; i++) {
        (void) json_array_append_new(counts, json_integer(0));
    }

    ngx_http_ag_member_set(traffic->series, name, counts);
}


static void
ngx_http_ag_traffic_reset(ngx_http_ag_traffic_t *traffic)
{
    size_t i;

    (void) json_object_clear(traffic->totals);

    for (i = 0; i < AG_CLASS_COUNT; i++) {
        ngx_http_ag_traffic_add_series(traffic, ag_class_names[i]);
    }

    ngx_http_ag_traffic_add_series(traffic,
                                   ag_literal(NGX_HTTP_AG_FATE_REFUSED));
    ngx_http_ag_traffic_add_series(traffic,
                                   ag_literal(NGX_HTTP_AG_FATE_DRY_RUN));
}


static json_t *
ngx_http_ag_traffic_row(ngx_http_ag_api_call_t *call, ag_str_t names,
                        ag_str_t values)
{
    json_t  *row = json_object();
    ag_str_t name, value;

    while (names.len) {
        name = ag_str_cut(&names, ' ');
        value = names.len ? ag_str_cut(&values, '\t') : values;

        if (value.len) {
            ngx_http_ag_member_set(row, name,
                                   ngx_http_ag_api_string(call, value));
        }
    }

    return row;
}


static json_int_t
ngx_http_ag_traffic_requests(const json_t *row)
{
    return json_integer_value(json_object_get(row, "requests"));
}


/* The rows with the most requests, in order. */
static json_t *
ngx_http_ag_traffic_rank(json_t *rows)
{
    size_t      i;
    json_t     *row, *top = json_array();
    const char *labels;

    json_object_foreach(rows, labels, row)
    {
        i = json_array_size(top);

        while (i
               && ngx_http_ag_traffic_requests(json_array_get(top, i - 1))
                      < ngx_http_ag_traffic_requests(row))
        {
            i--;
        }

        (void) json_array_insert(top, i, row);
        (void) json_array_remove(top, NGX_HTTP_AG_TRAFFIC_MAX_ROWS);
    }

    return top;
}


static json_t *
ngx_http_ag_traffic_table(ngx_http_ag_traffic_t             *traffic,
                          const ngx_http_ag_traffic_table_t *table)
{
    json_t     *total, *row, *top, *rows = json_object();
    ag_str_t    labels, fate;
    const char *name;

    json_object_foreach(traffic->totals, name, total)
    {
        labels = ag_cstr(name);

        if (!ag_str_equal(ag_str_cut(&labels, '\t'), ag_cstr(table->name))) {
            continue;
        }

        fate = ag_str_cut(&labels, '\t');

        if (ngx_http_ag_member(rows, labels) == NULL) {
            ngx_http_ag_member_set(
                rows, labels,
                ngx_http_ag_traffic_row(traffic->call, ag_cstr(table->labels),
                                        labels));
        }

        row = ngx_http_ag_member(rows, labels);

        ngx_http_ag_member_add(row, ag_literal("requests"),
                               json_integer_value(total));

        if (ngx_http_ag_member(traffic->series, fate)) {
            ngx_http_ag_member_add(row, fate, json_integer_value(total));
        }
    }

    top = ngx_http_ag_traffic_rank(rows);
    json_decref(rows);

    return top;
}


static void
ngx_http_ag_traffic_answer(ngx_http_ag_traffic_t *traffic, const char *scope)
{
    size_t                     i;
    json_t                    *answer, *machine;
    const ag_history_window_t *window = traffic->window;

    answer = json_pack(
        "{ss so sI ss sO}", "window", window->name, "start",
        ngx_http_ag_api_time(ag_history_first_step(window, traffic->own->now)
                             * window->step),
        "step", (json_int_t) window->step, "scope", scope, "series",
        traffic->series);

    for (i = 0; i < ag_countof(ngx_http_ag_traffic_tables); i++) {
        (void) json_object_set_new(
            answer, ngx_http_ag_traffic_tables[i].name,
            ngx_http_ag_traffic_table(traffic, &ngx_http_ag_traffic_tables[i]));
    }

    /* What a machine's row has counted is its reports. */
    json_array_foreach(json_object_get(answer, "machines"), i, machine)
    {
        (void) json_object_del(machine, "requests");
    }

    ngx_http_ag_api_answer(traffic->call, NGX_HTTP_OK, answer);
}


static void
ngx_http_ag_traffic_answer_own(ngx_http_ag_traffic_t *traffic)
{
    ag_history_name_t machine;

    ngx_http_ag_traffic_reset(traffic);
    ag_history_read(traffic->own, traffic->window, ngx_http_ag_traffic_add,
                    traffic);

    ngx_http_ag_sampler_name_machine(&machine);
    ngx_http_ag_traffic_add(traffic, ag_history_name_text(&machine), 0, 1);

    ngx_http_ag_traffic_answer(traffic, "machine");
}


static void
ngx_http_ag_traffic_replied(void *data, const redisReply *reply)
{
    ngx_http_ag_traffic_question_t *question = data;

    size_t                 i;
    ngx_int_t              count;
    ngx_http_ag_traffic_t *traffic = question->traffic;

    traffic->failed |= (reply == NULL);

    for (i = 1; reply && i < reply->elements; i += 2) {
        count =
            ngx_atoi((u_char *) reply->element[i]->str, reply->element[i]->len);

        if (count > 0 && reply->element[i - 1]->len) {
            ngx_http_ag_traffic_add(
                traffic, ngx_ag_redis_text(reply->element[i - 1]),
                question->step, ngx_min(count, NGX_HTTP_AG_TRAFFIC_MAX_COUNT));
        }
    }

    if (--traffic->pending) {
        return;
    }

    if (traffic->failed) {
        ngx_http_ag_traffic_answer_own(traffic);

    } else {
        ngx_http_ag_traffic_answer(traffic, "fleet");
    }
}


/* One command a step, so that Redis serves others in between. */
static void
ngx_http_ag_traffic_ask(ngx_http_ag_traffic_t *traffic)
{
    u_char                          buffer[NGX_HTTP_AG_FLEET_KEY_SIZE];
    size_t                          i;
    int64_t                         first;
    ag_str_t                        key;
    ngx_http_ag_request_t          *rq = traffic->call->rq;
    ngx_http_ag_traffic_question_t *questions;

    ngx_ag_redis_call_t command = { .script = &ngx_http_ag_traffic_hgetall,
                                    .words = &key,
                                    .nwords = 1,
                                    .nkeys = 1,
                                    .handler = ngx_http_ag_traffic_replied };

    ngx_http_ag_traffic_reset(traffic);

    first = ag_history_first_step(traffic->window, traffic->own->now);
    questions =
        ngx_palloc(rq->r->pool, traffic->window->steps * sizeof(*questions));

    for (i = 0; questions && i < traffic->window->steps; i++) {
        key = ngx_http_ag_sampler_key(buffer, traffic->window,
                                      first + (int64_t) i);

        questions[i] = (ngx_http_ag_traffic_question_t){ traffic, i };
        command.data = &questions[i];

        if (ngx_http_ag_fleet_call(rq, ngx_http_ag_fleet.redis, &command)
            != NGX_OK) {
            traffic->failed = true;
            return;
        }

        traffic->pending++;
    }
}


static const ag_history_window_t *
ngx_http_ag_traffic_window(ag_str_t name)
{
    size_t i;

    for (i = 0; i < AG_HISTORY_WINDOWS; i++) {
        if (ag_str_equal(name.len ? name : ag_literal("1h"),
                         ag_cstr(ag_history_windows[i].name)))
        {
            return &ag_history_windows[i];
        }
    }

    return NULL;
}


static void
ngx_http_ag_traffic_cleanup(void *data)
{
    ngx_http_ag_traffic_t *traffic = data;

    json_decref(traffic->series);
    json_decref(traffic->totals);
}


void
ngx_http_ag_get_traffic(ngx_http_ag_api_call_t *call)
{
    bool                       alone;
    ag_str_t                   scope = ngx_http_ag_api_arg(call, "scope");
    ag_pool_t                  pool = ngx_http_ag_pool(call->rq->r->pool);
    ngx_http_ag_traffic_t     *traffic;
    const ag_history_window_t *window;

    window = ngx_http_ag_traffic_window(ngx_http_ag_api_arg(call, "window"));
    alone = ag_str_equal(scope, ag_literal("machine"));

    if (window == NULL) {
        ngx_http_ag_api_reject(call, "\"window\" must be 5m, 1h or 24h.");
        return;
    }

    if (scope.len && !alone && !ag_str_equal(scope, ag_literal("fleet"))) {
        ngx_http_ag_api_reject(call, "\"scope\" must be fleet or machine.");
        return;
    }

    traffic = ag_pool_calloc(&pool, sizeof(ngx_http_ag_traffic_t));

    if (traffic && ag_pool_defer(&pool, ngx_http_ag_traffic_cleanup, traffic)) {
        *traffic = (ngx_http_ag_traffic_t){ .call = call,
                                            .window = window,
                                            .own = ngx_http_ag_sampler_copy(
                                                call->rq->r->pool),
                                            .series = json_object(),
                                            .totals = json_object() };
    }

    if (!traffic || !traffic->own || !traffic->series || !traffic->totals) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    if (!alone && ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_JOINED) {
        ngx_http_ag_traffic_ask(traffic);
    }

    if (traffic->pending == 0) {
        ngx_http_ag_traffic_answer_own(traffic);
    }
}
