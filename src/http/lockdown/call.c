/* The way of every call about bans: change, share, save and answer. */

#include "http/lockdown/module.h"


#define NGX_HTTP_AG_BAN_TTL 3600


static void
ngx_http_ag_ban_call_leave(void *data)
{
    ngx_http_ag_ban_call_t *bc = data;

    ngx_queue_remove(&bc->link);
    ngx_queue_init(&bc->link);
}


ngx_http_ag_ban_call_t *
ngx_http_ag_ban_call(ngx_http_ag_api_call_t *call)
{
    ngx_pool_cleanup_t     *cln;
    ngx_http_ag_ban_call_t *bc;

    cln =
        ngx_pool_cleanup_add(call->rq->r->pool, sizeof(ngx_http_ag_ban_call_t));
    if (cln == NULL) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return NULL;
    }

    bc = cln->data;
    *bc = (ngx_http_ag_ban_call_t){ .call = call,
                                    .ban.made = ngx_http_ag_precise_now(),
                                    .ban.admin = call->admin,
                                    .ban.reason = call->reason };

    ngx_queue_init(&bc->link);
    cln->handler = ngx_http_ag_ban_call_leave;

    return bc;
}


bool
ngx_http_ag_ban_call_ttl(ngx_http_ag_ban_call_t *bc, time_t max)
{
    time_t ttl = NGX_HTTP_AG_BAN_TTL;

    if (!ngx_http_ag_api_seconds(bc->call, "ttl", max, &ttl)) {
        return false;
    }

    bc->ban.until = ngx_http_ag_now() + ttl * AG_SECOND;
    bc->ban.kept = bc->ban.until;

    return true;
}


void
ngx_http_ag_ban_call_add(ngx_http_ag_ban_call_t *bc, ag_ban_list_t *list)
{
    bool    lockdown = (bc->ban.kind == AG_BAN_LOCKDOWN);
    int64_t now = ngx_http_ag_now();

    if (bc->made && !ag_ban_list_has_other(list, &bc->ban, now)) {
        return;
    }

    bc->made = ag_ban_list_add(list, &bc->ban, now);

    if (!bc->made) {
        ngx_http_ag_api_fail(
            bc->call, NGX_HTTP_CONFLICT,
            lockdown ? "too_many_lockdowns" : "too_many_blocks",
            "%d are in force, which is the most; lift some, or use one %s.",
            lockdown ? AG_BAN_LIST_LOCKDOWNS : AG_BAN_LIST_BLOCKS,
            lockdown ? "for all hosts" : "for a whole prefix");
    }
}


void
ngx_http_ag_ban_calls_resume(ngx_queue_t *queue, uint64_t since, bool shared)
{
    ngx_http_ag_ban_call_t *bc;

    while (!ngx_queue_empty(queue)) {
        bc =
            ngx_queue_data(ngx_queue_head(queue), ngx_http_ag_ban_call_t, link);

        if (bc->since > since) {
            break;
        }

        ngx_http_ag_ban_call_leave(bc);

        bc->shared &= shared;
        bc->next(bc);
    }
}


static void
ngx_http_ag_ban_call_save(ngx_http_ag_ban_call_t *bc)
{
    if (bc->waits_for_disk) {
        bc->next = bc->answer;
        ngx_http_ag_bans_await_disk(bc);
        return;
    }

    if (bc->made) {
        ngx_http_ag_bans_save();
    }

    bc->answer(bc);
}


/* What Redis knew may have been made earlier, by a clock that is ahead. */
static void
ngx_http_ag_ban_call_insist(ngx_http_ag_ban_call_t *bc)
{
    bool           changed;
    uint64_t       before;
    ag_ban_list_t *list;

    if (bc->change == NULL || !bc->shared) {
        ngx_http_ag_ban_call_save(bc);
        return;
    }

    list = ngx_http_ag_bans_lock();
    before = list->changes;

    bc->change(bc, list);

    changed = (list->changes != before);
    ngx_http_ag_bans_unlock();

    if (changed) {
        bc->next = ngx_http_ag_ban_call_save;
        ngx_http_ag_bans_share(bc);

    } else {
        ngx_http_ag_ban_call_save(bc);
    }
}


void
ngx_http_ag_ban_call_run(ngx_http_ag_ban_call_t *bc)
{
    if (bc->change) {
        bc->change(bc, ngx_http_ag_bans_lock());
        ngx_http_ag_bans_unlock();
    }

    if (bc->call->status == 0) {
        bc->shared = true;
        bc->next = ngx_http_ag_ban_call_insist;
        ngx_http_ag_bans_share(bc);
    }
}


json_t *
ngx_http_ag_ban_describe(ngx_http_ag_api_call_t *call, const ag_ban_t *ban,
                         json_t *object)
{
    if (ban->until) {
        (void) json_object_set_new(
            object, "expires", ngx_http_ag_api_time(ban->until / AG_SECOND));
    }

    (void) json_object_set_new(
        object, "change",
        json_pack("{so so so}", "by", ngx_http_ag_api_string(call, ban->admin),
                  "at", ngx_http_ag_api_time(ban->made / AG_SECOND), "reason",
                  ngx_http_ag_api_string(call, ban->reason)));

    return object;
}


static const char *
ngx_http_ag_ban_call_warning(const ngx_http_ag_ban_call_t *bc)
{
    if (!bc->shared && ngx_http_ag_fleet.state == NGX_HTTP_AG_FLEET_FOREIGN) {
        return "Redis was filled under another \"agent_secret\", so this holds "
               "on this machine alone.";
    }

    if (!bc->shared && ngx_http_ag_fleet.state != NGX_HTTP_AG_FLEET_NONE) {
        return bc->made ? "Redis has not confirmed this. It holds on this "
                          "machine; ask each of the others too, or they will "
                          "follow only when Redis is back."
                        : "Redis cannot be used, so this is only what this "
                          "machine knows.";
    }

    if (ngx_http_ag_bans->save_failed
        || (bc->waits_for_disk && ngx_http_ag_bans->saved < bc->since))
    {
        return "This is not saved in the state directory, so a restart may "
               "lose it; see the error log.";
    }

    return bc->warning;
}


void
ngx_http_ag_ban_call_answer(ngx_http_ag_ban_call_t *bc, ngx_uint_t status,
                            json_t *object)
{
    const char *warning = ngx_http_ag_ban_call_warning(bc);

    (void) json_object_set_new(object, "shared", json_boolean(bc->shared));

    if (warning) {
        (void) json_object_set_new(object, "warning", json_string(warning));
    }

    ngx_http_ag_api_note(bc->call, "shared",
                         bc->shared ? ag_literal("true") : ag_literal("false"));
    ngx_http_ag_api_answer(bc->call, status, object);
}
