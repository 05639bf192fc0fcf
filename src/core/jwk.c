#include "core/jwk.h"
#include "core/ascii.h"
#include "core/file.h"

#include "core/published_keys.h"

#include <sodium.h>
#include <stdlib.h>


#define AG_JWK_BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING

/* As seconds this is the year 5138; as milliseconds, 1973. */
#define AG_JWK_MILLISECONDS_FROM 1e11
#define AG_JWK_LAST_TIME         1e15

static const char *const ag_jwk_numbers[][2] = {
    [AG_KEY_OKP] = { "x", NULL },
    [AG_KEY_EC] = { "x", "y" },
    [AG_KEY_RSA] = { "n", "e" },
};


bool
ag_jwk_is_pem(ag_str_t text)
{
    return ag_str_starts(text, ag_literal("-----BEGIN "));
}


json_t *
ag_jwk_load_json(ag_str_t text, ag_error_t *error)
{
    json_t      *json;
    ag_str_t     bom = ag_string("\xef\xbb\xbf");
    json_error_t cause;

    if (ag_file_is_utf16(text)) {
        ag_error_set(error, "it is UTF-16; save it as UTF-8");
        return NULL;
    }

    if (ag_str_starts(text, bom)) {
        text = ag_str_skip(text, bom.len);
    }

    if (ag_jwk_is_pem(text)) {
        ag_error_set(error, "it is PEM; convert the key to a JWK");
        return NULL;
    }

    json = json_loadb(text.len ? (const char *) text.data : "", text.len,
                      JSON_REJECT_DUPLICATES, &cause);
    if (json == NULL) {
        ag_error_set(error, "bad JSON on line %d: %s", cause.line, cause.text);
    }

    return json;
}


ag_str_t
ag_jwk_get_bytes(const json_t *jwk, const char *name,
                 uint8_t out[AG_KEY_MAX_SIZE + 1])
{
    size_t      len, text_len;
    const char *text;

    text = json_string_value(json_object_get(jwk, name));
    text_len = text ? strlen(text) : 0;

    while (text_len && text[text_len - 1] == '=') {
        text_len--;
    }

    if (text_len == 0
        || !ag_ascii_all(ag_str(text, text_len), AG_ASCII_PRINTABLE)
        || sodium_base642bin(out, AG_KEY_MAX_SIZE + 1, text, text_len, NULL,
                             &len, NULL, AG_JWK_BASE64)
               != 0)
    {
        len = 0;
    }

    return ag_str(out, len);
}


bool
ag_jwk_set_bytes(json_t *jwk, const char *name, ag_str_t bytes)
{
    char text[sodium_base64_ENCODED_LEN(AG_KEY_MAX_SIZE, AG_JWK_BASE64)];

    sodium_bin2base64(text, sizeof(text), bytes.data, bytes.len, AG_JWK_BASE64);

    return json_object_set_new(jwk, name, json_string(text)) == 0;
}


/* A new JWK of the required members alone; NULL without memory. */
static json_t *
ag_jwk_create(ag_algorithm_t algorithm, const ag_str_t numbers[2])
{
    json_t                    *jwk;
    const char *const         *names;
    const ag_algorithm_info_t *info;

    info = ag_algorithm_info(algorithm);
    names = ag_jwk_numbers[info->type];

    jwk = json_pack("{ss ss*}", "kty", info->kty, "crv", info->crv);

    if (!ag_jwk_set_bytes(jwk, names[0], numbers[0])
        || (names[1] && !ag_jwk_set_bytes(jwk, names[1], numbers[1])))
    {
        json_decref(jwk);
        return NULL;
    }

    return jwk;
}


/* Takes null for a member that is left out, as some generators write it. */
static const json_t *
ag_jwk_get(const json_t *jwk, const char *name)
{
    const json_t *value;

    value = json_object_get(jwk, name);

    return json_is_null(value) ? NULL : value;
}


static bool
ag_jwk_equal(const json_t *value, const char *text)
{
    return text != NULL && json_is_string(value)
           && strcmp(json_string_value(value), text) == 0;
}


static unsigned
ag_jwk_algorithms(const json_t *jwk)
{
    unsigned                   algorithms = 0;
    const json_t              *alg;
    ag_algorithm_t             a;
    const ag_algorithm_info_t *info;

    alg = ag_jwk_get(jwk, "alg");

    for (a = AG_ALGORITHM_FIRST; a <= AG_ALGORITHM_LAST; a++) {
        info = ag_algorithm_info(a);

        if (ag_jwk_equal(ag_jwk_get(jwk, "kty"), info->kty)
            && (!info->crv || ag_jwk_equal(ag_jwk_get(jwk, "crv"), info->crv))
            && (!alg || ag_jwk_equal(alg, info->alg)
                || ag_jwk_equal(alg, info->alias)
                || ag_jwk_equal(alg, (const char *) info->name.data)))
        {
            algorithms |= 1U << a;
        }
    }

    return algorithms;
}


static bool
ag_jwk_is_for_verifying(const json_t *jwk)
{
    size_t        i;
    const json_t *use, *operations;

    use = ag_jwk_get(jwk, "use");
    if (use != NULL && !ag_jwk_equal(use, "sig")) {
        return false;
    }

    operations = ag_jwk_get(jwk, "key_ops");

    for (i = 0; i < json_array_size(operations); i++) {
        if (ag_jwk_equal(json_array_get(operations, i), "verify")) {
            return true;
        }
    }

    return operations == NULL;
}


/* Leaves *seconds alone when there is no such member. */
static bool
ag_jwk_read_time(const json_t *jwk, const char *name, int64_t *seconds,
                 ag_error_t *error)
{
    double        time;
    const json_t *value;

    value = ag_jwk_get(jwk, name);
    if (value == NULL) {
        return true;
    }

    time = json_number_value(value);

    if (!json_is_number(value) || time < 0) {
        return ag_error_set(error, "\"%s\" is no time in seconds", name);
    }

    if (time >= AG_JWK_MILLISECONDS_FROM) {
        time /= 1000;
    }

    *seconds = (int64_t) (time < AG_JWK_LAST_TIME ? time : AG_JWK_LAST_TIME);

    return true;
}


/* From the numbers, so that no other spelling hides a published key. */
static bool
ag_jwk_set_thumbprint(ag_key_t *key, const ag_str_t numbers[2])
{
    char     text[AG_KEY_THUMBPRINT_LEN + 1], *members;
    json_t  *jwk;
    uint8_t  buffer[AG_SHA2_MAX_SIZE];
    ag_str_t hash;

    jwk = ag_jwk_create(ag_key_algorithm(key), numbers);
    members = json_dumps(jwk, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(jwk);

    if (members == NULL) {
        return false;
    }

    hash = ag_sha2_hash(AG_SHA256, ag_cstr(members), buffer);
    free(members);

    if (hash.len == 0) {
        return false;
    }

    sodium_bin2base64(text, sizeof(text), hash.data, hash.len, AG_JWK_BASE64);
    memcpy(key->thumbprint, text, AG_KEY_THUMBPRINT_LEN);

    return true;
}


static bool
ag_jwk_read_material(const json_t *jwk, unsigned algorithms, ag_key_t *key,
                     ag_error_t *error)
{
    size_t        i;
    uint8_t       buffers[2][AG_KEY_MAX_SIZE + 1];
    ag_str_t      numbers[2] = { 0 };
    const char   *name;
    ag_key_type_t type;

    type = ag_algorithm_info((ag_algorithm_t) __builtin_ctz(algorithms))->type;

    for (i = 0; i < 2 && ag_jwk_numbers[type][i]; i++) {
        name = ag_jwk_numbers[type][i];
        numbers[i] = ag_jwk_get_bytes(jwk, name, buffers[i]);

        /* Java's integers bring a byte for their sign. */
        while (type == AG_KEY_RSA && numbers[i].len && !numbers[i].data[0]) {
            numbers[i] = ag_str_skip(numbers[i], 1);
        }

        if (numbers[i].len == 0) {
            return ag_error_set(
                error, "\"%s\" is missing, too long or not base64url", name);
        }
    }

    if (!ag_key_init(key, algorithms, numbers, error)) {
        return false;
    }

    if (!ag_jwk_set_thumbprint(key, numbers)) {
        ag_key_free(key);
        return ag_error_set(error, "no memory");
    }

    return true;
}


bool
ag_jwk_read(const json_t *jwk, ag_key_t *key, ag_error_t *error)
{
    unsigned algorithms;

    *key = (ag_key_t){ .expires = INT64_MAX };

    algorithms = ag_jwk_algorithms(jwk);

    if (algorithms == 0) {
        return ag_error_set(error, "\"kty\", \"crv\" and \"alg\" name none of "
                                   "EdDSA, ES256, ES384, PS512 and RS256");
    }

    if (!ag_jwk_is_for_verifying(jwk)) {
        return ag_error_set(error, "\"use\" or \"key_ops\" forbids verifying");
    }

    if (!ag_jwk_read_time(jwk, "nbf", &key->not_before, error)
        || !ag_jwk_read_time(jwk, "exp", &key->expires, error)
        || !ag_jwk_read_material(jwk, algorithms, key, error))
    {
        return false;
    }

    /* Either factor of a modulus gives the private key away as well. */
    key->published = ag_published_keys_contain(key->thumbprint)
                     || ag_jwk_get(jwk, "d") || ag_jwk_get(jwk, "p")
                     || ag_jwk_get(jwk, "q");

    return true;
}
