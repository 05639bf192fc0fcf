#include "cli/log/audit.h"

#include <openssl/evp.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>


#define AG_AUDIT_MAX_FINDINGS 100
#define AG_AUDIT_MAX_CHAINS   200000


void
ag_audit_start(ag_audit_t *audit)
{
    audit->findings = ag_command_need(json_array());
    audit->hasher = ag_command_need(EVP_MD_CTX_new());
    audit->chains = ag_command_need(
        calloc(AG_AUDIT_MAX_CHAINS, sizeof(ag_audit_chain_t *)));
}


void
ag_audit_free(ag_audit_t *audit)
{
    json_decref(audit->findings);
    EVP_MD_CTX_free(audit->hasher);
    tdestroy(audit->tree, free);
    free(audit->chains);
}


void
ag_audit_find(ag_audit_t *audit, const ag_log_place_t *place,
              const char *format, ...)
{
    json_t *cause;
    va_list args;

    if (audit->nfindings++ >= AG_AUDIT_MAX_FINDINGS) {
        return;
    }

    va_start(args, format);
    cause = json_vsprintf(format, args);
    va_end(args);

    json_array_append_new(
        audit->findings,
        ag_command_need(json_pack("{ss sI so}", "file", place->file, "line",
                                  (json_int_t) place->line, "cause", cause)));
}


int
ag_audit_chain_compare(const void *one, const void *other)
{
    const ag_log_link_t *a = one, *b = other;
    int order = memcmp(a->series, b->series, AG_LOG_SERIES_LEN);

    return order ? order : (a->number > b->number) - (a->number < b->number);
}


ag_audit_chain_t *
ag_audit_chain(ag_audit_t *audit, const uint8_t *series, uint64_t number,
               const ag_log_place_t *place)
{
    ag_log_link_t     link = { .number = number };
    ag_audit_chain_t *chain, **node;

    memcpy(link.series, series, AG_LOG_SERIES_LEN);

    node = tfind(&link, &audit->tree, ag_audit_chain_compare);
    if (node) {
        return *node;
    }

    if (audit->nchains == AG_AUDIT_MAX_CHAINS) {
        ag_audit_find(audit, place,
                      "over %d chains; verify fewer files at once",
                      AG_AUDIT_MAX_CHAINS);
        return NULL;
    }

    chain = ag_command_need(calloc(1, sizeof(ag_audit_chain_t)));
    chain->link = link;
    audit->chains[audit->nchains++] = chain;

    return *(ag_audit_chain_t **) ag_command_need(
        tsearch(chain, &audit->tree, ag_audit_chain_compare));
}


bool
ag_audit_witness(ag_audit_t *audit, ag_str_t text, const ag_log_place_t *place)
{
    size_t            i;
    ag_log_line_t     line;
    ag_audit_chain_t *chain;

    if (!ag_log_line_parse(text, &line) || line.signature.len == 0) {
        return false;
    }

    chain = ag_audit_chain(audit, line.link.series, line.link.number, place);

    if (chain && chain->witnessed.seq) {
        ag_audit_find(audit, place,
                      "the chain is there twice; verify with each copy of the "
                      "witness in turn");

    } else if (chain) {
        (void) ag_str_cut(&text, ' ');

        chain->witnessed = line.link;
        chain->witnessed_at = *place;
        chain->witnessed_file = ag_scan_number(ag_str_cut(&text, ' '));

        for (i = 0; i < audit->nkeys; i++) {
            chain->witness_is_sound |=
                ag_log_line_is_signed_by(&line, &audit->keys[i]);
        }
    }

    return true;
}


static void
ag_audit_others(ag_audit_t *audit, const ag_log_record_t *seal)
{
    size_t            i;
    json_t           *others, *other;
    json_int_t        number, seq;
    const char       *state;
    ag_audit_chain_t *chain;

    others = ag_log_record_array(seal, AG_FIELD_OTHERS);

    for (i = 0; (other = json_array_get(others, i)); i++) {
        if (json_unpack(other, "[IIs]", &number, &seq, &state) != 0) {
            continue;
        }

        chain = ag_audit_chain(audit, seal->line.link.series, (uint64_t) number,
                               &seal->place);
        if (chain == NULL) {
            break;
        }

        chain->dead |= (strcmp(state, "dead") == 0);

        if ((uint64_t) seq > chain->named_seq) {
            chain->named_seq = (uint64_t) seq;
            chain->named_at = seal->place;
        }
    }

    json_decref(others);
}


/* A chain keeps the key that opened it, so no other machine can continue it. */
static bool
ag_audit_is_signed(ag_audit_t *audit, ag_audit_chain_t *chain,
                   const ag_log_record_t *seal)
{
    size_t   i;
    ag_str_t id = seal->fields[AG_FIELD_KEY];

    for (i = 0; chain->key == NULL && i < audit->nkeys; i++) {
        if (ag_str_equal(id, ag_cstr(audit->keys[i].id))) {
            chain->key = &audit->keys[i];
        }
    }

    if (chain->key == NULL) {
        if (!chain->foreign) {
            ag_audit_find(
                audit, &seal->place,
                "the chain is sealed by the key %.*s, which no --pub has",
                ag_log_fmt(id));
        }

        chain->foreign = true;
        return false;
    }

    if (!ag_log_line_is_signed_by(&seal->line, chain->key)) {
        ag_audit_find(audit, &seal->place,
                      "the seal's signature is wrong: it, or the chain before "
                      "it, has been forged");
        return false;
    }

    return true;
}


static void
ag_audit_seal(ag_audit_t *audit, ag_audit_chain_t *chain, ag_str_t text,
              bool intact)
{
    uint64_t        lost;
    ag_log_record_t seal = { .place = chain->place };

    chain->closed = (ag_log_peek_kind(text) == AG_LOG_CLOSE);
    chain->unsealed = 0;

    if (!intact) {
        return;
    }

    if (!ag_log_record_parse(text, &seal)) {
        ag_audit_find(audit, &seal.place, "%s", ag_log_record_fault(text));
        return;
    }

    if (!ag_audit_is_signed(audit, chain, &seal)) {
        return;
    }

    chain->file = ag_scan_number(seal.fields[AG_FIELD_FILE]);
    lost = ag_scan_number(seal.fields[AG_FIELD_LOST]);

    if (lost) {
        ag_audit_find(audit, &seal.place,
                      "nginx could not write %" PRIu64
                      " of its records before this seal",
                      lost);
    }

    ag_audit_others(audit, &seal);
}


/* Whether the line is the chain's next, as it was written. */
static bool
ag_audit_follows(ag_audit_t *audit, const ag_audit_chain_t *chain,
                 const ag_log_line_t *line, const ag_log_place_t *place)
{
    if (line->link.seq > chain->link.seq + 1) {
        ag_audit_find(
            audit, place,
            "chain " AG_CHAIN " lacks %" PRIu64 " of its lines before this one",
            ag_chain_fmt(chain), line->link.seq - chain->link.seq - 1);
        return false;
    }

    if (!ag_log_line_follows(audit->hasher, line,
                             chain->link.seq ? chain->link.hash : NULL))
    {
        ag_audit_find(audit, place, "the line has been altered");
        return false;
    }

    if (line->link.seq == chain->witnessed.seq
        && memcmp(line->link.hash, chain->witnessed.hash, AG_LOG_HASH_LEN) != 0)
    {
        ag_audit_find(audit, place,
                      "the witness has another seal here: the chain has been "
                      "written anew");
    }

    return true;
}


static void
ag_audit_link(ag_audit_t *audit, ag_str_t text, const ag_log_line_t *line,
              const ag_log_place_t *place)
{
    bool              intact, seals;
    ag_audit_chain_t *chain;

    chain = ag_audit_chain(audit, line->link.series, line->link.number, place);
    if (chain == NULL) {
        return;
    }

    if (line->link.seq <= chain->link.seq || chain->closed) {
        ag_audit_find(audit, place,
                      "the line is repeated, or out of its place");
        return;
    }

    /* The chain goes on from this line either way: one change, one finding. */
    intact = ag_audit_follows(audit, chain, line, place);

    audit->present += (chain->link.seq == 0);
    chain->link = line->link;
    chain->place = *place;

    seals = (line->link.seq == 1 || ag_log_peek_kind(text) >= AG_LOG_SEAL);

    if (intact && seals != (line->signature.len != 0)) {
        ag_audit_find(audit, place, "the line has %s a signature",
                      seals ? "lost" : "been given");
        intact = false;
    }

    if (seals) {
        ag_audit_seal(audit, chain, text, intact);

    } else {
        audit->records++;
        chain->unsealed++;
    }
}


static bool
ag_audit_is_being_written(const ag_audit_t *audit, const ag_log_input_t *input)
{
    size_t         i;
    const ag_str_t start = ag_string(AG_LOG_LINE_START);

    if (!audit->live || !input->unfinished
        || !(ag_str_starts(input->text, start)
             || ag_str_starts(start, input->text)))
    {
        return false;
    }

    for (i = 0; i < audit->nchains; i++) {
        if (audit->chains[i]->place.file == input->place.file
            && !audit->chains[i]->closed)
        {
            return true;
        }
    }

    return false;
}


void
ag_audit_line(ag_audit_t *audit, const ag_log_input_t *input)
{
    size_t        fragment;
    ag_str_t      text = input->text;
    ag_log_line_t line;

    if (!ag_str_starts(text, ag_literal(AG_LOG_LINE_START))
        || !ag_log_line_parse(text, &line))
    {
        if (!ag_audit_is_being_written(audit, input)) {
            ag_audit_find(audit, &input->place, "%s",
                          ag_log_record_fault(text));
        }

        return;
    }

    /* After a crash, the next worker's first seal may follow a torn line. */
    fragment = line.signature.len ? ag_log_peek_fragment(text) : 0;

    if (fragment) {
        ag_audit_find(audit, &input->place, "%s",
                      ag_log_record_fault(ag_str(text.data, fragment)));

        text = ag_str_skip(text, fragment);
    }

    if (fragment == 0 || ag_log_line_parse(text, &line)) {
        ag_audit_link(audit, text, &line, &input->place);
    }
}
