/* The evidence, and the XARF v4 report that carries it. */

#include "cli/report/letter.h"

#include "cli/report/text.h"
#include "core/json_text.h"
#include "core/sha2.h"

#include <sodium.h>
#include <stdlib.h>


#define AG_XARF_VERSION      "4.2.0"
#define AG_XARF_MAX_EVIDENCE 5242880


void
ag_letter_make_id(ag_letter_t *letter)
{
    char *p;

    memcpy(letter->id, "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx",
           sizeof(letter->id));

    for (p = letter->id; *p; p++) {
        if (*p == 'x') {
            *p = "0123456789abcdef"[randombytes_uniform(16)];

        } else if (*p == 'y') {
            *p = "89ab"[randombytes_uniform(4)];
        }
    }
}


/* Frees the value. */
static ag_str_t
ag_letter_dump(json_t *json, const ag_pool_t *pool)
{
    char       *text = ag_command_need(json_dumps(json, JSON_INDENT(2)));
    ag_buffer_t out = ag_buffer_create(pool, strlen(text) + 2);

    ag_buffer_add(&out, ag_cstr(text));
    ag_buffer_add_byte(&out, '\n');

    free(text);
    json_decref(json);

    return ag_buffer_text(&out);
}


ag_str_t
ag_letter_evidence(const ag_letter_t *letter, const ag_pool_t *pool)
{
    const ag_dossier_t *dossier = letter->dossier;

    return ag_letter_dump(
        json_pack("{ss ss sb sI ss sO sO}", "report_id", letter->id, "party",
                  ag_dossier_party(dossier), "proven", dossier->proven,
                  "total_requests", (json_int_t) dossier->requests, "withheld",
                  "Accounts, sessions, credentials, queries, referrers and "
                  "bodies are left out, and * stands for a part of a path that "
                  "may identify a customer.",
                  "signatures_withheld", dossier->withheld, "requests",
                  dossier->listed),
        pool);
}


static json_t *
ag_xarf_evidence(ag_str_t evidence, const ag_pool_t *pool)
{
    char        hex[2 * AG_SHA2_MAX_SIZE + 1];
    uint8_t     bytes[AG_SHA2_MAX_SIZE];
    ag_str_t    hash = ag_sha2_hash(AG_SHA256, evidence, bytes);
    ag_buffer_t payload = ag_buffer_create(pool, 2 * evidence.len);

    /* It is attached to the mail all the same. */
    if (evidence.len > AG_XARF_MAX_EVIDENCE) {
        return json_array();
    }

    ag_json_add_base64(&payload, evidence);

    return json_pack(
        "[{ss ss ss+ sI ss%}]", "content_type", "application/json",
        "description", "The requests, from the site's log", "hash",
        "sha256:", sodium_bin2hex(hex, sizeof(hex), hash.data, hash.len),
        "size", (json_int_t) evidence.len, "payload", payload.data,
        payload.len);
}


static json_t *
ag_xarf_description(const ag_letter_t *letter)
{
    const ag_dossier_t *dossier = letter->dossier;

    if (*letter->note) {
        return json_string(letter->note);
    }

    return json_sprintf(
        "%zu unwanted request%s from %s to %s. %s", dossier->requests,
        ag_report_plural(dossier->requests), ag_dossier_party(dossier),
        ag_report_text(dossier->facts, "host"),
        dossier->proven ? "The sender's identity is proven."
                        : "Nothing is known of the sender but its address.");
}


ag_str_t
ag_letter_xarf(const ag_letter_t *letter, const ag_pool_t *pool)
{
    json_t             *report, *reporter, *first;
    const char         *source;
    const ag_dossier_t *dossier = letter->dossier;
    const json_t       *facts = dossier->facts;

    first = json_array_get(dossier->listed, 0);
    source = ag_report_text(first, "ip");

    reporter = json_pack("{ss ss ss}", "org", letter->organization, "contact",
                         letter->from, "domain", strchr(letter->from, '@') + 1);

    /* clang-format off */
    report = json_pack(
        "{ss ss ss sO so ss sO* ss ss ss ss so ss ss sI sO* sO* so}",
        "xarf_version",      AG_XARF_VERSION,
        "report_id",         letter->id,
        "timestamp",         ag_report_text(facts, "first"),
        "reporter",          reporter,
        "sender",            reporter,
        "source_identifier", *source ? source : ag_dossier_party(dossier),
        "source_port",       json_object_get(first, "port"),
        "category",          "connection",
        "type",              "scraping",
        "protocol",          "tcp",
        "evidence_source",   "traffic_analysis",
        "description",       ag_xarf_description(letter),
        "first_seen",        ag_report_text(facts, "first"),
        "last_seen",         ag_report_text(facts, "last"),
        "total_requests",    (json_int_t) dossier->requests,
        "user_agent",        json_object_get(first, "user_agent"),
        "bot_signature",     json_object_get(facts, "name"),
        "evidence",          ag_xarf_evidence(letter->evidence, pool));
    /* clang-format on */

    return ag_letter_dump(report, pool);
}
