/* Seals what a record holds beside its head, under the record's own name. */

#ifndef NGX_HTTP_AG_ENVELOPE_H
#define NGX_HTTP_AG_ENVELOPE_H

#include "core/record.h"
#include "http/fleet/fleet.h"


/*
 * A longer sealed response is an annex, under a key of its own that only plain
 * commands touch: a script's Lua would hash and copy every byte of it.
 */
#define NGX_HTTP_AG_MAX_INLINE 16384

#define NGX_HTTP_AG_MAX_SEALED_NOTE (AG_NOTE_MAX_SIZE + AG_SEAL_OVERHEAD)


/* Writes response.len + AG_SEAL_OVERHEAD bytes behind the head. */
bool ngx_http_ag_envelope_seal(ag_table_key_t name, u_char *head,
                               ag_str_t response);

/* Decrypts into the pool.  False under another secret. */
bool ngx_http_ag_envelope_open(ag_table_key_t name, const u_char *head,
                               ag_str_t sealed, ngx_pool_t *pool,
                               ag_response_t *response);

/* A note stays good when its record's state changes. */
ag_str_t ngx_http_ag_envelope_seal_note(
    ag_table_key_t name, const ag_record_t *record, const ag_note_t *note,
    u_char box[NGX_HTTP_AG_MAX_SEALED_NOTE]);

bool ngx_http_ag_envelope_open_note(ag_table_key_t     name,
                                    const ag_record_t *record, ag_str_t sealed,
                                    u_char     plain[AG_NOTE_MAX_SIZE],
                                    ag_note_t *note);

#endif /* NGX_HTTP_AG_ENVELOPE_H */
