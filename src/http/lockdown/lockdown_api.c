/* api/lockdown.  There is one lockdown for all hosts, and one for each. */

#include "core/ascii.h"
#include "core/lockdown.h"
#include "http/conf.h"
#include "http/lockdown/module.h"
#include "http/notify/notify.h"
#include "http/server_names.h"


#define NGX_HTTP_AG_LOCKDOWN_MAX_TTL ((time_t) 30 * 86400)


static const char *
ngx_http_ag_lockdown_mode(const ag_ban_t *ban)
{
    if (ban->until <= ngx_http_ag_now()) {
        return "off";
    }

    return ban->read_only ? "read_only" : "closed";
}


static json_t *
ngx_http_ag_lockdown_describe(ngx_http_ag_api_call_t *call, const ag_ban_t *ban)
{
    json_t  *object, *selectors;
    ag_str_t rest = ban->selectors;

    object = json_pack("{ss}", "mode", ngx_http_ag_lockdown_mode(ban));

    if (ban->subject.len) {
        (void) json_object_set_new(object, "host",
                                   ngx_http_ag_api_string(call, ban->subject));
    }

    if (rest.len) {
        selectors = json_array();

        while (rest.len) {
            (void) json_array_append_new(
                selectors,
                ngx_http_ag_api_string(call, ag_str_cut(&rest, '\n')));
        }

        (void) json_object_set_new(object, "selectors", selectors);
    }

    return ban->made ? ngx_http_ag_ban_describe(call, ban, object) : object;
}


/* What is in force comes first: the one asked for, the widest, the latest. */
static unsigned
ngx_http_ag_lockdown_rank(const ngx_http_ag_ban_call_t *bc, const ag_ban_t *ban,
                          int64_t now)
{
    if (ban->until <= now) {
        return 0;
    }

    if (ag_str_equal(ban->subject, bc->ban.subject)) {
        return 3;
    }

    return ban->subject.len == 0 ? 2 : 1;
}


static void
ngx_http_ag_lockdown_answer(ngx_http_ag_ban_call_t *bc)
{
    size_t         i;
    json_t        *object, *all = json_array();
    int64_t        now = ngx_http_ag_now();
    unsigned       rank, best = 0;
    ag_ban_t       ban, first = { 0 };
    ag_ban_list_t *list = ngx_http_ag_bans_lock();

    for (i = 0; i < AG_BAN_LIST_FIRST_BLOCK; i++) {
        if (!ag_ban_list_get(list, i, now, &ban)) {
            continue;
        }

        rank = ngx_http_ag_lockdown_rank(bc, &ban, now);

        if (rank) {
            (void) json_array_append_new(
                all, ngx_http_ag_lockdown_describe(bc->call, &ban));
        }

        if (rank > best || (rank == best && ban.made > first.made)) {
            best = rank;
            first = ban;
        }
    }

    /* Of one that has ended it tells only who has lifted it. */
    if (best == 0) {
        first = first.until ? (ag_ban_t){ 0 } : first;
        first.subject = ag_literal("");
    }

    object = ngx_http_ag_lockdown_describe(bc->call, &first);
    ngx_http_ag_bans_unlock();

    (void) json_object_set_new(object, "lockdowns", all);

    ngx_http_ag_ban_call_answer(bc, NGX_HTTP_OK, object);
}


static void
ngx_http_ag_lockdown_get(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_ban_call_t *bc = ngx_http_ag_ban_call(call);

    if (bc) {
        bc->answer = ngx_http_ag_lockdown_answer;
        ngx_http_ag_ban_call_run(bc);
    }
}


static void
ngx_http_ag_lockdown_lift_all(ngx_http_ag_ban_call_t *bc, ag_ban_list_t *list)
{
    size_t   i;
    int64_t  now = ngx_http_ag_now();
    ag_ban_t held, lifting;

    ngx_http_ag_ban_call_add(bc, list);

    for (i = 0; i < AG_BAN_LIST_FIRST_BLOCK; i++) {
        if (ag_ban_list_get(list, i, now, &held) && held.until > now) {
            lifting = bc->ban;
            lifting.subject = held.subject;

            (void) ag_ban_list_add(list, &lifting, now);
        }
    }
}


static bool
ngx_http_ag_lockdown_is_served(ngx_http_request_t *r, ag_str_t host)
{
    ngx_uint_t                 i;
    ngx_http_core_srv_conf_t **servers;
    ngx_http_core_main_conf_t *cmcf;

    cmcf = ngx_http_get_module_main_conf(r, ngx_http_core_module);
    servers = cmcf->servers.elts;

    for (i = 0; i < cmcf->servers.nelts; i++) {
        if (ngx_http_ag_server_names_match(
                ngx_http_get_module_srv_conf(servers[i]->ctx,
                                             ngx_http_ag_lockdown_module),
                host))
        {
            return true;
        }
    }

    return false;
}


static bool
ngx_http_ag_lockdown_read_host(ngx_http_ag_ban_call_t *bc)
{
    u_char  *lower;
    ag_str_t host = { 0, NULL };

    if (!ngx_http_ag_api_text(bc->call, "host", &host) || host.data == NULL) {
        return bc->call->status == 0;
    }

    host.len -= (host.len && host.data[host.len - 1] == '.');

    if (!ag_ascii_is_word(host, ".-_") || host.data[0] == '.'
        || ag_str_contains(host, ag_literal(".."))
        || host.len > AG_BAN_MAX_SUBJECT)
    {
        ngx_http_ag_api_reject(bc->call,
                               "\"host\" must be one name, such as "
                               "shop.example, with no scheme, port or "
                               "wildcard; leave it out for all hosts.");
        return false;
    }

    lower = ngx_pnalloc(bc->call->rq->r->pool, host.len);
    if (lower == NULL) {
        ngx_http_ag_api_answer(bc->call, 0, NULL);
        return false;
    }

    ngx_strlow(lower, (u_char *) host.data, host.len);
    bc->ban.subject = ag_str(lower, host.len);

    /* Another machine, or a server for any name, may yet serve it. */
    if (!ngx_http_ag_lockdown_is_served(bc->call->rq->r, bc->ban.subject)) {
        bc->warning = "No \"server_name\" of this machine names this host; "
                      "check its spelling.";
    }

    return true;
}


/* Adds the selectors of a string.  False if it has none. */
static bool
ngx_http_ag_lockdown_add_terms(ag_buffer_t *out, json_t *string,
                               const char *separators)
{
    size_t      len, before = out->len;
    const char *p = json_is_string(string) ? json_string_value(string) : "";

    while (*(p += strspn(p, separators))) {
        len = strcspn(p, separators);

        ag_buffer_add(out, out->len ? ag_literal("\n") : ag_literal(""));
        ag_buffer_add(out, ag_str(p, len));

        p += len;
    }

    return out->len > before;
}


static bool
ngx_http_ag_lockdown_read_selectors(ngx_http_ag_ban_call_t *bc)
{
    bool                     sound = true;
    size_t                   i;
    json_t                  *given, *item;
    ag_pool_t                pool = ngx_http_ag_pool(bc->call->rq->r->pool);
    ag_error_t               error;
    ag_buffer_t              out = ag_buffer_create(&pool, 256);
    ag_lockdown_t            trial;
    ngx_http_ag_main_conf_t *mcf;

    given = json_object_get(bc->call->body, "selectors");

    json_array_foreach(given, i, item)
    {
        sound &= ngx_http_ag_lockdown_add_terms(&out, item, "\t\r\n");
    }

    if (given && !json_is_null(given) && !json_is_array(given)) {
        sound = ngx_http_ag_lockdown_add_terms(&out, given, " \t\r\n");
    }

    bc->ban.selectors = ag_buffer_text(&out);

    mcf = ngx_http_get_module_main_conf(bc->call->rq->r,
                                        ngx_http_agent_guard_module);
    if (out.failed) {
        ngx_http_ag_api_answer(bc->call, 0, NULL);

    } else if (!sound || out.len > AG_BAN_MAX_SELECTORS) {
        ngx_http_ag_api_reject(bc->call,
                               "\"selectors\" must be a string or a list of "
                               "them, none empty, of up to %d bytes in all.",
                               AG_BAN_MAX_SELECTORS);

    } else if (out.len && bc->ban.until == 0) {
        ngx_http_ag_api_reject(bc->call,
                               "\"off\" lifts a whole lockdown, and takes no "
                               "\"selectors\"; to narrow one, set it anew.");

    } else if (!ag_lockdown_compile(&trial, &bc->ban, &mcf->catalog, &pool,
                                    &error)) {
        ngx_http_ag_api_reject(bc->call, "In \"selectors\", %s.", error.text);
    }

    return bc->call->status == 0;
}


static bool
ngx_http_ag_lockdown_read_mode(ngx_http_ag_ban_call_t *bc)
{
    ag_str_t   mode = ag_literal("");
    ngx_str_t  word;
    ngx_uint_t index;

    static const char *modes[] = { "off", "read_only", "closed", NULL };

    if (!ngx_http_ag_api_text(bc->call, "mode", &mode)
        || !ngx_http_ag_ban_call_ttl(bc, NGX_HTTP_AG_LOCKDOWN_MAX_TTL))
    {
        return false;
    }

    word = ngx_http_ag_ngx_str(mode);

    if (!ngx_http_ag_conf_choice(&word, modes, &index)) {
        ngx_http_ag_api_reject(
            bc->call, "\"mode\" must be \"off\", \"read_only\" or \"closed\".");
        return false;
    }

    bc->ban.read_only = (index == 1);
    bc->ban.until = index ? bc->ban.until : 0;

    /* It must outlast any that this machine has not heard of. */
    bc->ban.kept = ngx_http_ag_now() + NGX_HTTP_AG_LOCKDOWN_MAX_TTL * AG_SECOND;

    return true;
}


static void
ngx_http_ag_lockdown_notify(const ag_ban_t *ban)
{
    u_char seconds[NGX_INT64_LEN + 1], *p = seconds;

    if (ban->until) {
        p = ngx_sprintf(p, "%Ls", (ban->until - ngx_http_ag_now()) / AG_SECOND);
    }

    const ag_field_t details[] = {
        { ag_string("mode"), ag_cstr(ngx_http_ag_lockdown_mode(ban)) },
        { ag_string("site"), ban->subject },
        { ag_string("selectors"), ban->selectors },
        { ag_string("ttl"), ag_str(seconds, p - seconds) },
        { ag_string("by"), ban->admin },
        { ag_string("reason"), ban->reason },
    };

    ngx_http_ag_notify(NGX_HTTP_AG_NOTIFY_LOCKDOWN, details,
                       ag_countof(details));
}


static void
ngx_http_ag_lockdown_put(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_ban_call_t *bc = ngx_http_ag_ban_call(call);

    if (bc == NULL || !ngx_http_ag_lockdown_read_mode(bc)
        || !ngx_http_ag_lockdown_read_host(bc)
        || !ngx_http_ag_lockdown_read_selectors(bc))
    {
        return;
    }

    bc->change = (bc->ban.until || bc->ban.subject.len)
                     ? ngx_http_ag_ban_call_add
                     : ngx_http_ag_lockdown_lift_all;
    bc->answer = ngx_http_ag_lockdown_answer;
    bc->waits_for_disk = true;

    ngx_http_ag_ban_call_run(bc);

    /* Now, for the admin may not stay for the answer. */
    if (bc->made) {
        ngx_http_ag_lockdown_notify(&bc->ban);
    }
}


const ngx_http_ag_api_route_t ngx_http_ag_lockdown_routes[] = {
    { .method = NGX_HTTP_GET,
      .path = "lockdown",
      .handler = ngx_http_ag_lockdown_get },

    { .method = NGX_HTTP_PUT,
      .path = "lockdown",
      .handler = ngx_http_ag_lockdown_put,
      .change = "lockdown",
      .members = "mode ttl host selectors" },

    { .path = NULL },
};
