#include "core/secret.h"
#include "core/file.h"

#include <limits.h>
#include <openssl/evp.h>
#include <sodium.h>
#include <stdlib.h>


#define AG_SECRET_MAX_FILE ((size_t) 64 * 1024)


static bool
ag_secret_is_space(uint8_t c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}


ag_str_t
ag_secret_trim(ag_str_t content)
{
    size_t   i;
    ag_str_t text = content;

    for (i = 0; i < content.len; i++) {
        if (content.data[i] < ' ' && !ag_secret_is_space(content.data[i])) {
            return content;
        }
    }

    if (ag_str_starts(text, ag_literal("\xef\xbb\xbf"))) {
        text = ag_str_skip(text, 3);
    }

    while (text.len && ag_secret_is_space(text.data[0])) {
        text = ag_str_skip(text, 1);
    }

    while (text.len && ag_secret_is_space(text.data[text.len - 1])) {
        text.len--;
    }

    return text;
}


/*
 * Random bytes may begin or end as white space does, and must keep their
 * length.
 */
static bool
ag_secret_is_ascii(ag_str_t text)
{
    size_t i;

    for (i = 0; i < text.len; i++) {
        if (text.data[i] > '~') {
            return false;
        }
    }

    return true;
}


bool
ag_secret_read(const char *path, ag_secret_t *secret, ag_error_t *error)
{
    ag_str_t  text;
    ag_file_t file;

    if (!ag_file_read_text(path, AG_SECRET_MAX_FILE, &file, error)) {
        return false;
    }

    text = ag_secret_trim(file.content);

    if (!ag_secret_is_ascii(text)) {
        text = file.content;
    }

    crypto_generichash(secret->bytes, AG_SECRET_SIZE, text.data, text.len, NULL,
                       0);

    sodium_memzero((void *) file.content.data, file.content.len);
    free((void *) file.content.data);

    return text.len >= AG_SECRET_SIZE
           || ag_error_set(error,
                           "it has %zu bytes and needs 32; make one with "
                           "\"agent-guard secret\"",
                           text.len);
}


void
ag_secret_generate(char text[AG_SECRET_TEXT_SIZE])
{
    uint8_t bytes[AG_SECRET_SIZE];

    randombytes_buf(bytes, sizeof(bytes));
    sodium_bin2hex(text, AG_SECRET_TEXT_SIZE, bytes, sizeof(bytes));
}


ag_secret_t
ag_secret_derive(const ag_secret_t *secret, ag_str_t use)
{
    ag_secret_t key;

    crypto_generichash(key.bytes, AG_SECRET_SIZE, use.data, use.len,
                       secret->bytes, AG_SECRET_SIZE);
    return key;
}


void
ag_secret_seal(const ag_secret_t *key, ag_str_t context, ag_str_t plain,
               uint8_t *box)
{
    randombytes_buf(box, AG_SEAL_NONCE);

    crypto_aead_xchacha20poly1305_ietf_encrypt(
        box + AG_SEAL_NONCE, NULL, plain.data, plain.len, context.data,
        context.len, NULL, box, key->bytes);
}


bool
ag_secret_open(const ag_secret_t *key, ag_str_t context, ag_str_t box,
               uint8_t *plain)
{
    return box.len >= AG_SEAL_OVERHEAD
           && crypto_aead_xchacha20poly1305_ietf_decrypt(
                  plain, NULL, NULL, box.data + AG_SEAL_NONCE,
                  box.len - AG_SEAL_NONCE, context.data, context.len, box.data,
                  key->bytes)
                  == 0;
}


/* Writes the tag when it seals, and checks it when it does not. */
static bool
ag_secret_gcm(const ag_secret_t *key, const uint8_t *nonce, ag_str_t context,
              ag_str_t in, uint8_t *out, uint8_t *tag, bool seal)
{
    int             len;
    bool            ok;
    ag_secret_t     own;
    EVP_CIPHER_CTX *ctx;

    static const uint8_t iv[12];

    own = ag_secret_derive(key, ag_str(nonce, AG_SEAL_NONCE));
    ctx = EVP_CIPHER_CTX_new();

    ok =
        ctx && in.len <= INT_MAX && context.len <= INT_MAX
        && EVP_CipherInit_ex(ctx, EVP_aes_256_gcm(), NULL, own.bytes, iv, seal)
        && EVP_CipherUpdate(ctx, NULL, &len, context.data, (int) context.len)
        && EVP_CipherUpdate(ctx, out, &len, in.data, (int) in.len)
        && (seal
            || EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_AEAD_SET_TAG, AG_SEAL_TAG, tag)
                   > 0)
        && EVP_CipherFinal_ex(ctx, out + in.len, &len)
        && (!seal
            || EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_AEAD_GET_TAG, AG_SEAL_TAG, tag)
                   > 0);

    EVP_CIPHER_CTX_free(ctx);
    sodium_memzero(&own, sizeof(own));

    return ok;
}


bool
ag_secret_seal_large(const ag_secret_t *key, ag_str_t context, ag_str_t plain,
                     uint8_t *box)
{
    randombytes_buf(box, AG_SEAL_NONCE);

    return ag_secret_gcm(key, box, context, plain, box + AG_SEAL_NONCE,
                         box + AG_SEAL_NONCE + plain.len, true);
}


bool
ag_secret_open_large(const ag_secret_t *key, ag_str_t context, ag_str_t box,
                     uint8_t *plain)
{
    uint8_t tag[AG_SEAL_TAG];

    if (box.len < AG_SEAL_OVERHEAD) {
        return false;
    }

    memcpy(tag, box.data + box.len - AG_SEAL_TAG, AG_SEAL_TAG);

    return ag_secret_gcm(
        key, box.data, context,
        ag_str(box.data + AG_SEAL_NONCE, box.len - AG_SEAL_OVERHEAD), plain,
        tag, false);
}
