/* Lends nginx's strings, memory and clock to the core. */

#ifndef NGX_HTTP_AG_BRIDGE_H
#define NGX_HTTP_AG_BRIDGE_H

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include "core/clock.h"
#include "core/pool.h"
#include "core/str.h"


/* The arguments of a "%*s" in nginx's formats. */
#define ngx_http_ag_fmt(s) (s).len, (s).data


static ngx_inline ag_str_t
ngx_http_ag_str(ngx_str_t s)
{
    return ag_str(s.data, s.len);
}


static ngx_inline ngx_str_t
ngx_http_ag_ngx_str(ag_str_t s)
{
    return (ngx_str_t){ s.len, (u_char *) s.data };
}


/* The time of day, as of this turn of the event loop. */
static ngx_inline int64_t
ngx_http_ag_now(void)
{
    ngx_time_t *tp = ngx_timeofday();

    return tp->sec * AG_SECOND + (int64_t) tp->msec * AG_MILLISECOND;
}


/* For what several workers must put in order. */
static ngx_inline int64_t
ngx_http_ag_precise_now(void)
{
    struct timespec ts;

    (void) clock_gettime(CLOCK_REALTIME, &ts);

    return ts.tv_sec * AG_SECOND + ts.tv_nsec;
}


/* Ends a variable's handler.  Empty text is a variable that is not found. */
static ngx_inline ngx_int_t
ngx_http_ag_variable_is(ngx_http_variable_value_t *v, ag_str_t text)
{
    *v = (ngx_http_variable_value_t){ .len = text.len,
                                      .valid = (text.len != 0),
                                      .not_found = (text.len == 0),
                                      .data = (u_char *) text.data };
    return NGX_OK;
}


ag_pool_t ngx_http_ag_pool(ngx_pool_t *pool);

/*
 * Output that is not copied: the last, or else to be flushed.  NULL without
 * memory.
 */
ngx_chain_t *ngx_http_ag_chain(ngx_pool_t *pool, ag_str_t bytes, bool last);

/* Whether a once-a-minute message is due; *last begins as 0. */
bool ngx_http_ag_warning_due(time_t *last);

#endif /* NGX_HTTP_AG_BRIDGE_H */
