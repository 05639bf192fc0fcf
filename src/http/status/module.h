/*
 * What the files of this folder share.  A figure's name is its table, what
 * became of its requests, and its labels, with tabs between.  Redis holds these
 * names too, so their form is part of the format "t1".
 */

#ifndef NGX_HTTP_AG_STATUS_MODULE_H
#define NGX_HTTP_AG_STATUS_MODULE_H

#include "core/history.h"
#include "http/api.h"


#define NGX_HTTP_AG_FATE_REFUSED "refused"
#define NGX_HTTP_AG_FATE_DRY_RUN "would_refuse"

#define NGX_HTTP_AG_FAULT_REALIP "realip_missing"
#define NGX_HTTP_AG_FAULT_LOG    "log_lost_records"
#define NGX_HTTP_AG_FAULT_REDIS  "redis_failures"

typedef struct {
    bool      wanted; /* there is an "agent_admin" to show the figures */
    ngx_int_t action; /* the indexes of $agent_action and $agent_rule */
    ngx_int_t rule;
} ngx_http_ag_status_conf_t;


/* tally.c: a worker's counts of bots and refusals, until they are filed */

ngx_int_t ngx_http_ag_tally_start(ngx_cycle_t                     *cycle,
                                  const ngx_http_ag_status_conf_t *conf);

/* Under the store's lock. */
void ngx_http_ag_tally_file(ag_history_t *history);


/* sampler.c: the machine's history, and its share of the fleet's */

ngx_int_t ngx_http_ag_sampler_start(ngx_cycle_t *cycle);
void      ngx_http_ag_sampler_stop(ngx_cycle_t *cycle);

/* A copy that is up to date, in the pool.  NULL without memory. */
const ag_history_t *ngx_http_ag_sampler_copy(ngx_pool_t *pool);

void ngx_http_ag_sampler_name_machine(ag_history_name_t *name);

/* The key of the hash that has the fleet's counts in one step. */
ag_str_t ngx_http_ag_sampler_key(u_char buffer[NGX_HTTP_AG_FLEET_KEY_SIZE],
                                 const ag_history_window_t *window,
                                 int64_t                    step);


/* health.c and traffic.c: the calls */

void ngx_http_ag_get_status(ngx_http_ag_api_call_t *call);
void ngx_http_ag_get_traffic(ngx_http_ag_api_call_t *call);

#endif /* NGX_HTTP_AG_STATUS_MODULE_H */
