#include "http/security_txt.h"
#include "core/security_txt.h"
#include "http/conf.h"
#include "http/module.h"


#define NGX_HTTP_AG_EXPIRED                                                    \
    "agent guard: \"%s\" has expired, so its readers will ignore it; move "    \
    "its Expires forward and reload"

typedef struct {
    ag_security_txt_t txt;
    const char       *path;
    time_t            warned;
} ngx_http_ag_security_file_t;

typedef struct {
    ngx_http_ag_security_file_t *file; /* NULL for "off" */
} ngx_http_ag_security_conf_t;


extern ngx_module_t ngx_http_ag_security_txt_module;


static ngx_http_ag_security_file_t *
ngx_http_ag_security_file(ngx_http_request_t *r)
{
    ngx_http_ag_security_conf_t *conf;

    conf = ngx_http_get_module_srv_conf(r, ngx_http_ag_security_txt_module);

    return conf->file;
}


ag_str_t
ngx_http_ag_site_contact(ngx_http_request_t *r)
{
    ngx_http_ag_security_file_t *file = ngx_http_ag_security_file(r);

    return file ? file->txt.contact : ag_literal("");
}


static ngx_int_t
ngx_http_ag_security_handler(ngx_http_request_t *r)
{
    ngx_str_t                    type = ngx_string("text/plain");
    ngx_http_complex_value_t     body = { .value = ngx_null_string };
    ngx_http_ag_security_file_t *file;

    if (!ag_str_equal(ngx_http_ag_str(r->uri), ag_literal(AG_SECURITY_TXT_PATH))
        || !(r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD)) || r->internal)
    {
        return NGX_DECLINED;
    }

    file = ngx_http_ag_security_file(r);
    if (file == NULL) {
        return NGX_DECLINED;
    }

    if (file->txt.expires < ngx_time()
        && ngx_http_ag_warning_due(&file->warned)) {
        ngx_log_error(NGX_LOG_WARN, ngx_cycle->log, 0, NGX_HTTP_AG_EXPIRED,
                      file->path);
    }

    ngx_str_set(&r->headers_out.charset, "utf-8");
    body.value = ngx_http_ag_ngx_str(file->txt.text);

    return ngx_http_send_response(r, NGX_HTTP_OK, &type, &body);
}


static char *
ngx_http_ag_security_load(ngx_conf_t *cf, ngx_http_ag_security_file_t *file)
{
    ag_str_t   text;
    ag_error_t error;

    if (ngx_http_ag_conf_read(cf, file->path, AG_SECURITY_TXT_MAX_SIZE, &text)
        != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    if (!ag_security_txt_parse(text, ag_literal(""), &file->txt, &error)) {
        return ngx_http_ag_conf_error(cf, "invalid security.txt \"%s\": %s",
                                      file->path, error.text);
    }

    if (file->txt.expires < ngx_time()) {
        ngx_conf_log_error(NGX_LOG_WARN, cf, 0, NGX_HTTP_AG_EXPIRED,
                           file->path);
    }

    return NGX_CONF_OK;
}


static char *
ngx_http_ag_security_txt(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_security_conf_t *conf = data;

    ngx_str_t *value = cf->args->elts;

    if (conf->file != NGX_CONF_UNSET_PTR) {
        return "is duplicate";
    }

    if (ngx_strcmp(value[1].data, "off") == 0) {
        conf->file = NULL;
        return NGX_CONF_OK;
    }

    conf->file = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_security_file_t));

    if (conf->file == NULL
        || ngx_http_ag_param_file(cf, &value[1], &conf->file->path)
               != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    ngx_http_ag_need(cf, NGX_HTTP_AG_FOR_SECURITY_TXT);

    return ngx_http_ag_security_load(cf, conf->file);
}


static void *
ngx_http_ag_security_create_conf(ngx_conf_t *cf)
{
    ngx_http_ag_security_conf_t *conf;

    conf = ngx_palloc(cf->pool, sizeof(ngx_http_ag_security_conf_t));

    if (conf) {
        conf->file = NGX_CONF_UNSET_PTR;
    }

    return conf;
}


static char *
ngx_http_ag_security_merge_conf(ngx_conf_t *cf, void *parent, void *child)
{
    ngx_http_ag_security_conf_t *prev = parent;
    ngx_http_ag_security_conf_t *conf = child;

    ngx_conf_merge_ptr_value(conf->file, prev->file, NULL);

    return NGX_CONF_OK;
}


/*
 * Before the server's own "rewrite" and "return", and so before any location.
 */
static ngx_int_t
ngx_http_ag_security_init(ngx_conf_t *cf)
{
    ngx_http_handler_pt       *h;
    ngx_http_core_main_conf_t *cmcf;

    if (!(ngx_http_ag_main_conf(cf)->needs & NGX_HTTP_AG_FOR_SECURITY_TXT)) {
        return NGX_OK;
    }

    cmcf = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);

    h = ngx_array_push(&cmcf->phases[NGX_HTTP_SERVER_REWRITE_PHASE].handlers);
    if (h == NULL) {
        return NGX_ERROR;
    }

    /* The last runs first.  Let that be identification, for the log's sake. */
    if (ngx_http_ag_in_use(cf)) {
        h[0] = h[-1];
        h--;
    }

    *h = ngx_http_ag_security_handler;

    return NGX_OK;
}


static ngx_command_t ngx_http_ag_security_commands[] = {

    { ngx_string("agent_security_txt"),
      NGX_HTTP_MAIN_CONF | NGX_HTTP_SRV_CONF | NGX_CONF_TAKE1,
      ngx_http_ag_security_txt, NGX_HTTP_SRV_CONF_OFFSET, 0, NULL },

    ngx_null_command
};


static ngx_http_module_t ngx_http_ag_security_module_ctx = {
    .postconfiguration = ngx_http_ag_security_init,
    .create_srv_conf = ngx_http_ag_security_create_conf,
    .merge_srv_conf = ngx_http_ag_security_merge_conf,
};


ngx_module_t ngx_http_ag_security_txt_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_ag_security_module_ctx,
    .commands = ngx_http_ag_security_commands,
    .type = NGX_HTTP_MODULE,
};
