#include "core/log_line.h"
#include "core/ascii.h"
#include "core/json_text.h"
#include "core/sha2.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <sodium.h>


#define AG_LOG_CHAIN     "\"chain\":{\"id\":\""
#define AG_LOG_SEQ       "\",\"seq\":"
#define AG_LOG_HASH      ",\"hash\":\""
#define AG_LOG_SIGNATURE "\",\"signature\":\""
#define AG_LOG_END       "\"}}}"

#define AG_LOG_MAX_DIGITS 18
#define AG_LOG_MAX_SIGNED 192


static bool
ag_log_hash(EVP_MD_CTX *context, const uint8_t *previous, ag_str_t bytes,
            uint8_t text[AG_LOG_HASH_LEN + 1])
{
    uint8_t digest[SHA256_DIGEST_LENGTH];

    return EVP_DigestInit_ex2(context, ag_sha2_md(AG_SHA256), NULL)
           && EVP_DigestUpdate(context, previous,
                               previous ? AG_LOG_HASH_LEN : 0)
           && EVP_DigestUpdate(context, bytes.data, bytes.len)
           && EVP_DigestFinal_ex(context, digest, NULL)
           && EVP_EncodeBlock(text, digest, sizeof(digest));
}


/* The chain's part is bounded by the lengths of its numbers. */
static ag_str_t
ag_log_signed_text(ag_str_t chain, uint8_t text[AG_LOG_MAX_SIGNED])
{
    const ag_str_t context = ag_string(AG_LOG_SEAL_CONTEXT);

    memcpy(text, context.data, context.len);
    memcpy(text + context.len, chain.data, chain.len);

    return ag_str(text, context.len + chain.len);
}


bool
ag_log_line_finish(EVP_MD_CTX *context, ag_buffer_t *out, size_t start,
                   ag_log_link_t *link, const ag_log_key_t *key)
{
    bool     hashed;
    size_t   chain = out->len;
    uint8_t  hash[AG_LOG_HASH_LEN + 1] = "";
    uint8_t  signature[crypto_sign_BYTES], text[AG_LOG_MAX_SIGNED];
    ag_str_t message;

    ag_buffer_add(out, ag_literal(AG_LOG_CHAIN));
    ag_buffer_add(out, ag_str(link->series, AG_LOG_SERIES_LEN));
    ag_buffer_add_byte(out, '.');
    ag_json_add_number(out, link->number);
    ag_buffer_add(out, ag_literal(AG_LOG_SEQ));
    ag_json_add_number(out, link->seq + 1);
    ag_buffer_add(out, ag_literal(AG_LOG_HASH));

    hashed = !out->failed
             && ag_log_hash(context, link->seq ? link->hash : NULL,
                            ag_str_skip(ag_buffer_text(out), start), hash);

    ag_buffer_add(out, ag_str(hash, AG_LOG_HASH_LEN));

    if (key && out->data && !out->failed) {
        message =
            ag_log_signed_text(ag_str_skip(ag_buffer_text(out), chain), text);
        crypto_sign_detached(signature, NULL, message.data, message.len,
                             key->secret);

        ag_buffer_add(out, ag_literal(AG_LOG_SIGNATURE));
        ag_json_add_base64(out, ag_str(signature, sizeof(signature)));
    }

    ag_buffer_add(out, ag_literal(AG_LOG_END "\n"));

    if (!hashed || out->failed) {
        out->len = start;
        out->failed = false;

        return false;
    }

    link->seq++;
    memcpy(link->hash, hash, AG_LOG_HASH_LEN);

    return true;
}


/* These three take from the end of the text. */

static bool
ag_log_take_bytes(ag_str_t *text, size_t len, ag_str_t *taken)
{
    if (text->len < len) {
        return false;
    }

    text->len -= len;
    *taken = ag_str(text->data + text->len, len);

    return true;
}


static bool
ag_log_take(ag_str_t *text, ag_str_t expected)
{
    ag_str_t taken;

    return ag_log_take_bytes(text, expected.len, &taken)
           && ag_str_equal(taken, expected);
}


static bool
ag_log_take_number(ag_str_t *text, uint64_t *number)
{
    size_t   digits;
    uint64_t unit;

    *number = 0;

    for (digits = 0, unit = 1;
         digits < AG_LOG_MAX_DIGITS && text->len
         && ag_ascii_is(text->data[text->len - 1], AG_ASCII_DIGIT);
         digits++, unit *= 10)
    {
        *number += (text->data[--text->len] - '0') * unit;
    }

    return *number > 0;
}


bool
ag_log_line_parse(ag_str_t text, ag_log_line_t *line)
{
    ag_str_t rest, unsigned_rest, hash, series;

    rest = text;

    if (!ag_log_take(&rest, ag_literal(AG_LOG_END))) {
        return false;
    }

    unsigned_rest = rest;

    if (!ag_log_take_bytes(&rest, AG_LOG_SIGNATURE_LEN, &line->signature)
        || !ag_log_take(&rest, ag_literal(AG_LOG_SIGNATURE)))
    {
        line->signature = ag_literal("");
        rest = unsigned_rest;
    }

    if (!ag_log_take_bytes(&rest, AG_LOG_HASH_LEN, &hash)) {
        return false;
    }

    line->hashed = rest;

    if (!ag_log_take(&rest, ag_literal(AG_LOG_HASH))
        || !ag_log_take_number(&rest, &line->link.seq)
        || !ag_log_take(&rest, ag_literal(AG_LOG_SEQ))
        || !ag_log_take_number(&rest, &line->link.number)
        || !ag_log_take(&rest, ag_literal("."))
        || !ag_log_take_bytes(&rest, AG_LOG_SERIES_LEN, &series)
        || !ag_log_take(&rest, ag_literal(AG_LOG_CHAIN))
        || !ag_ascii_all(series, AG_ASCII_BASE64))
    {
        return false;
    }

    memcpy(line->link.series, series.data, AG_LOG_SERIES_LEN);
    memcpy(line->link.hash, hash.data, AG_LOG_HASH_LEN);
    line->tail = ag_str_skip(text, rest.len);

    return true;
}


bool
ag_log_line_follows(EVP_MD_CTX *context, const ag_log_line_t *line,
                    const uint8_t *previous)
{
    uint8_t hash[AG_LOG_HASH_LEN + 1];

    return ag_log_hash(context, previous, line->hashed, hash)
           && memcmp(hash, line->link.hash, AG_LOG_HASH_LEN) == 0;
}


bool
ag_log_line_is_signed_by(const ag_log_line_t *line, const ag_log_key_t *key)
{
    size_t   len;
    uint8_t  signature[crypto_sign_BYTES], text[AG_LOG_MAX_SIGNED];
    ag_str_t message;

    /* libsodium takes one spelling only, but reads bytes over 127 as "/". */
    if (!ag_ascii_all(line->signature, AG_ASCII_PRINTABLE)
        || sodium_base642bin(signature, sizeof(signature),
                             (const char *) line->signature.data,
                             line->signature.len, NULL, &len, NULL,
                             sodium_base64_VARIANT_ORIGINAL)
               != 0
        || len != sizeof(signature))
    {
        return false;
    }

    len = (size_t) (line->hashed.data + line->hashed.len - line->tail.data)
          + AG_LOG_HASH_LEN;
    message = ag_log_signed_text(ag_str(line->tail.data, len), text);

    return crypto_sign_verify_detached(signature, message.data, message.len,
                                       key->public)
           == 0;
}
