/*
 * How a line of the log is tied to the one before it.  Every line ends in
 *
 *     "chain":{"id":"SERIES.NUMBER","seq":N,"hash":"HASH"}}}
 *
 * where HASH is the base64 of the SHA-256 of the previous line's HASH, as text,
 * and then of this line up to and with the quote that opens HASH.  The first
 * line, whose N is 1, has none before it.  In a seal ,"signature":"SIGNATURE"
 * follows the hash: Ed25519, in base64, of AG_LOG_SEAL_CONTEXT and then the
 * line from "chain" to the end of HASH.
 */

#ifndef AG_LOG_LINE_H
#define AG_LOG_LINE_H

#include "core/buffer.h"
#include "core/log_key.h"

#include <openssl/types.h>


#define AG_LOG_VERSION       1
#define AG_LOG_SEAL_CONTEXT  "agent-guard seal 1 "
#define AG_LOG_SERIES_LEN    16
#define AG_LOG_HASH_LEN      44
#define AG_LOG_SIGNATURE_LEN 88

/* From whose secret bodies and signatures are sealed, with a request's id. */
#define AG_LOG_EVIDENCE_USE "log evidence"

/* A line's place in its chain. */
typedef struct {
    uint8_t series[AG_LOG_SERIES_LEN]; /* hexadecimal: one log of one machine */
    uint64_t number; /* of the chain, from 1 up in its series */
    uint64_t seq;    /* 0 before the first line */
    uint8_t  hash[AG_LOG_HASH_LEN];
} ag_log_link_t;

typedef struct {
    ag_log_link_t link;
    ag_str_t      hashed;    /* the part of the line that its hash covers */
    ag_str_t      tail;      /* from "chain" to the line's end */
    ag_str_t      signature; /* empty unless it is a seal */
} ag_log_line_t;


/*
 * Ends the line that begins at "start" inside its "agent_guard" object, with a
 * line feed, and moves the link on.  With a key the line is a seal.  The
 * context is scratch.  After false, neither the buffer nor the link has it.
 */
bool ag_log_line_finish(EVP_MD_CTX *context, ag_buffer_t *out, size_t start,
                        ag_log_link_t *link, const ag_log_key_t *key);

/* Reads the end of a line, or a tail alone, with no line feed. */
bool ag_log_line_parse(ag_str_t text, ag_log_line_t *line);

/*
 * Whether the line has its hash after that one, which is NULL for a first line.
 */
bool ag_log_line_follows(EVP_MD_CTX *context, const ag_log_line_t *line,
                         const uint8_t *previous);

bool ag_log_line_is_signed_by(const ag_log_line_t *line,
                              const ag_log_key_t  *key);

#endif /* AG_LOG_LINE_H */
