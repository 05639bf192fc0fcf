/*
 * The signed texts of a challenge: the ticket that asks for work, and the pass
 * that the work buys.  Both are bound to a host, and neither is stored.
 *
 *     version (1)  kind (1)  key's name (4)  issued (8)  ttl (8)  work (8)
 *     id (16)  tag (32)
 *
 * The tag is SipHash-2-4 with 128 bits of output.
 */

#ifndef AG_TICKET_H
#define AG_TICKET_H

#include "core/secret.h"
#include "core/table.h"


#define AG_TICKET_NAME_SIZE 4
#define AG_TICKET_ID_SIZE   16
#define AG_TICKET_TAG_SIZE  32
#define AG_TICKET_SIZE      78

typedef enum {
    AG_TICKET_TO_SOLVE = 's',
    AG_TICKET_TO_SOLVE_OR_WAIT = 'w',
    AG_TICKET_SOLVED = 'S',
    AG_TICKET_WAITED = 'W'
} ag_ticket_kind_t;

typedef struct {
    ag_ticket_kind_t kind;
    uint32_t         issued; /* seconds since 1970 */
    uint32_t         ttl;    /* of the pass */
    uint32_t         work;
    const uint8_t   *id; /* a pass has that of its ticket */
} ag_ticket_t;

typedef struct {
    ag_table_key_t key;
    uint8_t        name[AG_TICKET_NAME_SIZE];
} ag_ticket_key_t;

/* The first signs, and any verifies.  Begins as all zeros. */
typedef struct {
    ag_ticket_key_t keys[2];
    size_t          count;
} ag_ticket_keys_t;


static inline bool
ag_ticket_is_pass(const ag_ticket_t *ticket)
{
    return ticket->kind == AG_TICKET_SOLVED || ticket->kind == AG_TICKET_WAITED;
}


void ag_ticket_add_key(ag_ticket_keys_t *keys, const ag_secret_t *secret);

ag_str_t ag_ticket_write(const ag_ticket_keys_t *keys, ag_str_t host,
                         const ag_ticket_t *ticket,
                         uint8_t            text[AG_TICKET_SIZE]);

/* False unless one of the keys wrote it for the host.  The id is not copied. */
bool ag_ticket_read(const ag_ticket_keys_t *keys, ag_str_t host, ag_str_t text,
                    ag_ticket_t *ticket);

#endif /* AG_TICKET_H */
