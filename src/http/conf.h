/* What the directives of every capability need. */

#ifndef NGX_HTTP_AG_CONF_H
#define NGX_HTTP_AG_CONF_H

#include "http/bridge.h"


#define NGX_HTTP_AG_ANY_BLOCK                                                  \
    (NGX_HTTP_MAIN_CONF | NGX_HTTP_SRV_CONF | NGX_HTTP_LOC_CONF)

/* Logs the mistake with its file and line, and gives NGX_CONF_ERROR. */
#define ngx_http_ag_conf_error(cf, ...)                                        \
    (ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, __VA_ARGS__),                    \
     (char *) NGX_CONF_ERROR)

/* Gives NGX_CONF_OK, NGX_CONF_ERROR once logged, or the text of a cure. */
typedef const char *(*ngx_http_ag_param_pt)(ngx_conf_t *cf, ngx_str_t *value,
                                            void *field);

/* A NAME=VALUE parameter.  A table of them ends with a NULL name. */
typedef struct {
    const char          *name;
    ngx_http_ag_param_pt set;
    size_t               offset; /* of the field that "set" is given */
    bool                 repeats;
} ngx_http_ag_param_t;

/* A table of them ends with an empty name. */
typedef struct {
    ngx_str_t name;
    uintptr_t data;
} ngx_http_ag_variable_t;


/*
 * Sets the members of conf from the directive's arguments, from "first" on.
 * An argument that is not in the table goes to "other" if there is one, as a
 * whole and with conf itself.
 */
char *ngx_http_ag_conf_params(ngx_conf_t *cf, ngx_uint_t first,
                              const ngx_http_ag_param_t *params,
                              ngx_http_ag_param_pt other, void *conf);

/* Setters, for an ag_str_t, a time_t, and an ngx_flag_t. */
const char *ngx_http_ag_param_text(ngx_conf_t *cf, ngx_str_t *value,
                                   void *field);
const char *ngx_http_ag_param_seconds(ngx_conf_t *cf, ngx_str_t *value,
                                      void *field);
const char *ngx_http_ag_param_flag(ngx_conf_t *cf, ngx_str_t *value,
                                   void *field);

/* Sets an ngx_msec_t to how long a request may be held. */
const char *ngx_http_ag_param_wait(ngx_conf_t *cf, ngx_str_t *value,
                                   void *field);

/* For setters: a time_t from 1s to a time such as "30d"; a count from 1. */
const char *ngx_http_ag_conf_lifetime(ngx_conf_t *cf, ngx_str_t *value,
                                      time_t *seconds, const char *max);
const char *ngx_http_ag_conf_count(ngx_conf_t *cf, ngx_str_t *value,
                                   ngx_uint_t *count, ngx_int_t max);

/* Sets a char * to the full name of a file, which must be readable. */
const char *ngx_http_ag_param_file(ngx_conf_t *cf, ngx_str_t *value,
                                   void *field);

/* Sets a char * to the URL of a proxy for ag_fetch(). */
const char *ngx_http_ag_param_proxy(ngx_conf_t *cf, ngx_str_t *value,
                                    void *field);

/* Appends an address or a CIDR prefix to an ngx_array_t of ag_range_t. */
const char *ngx_http_ag_param_range(ngx_conf_t *cf, ngx_str_t *value,
                                    void *field);

/* Sets an ngx_http_complex_value_t *. */
const char *ngx_http_ag_param_complex(ngx_conf_t *cf, ngx_str_t *value,
                                      void *field);

/* A file's text, which lasts as the configuration does.  Logs a failure. */
ngx_int_t ngx_http_ag_conf_read(ngx_conf_t *cf, const char *path,
                                size_t max_size, ag_str_t *text);

/* Finds a word, in any letter case, in a list that ends with NULL. */
bool ngx_http_ag_conf_choice(const ngx_str_t *value, const char **words,
                             ngx_uint_t *index);

/* A copy that lasts, of a cure that a setter wants to return. */
const char *ngx_http_ag_conf_cure(ngx_conf_t *cf, const char *text);

/* Appends to an array, which is made on first use.  NULL without memory. */
void *ngx_http_ag_conf_push(ngx_conf_t *cf, ngx_array_t *array, size_t size);

/* "file:line" of the directive in hand, for mistakes that are found later. */
ngx_int_t ngx_http_ag_conf_place(ngx_conf_t *cf, ag_str_t *place);

/* Adds variables that nginx never caches, all with the same handler. */
ngx_int_t ngx_http_ag_conf_variables(ngx_conf_t                   *cf,
                                     const ngx_http_ag_variable_t *variables,
                                     ngx_http_get_variable_pt      handler);

/* A module of this nginx by name; NULL if it was built without it. */
ngx_module_t *ngx_http_ag_conf_find_module(ngx_conf_t *cf, const char *name);

/* Whether it is "$name" and no more. */
bool ngx_http_ag_is_variable(ag_str_t text);

#endif /* NGX_HTTP_AG_CONF_H */
