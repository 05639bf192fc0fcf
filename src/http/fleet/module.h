/* What "agent_redis" and "agent_secret" have said. */

#ifndef NGX_HTTP_AG_FLEET_MODULE_H
#define NGX_HTTP_AG_FLEET_MODULE_H

#include "http/fleet/fleet.h"


typedef struct {
    ngx_ag_redis_conf_t redis;
    ag_str_t            place; /* of "agent_redis"; empty without it */
    ag_str_t            prefix;
    time_t              longest_record; /* 0 if none is kept */

    ag_secret_t secrets[2]; /* the present one, then the old */
    size_t      nsecrets;
} ngx_http_ag_fleet_conf_t;


/* The running configuration's; set as a worker starts. */
extern const ngx_http_ag_fleet_conf_t *ngx_http_ag_fleet_conf;


/* redis_conf.c */
char *ngx_http_ag_fleet_redis(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);

/* fleet.c */
ngx_int_t ngx_http_ag_fleet_add_metrics(ngx_conf_t *cf);
ngx_int_t ngx_http_ag_fleet_start(ngx_cycle_t *cycle);
void      ngx_http_ag_fleet_stop(void);

#endif /* NGX_HTTP_AG_FLEET_MODULE_H */
