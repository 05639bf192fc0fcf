#include "core/fingerprint.h"
#include "core/ascii.h"

#include <endian.h>
#include <jansson.h>
#include <openssl/evp.h>


/* Up to here a double holds every whole number. */
#define AG_FINGERPRINT_EXACT 9007199254740992.0

#define AG_FINGERPRINT_MAX_BOUNDARY 70

typedef struct {
    EVP_MAC_CTX *mac;
    bool         ok;
} ag_fingerprint_state_t;


/* OpenSSL's Poly1305 is twice as fast as libsodium's on a large body. */
static ag_fingerprint_state_t
ag_fingerprint_start(const ag_secret_t *key)
{
    EVP_MAC_CTX *mac;

    static EVP_MAC *poly1305;

    if (poly1305 == NULL) {
        poly1305 = EVP_MAC_fetch(NULL, "POLY1305", NULL);
    }

    mac = poly1305 ? EVP_MAC_CTX_new(poly1305) : NULL;

    return (ag_fingerprint_state_t){
        mac, mac && EVP_MAC_init(mac, key->bytes, AG_SECRET_SIZE, NULL)
    };
}


static void
ag_fingerprint_add(ag_fingerprint_state_t *state, ag_str_t bytes)
{
    if (state->ok && bytes.len) {
        state->ok = EVP_MAC_update(state->mac, bytes.data, bytes.len);
    }
}


/* Empty unless the type is multipart. */
static ag_str_t
ag_fingerprint_boundary(ag_str_t type)
{
    ag_str_t media, value;

    media = ag_str_cut(&type, ';');

    if (!ag_str_case_equal(ag_str_cut(&media, '/'), ag_literal("multipart"))) {
        return ag_literal("");
    }

    while (type.len) {
        value = ag_ascii_trim(ag_str_cut(&type, ';'));

        if (ag_str_case_equal(ag_str_cut(&value, '='), ag_literal("boundary")))
        {
            if (value.len >= 2 && value.data[0] == '"') {
                value = ag_str(value.data + 1, value.len - 2);
            }

            return value.len <= AG_FINGERPRINT_MAX_BOUNDARY ? value
                                                            : ag_literal("");
        }
    }

    return ag_literal("");
}


/* Adds what lies between the delimiters, each piece after its length. */
static void
ag_fingerprint_add_parts(ag_fingerprint_state_t *state, ag_str_t body,
                         ag_str_t boundary)
{
    size_t   size, len;
    uint8_t  delimiter[AG_FINGERPRINT_MAX_BOUNDARY + 3] = { '\n', '-', '-' };
    uint64_t frame;
    const uint8_t *found;

    memcpy(delimiter + 3, boundary.data, boundary.len);
    size = boundary.len + 3;

    /* The first has no line before it. */
    if (ag_str_starts(body, ag_str(delimiter + 1, size - 1))) {
        ag_fingerprint_add(state, ag_literal("-"));
        body = ag_str_skip(body, size - 1);

    } else {
        ag_fingerprint_add(state, ag_literal(" "));
    }

    do {
        found = body.len ? memmem(body.data, body.len, delimiter, size) : NULL;
        len = found ? (size_t) (found - body.data) : body.len;
        frame = htobe64(len);

        ag_fingerprint_add(state, ag_str(&frame, sizeof(frame)));
        ag_fingerprint_add(state, ag_str(body.data, len));

        body = ag_str_skip(body, found ? len + size : len);
    } while (found);
}


/*
 * Makes 1.0 and 1e0 the same as 1.  Gives a new reference, or NULL without
 * memory.  Jansson bounds the depth.
 */
static json_t *
ag_fingerprint_unify(json_t *value) /* NOLINT(misc-no-recursion) */
{
    bool   ok;
    void  *member;
    size_t i;
    double real;

    real = json_real_value(value);

    if (json_is_real(value) && real > -AG_FINGERPRINT_EXACT
        && real < AG_FINGERPRINT_EXACT && real == (double) (json_int_t) real)
    {
        return json_integer((json_int_t) real);
    }

    ok = true;

    for (i = 0; ok && i < json_array_size(value); i++) {
        ok = !json_array_set_new(
            value, i, ag_fingerprint_unify(json_array_get(value, i)));
    }

    for (member = json_object_iter(value); ok && member;
         member = json_object_iter_next(value, member))
    {
        ok = !json_object_iter_set_new(
            value, member,
            ag_fingerprint_unify(json_object_iter_value(member)));
    }

    return ok ? json_incref(value) : NULL;
}


static int
ag_fingerprint_add_dump(const char *text, size_t size, void *state)
{
    ag_fingerprint_add(state, ag_str(text, size));

    return 0;
}


static bool
ag_fingerprint_add_json(ag_fingerprint_state_t *state, json_t *document)
{
    bool    ok;
    json_t *unified;

    unified = ag_fingerprint_unify(document);

    ok =
        unified
        && !json_dump_callback(unified, ag_fingerprint_add_dump, state,
                               JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    json_decref(unified);
    json_decref(document);

    return ok;
}


bool
ag_fingerprint_body(const ag_secret_t *key, ag_str_t content_type,
                    ag_str_t body, bool json, ag_fingerprint_t *fingerprint)
{
    bool                   ok = true;
    size_t                 len;
    json_t                *document = NULL;
    ag_str_t               boundary;
    ag_fingerprint_state_t state;

    boundary = ag_fingerprint_boundary(content_type);

    /*
     * Parsers differ over a repeated member, so such a body has no one meaning.
     */
    if (json && boundary.len == 0 && body.len > 0
        && body.len <= AG_FINGERPRINT_MAX_JSON)
    {
        document = json_loadb(
            (const char *) body.data, body.len,
            JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    }

    state = ag_fingerprint_start(key);

    if (document) {
        ag_fingerprint_add(&state, ag_literal("j"));
        ok = ag_fingerprint_add_json(&state, document);

    } else if (boundary.len) {
        ag_fingerprint_add(&state, ag_literal("m"));
        ag_fingerprint_add_parts(&state, body, boundary);

    } else {
        ag_fingerprint_add(&state, ag_literal("b"));
        ag_fingerprint_add(&state, body);
    }

    ok = ok && state.ok
         && EVP_MAC_final(state.mac, fingerprint->bytes, &len,
                          sizeof(fingerprint->bytes));

    EVP_MAC_CTX_free(state.mac);

    return ok;
}
