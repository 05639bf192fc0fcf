/* The "agent_redis" directive. */

#include "core/file.h"
#include "http/conf.h"
#include "http/fleet/module.h"


#define NGX_HTTP_AG_DEFAULT_TIMEOUT 500
#define NGX_HTTP_AG_MAX_TIMEOUT     60000
#define NGX_HTTP_AG_MAX_PASSWORD    4096

typedef struct {
    ngx_http_ag_fleet_conf_t fleet;
    ngx_flag_t               durable;
    char                    *ca;
    char                    *certificate;
    char                    *key;
} ngx_http_ag_redis_args_t;


static const char *
ngx_http_ag_param_password(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    char      *path;
    ngx_str_t  password;
    ag_file_t  file;
    ag_error_t error;

    if (ngx_http_ag_param_file(cf, value, &path) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (!ag_file_read_text(path, NGX_HTTP_AG_MAX_PASSWORD, &file, &error)) {
        return ngx_http_ag_conf_cure(cf, error.text);
    }

    password = ngx_http_ag_ngx_str(ag_secret_trim(file.content));
    password.data = ngx_pstrdup(cf->pool, &password);

    free((void *) file.content.data);

    if (password.data == NULL) {
        return NGX_CONF_ERROR;
    }

    *(ag_str_t *) field = ngx_http_ag_str(password);

    return (password.len && !memchr(password.data, '\n', password.len))
               ? NGX_CONF_OK
               : "the file must hold the password alone, on one line";
}


static const char *
ngx_http_ag_param_timeout(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    ngx_int_t timeout = ngx_parse_time(value, 0);

    *(ngx_msec_t *) field = timeout;

    return (timeout > 0 && timeout <= NGX_HTTP_AG_MAX_TIMEOUT)
               ? NGX_CONF_OK
               : "write a time from 1ms to 60s";
}


static const char *
ngx_http_ag_param_prefix(ngx_conf_t *cf, ngx_str_t *value, void *field)
{
    if (value->len > NGX_HTTP_AG_MAX_PREFIX
        || strpbrk((char *) value->data, "{}")) {
        return "a prefix has up to 64 bytes, and no braces";
    }

    return ngx_http_ag_param_text(cf, value, field);
}


static const char *
ngx_http_ag_param_server(ngx_conf_t *cf, ngx_str_t *arg, void *data)
{
    ngx_ag_redis_conf_t *conf =
        &((ngx_http_ag_redis_args_t *) data)->fleet.redis;

    ag_str_t        text = ngx_http_ag_str(*arg);
    ag_pool_t       pool;
    ag_error_t      error;
    ag_redis_url_t *url;

    if (ag_str_case_equal(text, ag_literal("cluster"))) {
        conf->cluster = true;
        return NGX_CONF_OK;
    }

    /* Not quoted, as others are: it may hold a password. */
    if (text.data[strcspn((char *) text.data, ":=")] != ':') {
        return ngx_http_ag_conf_error(
            cf,
            "parameter %ui of \"agent_redis\" is unknown: it takes URLs, "
            "cluster, sentinel=, password_file=, ca=, certificate=, "
            "certificate_key=, timeout=, prefix= or durable=",
            (ngx_uint_t) (arg - (ngx_str_t *) cf->args->elts));
    }

    pool = ngx_http_ag_pool(cf->pool);

    url = ngx_http_ag_conf_push(cf, &conf->urls, sizeof(ag_redis_url_t));
    if (url == NULL) {
        return NGX_CONF_ERROR;
    }

    if (!ag_redis_url_parse(&pool, text, url, &error)) {
        return ngx_http_ag_conf_error(cf,
                                      "URL %ui of \"agent_redis\" is wrong: %s",
                                      conf->urls.nelts, error.text);
    }

    return NGX_CONF_OK;
}


static char *
ngx_http_ag_redis_check(const ngx_http_ag_redis_args_t *args)
{
    ngx_uint_t                 i;
    const ngx_ag_redis_conf_t *conf = &args->fleet.redis;
    const ag_redis_url_t      *urls = conf->urls.elts;

    if (conf->urls.nelts == 0) {
        return "needs a URL, such as redis://127.0.0.1:6379";
    }

    if (conf->cluster && conf->sentinel.len) {
        return "takes sentinel= or cluster, not both";
    }

    if (conf->urls.nelts > 1 && !conf->cluster && !conf->sentinel.len) {
        return "takes several URLs only with sentinel=NAME or cluster";
    }

    for (i = 0; i < conf->urls.nelts; i++) {
        if (conf->cluster && (urls[i].database.len || urls[i].port == 0)) {
            return "reaches a cluster over TCP, and only its database 0";
        }

        if (urls[i].database.len
            && !ag_str_equal(urls[i].database, urls->database)) {
            return "takes the database's number from its first URL";
        }

        if (urls[i].tls != urls->tls) {
            return "takes URLs that are all rediss:// or all plain";
        }
    }

    if ((args->ca || args->certificate) && !urls->tls) {
        return "has ca= or certificate= but no TLS; write rediss://";
    }

    if (!args->certificate != !args->key) {
        return "needs certificate= and certificate_key= together";
    }

    return NGX_CONF_OK;
}


static char *
ngx_http_ag_redis_tls(ngx_conf_t *cf, const ngx_http_ag_redis_args_t *args,
                      ngx_ag_redis_conf_t *conf)
{
#if (NGX_SSL)
    ag_pool_t  pool = ngx_http_ag_pool(cf->pool);
    ngx_ssl_t *ssl = &conf->ssl;

    ssl->log = cf->log;

    if (ngx_ssl_create(ssl, NGX_SSL_TLSv1_2 | NGX_SSL_TLSv1_3, NULL) != NGX_OK
        || !ag_pool_defer(&pool, ngx_ssl_cleanup_ctx, ssl))
    {
        return NGX_CONF_ERROR;
    }

    if (!(args->ca ? SSL_CTX_load_verify_file(ssl->ctx, args->ca)
                   : SSL_CTX_set_default_verify_paths(ssl->ctx)))
    {
        ERR_clear_error();
        return "finds no PEM certificate in its ca=";
    }

    if (args->certificate
        && !(SSL_CTX_use_certificate_chain_file(ssl->ctx, args->certificate)
                 == 1
             && SSL_CTX_use_PrivateKey_file(ssl->ctx, args->key,
                                            SSL_FILETYPE_PEM)
                    == 1
             && SSL_CTX_check_private_key(ssl->ctx) == 1))
    {
        ERR_clear_error();
        return "needs a PEM certificate= and the certificate_key= that fits it";
    }

    return NGX_CONF_OK;
#else
    return "has rediss://, but nginx is built without --with-http_ssl_module";
#endif
}


#define ngx_http_ag_args_field(member)                                         \
    offsetof(ngx_http_ag_redis_args_t, member)

static const ngx_http_ag_param_t ngx_http_ag_redis_params[] = {
    { "sentinel", ngx_http_ag_param_text,
      ngx_http_ag_args_field(fleet.redis.sentinel), false },
    { "password_file", ngx_http_ag_param_password,
      ngx_http_ag_args_field(fleet.redis.password), false },
    { "ca", ngx_http_ag_param_file, ngx_http_ag_args_field(ca), false },
    { "certificate", ngx_http_ag_param_file,
      ngx_http_ag_args_field(certificate), false },
    { "certificate_key", ngx_http_ag_param_file, ngx_http_ag_args_field(key),
      false },
    { "timeout", ngx_http_ag_param_timeout,
      ngx_http_ag_args_field(fleet.redis.timeout), false },
    { "prefix", ngx_http_ag_param_prefix, ngx_http_ag_args_field(fleet.prefix),
      false },
    { "durable", ngx_http_ag_param_flag, ngx_http_ag_args_field(durable),
      false },
    { NULL },
};


char *
ngx_http_ag_fleet_redis(ngx_conf_t *cf, ngx_command_t *cmd, void *data)
{
    ngx_http_ag_fleet_conf_t *conf = data;

    char                    *rv;
    const ag_redis_url_t    *url;
    ngx_http_ag_redis_args_t args = { .fleet = *conf };

    if (conf->place.len) {
        return "is duplicate";
    }

    args.fleet.redis.timeout = NGX_HTTP_AG_DEFAULT_TIMEOUT;
    args.fleet.prefix = ag_literal("ag:");
    args.durable = 1;

    if (ngx_http_ag_conf_place(cf, &args.fleet.place) != NGX_OK
        || ngx_http_ag_conf_params(cf, 1, ngx_http_ag_redis_params,
                                   ngx_http_ag_param_server, &args)
               != NGX_CONF_OK)
    {
        return NGX_CONF_ERROR;
    }

    rv = ngx_http_ag_redis_check(&args);
    if (rv != NGX_CONF_OK) {
        return rv;
    }

    *conf = args.fleet;
    conf->redis.durable = args.durable;
    url = conf->redis.urls.elts;

    return url->tls ? ngx_http_ag_redis_tls(cf, &args, &conf->redis)
                    : NGX_CONF_OK;
}
