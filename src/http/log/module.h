/*
 * What "agent_log" and "agent_redact" have said, and a request's share of it.
 */

#ifndef NGX_HTTP_AG_LOG_MODULE_H
#define NGX_HTTP_AG_LOG_MODULE_H

#include "core/redact.h"
#include "core/selector.h"
#include "http/log/chain.h"
#include "http/request.h"


/* The variables by which the other capabilities tell what they have done. */
typedef enum {
    NGX_HTTP_AG_LOG_CLASS = 0,
    NGX_HTTP_AG_LOG_REASON,
    NGX_HTTP_AG_LOG_NAME,
    NGX_HTTP_AG_LOG_OPERATOR,
    NGX_HTTP_AG_LOG_PURPOSE,
    NGX_HTTP_AG_LOG_SIGNATURE,
    NGX_HTTP_AG_LOG_SIGNER,
    NGX_HTTP_AG_LOG_KEY,
    NGX_HTTP_AG_LOG_ACTION,
    NGX_HTTP_AG_LOG_LIMIT,
    NGX_HTTP_AG_LOG_IDEMPOTENCY,
    NGX_HTTP_AG_LOG_APPROVAL,
    NGX_HTTP_AG_LOG_APPROVAL_STATUS,
    NGX_HTTP_AG_LOG_SANDBOX,
    NGX_HTTP_AG_LOG_SANDBOX_PARENT,
    NGX_HTTP_AG_LOG_CHALLENGE,
    NGX_HTTP_AG_LOG_PASS_STATUS,
    NGX_HTTP_AG_LOG_PASS,
    NGX_HTTP_AG_LOG_RULE,
    NGX_HTTP_AG_LOG_VARIABLES
} ngx_http_ag_log_variable_t;

typedef struct {
    ngx_array_t logs; /* of ngx_http_ag_log_conf_t *: those that are not off */
    ngx_array_t chains; /* of ngx_http_ag_chain_t *: one for each file */
    ngx_array_t names;  /* of ag_str_t, from "agent_redact" */

    ag_log_key_t  key;
    ag_redactor_t redactor;
    ag_secret_t   evidence_key;
    bool          redacts_account;
    ngx_int_t     variables[NGX_HTTP_AG_LOG_VARIABLES];
} ngx_http_ag_log_main_conf_t;

typedef struct {
    ag_str_t                  name;
    ngx_http_complex_value_t *value;
    bool                      secret;
} ngx_http_ag_log_field_t;

typedef struct {
    ag_selector_t        selector;
    ngx_http_ag_chain_t *chain;  /* NULL for "off" */
    ngx_array_t          fields; /* of ngx_http_ag_log_field_t */
    size_t               bodies;
    ngx_uint_t           deny_on_error;
    bool                 of_location;
    ag_str_t             place;
} ngx_http_ag_log_conf_t;

typedef struct {
    const ngx_http_ag_log_conf_t *settings; /* NULL where nothing is said */
} ngx_http_ag_log_loc_conf_t;

typedef struct {
    bool logged; /* anywhere in the server */
} ngx_http_ag_log_srv_conf_t;

struct ngx_http_ag_journal_s {
    const ngx_http_ag_log_conf_t *conf;

    bool forwarded;
    bool handled; /* by a location's handler, and not merely as a file */
    bool intended;
    bool intent_written;

    /* Of the body, for both records. */
    ag_str_t          digest;
    ag_redact_print_t digest_text;
};


extern ngx_module_t ngx_http_ag_log_module;


/* record.c: adds a request's members to a line that has been begun. */
void ngx_http_ag_log_record(ngx_http_ag_request_t *rq, ag_buffer_t *out,
                            bool outcome);

/* Adds the members that say what an admin has done. */
void ngx_http_ag_log_change(const ngx_array_t *change, ag_buffer_t *out);

/* The fingerprint of a body's SHA-256, since a short body could be guessed. */
ag_str_t ngx_http_ag_log_digest(const ngx_http_ag_log_main_conf_t *lmcf,
                                ag_str_t body, ag_redact_print_t *print);

#endif /* NGX_HTTP_AG_LOG_MODULE_H */
