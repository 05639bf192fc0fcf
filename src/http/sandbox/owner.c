#include "http/sandbox/owner.h"
#include "http/caller.h"


/* Empty unless a signature or an address has shown it. */
static ag_str_t
ngx_http_ag_sandbox_agent(const ag_subject_t *subject)
{
    if (ag_subject_is_proven(subject)) {
        return subject->bot->name;
    }

    return subject->class_id == AG_CLASS_UNLISTED ? subject->signature->agent
                                                  : ag_literal("");
}


ngx_int_t
ngx_http_ag_sandbox_owner(ngx_http_ag_request_t *rq, const ag_secret_t *secret,
                          ngx_http_ag_sandbox_owner_t *owner)
{
    uint64_t                  network = 0;
    ag_str_t                  session, claim, address;
    ag_address_t              peer;
    ag_table_key_t            seed;
    ngx_http_core_srv_conf_t *cscf;

    if (ngx_http_ag_caller_get(rq, NGX_HTTP_AG_ACCOUNT, &owner->account)
            != NGX_OK
        || ngx_http_ag_caller_get(rq, NGX_HTTP_AG_SESSION, &session) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (ag_address_from_sockaddr(rq->r->connection->sockaddr, &peer)) {
        network = ag_address_network(peer);
    }

    owner->agent = ngx_http_ag_sandbox_agent(&rq->subject);

    cscf = ngx_http_get_module_srv_conf(rq->r, ngx_http_core_module);
    claim = rq->subject.bot ? rq->subject.bot->name : ag_literal("");
    address = ag_str(&network, sizeof(network));

    const ag_str_t none = ag_string("");

    /* Each kind has its own place, so that no claim can pass for a proof. */
    const ag_str_t id[] = {
        ag_string("sandbox"),
        ngx_http_ag_str(cscf->server_name),
        rq->demand->sandbox,
        owner->agent,
        owner->agent.len ? none : claim,
        owner->account,
        owner->account.len ? none : session,
        (owner->agent.len || owner->account.len || session.len) ? none
                                                                : address,
    };

    /* A session is the client's to invent. */
    const ag_str_t client[] = {
        ag_string("sandbox client"),
        ngx_http_ag_str(cscf->server_name),
        owner->account,
        owner->account.len ? none : address,
    };

    ngx_memcpy(&seed, secret->bytes, sizeof(seed));

    owner->id = ag_table_key_extend(seed, id, ag_countof(id));
    owner->client = ag_table_key_extend(seed, client, ag_countof(client));

    return NGX_OK;
}
