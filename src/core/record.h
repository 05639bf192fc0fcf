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
 *
 * A running, unknown or released record may go on with a trace:
 *
 *    58  request id  32 bytes: $request_id, a random number
 *    90  time        8 bytes, big-endian: of the claim, in seconds
 *
 * and then with a sealed note.  Opened, that is the parts of ag_note_t, each a
 * byte for its length and then its text.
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
#define AG_RECORD_TOKEN_SIZE 16

/* A head and a trace. */
#define AG_RECORD_TRACED_SIZE 98

/* With no renewal for so many milliseconds, a claim's worker counts as dead. */
#define AG_RECORD_SILENT_AFTER 5000

#define AG_NOTE_MAX_SIZE (AG_NOTE_PARTS * (1 + UINT8_MAX))

typedef enum {
    AG_RECORD_RUNNING = 'R',    /* number: the lifetime of a renewal, in ms */
    AG_RECORD_STORED = 'S',     /* number: the status */
    AG_RECORD_NOT_STORED = 'N', /* number: the status */
    AG_RECORD_UNKNOWN = 'U',
    AG_RECORD_RELEASED = 'L', /* by an admin, who changes only this letter */
    AG_RECORD_FREE = 'F'      /* stops the token's own claim, if that is late */
} ag_record_state_t;

typedef struct {
    ag_record_state_t state;
    uint8_t           token[AG_RECORD_TOKEN_SIZE];
    ag_table_key_t    request;
    ag_table_key_t    caller;
    uint64_t          number;
} ag_record_t;

/* What leads to a request in the log. */
typedef struct {
    ag_str_t request_id;
    int64_t  time;
} ag_trace_t;

enum {
    AG_NOTE_SERVER = 0,
    AG_NOTE_METHOD,
    AG_NOTE_PATH,
    AG_NOTE_KEY,
    AG_NOTE_ACCOUNT,
    AG_NOTE_SANDBOX,
    AG_NOTE_PARTS
};

/* What an admin is shown of a request. */
typedef struct {
    ag_str_t parts[AG_NOTE_PARTS];
} ag_note_t;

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


/* Each renewal restores the whole lifetime, so what is gone is silence. */
static inline int64_t
ag_record_silent_below(const ag_record_t *record)
{
    return (int64_t) (record->number - AG_RECORD_SILENT_AFTER);
}


/* Whether it runs, and by the milliseconds left to it has lost its worker. */
static inline bool
ag_record_is_silent(const ag_record_t *record, int64_t left)
{
    return record->state == AG_RECORD_RUNNING
           && left < ag_record_silent_below(record);
}


/* Writes behind the head.  False unless the id has 32 bytes. */
bool ag_trace_write(const ag_trace_t *trace,
                    uint8_t           record[AG_RECORD_TRACED_SIZE]);

/* Takes a whole record that has been read.  False if it has no trace. */
bool ag_trace_read(ag_str_t record, ag_trace_t *trace);

/* Cuts each part to 255 bytes. */
ag_str_t ag_note_write(const ag_note_t *note, uint8_t text[AG_NOTE_MAX_SIZE]);

bool ag_note_read(ag_str_t text, ag_note_t *note);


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
