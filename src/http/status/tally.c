/* Counts bots and refusals in the worker's own memory, with no lock. */

#include "http/refusal.h"
#include "http/status/module.h"
#include "http/status/status.h"


/* Names between two filings.  Those of agents cannot crowd the others out. */
#define NGX_HTTP_AG_TALLY_SLOTS      512
#define NGX_HTTP_AG_TALLY_MAX_NAMES  384
#define NGX_HTTP_AG_TALLY_MAX_AGENTS 256

typedef struct {
    uint32_t          count;
    bool              is_agent;
    ag_history_name_t name;
} ngx_http_ag_tally_entry_t;

typedef struct {
    const ngx_http_ag_status_conf_t *conf;

    size_t                    used;
    uint16_t                  slots[NGX_HTTP_AG_TALLY_SLOTS]; /* entry + 1 */
    ngx_http_ag_tally_entry_t entries[NGX_HTTP_AG_TALLY_MAX_NAMES];
} ngx_http_ag_tally_t;


static ngx_http_ag_tally_t *ngx_http_ag_tally;


ngx_int_t
ngx_http_ag_tally_start(ngx_cycle_t                     *cycle,
                        const ngx_http_ag_status_conf_t *conf)
{
    ngx_http_ag_tally = ngx_pcalloc(cycle->pool, sizeof(ngx_http_ag_tally_t));
    if (ngx_http_ag_tally == NULL) {
        return NGX_ERROR;
    }

    ngx_http_ag_tally->conf = conf;

    return NGX_OK;
}


static void
ngx_http_ag_tally_add(const ag_str_t *parts, size_t count, bool is_agent)
{
    size_t                     slot;
    ag_history_name_t          name;
    ngx_http_ag_tally_t       *tally = ngx_http_ag_tally;
    ngx_http_ag_tally_entry_t *entry;

    ag_history_name(&name, parts, count);

    for (slot = ag_history_hash(&name) % NGX_HTTP_AG_TALLY_SLOTS;
         tally->slots[slot]; slot = (slot + 1) % NGX_HTTP_AG_TALLY_SLOTS)
    {
        entry = &tally->entries[tally->slots[slot] - 1];

        if (ag_str_equal(ag_history_name_text(&entry->name),
                         ag_history_name_text(&name)))
        {
            entry->count++;
            return;
        }
    }

    if (tally->used < (is_agent ? NGX_HTTP_AG_TALLY_MAX_AGENTS
                                : NGX_HTTP_AG_TALLY_MAX_NAMES))
    {
        tally->entries[tally->used++] =
            (ngx_http_ag_tally_entry_t){ 1, is_agent, name };
        tally->slots[slot] = (uint16_t) tally->used;
    }
}


void
ngx_http_ag_tally_file(ag_history_t *history)
{
    size_t                     i;
    ngx_http_ag_tally_t       *tally = ngx_http_ag_tally;
    ngx_http_ag_tally_entry_t *entry;

    for (i = 0; i < tally->used; i++) {
        entry = &tally->entries[i];
        ag_history_add(history, &entry->name, entry->count, entry->is_agent);
    }

    tally->used = 0;
    ngx_memzero(tally->slots, sizeof(tally->slots));
}


static void
ngx_http_ag_tally_agent(const ag_subject_t *subject, ag_str_t fate)
{
    const ag_bot_t *bot = subject->bot;

    const ag_str_t parts[] = {
        ag_string("agents"),
        fate,
        ag_class_names[subject->class_id],
        ag_purpose_names[subject->purpose],
        bot ? bot->name : ag_literal(""),
        bot ? bot->operator_name : ag_literal(""),
    };

    ngx_http_ag_tally_add(parts, ag_countof(parts), true);
}


static ag_str_t
ngx_http_ag_tally_variable(ngx_http_request_t *r, ngx_int_t index)
{
    ngx_http_variable_value_t *v = ngx_http_get_flushed_variable(r, index);

    return (v && !v->not_found) ? ag_str(v->data, v->len) : ag_literal("");
}


/* A limit or a lockdown may refuse what a rule has matched too. */
static bool
ngx_http_ag_tally_is_by_rule(ag_str_t code)
{
    size_t i;

    static const ag_str_t beginnings[] = {
        ag_string("denied"),     ag_string("hidden"),
        ag_string("masked"),     ag_string("identity_unchecked"),
        ag_string("challenge_"), ag_string("approval_"),
        ag_string("sandbox_"),
    };

    for (i = 0; i < ag_countof(beginnings); i++) {
        if (ag_str_starts(code, beginnings[i])) {
            return true;
        }
    }

    return false;
}


static void
ngx_http_ag_tally_refusal(ngx_http_ag_request_t *rq, ag_str_t fate)
{
    const ngx_http_ag_status_conf_t *conf = ngx_http_ag_tally->conf;

    const ag_str_t code = ag_cstr(rq->refusal->code);
    const ag_str_t place = ngx_http_ag_tally_variable(rq->r, conf->rule);
    const ag_str_t refusal[] = { ag_string("refusals"), fate, code };
    const ag_str_t rule[] = { ag_string("rules"), fate,
                              ngx_http_ag_tally_variable(rq->r, conf->action),
                              place };

    ngx_http_ag_tally_add(refusal, ag_countof(refusal), false);

    if (place.len && ngx_http_ag_tally_is_by_rule(code)) {
        ngx_http_ag_tally_add(rule, ag_countof(rule), false);
    }
}


/* Not inlined, so that a browser's request pays for no stack frame. */
static __attribute__((noinline)) void
ngx_http_ag_tally_request(ngx_http_ag_request_t *rq)
{
    ag_str_t fate = ag_string("");

    /* A browser begins each sign-in by asking with no token. */
    if (rq->refusal
        && ngx_strcmp(rq->refusal->code, "admin_token_missing") != 0) {
        fate = rq->refused ? ag_literal(NGX_HTTP_AG_FATE_REFUSED)
                           : ag_literal(NGX_HTTP_AG_FATE_DRY_RUN);

        ngx_http_ag_tally_refusal(rq, fate);
    }

    if (rq->judgement && rq->subject.class_id != AG_CLASS_BROWSER) {
        ngx_http_ag_tally_agent(&rq->subject, fate);
    }
}


ngx_int_t
ngx_http_ag_count_traffic(ngx_http_ag_request_t *rq)
{
    if ((rq->subject.class_id != AG_CLASS_BROWSER || rq->refusal)
        && ngx_http_ag_tally)
    {
        ngx_http_ag_tally_request(rq);
    }

    return NGX_OK;
}
