/*
 * POST api/outcomes/search: the records of a client's key.  It is no GET, since
 * a URL would take the key and the account into access logs.
 */

#include "core/idempotency_key.h"
#include "http/idempotency/once.h"
#include "http/idempotency/outcomes.h"


typedef struct {
    ngx_http_ag_api_call_t  *call;
    ngx_http_ag_outcome_id_t id;
    ag_str_t                 server;
} ngx_http_ag_probe_t;


static void
ngx_http_ag_search_probed(void *data, const redisReply *reply)
{
    ngx_http_ag_probe_t *probe = data;

    ngx_http_ag_outcome_t outcome;

    if (!ngx_http_ag_outcome_read(&probe->id, reply, &outcome)) {
        return;
    }

    /* An answered record has no note. */
    outcome.note.parts[AG_NOTE_SERVER] = probe->server;

    /* By the record's id, as two server blocks may have one name. */
    if (json_object_setn_new(
            probe->call->data, (const char *) probe->id.text,
            sizeof(probe->id.text),
            ngx_http_ag_outcomes_describe(probe->call, &probe->id, &outcome))
        != 0)
    {
        ngx_http_ag_api_answer(probe->call, 0, NULL);
    }
}


static void
ngx_http_ag_search_probe(ngx_http_ag_api_call_t         *call,
                         const ngx_http_ag_once_space_t *space)
{
    u_char                     name[NGX_HTTP_AG_FLEET_KEY_SIZE];
    ngx_http_ag_probe_t       *probe;
    ngx_http_ag_outcome_call_t c;

    probe = ngx_palloc(call->rq->r->pool, sizeof(ngx_http_ag_probe_t));
    if (probe == NULL) {
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    probe->call = call;
    probe->server = space->server;
    probe->id = ngx_http_ag_outcome_id(
        ngx_http_ag_fleet_key(name, "i1:", ngx_http_ag_once_hash_name(space)));

    ngx_http_ag_outcome_peek(&c, &probe->id);
    c.call.handler = ngx_http_ag_search_probed;
    c.call.data = probe;

    ngx_http_ag_api_ask(call, true, &c.call);
}


static void
ngx_http_ag_search_answer(ngx_http_ag_api_call_t *call)
{
    json_t     *outcome, *outcomes = json_array();
    const char *id, *warning = NULL;

    json_object_foreach(call->data, id, outcome)
    {
        if (json_array_append(outcomes, outcome) != 0) {
            ngx_http_ag_api_answer(call, 0, NULL);
        }
    }

    if (json_array_size(outcomes) == 0) {
        warning = "This does not prove that nothing has run. A key is found "
                  "only with its own account, sandbox and server, and only "
                  "until it expires.";
    }

    ngx_http_ag_api_answer(call, NGX_HTTP_OK,
                           json_pack("{so sI ss*}", "outcomes", outcomes,
                                     "total",
                                     (json_int_t) json_object_size(call->data),
                                     "warning", warning));
}


static void
ngx_http_ag_search_free(void *data)
{
    json_decref(data);
}


/* Without a server, it looks under the first name of each that nginx has. */
static void
ngx_http_ag_search_servers(ngx_http_ag_api_call_t   *call,
                           ngx_http_ag_once_space_t *space)
{
    u_char                    *name;
    ngx_uint_t                 i;
    ngx_http_request_t        *r = call->rq->r;
    ngx_http_core_srv_conf_t **servers;
    ngx_http_core_main_conf_t *cmcf;

    if (space->server.len) {
        name = ngx_pnalloc(r->pool, space->server.len);
        if (name == NULL) {
            ngx_http_ag_api_answer(call, 0, NULL);
            return;
        }

        ngx_strlow(name, (u_char *) space->server.data, space->server.len);
        space->server.data = name;

        ngx_http_ag_search_probe(call, space);
        return;
    }

    cmcf = ngx_http_get_module_main_conf(r, ngx_http_core_module);
    servers = cmcf->servers.elts;

    for (i = 0; i < cmcf->servers.nelts && call->status == 0; i++) {
        space->server = ngx_http_ag_str(servers[i]->server_name);
        ngx_http_ag_search_probe(call, space);
    }
}


void
ngx_http_ag_outcomes_search(ngx_http_ag_api_call_t *call)
{
    ag_pool_t                pool = ngx_http_ag_pool(call->rq->r->pool);
    ag_idempotency_key_t     parsed;
    ngx_http_ag_once_space_t space = { .server = ag_string(""),
                                       .owner = ag_string(""),
                                       .key = ag_string("") };

    if (!ngx_http_ag_api_text(call, "key", &space.key)
        || !ngx_http_ag_api_text(call, "server", &space.server)
        || !ngx_http_ag_api_text(call, "account", &space.owner)
        || !ngx_http_ag_api_text(call, "sandbox", &space.sandbox))
    {
        return;
    }

    if (space.key.len == 0) {
        ngx_http_ag_api_reject(call, "Give the \"key\" to search for.");
        return;
    }

    if (ag_idempotency_key_parse(space.key, &parsed)) {
        space.key = ag_str(parsed.data, parsed.len);
    }

    call->data = json_object();

    if (call->data == NULL
        || !ag_pool_defer(&pool, ngx_http_ag_search_free, call->data))
    {
        json_decref(call->data);
        ngx_http_ag_api_answer(call, 0, NULL);
        return;
    }

    call->then = ngx_http_ag_search_answer;

    ngx_http_ag_search_servers(call, &space);
}
