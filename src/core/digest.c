#include "core/digest.h"

#include "core/sf.h"
#include "core/sha2.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <stdlib.h>


#define AG_DIGEST_MAX_ITEMS 64

static const struct {
    ag_str_t  key;
    ag_sha2_t sha2;
} ag_digest_algorithms[] = {
    { ag_string("sha-256"), AG_SHA256 },
    { ag_string("sha-512"), AG_SHA512 },
};

#define AG_DIGEST_ALGORITHMS ag_countof(ag_digest_algorithms)

typedef struct {
    EVP_MD_CTX *ctx; /* NULL when the field has no such member */
    ag_str_t    expected;
    uint8_t     buffer[2 * AG_SHA2_MAX_SIZE];
} ag_digest_member_t;

struct ag_digest_s {
    ag_digest_result_t result; /* AG_DIGEST_MATCH until it is known not to */
    ag_digest_member_t members[AG_DIGEST_ALGORITHMS];
};


static ag_digest_result_t
ag_digest_start_member(ag_digest_member_t *member, const ag_sf_item_t *item,
                       ag_sha2_t sha2)
{
    if (item->type != AG_SF_BYTES) {
        return AG_DIGEST_UNUSABLE;
    }

    if (item->text.len + 2 > sizeof(member->buffer)) {
        return AG_DIGEST_MISMATCH;
    }

    member->expected = ag_sf_decode(item, member->buffer);
    member->ctx = EVP_MD_CTX_new();

    return member->ctx && EVP_DigestInit_ex(member->ctx, ag_sha2_md(sha2), NULL)
               ? AG_DIGEST_MATCH
               : AG_DIGEST_ERROR;
}


ag_digest_t *
ag_digest_start(ag_str_t field)
{
    size_t              i;
    ag_digest_t        *digest;
    ag_sf_item_t        items[AG_DIGEST_MAX_ITEMS];
    ag_sf_space_t       space = { items, AG_DIGEST_MAX_ITEMS };
    const ag_sf_item_t *first, *item;

    digest = calloc(1, sizeof(ag_digest_t));
    if (digest == NULL) {
        return NULL;
    }

    digest->result = AG_DIGEST_UNUSABLE;

    if (ag_sf_parse(field, AG_SF_FIELD_DICTIONARY, &space, &first) != AG_SF_OK)
    {
        return digest;
    }

    for (i = 0; i < AG_DIGEST_ALGORITHMS; i++) {
        item = ag_sf_find(first, ag_digest_algorithms[i].key);
        if (item == NULL) {
            continue;
        }

        digest->result = ag_digest_start_member(&digest->members[i], item,
                                                ag_digest_algorithms[i].sha2);
        if (digest->result != AG_DIGEST_MATCH) {
            break;
        }
    }

    return digest;
}


void
ag_digest_update(ag_digest_t *digest, ag_str_t bytes)
{
    size_t      i;
    EVP_MD_CTX *ctx;

    for (i = 0; i < AG_DIGEST_ALGORITHMS; i++) {
        ctx = digest->members[i].ctx;

        if (digest->result == AG_DIGEST_MATCH && ctx != NULL
            && !EVP_DigestUpdate(ctx, bytes.data, bytes.len))
        {
            digest->result = AG_DIGEST_ERROR;
        }
    }
}


static ag_digest_result_t
ag_digest_compare(const ag_digest_member_t *member)
{
    uint8_t  actual[EVP_MAX_MD_SIZE];
    unsigned len;

    if (!EVP_DigestFinal_ex(member->ctx, actual, &len)) {
        return AG_DIGEST_ERROR;
    }

    return ag_str_equal(ag_str(actual, len), member->expected)
               ? AG_DIGEST_MATCH
               : AG_DIGEST_MISMATCH;
}


ag_digest_result_t
ag_digest_finish(ag_digest_t *digest)
{
    size_t             i;
    ag_digest_result_t result;

    result = digest->result;

    for (i = 0; i < AG_DIGEST_ALGORITHMS; i++) {
        if (result == AG_DIGEST_MATCH && digest->members[i].ctx != NULL) {
            result = ag_digest_compare(&digest->members[i]);
        }

        EVP_MD_CTX_free(digest->members[i].ctx);
    }

    free(digest);

    if (result == AG_DIGEST_ERROR) {
        ERR_clear_error();
    }

    return result;
}
