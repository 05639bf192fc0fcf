/* What a request meets while a lockdown or a block is in force. */

#include "core/lockdown.h"
#include "http/caller.h"
#include "http/lockdown/lockdown.h"
#include "http/lockdown/module.h"
#include "http/refusal.h"
#include "http/server_names.h"


/* Seconds.  A lockdown is often lifted well before its time. */
#define NGX_HTTP_AG_LOCKDOWN_RETRY 300

typedef struct {
    ag_ban_t      ban;
    ag_lockdown_t audience;
} ngx_http_ag_lockdown_t;

/* This worker's copy, with the selectors compiled. */
static struct {
    ngx_pool_t             *pool;
    uint64_t                changes;
    size_t                  count;
    ngx_http_ag_lockdown_t *items;
} ngx_http_ag_lockdowns;

ngx_http_ag_counter_t ngx_http_ag_ban_refusals = {
    .name = "agent_guard_ban_refusals_total",
    .help = "Requests that a lockdown or a block has turned away.",
    .labels = { { "kind", ag_ban_kind_names, AG_BAN_KINDS },
                NGX_HTTP_AG_MODE_LABEL },
};

static const ngx_http_ag_refusal_t ngx_http_ag_closed = {
    .status = NGX_HTTP_SERVICE_UNAVAILABLE,
    .code = "lockdown",
    .title = "Service Unavailable",
    .detail = "This site is not taking such requests for now. Retry later.",
    .members = ag_string(",\"mode\":\"closed\""),
};

static const ngx_http_ag_refusal_t ngx_http_ag_read_only = {
    .status = NGX_HTTP_SERVICE_UNAVAILABLE,
    .code = "lockdown",
    .title = "Service Unavailable",
    .detail = "This site is not taking changes for now. Retry later.",
    .members = ag_string(",\"mode\":\"read_only\""),
};

static const ngx_http_ag_refusal_t ngx_http_ag_blocked = {
    .status = NGX_HTTP_FORBIDDEN,
    .code = "blocked",
    .title = "Forbidden",
    .detail = "The operator of this site has blocked this client for a time.",
};


void
ngx_http_ag_lockdowns_free(void)
{
    if (ngx_http_ag_lockdowns.pool) {
        ngx_destroy_pool(ngx_http_ag_lockdowns.pool);
    }

    ngx_memzero(&ngx_http_ag_lockdowns, sizeof(ngx_http_ag_lockdowns));
}


/* Once after each change, and the only time that a request takes the lock. */
static ngx_int_t
ngx_http_ag_lockdowns_copy(ngx_http_request_t *r, int64_t now)
{
    size_t                   i, count;
    ag_pool_t                lent;
    ag_error_t               error;
    ngx_pool_t              *pool;
    ag_ban_list_t           *list;
    ngx_http_ag_lockdown_t  *items;
    ngx_http_ag_main_conf_t *mcf;

    pool = ngx_create_pool(NGX_DEFAULT_POOL_SIZE, ngx_cycle->log);
    if (pool == NULL) {
        return NGX_ERROR;
    }

    ngx_http_ag_lockdowns_free();
    ngx_http_ag_lockdowns.pool = pool;

    items = ngx_palloc(pool, AG_BAN_LIST_FIRST_BLOCK * sizeof(items[0]));
    if (items == NULL) {
        return NGX_ERROR;
    }

    lent = ngx_http_ag_pool(pool);
    list = ngx_http_ag_bans_lock();

    for (i = 0, count = 0; i < AG_BAN_LIST_FIRST_BLOCK; i++) {
        if (!ag_ban_list_get(list, i, now, &items[count].ban)
            || items[count].ban.until <= now)
        {
            continue;
        }

        if (!ag_ban_copy(&items[count++].ban, &lent)) {
            ngx_http_ag_bans_unlock();
            return NGX_ERROR;
        }
    }

    ngx_http_ag_lockdowns.changes = list->lockdown_changes;
    ngx_http_ag_bans_unlock();

    mcf = ngx_http_get_module_main_conf(r, ngx_http_agent_guard_module);

    for (i = 0; i < count; i++) {
        if (!ag_lockdown_compile(&items[i].audience, &items[i].ban,
                                 &mcf->catalog, &lent, &error))
        {
            ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                          "agent guard: this machine cannot follow all of a "
                          "lockdown's selectors: %s",
                          error.text);
        }
    }

    ngx_http_ag_lockdowns.items = items;
    ngx_http_ag_lockdowns.count = count;

    return NGX_OK;
}


/* A made-up "Host" leads to the default server, and counts as all its names. */
static bool
ngx_http_ag_lockdown_has_host(const ag_ban_t *ban, ngx_http_request_t *r)
{
    ag_str_t     host = ngx_http_ag_str(r->headers_in.server);
    ngx_array_t *names;

    names = ngx_http_get_module_srv_conf(r, ngx_http_ag_lockdown_module);

    return ban->subject.len == 0 || ag_str_case_equal(ban->subject, host)
           || (ngx_http_ag_server_names_match(names, ban->subject)
               && !ngx_http_ag_server_names_match(names, host));
}


/* Of those that cover the request, the one that ends last; or NULL. */
static const ag_ban_t *
ngx_http_ag_lockdown_find(ngx_http_ag_request_t *rq, int64_t now)
{
    size_t                        i;
    const ag_ban_t               *found = NULL;
    const ngx_http_ag_lockdown_t *item;

    for (i = 0; i < ngx_http_ag_lockdowns.count; i++) {
        item = &ngx_http_ag_lockdowns.items[i];

        if (item->ban.until > (found ? found->until : now)
            && ag_lockdown_covers(&item->audience, &rq->subject)
            && ngx_http_ag_lockdown_has_host(&item->ban, rq->r))
        {
            found = &item->ban;
        }
    }

    return found;
}


/* NGX_ERROR, or when its block ends; 0 without one. */
static int64_t
ngx_http_ag_block_until(ngx_http_ag_request_t *rq, ag_ban_kind_t kind,
                        int64_t now)
{
    u_char         digest[AG_BAN_DIGEST_SIZE];
    ag_str_t       subject;
    ag_ban_list_t *list = &ngx_http_ag_bans->list;

    if (kind == AG_BAN_ADDRESS) {
        return ag_ban_list_address_until(list, rq->subject.address, now);
    }

    if (kind == AG_BAN_AGENT) {
        subject = rq->subject.bot ? rq->subject.bot->name : ag_literal("");

    } else if (ngx_http_ag_caller_get(rq,
                                      kind == AG_BAN_SESSION
                                          ? NGX_HTTP_AG_SESSION
                                          : NGX_HTTP_AG_ACCOUNT,
                                      &subject)
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (subject.len && kind == AG_BAN_SESSION) {
        subject = ag_ban_session(subject, digest);
    }

    return subject.len ? ag_ban_list_until(list, kind, subject, now) : 0;
}


static ngx_int_t
ngx_http_ag_bans_refuse(ngx_http_ag_request_t *rq, ngx_http_ag_mode_t mode,
                        ag_ban_kind_t kind, const ngx_http_ag_refusal_t *model,
                        int64_t left)
{
    u_char                *text;
    ngx_http_request_t    *r = rq->r;
    ngx_http_ag_refusal_t *refusal;

    /* To refuse a write that the application has had would invite it again. */
    if (ngx_http_ag_location_is_own(r)
        || (r->upstream && ngx_http_ag_request_lost_method(rq)))
    {
        return NGX_OK;
    }

    if (ag_rules_spare(&rq->subject)) {
        if (mode == NGX_HTTP_AG_ON) {
            ngx_http_ag_request_drop_query(r);
        }

        return NGX_OK;
    }

    refusal = ngx_palloc(r->pool, sizeof(*refusal) + NGX_INT64_LEN);
    if (refusal == NULL) {
        return NGX_ERROR;
    }

    text = (u_char *) (refusal + 1);
    left = (left + AG_SECOND - 1) / AG_SECOND;

    *refusal = *model;
    refusal->headers[0] =
        (ag_field_t){ ag_string("Retry-After"),
                      ag_str(text, ngx_sprintf(text, "%L", left) - text) };

    ngx_http_ag_count(&ngx_http_ag_ban_refusals, kind,
                      mode == NGX_HTTP_AG_DRY_RUN, 0);

    return ngx_http_ag_refuse(rq, refusal);
}


ngx_int_t
ngx_http_ag_bans_enforce(ngx_http_ag_request_t *rq, bool by_caller)
{
    int64_t            until, now = ngx_http_ag_now();
    unsigned           kinds = *ngx_http_ag_bans_in_force;
    ag_ban_kind_t      kind, last = by_caller ? AG_BAN_ACCOUNT : AG_BAN_ADDRESS;
    const ag_ban_t    *ban;
    ngx_http_ag_mode_t mode;

    mode = by_caller ? rq->mode : ngx_http_ag_location_mode(rq->r);

    for (kind = AG_BAN_AGENT; kind <= last; kind++) {
        until =
            (kinds >> kind & 1) ? ngx_http_ag_block_until(rq, kind, now) : 0;

        if (until == NGX_ERROR) {
            return NGX_ERROR;
        }

        if (until) {
            return ngx_http_ag_bans_refuse(rq, mode, kind, &ngx_http_ag_blocked,
                                           until - now);
        }
    }

    if (rq->exempt || !(kinds >> AG_BAN_LOCKDOWN & 1)) {
        return NGX_OK;
    }

    if (ngx_http_ag_lockdowns.changes != ngx_http_ag_bans->list.lockdown_changes
        && ngx_http_ag_lockdowns_copy(rq->r, now) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ban = ngx_http_ag_lockdown_find(rq, now);
    if (ban == NULL) {
        return NGX_OK;
    }

    return ngx_http_ag_bans_refuse(
        rq, mode, AG_BAN_LOCKDOWN,
        ban->read_only ? &ngx_http_ag_read_only : &ngx_http_ag_closed,
        ngx_min(ban->until - now, NGX_HTTP_AG_LOCKDOWN_RETRY * AG_SECOND));
}
