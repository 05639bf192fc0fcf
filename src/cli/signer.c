#include "cli/signer.h"

#include "core/ascii.h"
#include "core/sf_write.h"
#include "core/signature_agent.h"
#include "core/signer_url.h"
#include "core/web_bot_auth.h"

#include <sodium.h>


#define AG_SIGNER_NONCE_BYTES 64
#define AG_SIGNER_USUAL_SIZE  512

/* The inner list of a Signature-Input, as it is being written. */
typedef struct {
    ag_buffer_t text;
    ag_str_t    names[AG_COMPONENTS_MAX];
    size_t      count; /* may pass the limit, which the verifier then reports */
} ag_cover_t;


static bool
ag_cover_has(const ag_cover_t *cover, ag_str_t name)
{
    size_t i;

    for (i = 0; i < cover->count && i < AG_COMPONENTS_MAX; i++) {
        if (ag_str_equal(cover->names[i], name)) {
            return true;
        }
    }

    return false;
}


static void
ag_cover_add(ag_cover_t *cover, ag_str_t name)
{
    if (cover->count != 0) {
        ag_buffer_add_byte(&cover->text, ' ');
    }

    if (cover->count < AG_COMPONENTS_MAX) {
        cover->names[cover->count] = name;
    }

    cover->count++;
    ag_sf_write_string(&cover->text, name);
}


/* True when it was not there yet. */
static bool
ag_cover_ensure(ag_cover_t *cover, ag_str_t name)
{
    if (ag_cover_has(cover, name)) {
        return false;
    }

    ag_cover_add(cover, name);

    return true;
}


static void
ag_cover_add_listed(ag_cover_t *cover, const ag_draft_t *draft, ag_str_t list)
{
    ag_str_t params;

    while (list.len) {
        params = ag_ascii_trim(ag_str_cut(&list, ','));

        ag_cover_add(cover, ag_draft_lower(draft, ag_str_cut(&params, ';')));

        if (params.len) {
            ag_buffer_add_byte(&cover->text, ';');
            ag_buffer_add(&cover->text, params);
        }
    }
}


static void
ag_cover_add_defaults(ag_cover_t *cover, const ag_message_t *message)
{
    size_t i;

    ag_cover_add(cover, ag_literal("@authority"));
    ag_cover_add(cover, ag_literal("@method"));
    ag_cover_add(cover, ag_literal("@path"));

    if (memchr(message->target.data, '?', message->target.len)) {
        ag_cover_add(cover, ag_literal("@query"));
    }

    for (i = 0; i < message->nfields; i++) {
        if (!ag_str_equal(message->fields[i].name, ag_literal("host"))) {
            ag_cover_ensure(cover, message->fields[i].name);
        }
    }
}


/* A field's value up to its one member's "=". */
static ag_buffer_t
ag_signer_start_member(const ag_draft_t *draft, ag_str_t key)
{
    ag_buffer_t out;

    out = ag_buffer_create(draft->pool, AG_SIGNER_USUAL_SIZE);

    if (key.len) {
        ag_buffer_add(&out, key);
        ag_buffer_add_byte(&out, '=');
    }

    return out;
}


static ag_str_t
ag_signer_bytes_member(const ag_draft_t *draft, ag_str_t key, ag_str_t bytes)
{
    ag_buffer_t out;

    out = ag_signer_start_member(draft, key);
    ag_sf_write_bytes(&out, bytes);

    return ag_buffer_text(&out);
}


static void
ag_signer_write_string(ag_buffer_t *out, const char *prefix, ag_str_t value)
{
    ag_buffer_add(out, ag_cstr(prefix));
    ag_sf_write_string(out, value);
}


static void
ag_signer_write_params(const ag_signer_t *signer, ag_buffer_t *out)
{
    char            nonce[2 * AG_SIGNER_NONCE_BYTES];
    uint8_t         bytes[AG_SIGNER_NONCE_BYTES];
    const ag_key_t *key = &signer->secret->key;

    ag_buffer_add(out, ag_literal(";created="));
    ag_sf_write_integer(out, signer->created);

    ag_buffer_add(out, ag_literal(";expires="));
    ag_sf_write_integer(out, signer->expires);

    ag_signer_write_string(
        out, ";keyid=", ag_str(key->thumbprint, AG_KEY_THUMBPRINT_LEN));
    ag_signer_write_string(
        out, ";alg=", ag_algorithm_info(ag_key_algorithm(key))->name);

    if (signer->nonce) {
        randombytes_buf(bytes, sizeof(bytes));
        sodium_bin2base64(nonce, sizeof(nonce), bytes, sizeof(bytes),
                          sodium_base64_VARIANT_ORIGINAL);

        ag_signer_write_string(out, ";nonce=", ag_cstr(nonce));
    }

    ag_signer_write_string(out, ";tag=", ag_literal(AG_WBA_TAG));
}


static ag_str_t
ag_signer_input(const ag_signer_t *signer, const ag_draft_t *draft)
{
    ag_cover_t cover = { .text = ag_signer_start_member(draft, signer->label) };

    ag_buffer_add_byte(&cover.text, '(');

    if (signer->cover.data != NULL) {
        ag_cover_add_listed(&cover, draft, signer->cover);

    } else {
        ag_cover_add_defaults(&cover, &draft->message);
    }

    if (!ag_cover_has(&cover, ag_literal("@target-uri"))) {
        ag_cover_ensure(&cover, ag_literal("@authority"));
    }

    if (signer->body != NULL) {
        ag_cover_ensure(&cover, ag_literal("content-digest"));
    }

    if (ag_cover_ensure(&cover, ag_literal(AG_SIGNATURE_AGENT))
        && signer->agent_form == AG_AGENT_MEMBER)
    {
        ag_signer_write_string(&cover.text, ";key=", signer->label);
    }

    ag_buffer_add_byte(&cover.text, ')');
    ag_signer_write_params(signer, &cover.text);

    return ag_buffer_text(&cover.text);
}


static ag_str_t
ag_signer_agent(const ag_signer_t *signer, const ag_draft_t *draft)
{
    ag_buffer_t out;

    out = ag_signer_start_member(draft, signer->agent_form == AG_AGENT_STRING
                                            ? ag_literal("")
                                            : signer->label);
    ag_sf_write_string(&out, signer->agent);

    return ag_buffer_text(&out);
}


static bool
ag_signer_add_digest(ag_draft_t *draft, ag_str_t body, ag_error_t *error)
{
    uint8_t  buffer[AG_SHA2_MAX_SIZE];
    ag_str_t hash;

    hash = ag_sha2_hash(AG_SHA256, body, buffer);
    if (hash.len == 0) {
        return ag_error_set(error, "OpenSSL could not hash the body");
    }

    return ag_draft_add(
        draft, ag_literal("Content-Digest"),
        ag_signer_bytes_member(draft, ag_literal("sha-256"), hash), error);
}


static bool
ag_signer_check(const ag_signer_t *signer, const ag_message_t *message,
                ag_error_t *error)
{
    size_t          i;
    ag_str_t        name, label = signer->label;
    ag_signer_url_t url;

    if (label.len == 0 || !ag_ascii_is(label.data[0], AG_ASCII_LETTER)
        || !ag_ascii_all(label, AG_ASCII_SF_KEY))
    {
        return ag_error_set(error, "a label is a lower-case letter, and then "
                                   "such letters, digits and \"_-.*\"");
    }

    if (!ag_signer_url_parse(signer->agent, false, &url)) {
        return ag_error_set(error,
                            "the agent \"%.*s\" is no URL like "
                            "https://agent.example",
                            (int) signer->agent.len, signer->agent.data);
    }

    for (i = 0; i < message->nfields; i++) {
        name = message->fields[i].name;

        if (ag_str_equal(name, ag_literal("signature"))
            || ag_str_equal(name, ag_literal("signature-input"))
            || ag_str_equal(name, ag_literal(AG_SIGNATURE_AGENT))
            || (signer->body
                && ag_str_equal(name, ag_literal("content-digest"))))
        {
            return ag_error_set(error, "signing writes \"%.*s\"; leave it out",
                                (int) name.len, name.data);
        }
    }

    return true;
}


/* The verifier reads the draft, and so gives the very base that it expects. */
static bool
ag_signer_read(const ag_signer_t *signer, const ag_draft_t *draft,
               ag_str_t *base, ag_reason_t *fault)
{
    ag_wba_clock_t      clock = { .now = signer->created };
    ag_wba_signatures_t read;

    if (!ag_wba_read(draft->pool, &draft->message, &clock, &read)) {
        return false;
    }

    *fault =
        read.count == 1 ? read.items[0].fault : AG_REASON_SIGNATURE_MALFORMED;

    if (!*fault) {
        *base = read.items[0].base;
    }

    return true;
}


/* The first listed component that fails alone, if any.  Spoils the draft. */
static ag_str_t
ag_signer_find_culprit(ag_signer_t signer, ag_draft_t *draft, ag_reason_t fault)
{
    ag_str_t    rest, base;
    ag_reason_t alone;

    for (rest = signer.cover; rest.len; /* void */) {
        signer.cover = ag_ascii_trim(ag_str_cut(&rest, ','));

        /* Signature-Input is the last field but one. */
        draft->fields[draft->message.nfields - 2].value =
            ag_signer_input(&signer, draft);

        if (ag_signer_read(&signer, draft, &base, &alone) && alone == fault) {
            return signer.cover;
        }
    }

    return ag_literal("");
}


static bool
ag_signer_read_base(const ag_signer_t *signer, ag_draft_t *draft,
                    ag_str_t *base, ag_error_t *error)
{
    ag_str_t    code, culprit;
    ag_reason_t fault;

    if (!ag_signer_read(signer, draft, base, &fault)) {
        return ag_error_set(error, "no memory");
    }

    if (!fault) {
        return true;
    }

    code = ag_reason_code(fault);
    culprit = ag_signer_find_culprit(*signer, draft, fault);

    return ag_error_set(error,
                        "a verifier would answer %.*s%s%.*s: each covered "
                        "component must be known, listed once, and there in "
                        "ASCII (a field needs its --header)",
                        (int) code.len, code.data, culprit.len ? " for " : "",
                        (int) culprit.len, culprit.data);
}


bool
ag_signer_sign(const ag_signer_t *signer, ag_draft_t *draft, ag_error_t *error)
{
    uint8_t  buffer[AG_KEY_MAX_SIZE];
    ag_str_t input, base = { 0 }, value = ag_string("");

    if (!ag_signer_check(signer, &draft->message, error)) {
        return false;
    }

    input = ag_signer_input(signer, draft);

    if ((signer->body && !ag_signer_add_digest(draft, *signer->body, error))
        || !ag_draft_add(draft, ag_literal("Signature-Agent"),
                         ag_signer_agent(signer, draft), error)
        || !ag_draft_add(draft, ag_literal("Signature-Input"), input, error)
        || !ag_draft_add(draft, ag_literal("Signature"),
                         ag_signer_bytes_member(draft, signer->label, value),
                         error)
        || !ag_signer_read_base(signer, draft, &base, error))
    {
        return false;
    }

    value = ag_private_key_sign(signer->secret, base, buffer);
    if (value.len == 0) {
        return ag_error_set(error, "the key's \"d\" is damaged, or does not "
                                   "belong to its public half");
    }

    draft->fields[draft->message.nfields - 1].value =
        ag_signer_bytes_member(draft, signer->label, value);

    return true;
}
