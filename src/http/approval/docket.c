#include "http/approval/docket.h"


#define NGX_HTTP_AG_DOCKET_CONTEXT_SIZE 64

/* The members of an approval in a reply. */
enum {
    NGX_HTTP_AG_DOCKET_ID = 0,
    NGX_HTTP_AG_DOCKET_STATE,
    NGX_HTTP_AG_DOCKET_CREATED,
    NGX_HTTP_AG_DOCKET_EXPIRES,
    NGX_HTTP_AG_DOCKET_LEFT,
    NGX_HTTP_AG_DOCKET_DECISION,
    NGX_HTTP_AG_DOCKET_MARK,
    NGX_HTTP_AG_DOCKET_MEMBERS
};

const ag_str_t ngx_http_ag_approval_statuses[NGX_HTTP_AG_APPROVAL_STATUSES] = {
    [NGX_HTTP_AG_APPROVAL_NONE] = ag_string(""),
    [NGX_HTTP_AG_APPROVAL_PENDING] = ag_string("pending"),
    [NGX_HTTP_AG_APPROVAL_APPROVED] = ag_string("approved"),
    [NGX_HTTP_AG_APPROVAL_DENIED] = ag_string("denied"),
    [NGX_HTTP_AG_APPROVAL_USED] = ag_string("used"),
    [NGX_HTTP_AG_APPROVAL_EXPIRED] = ag_string("expired"),
    [NGX_HTTP_AG_APPROVAL_MISSING] = ag_string("missing"),
    [NGX_HTTP_AG_APPROVAL_OVER_QUOTA] = ag_string("over_quota"),
    [NGX_HTTP_AG_APPROVAL_QUEUE_FULL] = ag_string("queue_full"),
    [NGX_HTTP_AG_APPROVAL_NO_CALLER] = ag_string("no_caller"),
    [NGX_HTTP_AG_APPROVAL_TOO_LARGE] = ag_string("too_large"),
    [NGX_HTTP_AG_APPROVAL_UNAVAILABLE] = ag_string("unavailable"),
};

static const u_char ngx_http_ag_docket_lua[] = {
#include "http/approval/docket.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_docket_script =
    ngx_http_ag_script(ngx_http_ag_docket_lua);


bool
ngx_http_ag_approval_id_parse(ag_str_t text, ngx_http_ag_approval_id_t *id)
{
    size_t i;

    if (text.len != sizeof(id->text)) {
        return false;
    }

    for (i = 0; i < text.len; i++) {
        if (ngx_hextoi((u_char *) &text.data[i], 1) == NGX_ERROR) {
            return false;
        }

        id->text[i] = ag_lower(text.data[i]);
    }

    return true;
}


void
ngx_http_ag_docket_add(ngx_http_ag_docket_command_t *command, ag_str_t word)
{
    command->words[command->call.nwords++] = word;
}


void
ngx_http_ag_docket_add_number(ngx_http_ag_docket_command_t *command,
                              int64_t                       number)
{
    u_char *p = command->texts[command->call.nwords];

    ngx_http_ag_docket_add(command,
                           ag_str(p, ngx_sprintf(p, "%L", number) - p));
}


void
ngx_http_ag_docket_add_hex(ngx_http_ag_docket_command_t *command,
                           const void                   *bytes)
{
    u_char *p = command->texts[command->call.nwords];

    ngx_hex_dump(p, (u_char *) bytes, NGX_HTTP_AG_APPROVAL_ID_LEN / 2);
    ngx_http_ag_docket_add(command, ag_str(p, NGX_HTTP_AG_APPROVAL_ID_LEN));
}


/* The braces put all of them in one slot of a Cluster. */
static void
ngx_http_ag_docket_add_key(ngx_http_ag_docket_command_t *command,
                           const char                   *name)
{
    u_char *buffer = command->keys[command->call.nkeys++];

    ngx_http_ag_docket_add(
        command, ngx_http_ag_fleet_plain_key(buffer, "{a1}", ag_cstr(name)));
}


static void
ngx_http_ag_docket_init(ngx_http_ag_docket_command_t *command,
                        ngx_ag_redis_script_t *script, const char *key)
{
    command->call =
        (ngx_ag_redis_call_t){ .script = script, .words = command->words };

    ngx_http_ag_docket_add_key(command, key);
}


void
ngx_http_ag_docket_begin(ngx_http_ag_docket_command_t    *command,
                         const char                      *action,
                         const ngx_http_ag_approval_id_t *id)
{
    ngx_http_ag_docket_init(command, &ngx_http_ag_docket_script, ":data");
    ngx_http_ag_docket_add_key(command, ":pending");
    ngx_http_ag_docket_add_key(command, ":decided");
    ngx_http_ag_docket_add_key(command, ":live");
    ngx_http_ag_docket_add_key(command, ":past");

    ngx_http_ag_docket_add(command, ag_cstr(action));

    if (id) {
        ngx_http_ag_docket_add(command, ngx_http_ag_approval_id_text(id));
    }
}


/* With no script, whose Lua would hash and copy every byte. */
void
ngx_http_ag_docket_get_payload(ngx_http_ag_docket_command_t    *command,
                               const ngx_http_ag_approval_id_t *id)
{
    u_char *p = command->texts[1];

    static ngx_ag_redis_script_t get = { .source = ag_string("HGET"),
                                         .plain = true };

    ngx_http_ag_docket_init(command, &get, ":data");
    ngx_http_ag_docket_add(
        command,
        ag_str(p, ngx_sprintf(p, "p:%*s", sizeof(id->text), id->text) - p));
}


void
ngx_http_ag_docket_get_news(ngx_http_ag_docket_command_t *command, int64_t mark,
                            ngx_uint_t count)
{
    static ngx_ag_redis_script_t range = { .source = ag_string("ZRANGEBYSCORE"),
                                           .plain = true };

    ngx_http_ag_docket_init(command, &range, ":decided");
    ngx_http_ag_docket_add_number(command, mark + 1);
    ngx_http_ag_docket_add(command, ag_literal("+inf"));
    ngx_http_ag_docket_add(command, ag_literal("WITHSCORES"));
    ngx_http_ag_docket_add(command, ag_literal("LIMIT"));
    ngx_http_ag_docket_add_number(command, 0);
    ngx_http_ag_docket_add_number(command, (int64_t) count);
}


static ngx_http_ag_approval_status_t
ngx_http_ag_docket_read_status(const redisReply *reply)
{
    ngx_http_ag_approval_status_t status = NGX_HTTP_AG_APPROVAL_PENDING;

    while (status < NGX_HTTP_AG_APPROVAL_UNAVAILABLE
           && !ag_str_equal(ngx_ag_redis_text(reply),
                            ngx_http_ag_approval_statuses[status]))
    {
        status++;
    }

    return status;
}


void
ngx_http_ag_docket_read(const redisReply           *reply,
                        ngx_http_ag_docket_entry_t *entry)
{
    redisReply **member;

    entry->status = NGX_HTTP_AG_APPROVAL_UNAVAILABLE;

    if (reply && reply->type == REDIS_REPLY_STRING) {
        entry->status = ngx_http_ag_docket_read_status(reply);

        if (entry->status < NGX_HTTP_AG_APPROVAL_MISSING) {
            entry->status = NGX_HTTP_AG_APPROVAL_UNAVAILABLE;
        }
    }

    if (reply == NULL || reply->elements != NGX_HTTP_AG_DOCKET_MEMBERS) {
        return;
    }

    member = reply->element;

    if (ngx_http_ag_approval_id_parse(
            ngx_ag_redis_text(member[NGX_HTTP_AG_DOCKET_ID]), &entry->id))
    {
        entry->status =
            ngx_http_ag_docket_read_status(member[NGX_HTTP_AG_DOCKET_STATE]);
        entry->created = member[NGX_HTTP_AG_DOCKET_CREATED]->integer / 1000;
        entry->expires = member[NGX_HTTP_AG_DOCKET_EXPIRES]->integer / 1000;
        entry->left = member[NGX_HTTP_AG_DOCKET_LEFT]->integer;
        entry->decision =
            ngx_ag_redis_text(member[NGX_HTTP_AG_DOCKET_DECISION]);
        entry->mark = member[NGX_HTTP_AG_DOCKET_MARK]->integer;
    }
}


static ag_str_t
ngx_http_ag_docket_context(u_char      buffer[NGX_HTTP_AG_DOCKET_CONTEXT_SIZE],
                           const char *kind,
                           const ngx_http_ag_approval_id_t *id)
{
    u_char *p;

    p = ngx_snprintf(buffer, NGX_HTTP_AG_DOCKET_CONTEXT_SIZE, "approval %s %*s",
                     kind, sizeof(id->text), id->text);

    return ag_str(buffer, p - buffer);
}


ag_str_t
ngx_http_ag_docket_seal(ngx_pool_t *pool, const char *kind,
                        const ngx_http_ag_approval_id_t *id, ag_str_t plain)
{
    u_char *box, buffer[NGX_HTTP_AG_DOCKET_CONTEXT_SIZE];

    box = ngx_pnalloc(pool, plain.len + AG_SEAL_OVERHEAD);
    if (box == NULL) {
        return ag_literal("");
    }

    ag_secret_seal(&ngx_http_ag_fleet.record_keys[0],
                   ngx_http_ag_docket_context(buffer, kind, id), plain, box);

    return ag_str(box, plain.len + AG_SEAL_OVERHEAD);
}


ag_str_t
ngx_http_ag_docket_open(ngx_pool_t *pool, const char *kind,
                        const ngx_http_ag_approval_id_t *id, ag_str_t box)
{
    size_t   i;
    u_char  *plain, buffer[NGX_HTTP_AG_DOCKET_CONTEXT_SIZE];
    ag_str_t context = ngx_http_ag_docket_context(buffer, kind, id);

    plain = box.len > AG_SEAL_OVERHEAD ? ngx_pnalloc(pool, box.len) : NULL;

    for (i = 0; plain && i < ag_countof(ngx_http_ag_fleet.record_keys); i++) {
        if (ag_secret_open(&ngx_http_ag_fleet.record_keys[i], context, box,
                           plain)) {
            return ag_str(plain, box.len - AG_SEAL_OVERHEAD);
        }
    }

    return ag_literal("");
}
