/* Tells the operator of rules that load, but cannot do what they seem to. */

#ifndef NGX_HTTP_AG_POLICY_WARNINGS_H
#define NGX_HTTP_AG_POLICY_WARNINGS_H

#include "core/rules.h"
#include "http/bridge.h"


/* Once its selector is bound. */
void ngx_http_ag_warn_of_rule(ngx_conf_t *cf, const ag_rule_t *rule);

/* For a block that no guarded server or location inherits. */
void ngx_http_ag_warn_of_unguarded(ngx_conf_t            *cf,
                                   const ag_rule_block_t *block);

/* With the block's own core configuration, merged. */
void ngx_http_ag_warn_of_fallback(ngx_conf_t *cf, const ag_rule_block_t *block,
                                  const ngx_http_core_loc_conf_t *clcf);

#endif /* NGX_HTTP_AG_POLICY_WARNINGS_H */
