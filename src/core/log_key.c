#include "core/log_key.h"
#include "core/file.h"

#include <errno.h>
#include <limits.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <sodium.h>


#define AG_LOG_KEY_MAX_FILE ((size_t) 16 * 1024)


/* NULL, with errno 0, for a file that holds no such key. */
static EVP_PKEY *
ag_log_key_load(const char *path, bool private, ag_error_t *error)
{
    BIO      *bio;
    EVP_PKEY *pkey = NULL, *second = NULL;
    ag_file_t file;

    if (!ag_file_read_text(path, AG_LOG_KEY_MAX_FILE, &file, error)) {
        return NULL;
    }

    bio = BIO_new_mem_buf(file.content.data, (int) file.content.len);

    if (bio) {
        pkey = private ? PEM_read_bio_PrivateKey(bio, NULL, NULL, "")
                       : PEM_read_bio_PUBKEY(bio, NULL, NULL, "");
    }

    if (pkey && !private) {
        second = PEM_read_bio_PUBKEY(bio, NULL, NULL, "");
    }

    BIO_free(bio);
    ERR_clear_error();
    free((void *) file.content.data);

    if (second) {
        EVP_PKEY_free(pkey);
        EVP_PKEY_free(second);
        ag_error_set(error, "\"%s\" holds several keys; give each its own file",
                     path);
        errno = 0;

        return NULL;
    }

    if (pkey && EVP_PKEY_is_a(pkey, "ED25519")) {
        return pkey;
    }

    EVP_PKEY_free(pkey);
    ag_error_set(error, "\"%s\" holds no Ed25519 %s key in PEM, as %s does",
                 path, private ? "private" : "public",
                 private ? "log.key" : "log.pub");
    errno = 0;

    return NULL;
}


/* Keeps a file that is there already. */
static bool
ag_log_key_save(const char *path, EVP_PKEY *pkey, bool private,
                ag_error_t *error)
{
    BIO     *bio;
    bool     saved;
    BUF_MEM *pem;

    bio = BIO_new(BIO_s_secmem());

    if (bio == NULL || pkey == NULL
        || !(private ? PEM_write_bio_PrivateKey(bio, pkey, NULL, NULL, 0, NULL,
                                                NULL)
                     : PEM_write_bio_PUBKEY(bio, pkey)))
    {
        BIO_free(bio);
        return ag_error_set(error, "OpenSSL cannot make an Ed25519 key");
    }

    BIO_get_mem_ptr(bio, &pem);

    saved =
        ag_file_write(path, &(ag_str_t){ pem->length, (uint8_t *) pem->data },
                      1, false, error)
        || errno == EEXIST;

    BIO_free(bio);

    return saved;
}


/* Frees the OpenSSL key. */
static bool
ag_log_key_take(EVP_PKEY *pkey, bool private, ag_log_key_t *key,
                ag_error_t *error)
{
    int     ok;
    size_t  len = sizeof(key->public);
    uint8_t seed[crypto_sign_SEEDBYTES];

    *key = (ag_log_key_t){ 0 };

    ok = private
             ? EVP_PKEY_get_raw_private_key(pkey, seed, &len)
                   && crypto_sign_seed_keypair(key->public, key->secret, seed)
                          == 0
             : EVP_PKEY_get_raw_public_key(pkey, key->public, &len);

    EVP_PKEY_free(pkey);
    sodium_bin2hex(key->id, sizeof(key->id), key->public,
                   AG_LOG_KEY_ID_LEN / 2);

    return ok || ag_error_set(error, "OpenSSL cannot read the key");
}


bool
ag_log_key_provide(const char *directory, ag_log_key_t *key, ag_error_t *error)
{
    bool         saved;
    char         path[PATH_MAX];
    EVP_PKEY    *pkey;
    ag_log_key_t known;

    (void) snprintf(path, sizeof(path), "%s/log.key", directory);
    pkey = ag_log_key_load(path, true, error);

    /* Read back, since another nginx may have been quicker. */
    if (pkey == NULL && errno == ENOENT) {
        pkey = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
        saved = ag_log_key_save(path, pkey, true, error);
        EVP_PKEY_free(pkey);

        pkey = saved ? ag_log_key_load(path, true, error) : NULL;
    }

    if (pkey == NULL) {
        return false;
    }

    (void) snprintf(path, sizeof(path), "%s/log.pub", directory);

    /* One that is there may be all that is left to check older logs with. */
    if (!ag_log_key_read_public(path, &known, error)
        && (errno != ENOENT || !ag_log_key_save(path, pkey, false, error)
            || !ag_log_key_read_public(path, &known, error)))
    {
        EVP_PKEY_free(pkey);
        return false;
    }

    return ag_log_key_take(pkey, true, key, error)
           && (memcmp(known.public, key->public, sizeof(key->public)) == 0
               || ag_error_set(
                   error,
                   "\"%s\" belongs to another key; move it aside, and "
                   "keep it for the older logs",
                   path));
}


bool
ag_log_key_read_public(const char *path, ag_log_key_t *key, ag_error_t *error)
{
    EVP_PKEY *pkey = ag_log_key_load(path, false, error);

    return pkey && ag_log_key_take(pkey, false, key, error);
}
