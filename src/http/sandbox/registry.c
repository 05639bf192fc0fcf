#include "http/sandbox/registry.h"


/* Of an agent or an account, which are kept only to be shown. */
#define NGX_HTTP_AG_MAX_LABEL_PART 255

static const u_char ngx_http_ag_registry_lua[] = {
#include "http/sandbox/registry.lua.inc"
};

static ngx_ag_redis_script_t ngx_http_ag_registry_script =
    ngx_http_ag_script(ngx_http_ag_registry_lua);


ngx_ag_redis_call_t
ngx_http_ag_registry_call(ngx_http_ag_registry_room_t *room,
                          const ag_str_t *args, size_t nargs)
{
    size_t i;

    /* The braces put them in one slot of a Cluster. */
    static const ag_str_t keys[NGX_HTTP_AG_REGISTRY_KEYS] = {
        ag_string("{sandboxes}"),
        ag_string("{sandboxes}live"),
        ag_string("{sandboxes}deleted"),
    };

    for (i = 0; i < ag_countof(keys); i++) {
        room->words[i] =
            ngx_http_ag_fleet_plain_key(room->keys[i], "s1:", keys[i]);
    }

    ngx_memcpy(&room->words[i], args, nargs * sizeof(ag_str_t));

    return (ngx_ag_redis_call_t){ .script = &ngx_http_ag_registry_script,
                                  .words = room->words,
                                  .nwords = ag_countof(keys) + nargs,
                                  .nkeys = ag_countof(keys) };
}


static ag_secret_t
ngx_http_ag_registry_key(void)
{
    return ag_secret_derive(&ngx_http_ag_fleet.names,
                            ag_literal("sandbox labels"));
}


/* A label is the agent, a line feed and the account. */
ag_str_t
ngx_http_ag_registry_seal(ngx_pool_t                        *pool,
                          const ngx_http_ag_sandbox_owner_t *owner)
{
    size_t      len;
    u_char     *box, text[2 * NGX_HTTP_AG_MAX_LABEL_PART + 1];
    ag_str_t    agent = owner->agent, account = owner->account;
    ag_secret_t key = ngx_http_ag_registry_key();

    agent.len = ngx_min(agent.len, NGX_HTTP_AG_MAX_LABEL_PART);
    account.len = ngx_min(account.len, NGX_HTTP_AG_MAX_LABEL_PART);

    len = ngx_sprintf(text, "%*s\n%*s", ngx_http_ag_fmt(agent),
                      ngx_http_ag_fmt(account))
          - text;

    box = ngx_pnalloc(pool, len + AG_SEAL_OVERHEAD);
    if (box == NULL) {
        return ag_literal("");
    }

    ag_secret_seal(&key, ag_literal(""), ag_str(text, len), box);

    return ag_str(box, len + AG_SEAL_OVERHEAD);
}


void
ngx_http_ag_registry_open(ngx_pool_t *pool, ag_str_t label,
                          ngx_http_ag_sandbox_owner_t *owner)
{
    u_char     *text = ngx_pnalloc(pool, label.len);
    ag_secret_t key = ngx_http_ag_registry_key();

    owner->account = (text && ag_secret_open(&key, ag_literal(""), label, text))
                         ? ag_str(text, label.len - AG_SEAL_OVERHEAD)
                         : ag_literal("");
    owner->agent = ag_str_cut(&owner->account, '\n');
}
