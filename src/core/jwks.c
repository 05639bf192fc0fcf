#include "core/jwks.h"

#include "core/jwk.h"

#include <stdlib.h>


typedef struct {
    ag_key_t key;
    ag_str_t kid; /* empty without one */
} ag_jwks_entry_t;

struct ag_jwks_s {
    size_t          count;
    bool            has_private;
    ag_jwks_entry_t entries[];
};


static ag_str_t
ag_jwks_thumbprint(const ag_jwks_entry_t *entry)
{
    return ag_str(entry->key.thumbprint, AG_KEY_THUMBPRINT_LEN);
}


/* A key that is there twice, once with its private half, is given away. */
static void
ag_jwks_share_publication(ag_jwks_t *jwks, ag_jwks_entry_t *added)
{
    ag_jwks_entry_t *entry;

    for (entry = jwks->entries; entry != added; entry++) {
        if (ag_str_equal(ag_jwks_thumbprint(entry), ag_jwks_thumbprint(added)))
        {
            added->key.published |= entry->key.published;
            entry->key.published = added->key.published;
        }
    }
}


/* Passes over an unusable key, with the cause.  False without memory. */
static bool
ag_jwks_add(ag_jwks_t *jwks, const json_t *jwk, ag_error_t *cause)
{
    const char      *kid;
    ag_jwks_entry_t *entry;

    entry = &jwks->entries[jwks->count];

    if (!ag_jwk_read(jwk, &entry->key, cause)) {
        return true;
    }

    jwks->count++;
    jwks->has_private |= (json_object_get(jwk, "d") != NULL);
    ag_jwks_share_publication(jwks, entry);

    kid = json_string_value(json_object_get(jwk, "kid"));
    if (kid == NULL) {
        return true;
    }

    entry->kid = ag_str(strdup(kid), strlen(kid));

    return entry->kid.data != NULL;
}


static ag_jwks_t *
ag_jwks_read(const json_t *json, ag_error_t *error)
{
    bool          bare, good;
    size_t        i, count;
    ag_jwks_t    *jwks;
    ag_error_t    cause = { "" };
    const json_t *keys;

    keys = json_object_get(json, "keys");
    bare = keys == NULL && json_object_get(json, "kty") != NULL;

    if (!bare && !json_is_array(keys)) {
        ag_error_set(error,
                     "neither a key nor an object with a \"keys\" array");
        return NULL;
    }

    count = bare ? 1 : json_array_size(keys);

    if (count > AG_JWKS_MAX_KEYS) {
        ag_error_set(error, "%zu keys, where at most %d are read", count,
                     AG_JWKS_MAX_KEYS);
        return NULL;
    }

    jwks = calloc(1, sizeof(ag_jwks_t) + count * sizeof(ag_jwks_entry_t));
    good = jwks != NULL;

    for (i = 0; good && i < count; i++) {
        good = ag_jwks_add(jwks, bare ? json : json_array_get(keys, i), &cause);
    }

    if (!good) {
        ag_error_set(error, "no memory");

    } else if (count != 0 && jwks->count == 0) {
        ag_error_set(error, "no usable key: %s", cause.text);

    } else {
        return jwks;
    }

    ag_jwks_free(jwks);

    return NULL;
}


ag_jwks_t *
ag_jwks_parse(ag_str_t text, ag_error_t *error)
{
    json_t    *json;
    ag_jwks_t *jwks;

    if (text.len > AG_JWKS_MAX_SIZE) {
        ag_error_set(error, "%zu bytes, where at most %zu are read", text.len,
                     AG_JWKS_MAX_SIZE);
        return NULL;
    }

    json = ag_jwk_load_json(text, error);
    if (json == NULL) {
        return NULL;
    }

    jwks = ag_jwks_read(json, error);
    json_decref(json);

    return jwks;
}


void
ag_jwks_free(ag_jwks_t *jwks)
{
    size_t i;

    for (i = 0; jwks && i < jwks->count; i++) {
        ag_key_free(&jwks->entries[i].key);
        free((void *) jwks->entries[i].kid.data);
    }

    free(jwks);
}


size_t
ag_jwks_count(const ag_jwks_t *jwks)
{
    return jwks->count;
}


bool
ag_jwks_has_private(const ag_jwks_t *jwks)
{
    return jwks->has_private;
}


const ag_key_t *
ag_jwks_find(const ag_jwks_t *jwks, ag_str_t keyid)
{
    size_t i;

    for (i = 0; i < jwks->count; i++) {
        if (ag_str_equal(keyid, ag_jwks_thumbprint(&jwks->entries[i]))) {
            return &jwks->entries[i].key;
        }
    }

    for (i = 0; keyid.len && i < jwks->count; i++) {
        if (ag_str_equal(keyid, jwks->entries[i].kid)) {
            return &jwks->entries[i].key;
        }
    }

    return NULL;
}
