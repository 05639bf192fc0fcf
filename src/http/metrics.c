#include "http/metrics.h"
#include "core/prometheus.h"
#include "http/conf.h"
#include "http/headers.h"
#include "http/module.h"
#include "http/store.h"


/*
 * Workers add to different cache lines, and a reader sums them.  One more
 * stripe has the sums as they were last taken.
 */
#define NGX_HTTP_AG_STRIPES 8

#define NGX_HTTP_AG_METRICS_SIZE 16384

typedef struct {
    ngx_array_t counters; /* of ngx_http_ag_counter_t * */
    ngx_array_t gauges;   /* of ngx_http_ag_gauge_t * */
} ngx_http_ag_metrics_conf_t;

/* Found by its key, so that a counter goes on across a reload. */
typedef struct ngx_http_ag_cells_s ngx_http_ag_cells_t;

struct ngx_http_ag_cells_s {
    ngx_http_ag_cells_t *next;
    ag_table_key_t       key;
    ngx_atomic_t        *cells;
};

/* Where samples go.  A gauge is handed its first member. */
typedef struct {
    ag_buffer_t                    text;
    ngx_http_ag_metrics_visitor_pt visit; /* in place of the text, if set */
    void                          *data;
    bool                           takes;
} ngx_http_ag_metrics_reader_t;


extern ngx_module_t ngx_http_ag_metrics_module;

const ag_str_t ngx_http_ag_mode_names[2] = { ag_string("on"),
                                             ag_string("dry_run") };


static ngx_int_t
ngx_http_ag_metrics_add(ngx_conf_t *cf, ngx_array_t *array, const void *metric)
{
    const void **slot;

    slot = ngx_http_ag_conf_push(cf, array, sizeof(void *));
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = metric;

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_metrics_add_counter(ngx_conf_t *cf, ngx_http_ag_counter_t *counter)
{
    ngx_http_ag_metrics_conf_t *conf;

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_metrics_module);

    return ngx_http_ag_metrics_add(cf, &conf->counters, counter);
}


ngx_int_t
ngx_http_ag_metrics_add_gauge(ngx_conf_t *cf, const ngx_http_ag_gauge_t *gauge)
{
    ngx_http_ag_metrics_conf_t *conf;

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_metrics_module);

    return ngx_http_ag_metrics_add(cf, &conf->gauges, gauge);
}


static size_t
ngx_http_ag_counter_series(const ngx_http_ag_counter_t *counter)
{
    size_t i, series = 1;

    for (i = 0; i < NGX_HTTP_AG_MAX_LABELS && counter->labels[i].name; i++) {
        series *= counter->labels[i].count;
    }

    return series;
}


static size_t
ngx_http_ag_counter_stride(const ngx_http_ag_counter_t *counter)
{
    return ngx_align(ngx_http_ag_counter_series(counter),
                     NGX_CPU_CACHE_LINE / sizeof(ngx_atomic_t));
}


static ag_table_key_t
ngx_http_ag_counter_key(const ngx_http_ag_counter_t *counter)
{
    size_t         i;
    ag_table_key_t key;

    const ag_str_t parts[] = { ag_string("counter"), ag_cstr(counter->name) };

    key = ngx_http_ag_store_key(parts, ag_countof(parts));

    for (i = 0; i < NGX_HTTP_AG_MAX_LABELS; i++) {
        key = ag_table_key_extend(key, counter->labels[i].values,
                                  counter->labels[i].count);
    }

    return key;
}


/* Under the lock.  NULL when the slab is full. */
static ngx_atomic_t *
ngx_http_ag_cells_get(ngx_http_ag_cells_t **first, ag_table_key_t key,
                      size_t size)
{
    ngx_http_ag_cells_t *cells;

    for (cells = *first; cells; cells = cells->next) {
        if (ag_table_key_equal(cells->key, key)) {
            return cells->cells;
        }
    }

    cells = ngx_slab_alloc_locked(ngx_http_ag_store->slab, sizeof(*cells));
    if (cells == NULL) {
        return NULL;
    }

    cells->cells = ngx_slab_calloc_locked(ngx_http_ag_store->slab, size);
    if (cells->cells == NULL) {
        ngx_slab_free_locked(ngx_http_ag_store->slab, cells);
        return NULL;
    }

    cells->key = key;
    cells->next = *first;

    ngx_memory_barrier();
    *first = cells;

    return cells->cells;
}


static ngx_int_t
ngx_http_ag_counter_bind(ngx_cycle_t *cycle, ngx_http_ag_counter_t *counter)
{
    size_t                stride, size;
    ngx_http_ag_cells_t **first;

    static time_t warned;

    stride = ngx_http_ag_counter_stride(counter);
    size = (NGX_HTTP_AG_STRIPES + 1) * stride * sizeof(ngx_atomic_t);

    first = ngx_http_ag_store_root(NGX_HTTP_AG_ROOT_METRICS, sizeof(void *));
    counter->cells = NULL;

    if (first) {
        ngx_http_ag_store_lock();
        counter->cells = ngx_http_ag_cells_get(
            first, ngx_http_ag_counter_key(counter), size);
        ngx_http_ag_store_unlock();
    }

    /* Wrong figures are better than no worker. */
    if (counter->cells == NULL) {
        if (ngx_http_ag_warning_due(&warned)) {
            ngx_log_error(NGX_LOG_ERR, cycle->log, 0,
                          "agent guard: no room to share the metrics; raise "
                          "\"agent_memory\"");
        }

        counter->cells = ngx_pcalloc(cycle->pool, size);
        if (counter->cells == NULL) {
            return NGX_ERROR;
        }
    }

    counter->own = counter->cells + ngx_worker % NGX_HTTP_AG_STRIPES * stride;

    return NGX_OK;
}


static ngx_int_t
ngx_http_ag_metrics_init_process(ngx_cycle_t *cycle)
{
    ngx_uint_t                  i;
    ngx_http_ag_counter_t     **counters;
    ngx_http_ag_metrics_conf_t *conf;

    if (!ngx_http_ag_store_serves()) {
        return NGX_OK;
    }

    conf =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_ag_metrics_module);
    counters = conf->counters.elts;

    for (i = 0; i < conf->counters.nelts; i++) {
        if (ngx_http_ag_counter_bind(cycle, counters[i]) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static void
ngx_http_ag_metrics_emit(ngx_http_ag_metrics_reader_t *reader, const char *name,
                         const ag_field_t *labels, size_t count, int64_t number)
{
    if (reader->visit) {
        reader->visit(reader->data, labels, count, number);

    } else {
        ag_prometheus_sample(&reader->text, name, labels, count, number);
    }
}


void
ngx_http_ag_metrics_sample(ag_buffer_t *out, const ngx_http_ag_gauge_t *gauge,
                           const char *label, ag_str_t value, int64_t number)
{
    const ag_field_t field = { ag_cstr(label ? label : ""), value };

    ngx_http_ag_metrics_emit((ngx_http_ag_metrics_reader_t *) out, gauge->name,
                             &field, label != NULL, number);
}


static void
ngx_http_ag_counter_read_cell(ngx_http_ag_metrics_reader_t *reader,
                              const ngx_http_ag_counter_t *counter, size_t cell)
{
    size_t                     i, rest, stride;
    ag_field_t                 fields[NGX_HTTP_AG_MAX_LABELS];
    ngx_atomic_t              *taken;
    ngx_atomic_uint_t          sum, before;
    const ngx_http_ag_label_t *label;

    stride = ngx_http_ag_counter_stride(counter);

    taken = &counter->cells[NGX_HTTP_AG_STRIPES * stride + cell];
    before = reader->takes ? *taken : 0;

    ngx_memory_barrier();

    for (i = 0, sum = 0; i < NGX_HTTP_AG_STRIPES; i++) {
        sum += counter->cells[i * stride + cell];
    }

    if (reader->takes
        && (sum == before || !ngx_atomic_cmp_set(taken, before, sum))) {
        return;
    }

    rest = cell;

    for (i = 0; i < NGX_HTTP_AG_MAX_LABELS && counter->labels[i].name; i++) {
        label = &counter->labels[i];

        fields[i] = (ag_field_t){ ag_cstr(label->name),
                                  label->values[rest % label->count] };
        rest /= label->count;

        if (fields[i].value.len == 0) {
            return;
        }
    }

    ngx_http_ag_metrics_emit(reader, counter->name, fields, i,
                             (int64_t) (sum - before));
}


static void
ngx_http_ag_counter_read(ngx_http_ag_metrics_reader_t *reader,
                         const ngx_http_ag_counter_t  *counter)
{
    size_t cell, series = ngx_http_ag_counter_series(counter);

    for (cell = 0; cell < series; cell++) {
        ngx_http_ag_counter_read_cell(reader, counter, cell);
    }
}


static void
ngx_http_ag_metrics_find(ngx_http_ag_metrics_reader_t *reader, const char *name)
{
    size_t                      i;
    ngx_http_ag_gauge_t       **gauges;
    ngx_http_ag_counter_t     **counters;
    ngx_http_ag_metrics_conf_t *conf;

    conf = ngx_http_cycle_get_module_main_conf(ngx_cycle,
                                               ngx_http_ag_metrics_module);
    counters = conf->counters.elts;
    gauges = conf->gauges.elts;

    for (i = 0; i < conf->counters.nelts; i++) {
        if (ngx_strcmp(counters[i]->name, name) == 0) {
            ngx_http_ag_counter_read(reader, counters[i]);
        }
    }

    for (i = 0; i < conf->gauges.nelts; i++) {
        if (ngx_strcmp(gauges[i]->name, name) == 0) {
            gauges[i]->collect(gauges[i], &reader->text);
        }
    }
}


void
ngx_http_ag_metrics_read(const char *name, ngx_http_ag_metrics_visitor_pt visit,
                         void *data)
{
    ngx_http_ag_metrics_reader_t reader = { .visit = visit, .data = data };

    ngx_http_ag_metrics_find(&reader, name);
}


void
ngx_http_ag_metrics_take(const char *name, ngx_http_ag_metrics_visitor_pt visit,
                         void *data)
{
    ngx_http_ag_metrics_reader_t reader = { .visit = visit,
                                            .data = data,
                                            .takes = true };

    ngx_http_ag_metrics_find(&reader, name);
}


static void
ngx_http_ag_metrics_write(ngx_http_ag_metrics_reader_t     *reader,
                          const ngx_http_ag_metrics_conf_t *conf)
{
    size_t                  i;
    ag_buffer_t            *out = &reader->text;
    ngx_http_ag_gauge_t   **gauges = conf->gauges.elts;
    ngx_http_ag_counter_t **counters = conf->counters.elts;

    for (i = 0; i < conf->counters.nelts; i++) {
        if (i == 0 || ngx_strcmp(counters[i]->name, counters[i - 1]->name)) {
            ag_prometheus_family(out, counters[i]->name, "counter",
                                 counters[i]->help);
        }

        ngx_http_ag_counter_read(reader, counters[i]);
    }

    for (i = 0; i < conf->gauges.nelts; i++) {
        ag_prometheus_family(out, gauges[i]->name, "gauge", gauges[i]->help);
        gauges[i]->collect(gauges[i], out);
    }
}


static ngx_int_t
ngx_http_ag_metrics_handler(ngx_http_request_t *r)
{
    ag_pool_t                    pool;
    ngx_str_t                    type = ngx_string("text/plain; version=0.0.4");
    ngx_http_ag_metrics_reader_t reader = { .visit = NULL };
    ngx_http_complex_value_t     body = { .value = ngx_null_string };

    if (!(r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD))) {
        return NGX_HTTP_NOT_ALLOWED;
    }

    pool = ngx_http_ag_pool(r->pool);
    reader.text = ag_buffer_create(&pool, NGX_HTTP_AG_METRICS_SIZE);

    /* Where the module is off everywhere, nothing is counted. */
    if (ngx_http_ag_store) {
        ngx_http_ag_metrics_write(&reader, ngx_http_get_module_main_conf(
                                               r, ngx_http_ag_metrics_module));
    }

    if (reader.text.failed
        || ngx_http_ag_header_add(r, ag_literal("Cache-Control"),
                                  ag_literal("no-store"))
               != NGX_OK)
    {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    body.value = ngx_http_ag_ngx_str(ag_buffer_text(&reader.text));

    return ngx_http_send_response(r, NGX_HTTP_OK, &type, &body);
}


static char *
ngx_http_ag_metrics(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    return ngx_http_ag_own_location(cf, ngx_http_ag_metrics_handler);
}


static void *
ngx_http_ag_metrics_create_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_metrics_conf_t));
}


static ngx_command_t ngx_http_ag_metrics_commands[] = {

    { ngx_string("agent_metrics"), NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS,
      ngx_http_ag_metrics, 0, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_metrics_module_ctx = {
    .create_main_conf = ngx_http_ag_metrics_create_conf,
};


ngx_module_t ngx_http_ag_metrics_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_metrics_module_ctx,
    .commands = ngx_http_ag_metrics_commands,
    .type = NGX_HTTP_MODULE,
    .init_process = ngx_http_ag_metrics_init_process,
};
