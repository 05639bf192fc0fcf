/* Keys: a signer's directory, a private JWK, log.pub and the fleet's secret. */

#include "fuzz.h"

#include "cli/private_key.h"
#include "core/jwks.h"
#include "core/log_key.h"
#include "core/secret.h"

#include <openssl/err.h>


static const ag_str_t base = ag_string("base");


static void
check_directory(ag_str_t text)
{
    ag_jwks_t      *jwks;
    ag_error_t      error = { 0 };
    const ag_key_t *key;

    jwks = ag_jwks_parse(text, &error);
    assert(jwks ? ag_jwks_count(jwks) <= AG_JWKS_MAX_KEYS
                : fuzz_is_cause(&error));

    key = jwks ? ag_jwks_find(jwks, ag_literal("k")) : NULL;

    if (key) {
        assert(
            ag_jwks_find(jwks, ag_str(key->thumbprint, AG_KEY_THUMBPRINT_LEN)));

        text.len = text.len < 64 ? text.len : 64;
        assert(ag_key_verify(key, AG_ALGORITHM_NONE, base, text)
               != AG_REASON_SIGNATURE_VALID);
    }

    ag_jwks_free(jwks);

    /* nginx would take what is left there for a fault of its own. */
    assert(ERR_peek_error() == 0);
}


static void
check_private_key(const char *path)
{
    uint8_t          out[AG_KEY_MAX_SIZE];
    ag_str_t         signature;
    ag_error_t       error;
    ag_private_key_t secret;

    if (!ag_private_key_load(path, &secret, &error)) {
        return;
    }

    signature = ag_private_key_sign(&secret, base, out);
    assert(signature.len == 0
           || ag_key_verify(&secret.key, AG_ALGORITHM_NONE, base, signature)
                  == AG_REASON_SIGNATURE_VALID);

    ag_private_key_free(&secret);
}


void
fuzz_one(ag_str_t input)
{
    ag_error_t   error;
    ag_log_key_t key;

    ERR_clear_error();

    check_directory(input);
    check_private_key(fuzz_file(input));

    if (ag_str_starts(input, ag_literal("-"))) {
        (void) ag_log_key_read_public(fuzz_file(input), &key, &error);
    }

    assert(fuzz_is_within(ag_secret_trim(input), input));
}
