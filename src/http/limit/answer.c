/* Tells a client where it stands: the RateLimit fields, and the 429. */

#include "http/headers.h"
#include "http/limit/bill.h"
#include "http/limit/limit.h"


#define NGX_HTTP_AG_QUOTA_EXCEEDED                                             \
    "https://iana.org/assignments/http-problem-types#quota-exceeded"

/* For one zone in one field, beside its name. */
#define NGX_HTTP_AG_ITEM_SIZE (sizeof(", \"\";r=;t=;a=;w=") + 4 * NGX_INT64_LEN)


static const ngx_http_ag_refusal_t ngx_http_ag_limit_unavailable = {
    .status = NGX_HTTP_SERVICE_UNAVAILABLE,
    .code = "limit_unavailable",
    .title = "Service Unavailable",
    .detail = "The rate limit cannot be checked now. Retry later.",
    .headers = { { ag_string("Retry-After"), ag_string("5") } },
};


static int64_t
ngx_http_ag_seconds(int64_t time)
{
    return (time + AG_SECOND - 1) / AG_SECOND;
}


/* Until a refused request would pass; else until the bucket is full. */
static int64_t
ngx_http_ag_charge_reset(const ngx_http_ag_charge_t *charge)
{
    int64_t          wait;
    const ag_rate_t *rate = &charge->zone->rate;

    if (charge->result != NGX_HTTP_AG_LIMIT_LIMITED) {
        return ngx_http_ag_seconds(charge->debt);
    }

    wait = charge->debt + charge->cost * rate->interval - rate->capacity;

    return wait > 0 ? ngx_http_ag_seconds(wait) : 1;
}


static u_char *
ngx_http_ag_bill_alloc_text(ngx_http_ag_request_t *rq, size_t extra)
{
    const ngx_http_ag_charge_t *charge;

    for (charge = rq->bill->charges; charge; charge = charge->next) {
        extra += charge->zone->name.len + NGX_HTTP_AG_ITEM_SIZE;
    }

    return ngx_pnalloc(rq->r->pool, extra);
}


const ngx_http_ag_refusal_t *
ngx_http_ag_bill_refusal(ngx_http_ag_request_t *rq)
{
    u_char                     *members, *p;
    int64_t                     wait;
    ngx_http_ag_refusal_t      *refusal;
    const ngx_http_ag_charge_t *charge;

    static const char opening[] = ",\"violated-policies\":[";

    if (rq->bill->result == NGX_HTTP_AG_LIMIT_UNAVAILABLE) {
        return &ngx_http_ag_limit_unavailable;
    }

    refusal = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_refusal_t));
    members = ngx_http_ag_bill_alloc_text(rq, sizeof(opening) + NGX_INT64_LEN);

    if (refusal == NULL || members == NULL) {
        return NULL;
    }

    p = ngx_cpymem(members, opening, sizeof(opening) - 1);
    wait = 0;

    for (charge = rq->bill->charges; charge; charge = charge->next) {
        if (charge->result == NGX_HTTP_AG_LIMIT_LIMITED) {
            p = ngx_sprintf(p, "\"%*s\",", ngx_http_ag_fmt(charge->zone->name));
            wait = ngx_max(wait, ngx_http_ag_charge_reset(charge));
        }
    }

    p[-1] = ']';

    *refusal = (ngx_http_ag_refusal_t){
        .status = NGX_HTTP_TOO_MANY_REQUESTS,
        .code = "rate_limited",
        .type = NGX_HTTP_AG_QUOTA_EXCEEDED,
        .title = "Too Many Requests",
        .detail =
            "There have been too many requests. Wait a little, and retry.",
        .members = ag_str(members, p - members),
        .headers = { { ag_string("Retry-After"),
                       ag_str(p, ngx_sprintf(p, "%L", wait) - p) } },
    };

    return refusal;
}


ag_hot ngx_int_t
ngx_http_ag_limit_add_headers(ngx_http_ag_request_t *rq)
{
    u_char                     *state, *policy, *s, *p;
    int64_t                     left, reset;
    const char                 *comma;
    const ag_rate_t            *rate;
    const ngx_http_ag_charge_t *charge;

    if (rq->bill == NULL || rq->bill->charges == NULL
        || rq->bill->mode != NGX_HTTP_AG_ON
        || rq->bill->result == NGX_HTTP_AG_LIMIT_UNAVAILABLE
        || (rq->bill->result == NGX_HTTP_AG_LIMIT_PASSED
            && (rq->refused || rq->subject.class_id == AG_CLASS_BROWSER)))
    {
        return NGX_OK;
    }

    s = state = ngx_http_ag_bill_alloc_text(rq, 0);
    p = policy = ngx_http_ag_bill_alloc_text(rq, 0);

    if (state == NULL || policy == NULL) {
        return NGX_ERROR;
    }

    for (charge = rq->bill->charges, comma = ""; charge; charge = charge->next)
    {
        rate = &charge->zone->rate;
        left = ag_rate_tokens_left(rate, charge->debt);
        reset = ngx_http_ag_charge_reset(charge);

        /* Later drafts say "a" and "w"; each ignores what it does not know. */
        s = ngx_sprintf(s, "%s\"%*s\";r=%L;t=%L;a=%L;w=%L", comma,
                        ngx_http_ag_fmt(charge->zone->name), left, reset, left,
                        reset);

        p = ngx_sprintf(p, "%s\"%*s\";q=%L;w=%L", comma,
                        ngx_http_ag_fmt(charge->zone->name), rate->burst,
                        rate->window);
        comma = ", ";
    }

    if (ngx_http_ag_header_add(rq->r, ag_literal("RateLimit"),
                               ag_str(state, s - state))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    return ngx_http_ag_header_add(rq->r, ag_literal("RateLimit-Policy"),
                                  ag_str(policy, p - policy));
}
