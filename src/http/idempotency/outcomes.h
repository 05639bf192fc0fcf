/* The admin API's calls on outcomes. */

#ifndef NGX_HTTP_AG_OUTCOMES_H
#define NGX_HTTP_AG_OUTCOMES_H

#include "http/api.h"
#include "http/idempotency/unknown.h"


/* outcomes.c */

void ngx_http_ag_outcomes_list(ngx_http_ag_api_call_t *call);

const char *ngx_http_ag_outcomes_state(ag_record_state_t state);

/* NULL without memory. */
json_t *ngx_http_ag_outcomes_describe(ngx_http_ag_api_call_t         *call,
                                      const ngx_http_ag_outcome_id_t *id,
                                      const ngx_http_ag_outcome_t    *outcome);


/* search.c */

void ngx_http_ag_outcomes_search(ngx_http_ag_api_call_t *call);


/* settle.c */

ngx_int_t ngx_http_ag_outcomes_add_routes(ngx_conf_t *cf);

#endif /* NGX_HTTP_AG_OUTCOMES_H */
