/* Counters that the workers share, and the Prometheus text that shows them. */

#ifndef NGX_HTTP_AG_METRICS_H
#define NGX_HTTP_AG_METRICS_H

#include "core/buffer.h"
#include "core/message.h"
#include "http/bridge.h"


#define NGX_HTTP_AG_MAX_LABELS 3

/* All its values are known at load time, so no client can add a series. */
typedef struct {
    const char     *name;
    const ag_str_t *values; /* an empty one is never shown */
    size_t          count;
} ngx_http_ag_label_t;

typedef struct {
    const char         *name;
    const char         *help;
    ngx_http_ag_label_t labels[NGX_HTTP_AG_MAX_LABELS]; /* up to a NULL name */

    /* Set in each worker. */
    ngx_atomic_t *cells;
    ngx_atomic_t *own; /* the stripe of the cells that it adds to */
} ngx_http_ag_counter_t;

/* Writes the samples of one gauge, with ngx_http_ag_metrics_sample(). */
typedef struct ngx_http_ag_gauge_s ngx_http_ag_gauge_t;

struct ngx_http_ag_gauge_s {
    const char *name;
    const char *help;
    void (*collect)(const ngx_http_ag_gauge_t *gauge, ag_buffer_t *out);
};

typedef void (*ngx_http_ag_metrics_visitor_pt)(void             *data,
                                               const ag_field_t *labels,
                                               size_t count, int64_t number);


/* The label "mode", whose index is whether the request is in a dry run. */
extern const ag_str_t ngx_http_ag_mode_names[2];

#define NGX_HTTP_AG_MODE_LABEL                                                 \
    {                                                                          \
        "mode", ngx_http_ag_mode_names, 2                                      \
    }


/* Counters of one name differ in a label's values, and are added in a row. */
ngx_int_t ngx_http_ag_metrics_add_counter(ngx_conf_t            *cf,
                                          ngx_http_ag_counter_t *counter);
ngx_int_t ngx_http_ag_metrics_add_gauge(ngx_conf_t                *cf,
                                        const ngx_http_ag_gauge_t *gauge);

/* With one label, or with none if its name is NULL. */
void ngx_http_ag_metrics_sample(ag_buffer_t               *out,
                                const ngx_http_ag_gauge_t *gauge,
                                const char *label, ag_str_t value,
                                int64_t number);

/*
 * In a worker: visits the series of the counter or gauge with that name, if
 * this configuration has one.
 */
void ngx_http_ag_metrics_read(const char                    *name,
                              ngx_http_ag_metrics_visitor_pt visit, void *data);

/*
 * The same for what each series of a counter has grown by since any worker last
 * asked this.  Those that have not grown are left out.
 */
void ngx_http_ag_metrics_take(const char                    *name,
                              ngx_http_ag_metrics_visitor_pt visit, void *data);


/* Takes the index of each label's value; 0 for a label that it lacks. */
static ngx_inline void
ngx_http_ag_count_many(const ngx_http_ag_counter_t *counter, size_t a, size_t b,
                       size_t c, ngx_uint_t times)
{
    size_t cell;

    cell = a + counter->labels[0].count * (b + counter->labels[1].count * c);

    (void) ngx_atomic_fetch_add(&counter->own[cell], times);
}


static ngx_inline void
ngx_http_ag_count(const ngx_http_ag_counter_t *counter, size_t a, size_t b,
                  size_t c)
{
    ngx_http_ag_count_many(counter, a, b, c, 1);
}

#endif /* NGX_HTTP_AG_METRICS_H */
