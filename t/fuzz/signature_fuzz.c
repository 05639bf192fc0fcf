/* A request line and header lines: the signatures, their bases, the digest. */

#include "fuzz.h"

#include "../unit/request.h"

#include "core/digest.h"
#include "core/key.h"
#include "core/signature_base.h"
#include "core/web_bot_auth.h"


static const ag_wba_clock_t now = { .now = 1000, .max_age = 3600, .skew = 60 };


static void
check_faultless(const ag_wba_signature_t *signature)
{
    ag_digest_t *digest;

    assert(signature->good_until >= now.now);
    assert(signature->value.len <= AG_KEY_MAX_SIZE);
    assert(signature->base.len <= AG_SIGNATURE_BASE_MAX);
    assert(ag_wba_covers(signature, ag_literal("@authority")));
    assert(ag_str_contains(signature->base,
                           ag_literal("\n\"@signature-params\": (")));
    assert(ag_str_contains(signature->base,
                           ag_literal(";tag=\"" AG_WBA_TAG "\"")));

    /* For the sanitizer, which checks what is copied. */
    (void) unit_copy(signature->keyid);
    (void) unit_copy(signature->nonce);
    (void) unit_copy(signature->value);

    if (signature->covers_digest) {
        digest = ag_digest_start(signature->digest);
        assert(ag_digest_finish(digest) != AG_DIGEST_ERROR);
    }
}


void
fuzz_one(ag_str_t input)
{
    size_t              i;
    ag_wba_signatures_t signatures;

    assert(ag_wba_read(&unit_pool, request_parse(input), &now, &signatures));
    assert(signatures.count <= AG_WBA_MAX_SIGNATURES);

    for (i = 0; i < signatures.count; i++) {
        (void) unit_copy(signatures.items[i].agent);

        if (signatures.items[i].fault == AG_REASON_NONE) {
            check_faultless(&signatures.items[i]);
        }
    }
}
