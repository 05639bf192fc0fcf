/* agent-guard sign */

#include "cli/command.h"
#include "cli/signer.h"

#include "core/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>


#define AG_SIGN_MAX_BODY     ((size_t) 1024 * 1024 * 1024)
#define AG_SIGN_MAX_LIFETIME (366L * 24 * 60 * 60)

enum {
    AG_SIGN_KEY = 0,
    AG_SIGN_AGENT,
    AG_SIGN_METHOD,
    AG_SIGN_HEADER,
    AG_SIGN_BODY,
    AG_SIGN_COVER,
    AG_SIGN_EXPIRES,
    AG_SIGN_NO_NONCE,
    AG_SIGN_LABEL,
    AG_SIGN_KEYED_AGENT,
    AG_SIGN_LEGACY_AGENT
};

/* clang-format off */
static const ag_option_t ag_sign_options[] = {
    [AG_SIGN_KEY] = { "key", "FILE",
        .help = "the private key, from keygen", .required = true },
    [AG_SIGN_AGENT] = { "agent", "URL",
        .help = "the signer, which serves the public key", .required = true },
    [AG_SIGN_METHOD] = { "method", "METHOD",
        .help = "the method (default: GET, or POST with a body)" },
    [AG_SIGN_HEADER] = { "header", "'NAME: VALUE'",
        .help = "a header to print and cover; may repeat", .repeats = true },
    [AG_SIGN_BODY] = { "body", "FILE",
        .help = "the body, to be covered through Content-Digest" },
    [AG_SIGN_COVER] = { "cover", "LIST",
        .help = "what to cover instead, such as @target-uri,accept" },
    [AG_SIGN_EXPIRES] = { "expires", "SECONDS",
        .help = "how long the signature lasts (default: 300)" },
    [AG_SIGN_NO_NONCE] = { "no-nonce",
        .help = "leave the nonce out, so that it can be used again" },
    [AG_SIGN_LABEL] = { "label", "LABEL",
        .help = "the signature's label (default: sig1)" },
    [AG_SIGN_KEYED_AGENT] = { "keyed-agent",
        .help = "cover Signature-Agent by \";key\", not as a whole" },
    [AG_SIGN_LEGACY_AGENT] = { "legacy-agent",
        .help = "send Signature-Agent as a string, not a dictionary" },
};
/* clang-format on */


static bool
ag_sign_read_settings(const ag_call_t *call, ag_signer_t *signer,
                      ag_error_t *error)
{
    char *end;
    long  lifetime;

    lifetime = strtol(ag_call_option(call, AG_SIGN_EXPIRES, "300"), &end, 10);

    if (*end != '\0' || lifetime < 1 || lifetime > AG_SIGN_MAX_LIFETIME) {
        return ag_error_set(error, "--expires takes seconds, from 1 to %ld",
                            AG_SIGN_MAX_LIFETIME);
    }

    signer->created = time(NULL);
    signer->expires = signer->created + lifetime;
    signer->label = ag_cstr(ag_call_option(call, AG_SIGN_LABEL, "sig1"));
    signer->agent = ag_cstr(ag_call_option(call, AG_SIGN_AGENT, ""));
    signer->nonce = !ag_call_has(call, AG_SIGN_NO_NONCE);

    if (ag_call_has(call, AG_SIGN_COVER)) {
        signer->cover = ag_cstr(ag_call_option(call, AG_SIGN_COVER, ""));
    }

    if (ag_call_has(call, AG_SIGN_KEYED_AGENT)) {
        signer->agent_form = AG_AGENT_MEMBER;

        return !ag_call_has(call, AG_SIGN_LEGACY_AGENT)
               || ag_error_set(error, "choose --keyed-agent or --legacy-agent");
    }

    if (ag_call_has(call, AG_SIGN_LEGACY_AGENT)) {
        signer->agent_form = AG_AGENT_STRING;
    }

    return true;
}


static bool
ag_sign_read_request(const ag_call_t *call, ag_draft_t *draft,
                     ag_error_t *error)
{
    size_t                i;
    const char           *method;
    const ag_arguments_t *headers = &call->options[AG_SIGN_HEADER];

    method = ag_call_option(call, AG_SIGN_METHOD,
                            ag_call_has(call, AG_SIGN_BODY) ? "POST" : "GET");

    if (!ag_draft_init(draft, call->pool, method, call->operands.items[0],
                       error)) {
        return false;
    }

    for (i = 0; i < headers->count; i++) {
        if (!ag_draft_add_line(draft, headers->items[i], error)) {
            return false;
        }
    }

    return true;
}


static bool
ag_sign_draft(const ag_call_t *call, ag_draft_t *draft, ag_error_t *error)
{
    bool             good;
    ag_file_t        body = { 0 };
    const char      *body_path;
    ag_private_key_t secret;
    ag_signer_t      signer = { .secret = &secret };

    if (!ag_sign_read_request(call, draft, error)
        || !ag_sign_read_settings(call, &signer, error)
        || !ag_private_key_load(ag_call_option(call, AG_SIGN_KEY, ""), &secret,
                                error))
    {
        return false;
    }

    body_path = ag_call_option(call, AG_SIGN_BODY, NULL);
    signer.body = body_path ? &body.content : NULL;

    good =
        (!body_path || ag_file_read(body_path, AG_SIGN_MAX_BODY, &body, error))
        && ag_signer_sign(&signer, draft, error);

    free((void *) body.content.data);
    ag_private_key_free(&secret);

    return good;
}


/* An object, in which the lines of a repeated header are joined. */
static json_t *
ag_sign_headers_json(const ag_draft_t *draft)
{
    size_t      i, first;
    json_t     *headers;
    ag_str_t    name, value;
    const char *before;

    headers = json_object();

    for (i = 0; i < draft->message.nfields; i++) {
        for (first = 0;
             !ag_str_equal(draft->fields[first].name, draft->fields[i].name);
             first++)
        {
            /* void */
        }

        name = draft->spellings[first];
        value = draft->fields[i].value;

        before = json_string_value(
            json_object_getn(headers, (const char *) name.data, name.len));

        if (json_object_setn_new(headers, (const char *) name.data, name.len,
                                 json_sprintf("%s%s%.*s", before ? before : "",
                                              before ? ", " : "",
                                              (int) value.len, value.data))
            != 0)
        {
            json_decref(headers);
            return NULL;
        }
    }

    return headers;
}


static ag_exit_t
ag_sign_run(const ag_call_t *call)
{
    size_t     i;
    ag_str_t   name, value;
    ag_draft_t draft;
    ag_error_t error;

    if (!ag_sign_draft(call, &draft, &error)) {
        return ag_call_fail(call, "%s", error.text);
    }

    if (call->json) {
        return ag_call_print_json(call, ag_sign_headers_json(&draft));
    }

    for (i = 0; i < draft.message.nfields; i++) {
        name = draft.spellings[i];
        value = draft.fields[i].value;

        /* curl drops "Name:", and sends "Name;" as an empty header. */
        printf("%.*s%s%.*s\n", (int) name.len, name.data,
               value.len ? ": " : ";", (int) value.len, value.data);
    }

    return AG_EXIT_FINE;
}


const ag_command_t ag_sign_command = {
    .name = "sign",
    .summary = "print the headers of a signed request",
    .description =
        "Signs a request for URL with Web Bot Auth, and prints its headers "
        "for\n"
        "\"curl -H @- URL\".  Sends nothing.  The signature covers the "
        "authority,\n"
        "the agent and a body; and, without --cover, the method, the path, a\n"
        "query and each --header.",
    .operands = "URL",
    .min_operands = 1,
    .max_operands = 1,
    .options = ag_sign_options,
    .noptions = ag_countof(ag_sign_options),
    .run = ag_sign_run,
};
