/* The members of a record that tell what the module has found and done. */

#include "core/idempotency_key.h"
#include "core/json_text.h"
#include "http/log/scribe.h"
#include "http/refusal.h"


static void
ngx_http_ag_scribe_sealed(const ngx_http_ag_scribe_t *s, ag_str_t key,
                          ag_str_t plain)
{
    size_t  size = plain.len + AG_SEAL_OVERHEAD;
    u_char *box = plain.len ? ngx_pnalloc(s->r->pool, size) : NULL;

    if (box) {
        ag_secret_seal(&s->lmcf->evidence_key, s->id, plain, box);

        ag_buffer_add(s->out, key);
        ag_json_add_base64(s->out, ag_str(box, size));
        ag_buffer_add(s->out, ag_literal("\","));
    }
}


/* The signed bytes, a line feed, and the signature in base64. */
static void
ngx_http_ag_scribe_signature(const ngx_http_ag_scribe_t *s)
{
    ag_pool_t                 pool = ngx_http_ag_pool(s->r->pool);
    ag_buffer_t               plain;
    const ag_wba_signature_t *signature = s->rq->subject.signature;

    if (signature) {
        plain = ag_buffer_create(&pool, signature->base.len
                                            + 2 * signature->value.len);

        ag_buffer_add(&plain, signature->base);
        ag_buffer_add_byte(&plain, '\n');
        ag_json_add_base64(&plain, signature->value);

        ngx_http_ag_scribe_sealed(s, ag_literal("\"sealed_signature\":\""),
                                  ag_buffer_text(&plain));
    }
}


static void
ngx_http_ag_scribe_identity(const ngx_http_ag_scribe_t *s)
{
    size_t              i, end;
    const ag_subject_t *subject = &s->rq->subject;

    static const ag_str_t keys[] = {
        [NGX_HTTP_AG_LOG_CLASS] = ag_string("\"class\":\""),
        [NGX_HTTP_AG_LOG_REASON] = ag_string("\"reason\":\""),
        [NGX_HTTP_AG_LOG_NAME] = ag_string("\"name\":\""),
        [NGX_HTTP_AG_LOG_OPERATOR] = ag_string("\"operator\":\""),
        [NGX_HTTP_AG_LOG_PURPOSE] = ag_string("\"purpose\":\""),
        [NGX_HTTP_AG_LOG_SIGNATURE] = ag_string("\"signature_status\":\""),
        [NGX_HTTP_AG_LOG_SIGNER] = ag_string("\"signer\":\""),
        [NGX_HTTP_AG_LOG_KEY] = ag_string("\"signer_key\":\""),
        [NGX_HTTP_AG_LOG_ACTION] = ag_string("\"action\":\""),
        [NGX_HTTP_AG_LOG_LIMIT] = ag_string("\"limit\":\""),
        [NGX_HTTP_AG_LOG_IDEMPOTENCY] = ag_string("\"idempotency\":\""),
        [NGX_HTTP_AG_LOG_APPROVAL] = ag_string("\"approval\":\""),
        [NGX_HTTP_AG_LOG_APPROVAL_STATUS] = ag_string("\"approval_status\":\""),
        [NGX_HTTP_AG_LOG_SANDBOX] = ag_string("\"sandbox\":\""),
        [NGX_HTTP_AG_LOG_SANDBOX_PARENT] = ag_string("\"sandbox_parent\":\""),
        [NGX_HTTP_AG_LOG_CHALLENGE] = ag_string("\"challenge\":\""),
        [NGX_HTTP_AG_LOG_PASS_STATUS] = ag_string("\"pass_status\":\""),
        [NGX_HTTP_AG_LOG_PASS] = ag_string("\"pass\":\""),
    };

    /* Without the guard, idempotency alone can have anything to say. */
    i = s->rq->identified ? 0 : NGX_HTTP_AG_LOG_IDEMPOTENCY;
    end = (s->rq->demand || (s->rq->needs & NGX_HTTP_AG_FOR_CHALLENGE))
              ? ag_countof(keys)
              : NGX_HTTP_AG_LOG_APPROVAL;

    for (/* void */; i < end; i++) {
        ag_json_member_string(s->out, keys[i],
                              ngx_http_ag_scribe_variable(s, i));
    }

    /* Never beside a mere claim, lest its owner be blamed for an impostor. */
    if (ag_subject_is_proven(subject)) {
        ag_json_string(s->out, "contact", subject->bot->contact);
        ag_json_string(s->out, "domain", subject->bot->domain);
    }
}


static void
ngx_http_ag_scribe_upstream(const ngx_http_ag_scribe_t *s)
{
    size_t                     mark;
    ngx_uint_t                 i;
    const char                *comma = "";
    ngx_http_upstream_state_t *state;

    if (!s->outcome || s->r->upstream_states == NULL) {
        return;
    }

    ag_buffer_add(s->out, ag_literal("\"upstream\":["));
    state = s->r->upstream_states->elts;

    for (i = 0; i < s->r->upstream_states->nelts; i++) {
        if (state[i].peer == NULL) {
            continue;
        }

        ag_buffer_add(s->out, ag_cstr(comma));
        mark = ag_json_open_key(s->out, ag_literal("{"));

        ag_json_string(s->out, "address", ngx_http_ag_str(*state[i].peer));
        ag_json_number(s->out, "sent", state[i].bytes_sent);

        /* Without a header, the status is nginx's own. */
        if (state[i].header_time != (ngx_msec_t) -1) {
            ag_json_number(s->out, "status", state[i].status);
        }

        if (state[i].response_time != (ngx_msec_t) -1) {
            ag_json_number(s->out, "duration",
                           state[i].response_time * AG_MILLISECOND);
        }

        ag_json_close(s->out, mark);
        s->out->len -= !s->out->failed;
        comma = ",";
    }

    ag_buffer_add(s->out, ag_literal("],"));
}


/* Or a client could hide its path behind what only looks like a secret. */
static void
ngx_http_ag_scribe_resolved_path(const ngx_http_ag_scribe_t *s)
{
    ag_str_t target = s->rq->subject.target, path = s->rq->subject.path;

    if (target.len && !ag_str_equal(ag_str_cut(&target, '?'), path)
        && !ag_redact_is_sensitive(&s->lmcf->redactor, path, s->session))
    {
        ag_json_string(s->out, "resolved_path",
                       ngx_http_ag_clip(path, NGX_HTTP_AG_MAX_URL_PART));
    }
}


void
ngx_http_ag_log_change(const ngx_array_t *change, ag_buffer_t *out)
{
    ag_str_t                     value;
    ngx_uint_t                   i;
    const ag_field_t            *field = change->elts;
    ngx_http_ag_log_main_conf_t *lmcf;

    lmcf =
        ngx_http_cycle_get_module_main_conf(ngx_cycle, ngx_http_ag_log_module);

    for (i = 0; i < change->nelts; i++) {
        ag_buffer_add_byte(out, '"');
        ag_buffer_add(out, field[i].name);
        ag_buffer_add(out, ag_literal("\":\""));

        value = ngx_http_ag_clip(field[i].value, NGX_HTTP_AG_MAX_TEXT);

        if (ag_str_equal(field[i].name, ag_literal("url"))) {
            ag_redact_text(&lmcf->redactor, out, value, ag_literal(""));

        } else {
            ag_json_escape(out, value);
        }

        ag_buffer_add(out, ag_literal("\","));
    }
}


static void
ngx_http_ag_scribe_change(const ngx_http_ag_scribe_t *s)
{
    size_t mark;

    if (s->rq->change) {
        mark = ag_json_open(s->out, "admin");
        ngx_http_ag_log_change(s->rq->change, s->out);
        ag_json_close(s->out, mark);
    }
}


void
ngx_http_ag_scribe_own(const ngx_http_ag_scribe_t *s)
{
    ag_buffer_t                 *out = s->out;
    ag_redact_print_t            print;
    ag_idempotency_key_t         key;
    const ag_redactor_t         *redactor = &s->lmcf->redactor;
    const ngx_http_ag_request_t *rq = s->rq;

    (void) ag_json_open(out, "agent_guard");
    ag_json_number(out, "version", AG_LOG_VERSION);

    ngx_http_ag_scribe_identity(s);
    ngx_http_ag_scribe_resolved_path(s);

    if (rq->refusal) {
        ag_json_member_string(out,
                              rq->refused ? ag_literal("\"refusal\":\"")
                                          : ag_literal("\"dry_refusal\":\""),
                              ag_cstr(rq->refusal->code));
    }

    if (rq->mode == NGX_HTTP_AG_DRY_RUN) {
        ag_buffer_add(out, ag_literal("\"dry_run\":true,"));
    }

    if (s->outcome) {
        ag_buffer_add(out, rq->journal->forwarded
                               ? ag_literal("\"forwarded\":true,")
                               : ag_literal("\"forwarded\":false,"));
    }

    ag_json_string(out, "session",
                   ag_redact_print(redactor, s->session, &print));
    ag_json_string(out, "credential",
                   ag_redact_print(redactor, s->authorization, &print));

    if (s->idempotency_key.len
        && ag_idempotency_key_parse(s->idempotency_key, &key))
    {
        ag_json_string(
            out, "idempotency_key",
            ag_redact_print(redactor, ag_str(key.data, key.len), &print));
    }

    ag_json_string(out, "request_digest", rq->journal->digest);
    ag_json_string(out, "response_digest",
                   ngx_http_ag_log_digest(s->lmcf, rq->response_body, &print));

    ngx_http_ag_scribe_upstream(s);
    ngx_http_ag_scribe_change(s);

    /* The bulky ones stand in a request's first record alone. */
    if (!rq->journal->intent_written) {
        ngx_http_ag_scribe_signature(s);
        ngx_http_ag_scribe_sealed(
            s, ag_literal("\"sealed_body\":\""),
            ngx_http_ag_clip(rq->body, rq->journal->conf->bodies));
    }
}
