/* What identification shows in the metrics and the error log. */

#include "http/identity/identity.h"
#include "http/identity/module.h"
#include "http/metrics.h"


static ngx_http_ag_counter_t ngx_http_ag_reasons = {
    .name = "agent_guard_reasons_total",
    .help = "Requests by the reason for the client's class.",
    .labels = { { "reason", ag_reason_codes, AG_REASON_COUNT } },
};

static ngx_http_ag_counter_t ngx_http_ag_realip_missing = {
    .name = "agent_guard_realip_missing_total",
    .help = "Requests whose address is taken for a proxy's.",
};


ngx_int_t
ngx_http_ag_identity_add_metrics(ngx_conf_t *cf)
{
    if (ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_reasons) != NGX_OK) {
        return NGX_ERROR;
    }

    return ngx_http_ag_metrics_add_counter(cf, &ngx_http_ag_realip_missing);
}


ag_hot ngx_int_t
ngx_http_ag_count_identity(ngx_http_ag_request_t *rq)
{
    ag_str_t                sign;
    ngx_http_ag_identity_t *id = rq->identity;

    static time_t warned;

    if (rq->mode == NGX_HTTP_AG_OFF || id == NULL
        || id->reason == AG_REASON_NONE) {
        return NGX_OK;
    }

    ngx_http_ag_count(&ngx_http_ag_reasons, id->reason, 0, 0);

    /* From a public address, the header may be a visitor's own proxy's. */
    if (id->reason != AG_REASON_REALIP_MISSING
        && !ag_address_is_private(id->client.address))
    {
        return NGX_OK;
    }

    sign = ngx_http_ag_client_proxy_sign(rq->r, &id->client);

    if (sign.len == 0) {
        return NGX_OK;
    }

    ngx_http_ag_count(&ngx_http_ag_realip_missing, 0, 0, 0);

    if (ngx_http_ag_warning_due(&warned)) {
        ngx_log_error(
            NGX_LOG_ERR, ngx_http_ag_error_log(rq->r), 0,
            "agent guard: realip has not resolved \"%*s\", so crawlers "
            "cannot be verified and all who come this way share one "
            "address; if this client is your proxy, name it in "
            "\"set_real_ip_from\"",
            ngx_http_ag_fmt(sign));
    }

    return NGX_OK;
}
