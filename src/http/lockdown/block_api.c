/* api/blocks */

#include "core/ascii.h"
#include "http/lockdown/module.h"

#include <sodium.h>


#define NGX_HTTP_AG_BLOCK_MAX_TTL ((time_t) 366 * 86400)


#define NGX_HTTP_AG_BLOCK_ID_LEN (2 * AG_BAN_ID_SIZE)

typedef struct {
    int64_t made;
    size_t  place;
} ngx_http_ag_block_rank_t;


static ag_str_t
ngx_http_ag_block_id(const ag_ban_t *ban, u_char text[NGX_HTTP_AG_BLOCK_ID_LEN])
{
    u_char id[AG_BAN_ID_SIZE];

    ag_ban_id(ban, id);

    return ag_str(text, ngx_hex_dump(text, id, sizeof(id)) - text);
}


/* Empty for a session. */
static ag_str_t
ngx_http_ag_block_value(const ag_ban_t *ban, char text[INET6_ADDRSTRLEN + 4])
{
    if (ban->kind == AG_BAN_ADDRESS) {
        return ag_ban_format_network(ban->subject, text);
    }

    return ban->kind == AG_BAN_SESSION ? ag_literal("") : ban->subject;
}


static json_t *
ngx_http_ag_block_describe(ngx_http_ag_api_call_t *call, const ag_ban_t *ban)
{
    char     text[INET6_ADDRSTRLEN + 4];
    u_char   digits[NGX_HTTP_AG_BLOCK_ID_LEN];
    json_t  *object;
    ag_str_t id = ngx_http_ag_block_id(ban, digits);
    ag_str_t value = ngx_http_ag_block_value(ban, text);

    object = json_pack("{ss% ss so*}", "id", id.data, id.len, "kind",
                       ag_ban_kind_names[ban->kind].data, "value",
                       value.len ? ngx_http_ag_api_string(call, value) : NULL);

    return ngx_http_ag_ban_describe(call, ban, object);
}


static int
ngx_http_ag_block_newer_first(const void *one, const void *other)
{
    const ngx_http_ag_block_rank_t *a = one, *b = other;

    return (a->made < b->made) - (a->made > b->made);
}


static void
ngx_http_ag_blocks_answer(ngx_http_ag_ban_call_t *bc)
{
    size_t                    i, total;
    json_t                   *blocks;
    int64_t                   now = ngx_http_ag_now();
    ag_ban_t                  ban;
    ngx_uint_t                offset, limit;
    ag_ban_list_t            *list;
    ngx_http_ag_api_call_t   *call = bc->call;
    ngx_http_ag_block_rank_t *ranks;

    ranks = ngx_palloc(call->rq->r->pool, AG_BAN_LIST_PLACES * sizeof(*ranks));

    if (ranks == NULL || !ngx_http_ag_api_page(call, &offset, &limit)) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    blocks = json_array();
    list = ngx_http_ag_bans_lock();

    for (i = AG_BAN_LIST_FIRST_BLOCK, total = 0; i < list->end; i++) {
        if (list->places[i].until > now) {
            ranks[total++] =
                (ngx_http_ag_block_rank_t){ list->places[i].made, i };
        }
    }

    ngx_qsort(ranks, total, sizeof(*ranks), ngx_http_ag_block_newer_first);

    for (i = offset; i < total && i < offset + limit; i++) {
        if (ag_ban_list_get(list, ranks[i].place, now, &ban)) {
            (void) json_array_append_new(
                blocks, ngx_http_ag_block_describe(call, &ban));
        }
    }

    ngx_http_ag_bans_unlock();

    ngx_http_ag_ban_call_answer(
        bc, NGX_HTTP_OK,
        json_pack("{so sI}", "blocks", blocks, "total", (json_int_t) total));
}


static void
ngx_http_ag_blocks_get(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_ban_call_t *bc = ngx_http_ag_ban_call(call);

    if (bc) {
        bc->answer = ngx_http_ag_blocks_answer;
        ngx_http_ag_ban_call_run(bc);
    }
}


/* Empty once it has failed the call. */
static ag_str_t
ngx_http_ag_block_subject(ngx_http_ag_api_call_t *call, ag_ban_kind_t kind,
                          ag_str_t text, u_char buffer[AG_BAN_NETWORK_SIZE])
{
    ag_error_t               error;
    const ag_bot_t          *bot;
    ngx_http_ag_main_conf_t *mcf;

    switch (kind) {

    case AG_BAN_AGENT:
        mcf = ngx_http_get_module_main_conf(call->rq->r,
                                            ngx_http_agent_guard_module);
        bot = ag_catalog_find_bot(&mcf->catalog, text);
        text = bot ? bot->name : ag_literal("");
        ag_error_set(&error, "it must be a name from the catalog, as "
                             "$agent_name gives it");
        break;

    case AG_BAN_ADDRESS:
        text = ag_ban_parse_network(text, buffer, &error);
        break;

    case AG_BAN_SESSION:
        text = text.len ? ag_ban_session(text, buffer) : text;
        ag_error_set(&error, "it is empty");
        break;

    default: /* AG_BAN_ACCOUNT */
        ag_error_set(&error, "it must have 1 to %d bytes", AG_BAN_MAX_SUBJECT);
    }

    if (text.len == 0 || text.len > AG_BAN_MAX_SUBJECT) {
        ngx_http_ag_api_reject(call, "Cannot block this \"%s\": %s.",
                               ag_ban_kind_names[kind].data, error.text);
        return ag_literal("");
    }

    return text;
}


static bool
ngx_http_ag_block_read_subject(ngx_http_ag_ban_call_t *bc)
{
    size_t        given = 0;
    u_char       *buffer;
    ag_str_t      text, value = ag_literal("");
    ag_ban_kind_t kind;

    for (kind = AG_BAN_AGENT; kind < AG_BAN_KINDS; kind++) {
        text.data = NULL;

        if (!ngx_http_ag_api_text(
                bc->call, (const char *) ag_ban_kind_names[kind].data, &text))
        {
            return false;
        }

        if (text.data) {
            given++;
            value = ag_ascii_trim(text);
            bc->ban.kind = kind;
        }
    }

    buffer = ngx_pnalloc(bc->call->rq->r->pool, AG_BAN_NETWORK_SIZE);

    if (buffer == NULL) {
        ngx_http_ag_api_answer(bc->call, 0, NULL);

    } else if (given != 1) {
        ngx_http_ag_api_reject(bc->call,
                               "Give exactly one of \"agent\", \"address\", "
                               "\"session\" and \"account\".");
    } else {
        bc->ban.subject =
            ngx_http_ag_block_subject(bc->call, bc->ban.kind, value, buffer);
    }

    return bc->call->status == 0;
}


static void
ngx_http_ag_block_added(ngx_http_ag_ban_call_t *bc)
{
    ngx_http_ag_lockdown_conf_t *conf;

    conf = ngx_http_get_module_main_conf(bc->call->rq->r,
                                         ngx_http_ag_lockdown_module);

    if (bc->ban.kind == AG_BAN_SESSION && !conf->has_sessions) {
        bc->warning = "With no \"agent_session\", this stops nobody here.";

    } else if (bc->ban.kind == AG_BAN_ACCOUNT && !conf->has_accounts) {
        bc->warning = "With no \"agent_account\", this stops nobody here.";
    }

    ngx_http_ag_ban_call_answer(bc, NGX_HTTP_CREATED,
                                ngx_http_ag_block_describe(bc->call, &bc->ban));
}


static void
ngx_http_ag_blocks_post(ngx_http_ag_api_call_t *call)
{
    u_char                  id[NGX_HTTP_AG_BLOCK_ID_LEN];
    ngx_http_ag_ban_call_t *bc = ngx_http_ag_ban_call(call);

    if (bc == NULL || !ngx_http_ag_block_read_subject(bc)
        || !ngx_http_ag_ban_call_ttl(bc, NGX_HTTP_AG_BLOCK_MAX_TTL))
    {
        return;
    }

    ngx_http_ag_api_note(call, "target", ngx_http_ag_block_id(&bc->ban, id));
    ngx_http_ag_api_note(call, "kind", ag_ban_kind_names[bc->ban.kind]);

    bc->change = ngx_http_ag_ban_call_add;
    bc->answer = ngx_http_ag_block_added;

    ngx_http_ag_ban_call_run(bc);
}


static void
ngx_http_ag_block_lift(ngx_http_ag_ban_call_t *bc, ag_ban_list_t *list)
{
    size_t    i, len;
    u_char    id[AG_BAN_ID_SIZE];
    int64_t   now = ngx_http_ag_now();
    ag_ban_t  held;
    ag_pool_t pool = ngx_http_ag_pool(bc->call->rq->r->pool);

    if (sodium_hex2bin(id, sizeof(id), (const char *) bc->call->id.data,
                       bc->call->id.len, NULL, &len, NULL)
            != 0
        || len != sizeof(id))
    {
        return;
    }

    for (i = AG_BAN_LIST_FIRST_BLOCK; i < list->end; i++) {
        if (list->places[i].until > now
            && ngx_memcmp(list->places[i].id, id, sizeof(id)) == 0)
        {
            break;
        }
    }

    if (!ag_ban_list_get(list, i, now, &held)) {
        return;
    }

    if (!ag_ban_copy(&held, &pool)) {
        ngx_http_ag_api_answer(bc->call, 0, NULL);
        return;
    }

    bc->ban.kind = held.kind;
    bc->ban.subject = held.subject;
    bc->ban.kept = held.kept;

    ngx_http_ag_ban_call_add(bc, list);
}


static void
ngx_http_ag_block_lifted(ngx_http_ag_ban_call_t *bc)
{
    char text[INET6_ADDRSTRLEN + 4];

    if (!bc->made) {
        ngx_http_ag_api_fail(bc->call, NGX_HTTP_NOT_FOUND, "not_found",
                             bc->shared
                                 ? "No block with this id is in force."
                                 : "This machine has no block with this id.");
        return;
    }

    ngx_http_ag_api_note(bc->call, "kind", ag_ban_kind_names[bc->ban.kind]);
    ngx_http_ag_api_note(bc->call,
                         (const char *) ag_ban_kind_names[bc->ban.kind].data,
                         ngx_http_ag_block_value(&bc->ban, text));

    ngx_http_ag_ban_call_answer(bc, NGX_HTTP_OK,
                                ngx_http_ag_block_describe(bc->call, &bc->ban));
}


static void
ngx_http_ag_blocks_delete(ngx_http_ag_api_call_t *call)
{
    ngx_http_ag_ban_call_t *bc = ngx_http_ag_ban_call(call);

    if (bc) {
        bc->change = ngx_http_ag_block_lift;
        bc->answer = ngx_http_ag_block_lifted;
        ngx_http_ag_ban_call_run(bc);
    }
}


const ngx_http_ag_api_route_t ngx_http_ag_block_routes[] = {
    { .method = NGX_HTTP_GET,
      .path = "blocks",
      .handler = ngx_http_ag_blocks_get },

    { .method = NGX_HTTP_POST,
      .path = "blocks",
      .handler = ngx_http_ag_blocks_post,
      .change = "block",
      .members = "agent address account ttl",
      .secret_members = "session" },

    { .method = NGX_HTTP_DELETE,
      .path = "blocks/ID",
      .handler = ngx_http_ag_blocks_delete,
      .change = "block_lift" },

    { .path = NULL },
};
