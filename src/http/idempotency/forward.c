/* Has a claimed request sent once, and tells how far it has got. */

#include "http/idempotency/idempotency.h"
#include "http/idempotency/once.h"
#include "http/reservation/dispatch.h"


ngx_http_ag_progress_t
ngx_http_ag_once_progress(const ngx_http_ag_once_t *once)
{
    ngx_http_ag_progress_t progress;

    progress.sent = ngx_http_ag_dispatch_has_sent(once->rq, &progress.status);

    return progress;
}


ngx_int_t
ngx_http_ag_idempotency_forward(ngx_http_ag_request_t *rq)
{
    if (!ngx_http_ag_once_holds_claim(rq->once)
        || ngx_http_ag_once_is_dry(rq->once))
    {
        return NGX_OK;
    }

    return ngx_http_ag_dispatch_once(rq, true);
}
