/* What approvals show in variables and in the metrics. */

#include "http/approval/hold.h"
#include "http/conf.h"
#include "http/metrics.h"


enum {
    NGX_HTTP_AG_APPROVAL_VARIABLE_ID = 0,
    NGX_HTTP_AG_APPROVAL_VARIABLE_STATUS
};

static const ag_str_t ngx_http_ag_approval_event_names[] = {
    [NGX_HTTP_AG_APPROVAL_OPENED] = ag_string("opened"),
    [NGX_HTTP_AG_APPROVAL_PAUSED] = ag_string("paused"),
    [NGX_HTTP_AG_APPROVAL_RESUMED] = ag_string("resumed"),
    [NGX_HTTP_AG_APPROVAL_GIVEN_BACK] = ag_string("given_back"),
};

static ngx_http_ag_counter_t ngx_http_ag_approval_requests = {
    .name = "agent_guard_approval_requests_total",
    .help = "Requests that needed an approval, by $agent_approval_status.",
    .labels = { { "status", ngx_http_ag_approval_statuses,
                  NGX_HTTP_AG_APPROVAL_STATUSES },
                NGX_HTTP_AG_MODE_LABEL },
};

static ngx_http_ag_counter_t ngx_http_ag_approval_events = {
    .name = "agent_guard_approval_events_total",
    .help = "Approvals opened, pauses begun and ended, and grants given back.",
    .labels = { { "event", ngx_http_ag_approval_event_names,
                  NGX_HTTP_AG_APPROVAL_EVENTS } },
};


ngx_int_t
ngx_http_ag_approval_add_metrics(ngx_conf_t *cf)
{
    if (ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_approval_requests)
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_approval_events);
}


void
ngx_http_ag_approval_count_event(ngx_http_ag_approval_event_t event)
{
    ngx_http_ag_count(&ngx_http_ag_approval_events, event, 0, 0);
}


/* A poll has none: the state that it is told is another request's. */
static ngx_http_ag_approval_status_t
ngx_http_ag_approval_status(const ngx_http_ag_approval_t *hold)
{
    return (hold && hold->stage != NGX_HTTP_AG_HOLD_POLL)
               ? hold->entry.status
               : NGX_HTTP_AG_APPROVAL_NONE;
}


ngx_int_t
ngx_http_ag_count_approval(ngx_http_ag_request_t *rq)
{
    ngx_http_ag_approval_status_t status =
        ngx_http_ag_approval_status(rq->approval);

    if (status != NGX_HTTP_AG_APPROVAL_NONE) {
        ngx_http_ag_count(&ngx_http_ag_approval_requests, status,
                          rq->mode == NGX_HTTP_AG_DRY_RUN, 0);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_http_ag_approval_variable(ngx_http_request_t        *r,
                              ngx_http_variable_value_t *v, uintptr_t data)
{
    ngx_http_ag_request_t  *rq = ngx_http_ag_request_find(r);
    ngx_http_ag_approval_t *hold = rq ? rq->approval : NULL;

    if (data == NGX_HTTP_AG_APPROVAL_VARIABLE_STATUS) {
        return ngx_http_ag_variable_is(
            v,
            ngx_http_ag_approval_statuses[ngx_http_ag_approval_status(hold)]);
    }

    return ngx_http_ag_variable_is(
        v, (hold && hold->entry.id.text[0])
               ? ngx_http_ag_approval_id_text(&hold->entry.id)
               : ag_literal(""));
}


ngx_int_t
ngx_http_ag_approval_add_variables(ngx_conf_t *cf)
{
    static const ngx_http_ag_variable_t variables[] = {
        { ngx_string("agent_approval"), NGX_HTTP_AG_APPROVAL_VARIABLE_ID },
        { ngx_string("agent_approval_status"),
          NGX_HTTP_AG_APPROVAL_VARIABLE_STATUS },
        { ngx_null_string, 0 },
    };

    return ngx_http_ag_conf_variables(cf, variables,
                                      ngx_http_ag_approval_variable);
}
