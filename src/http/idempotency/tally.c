/* What idempotency shows in its variable and in the metrics. */

#include "http/conf.h"
#include "http/idempotency/idempotency.h"
#include "http/idempotency/once.h"


static const ag_str_t ngx_http_ag_once_statuses[NGX_HTTP_AG_ONCE_STATUSES] = {
    [NGX_HTTP_AG_ONCE_NONE] = ag_string(""),
    [NGX_HTTP_AG_ONCE_NEW] = ag_string("new"),
    [NGX_HTTP_AG_ONCE_REPLAYED] = ag_string("replayed"),
    [NGX_HTTP_AG_ONCE_MISSING] = ag_string("missing"),
    [NGX_HTTP_AG_ONCE_INVALID] = ag_string("invalid"),
    [NGX_HTTP_AG_ONCE_TOO_SHORT] = ag_string("too_short"),
    [NGX_HTTP_AG_ONCE_MISMATCH] = ag_string("mismatch"),
    [NGX_HTTP_AG_ONCE_OTHER_CALLER] = ag_string("other_caller"),
    [NGX_HTTP_AG_ONCE_IN_PROGRESS] = ag_string("in_progress"),
    [NGX_HTTP_AG_ONCE_UNKNOWN] = ag_string("outcome_unknown"),
    [NGX_HTTP_AG_ONCE_NOT_STORED] = ag_string("not_stored"),
    [NGX_HTTP_AG_ONCE_OVER_QUOTA] = ag_string("over_quota"),
    [NGX_HTTP_AG_ONCE_UNAVAILABLE] = ag_string("unavailable"),
};

static const char ngx_http_ag_outcome_states[] = { AG_RECORD_STORED,
                                                   AG_RECORD_NOT_STORED,
                                                   AG_RECORD_FREE,
                                                   AG_RECORD_UNKNOWN, '\0' };

static const ag_str_t ngx_http_ag_outcome_names[] = { ag_string("stored"),
                                                      ag_string("not_stored"),
                                                      ag_string("released"),
                                                      ag_string("unknown") };

static ngx_http_ag_counter_t ngx_http_ag_once_requests = {
    .name = "agent_guard_idempotency_requests_total",
    .help = "Writes under agent_idempotency, by $agent_idempotency_status.",
    .labels = { { "status", ngx_http_ag_once_statuses,
                  NGX_HTTP_AG_ONCE_STATUSES },
                NGX_HTTP_AG_MODE_LABEL },
};

static ngx_http_ag_counter_t ngx_http_ag_once_outcomes = {
    .name = "agent_guard_idempotency_outcomes_total",
    .help = "Claims, by how they ended.",
    .labels = { { "outcome", ngx_http_ag_outcome_names,
                  ag_countof(ngx_http_ag_outcome_names) } },
};


ngx_int_t
ngx_http_ag_once_add_metrics(ngx_conf_t *cf)
{
    if (ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_once_requests)
        != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_once_outcomes);
}


ngx_int_t
ngx_http_ag_count_idempotency(ngx_http_ag_request_t *rq)
{
    const ngx_http_ag_once_t *once = rq->once;

    if (once && once->decided && once->status != NGX_HTTP_AG_ONCE_NONE) {
        ngx_http_ag_count(&ngx_http_ag_once_requests, once->status,
                          ngx_http_ag_once_is_dry(once), 0);
    }

    return NGX_OK;
}


void
ngx_http_ag_once_count_outcome(const ngx_http_ag_once_t *once,
                               ag_record_state_t         state)
{
    if (!ngx_http_ag_once_is_dry(once)) {
        ngx_http_ag_count(&ngx_http_ag_once_outcomes,
                          ngx_strchr(ngx_http_ag_outcome_states, state)
                              - ngx_http_ag_outcome_states,
                          0, 0);
    }
}


static ngx_int_t
ngx_http_ag_once_variable(ngx_http_request_t *r, ngx_http_variable_value_t *v,
                          uintptr_t data)
{
    ngx_http_ag_request_t *rq = ngx_http_ag_request_find(r);

    return ngx_http_ag_variable_is(
        v, (rq && rq->once && rq->once->decided)
               ? ngx_http_ag_once_statuses[rq->once->status]
               : ag_literal(""));
}


ngx_int_t
ngx_http_ag_once_add_variables(ngx_conf_t *cf)
{
    static const ngx_http_ag_variable_t variables[] = {
        { ngx_string("agent_idempotency_status"), 0 },
        { ngx_null_string, 0 },
    };

    return ngx_http_ag_conf_variables(cf, variables, ngx_http_ag_once_variable);
}
