/*
 * What Redis holds for an idempotency key.  Version 1 is this head:
 *
 *     0  version     1
 *     1  state       a letter
 *     2  token       16 bytes: the request that has claimed the key
 *    18  request     16 bytes: a keyed hash of host, method, target and body
 *    34  caller      16 bytes: a keyed hash of who may have its response
 *    50  number      8 bytes, big-endian; see the states
 *
 * and, for AG_RECORD_STORED, a sealed response.  Opened, that is the lengths of
 * its first two parts (4 bytes each, big-endian), then the headers, the body
 * and the trailers.  A field is "name:value" and a line feed.
 *
 * Of a sealed response of over 16 KB only the nonce follows the head.  All of
 * it is under a key of its own, sealed by ag_secret_seal_large().
 */

#ifndef AG_RECORD_H
#define AG_RECORD_H

#include "core/buffer.h"
#include "core/message.h"
#include "core/table.h"


#define AG_RECORD_VERSION   1
#define AG_RECORD_HEAD_SIZE 58

/* The part of a head that says whose claim it is, and in which state. */
#define AG_RECORD_CLAIM_SIZE 18

typedef enum {
    AG_RECORD_RUNNING = 'R',    /* number: the lifetime of a renewal, in ms */
    AG_RECORD_STORED = 'S',     /* number: the status */
    AG_RECORD_NOT_STORED = 'N', /* number: the status */
    AG_RECORD_UNKNOWN = 'U',
    AG_RECORD_FREE = 'F' /* stops the token's own claim, if that is late */
} ag_record_state_t;

typedef struct {
    ag_record_state_t state;
    uint8_t           token[16];
    ag_table_key_t    request;
    ag_table_key_t    caller;
    uint64_t          number;
} ag_record_t;

typedef struct {
    ag_str_t headers;
    ag_str_t body;
    ag_str_t trailers;
} ag_response_t;

/* Builds a response: its headers, then its body, then its trailers. */
typedef struct {
    ag_buffer_t text;
    size_t      body; /* where that begins */
    size_t      end;  /* and ends so far */
} ag_response_writer_t;


void ag_record_write(const ag_record_t *record,
                     uint8_t            head[AG_RECORD_HEAD_SIZE]);

/* False for another version, or for anything else that is no record. */
bool ag_record_read(ag_str_t bytes, ag_record_t *record);


/* "size" is a guess at the body's. */
ag_response_writer_t ag_response_start(const ag_pool_t *pool, size_t size);

void ag_response_add_field(ag_response_writer_t *writer, ag_field_t field);
void ag_response_end_headers(ag_response_writer_t *writer);
void ag_response_add_body(ag_response_writer_t *writer, ag_str_t bytes);

/* The body so far.  It stays where it is while more is added. */
ag_str_t ag_response_body(const ag_response_writer_t *writer);

/* Empty if memory has run out. */
ag_str_t ag_response_finish(ag_response_writer_t *writer);

bool ag_response_read(ag_str_t text, ag_response_t *response);

/* Takes the first of the headers or trailers; false when none is left. */
bool ag_response_next_field(ag_str_t *fields, ag_field_t *field);

#endif /* AG_RECORD_H */
