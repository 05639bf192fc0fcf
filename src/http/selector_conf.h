/* The one parser of selectors, for every directive that takes them. */

#ifndef NGX_HTTP_AG_SELECTOR_CONF_H
#define NGX_HTTP_AG_SELECTOR_CONF_H

#include "core/selector.h"
#include "http/bridge.h"


/* A parameter's setter: adds the whole argument to an ag_selector_t. */
const char *ngx_http_ag_param_selector(ngx_conf_t *cf, ngx_str_t *arg,
                                       void *field);

/*
 * Once the catalog is whole, since a rule may stand before it.  A name that
 * it lacks is logged as a mistake at the given place.
 */
ngx_int_t ngx_http_ag_selector_bind(ngx_conf_t *cf, ag_selector_t *selector,
                                    ag_str_t place);

/* A subject's holds(): whether an "if=" is neither empty nor "0". */
bool ngx_http_ag_condition_holds(void *request, void *condition);

#endif /* NGX_HTTP_AG_SELECTOR_CONF_H */
