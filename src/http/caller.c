#include "http/caller.h"
#include "http/conf.h"


typedef struct {
    ngx_http_complex_value_t *value;
    bool                      of_location;
} ngx_http_ag_caller_source_t;

/* A location's configuration, and also what a request has collected. */
struct ngx_http_ag_caller_s {
    ngx_http_ag_caller_source_t parts[NGX_HTTP_AG_CALLER_PARTS];
};

typedef struct {
    bool configured[NGX_HTTP_AG_CALLER_PARTS];
} ngx_http_ag_caller_main_conf_t;


extern ngx_module_t ngx_http_ag_caller_module;


ag_hot ngx_int_t
ngx_http_ag_caller_collect(ngx_http_ag_request_t *rq)
{
    size_t                      i;
    ngx_http_ag_caller_t       *merged;
    const ngx_http_ag_caller_t *here;

    here = ngx_http_get_module_loc_conf(rq->r, ngx_http_ag_caller_module);

    /* After "index", it is this location that authenticates. */
    if (rq->r->err_status == 0 && !rq->r->error_page && !rq->r->upstream) {
        rq->authenticated = false;
    }

    if (rq->caller == NULL || (rq->caller == here && !rq->screening)) {
        rq->caller = here;
        return NGX_OK;
    }

    merged = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_caller_t));
    if (merged == NULL) {
        return NGX_ERROR;
    }

    /* What a location has said yields only to what another location says. */
    for (i = 0; i < NGX_HTTP_AG_CALLER_PARTS; i++) {
        merged->parts[i] =
            here->parts[i].of_location ? here->parts[i] : rq->caller->parts[i];
    }

    /* The account of a wrong password is only a claim. */
    if (rq->screening) {
        rq->screening = false;
        rq->rejected = true;

        if (merged->parts[NGX_HTTP_AG_ACCOUNT].value
            == rq->caller->parts[NGX_HTTP_AG_ACCOUNT].value)
        {
            merged->parts[NGX_HTTP_AG_ACCOUNT].value = NULL;
        }
    }

    rq->caller = merged;

    return NGX_OK;
}


ag_hot ngx_int_t
ngx_http_ag_caller_screen(ngx_http_ag_request_t *rq)
{
    rq->screening = true;

    return NGX_OK;
}


ag_hot ngx_int_t
ngx_http_ag_caller_admit(ngx_http_ag_request_t *rq)
{
    /* Not the error page of one that authentication has rejected. */
    rq->authenticated |=
        (rq->r->err_status == 0 && !rq->r->error_page && !rq->rejected);

    return NGX_OK;
}


ngx_int_t
ngx_http_ag_caller_get(ngx_http_ag_request_t    *rq,
                       ngx_http_ag_caller_part_t part, ag_str_t *value)
{
    ngx_str_t                 text = ngx_string("");
    ngx_http_complex_value_t *source =
        rq->caller ? rq->caller->parts[part].value : NULL;

    if (source && ngx_http_complex_value(rq->r, source, &text) != NGX_OK) {
        return NGX_ERROR;
    }

    *value = ngx_http_ag_str(text);

    return NGX_OK;
}


bool
ngx_http_ag_caller_is_configured(ngx_conf_t *cf, ngx_http_ag_caller_part_t part)
{
    ngx_http_ag_caller_main_conf_t *conf;

    conf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_caller_module);

    return conf->configured[part];
}


static char *
ngx_http_ag_caller_set(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_caller_t *conf = data;

    ngx_str_t                      *value = cf->args->elts;
    ngx_http_ag_caller_source_t    *source = &conf->parts[cmd->offset];
    ngx_http_ag_caller_main_conf_t *mcf;

    if (source->value) {
        return "is duplicate";
    }

    if (value[1].len && ngx_strchr(value[1].data, '$') == NULL) {
        return "would be the same for every client; give it a variable, or "
               "\"\" for none";
    }

    mcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_ag_caller_module);
    mcf->configured[cmd->offset] = true;

    ngx_http_ag_need(cf, NGX_HTTP_AG_FOR_CALLER);

    source->of_location = (cf->cmd_type == NGX_HTTP_LOC_CONF);

    return (char *) ngx_http_ag_param_complex(cf, &value[1], &source->value);
}


static void *
ngx_http_ag_caller_create_main_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_caller_main_conf_t));
}


static void *
ngx_http_ag_caller_create_loc_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_caller_t));
}


static char *
ngx_http_ag_caller_merge_loc_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_caller_t *prev = parent;
    ngx_http_ag_caller_t *conf = child;

    size_t i;

    for (i = 0; i < NGX_HTTP_AG_CALLER_PARTS; i++) {
        if (conf->parts[i].value == NULL) {
            conf->parts[i] = prev->parts[i];
        }
    }

    return NGX_CONF_OK;
}


static ngx_command_t ngx_http_ag_caller_commands[] = {

    { ngx_string("agent_session"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_TAKE1,
      ngx_http_ag_caller_set, NGX_HTTP_LOC_CONF_OFFSET, NGX_HTTP_AG_SESSION,
      NULL },

    { ngx_string("agent_account"), NGX_HTTP_AG_ANY_BLOCK | NGX_CONF_TAKE1,
      ngx_http_ag_caller_set, NGX_HTTP_LOC_CONF_OFFSET, NGX_HTTP_AG_ACCOUNT,
      NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_caller_module_ctx = {
    .create_main_conf = ngx_http_ag_caller_create_main_conf,
    .create_loc_conf = ngx_http_ag_caller_create_loc_conf,
    .merge_loc_conf = ngx_http_ag_caller_merge_loc_conf,
};


ngx_module_t ngx_http_ag_caller_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_caller_module_ctx,
    .commands = ngx_http_ag_caller_commands,
    .type = NGX_HTTP_MODULE,
};
