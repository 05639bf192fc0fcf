/* agent-guard keygen */

#include "cli/command.h"
#include "cli/private_key.h"

#include <stdlib.h>


enum {
    AG_KEYGEN_ALG = 0,
    AG_KEYGEN_PUBLIC
};

static const ag_option_t ag_keygen_options[] = {
    [AG_KEYGEN_ALG] = { .name = "alg",
                        .argument = "NAME",
                        .help = "the algorithm (default: ed25519)" },
    [AG_KEYGEN_PUBLIC] = { .name = "public",
                           .help = "make no key; print the public half of the "
                                   "one in FILE" },
};


/* By its name in RFC 9421 or in a JWK. */
static ag_algorithm_t
ag_keygen_find_algorithm(ag_str_t name)
{
    ag_algorithm_t a;

    for (a = AG_ALGORITHM_FIRST; a <= AG_ALGORITHM_LAST; a++) {
        if (ag_str_case_equal(name, ag_algorithm_info(a)->name)
            || ag_str_case_equal(name, ag_cstr(ag_algorithm_info(a)->alg)))
        {
            return a;
        }
    }

    return AG_ALGORITHM_NONE;
}


static bool
ag_keygen_get_key(const ag_call_t *call, ag_private_key_t *secret,
                  ag_error_t *error)
{
    const char    *name;
    ag_algorithm_t algorithm;

    if (ag_call_has(call, AG_KEYGEN_PUBLIC)) {
        return ag_call_has(call, AG_KEYGEN_ALG)
                   ? ag_error_set(error, "--alg is of no use with --public")
                   : ag_private_key_load(call->operands.items[0], secret,
                                         error);
    }

    name = ag_call_option(call, AG_KEYGEN_ALG, "ed25519");
    algorithm = ag_keygen_find_algorithm(ag_cstr(name));

    if (algorithm == AG_ALGORITHM_NONE) {
        return ag_error_set(error,
                            "there is no algorithm \"%s\"; \"" AG_PROGRAM
                            " keygen --help\" lists them",
                            name);
    }

    return ag_private_key_generate(algorithm, secret, error);
}


static ag_exit_t
ag_keygen_save(const ag_call_t *call, const ag_private_key_t *secret)
{
    char     *text;
    ag_exit_t status;

    text = json_dumps(secret->jwk, JSON_INDENT(2));
    if (text == NULL) {
        return ag_call_fail(call, "no memory");
    }

    status = ag_call_write_secret(call, call->operands.items[0], text);
    free(text);

    return status;
}


static ag_exit_t
ag_keygen_run(const ag_call_t *call)
{
    ag_exit_t        status;
    ag_error_t       error;
    ag_private_key_t secret = { 0 };

    if (!ag_keygen_get_key(call, &secret, &error)) {
        return ag_call_fail(call, "%s", error.text);
    }

    status = ag_call_has(call, AG_KEYGEN_PUBLIC)
                 ? AG_EXIT_FINE
                 : ag_keygen_save(call, &secret);

    if (status == AG_EXIT_FINE) {
        status = ag_call_print_json(call, ag_private_key_public_jwks(&secret));
    }

    ag_private_key_free(&secret);

    return status;
}


const ag_command_t ag_keygen_command = {
    .name = "keygen",
    .summary = "make a signer's key",
    .description =
        "Writes a private key as a JWK to FILE, which must be new and gets "
        "mode\n"
        "0600.  Prints the public JWK Set, to be pinned with jwks= or served "
        "at\n"
        "/.well-known/http-message-signatures-directory.\n\n"
        "Algorithms: ed25519, ecdsa-p256-sha256, ecdsa-p384-sha384,\n"
        "rsa-pss-sha512 and rsa-v1_5-sha256.",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .options = ag_keygen_options,
    .noptions = ag_countof(ag_keygen_options),
    .run = ag_keygen_run,
};
