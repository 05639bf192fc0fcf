#include "core/ticket.h"

#include <endian.h>
#include <sodium.h>


#define AG_TICKET_VERSION '1'

typedef struct {
    uint8_t version;
    uint8_t kind;
    uint8_t key[AG_TICKET_NAME_SIZE];
    uint8_t issued[8];
    uint8_t ttl[8];
    uint8_t work[8];
    uint8_t id[AG_TICKET_ID_SIZE];
    uint8_t tag[AG_TICKET_TAG_SIZE];
} ag_ticket_text_t;

_Static_assert(sizeof(ag_ticket_text_t) == AG_TICKET_SIZE, "no padding");


/* For every pass that is checked, and so without a call into a library. */
static void
ag_ticket_hex(uint8_t *restrict text, const void *restrict bytes, size_t count)
{
    size_t         i;
    const uint8_t *p = bytes;

    static const uint8_t digits[] = "0123456789abcdef";

    for (i = 0; i < count; i++) {
        text[2 * i] = digits[p[i] >> 4];
        text[2 * i + 1] = digits[p[i] & 0xf];
    }
}


static void
ag_ticket_write_number(uint8_t text[8], uint32_t number)
{
    number = htobe32(number);
    ag_ticket_hex(text, &number, sizeof(number));
}


/* All eight digits at once.  The tag has shown that they are digits. */
static uint32_t
ag_ticket_read_number(const uint8_t text[8])
{
    uint64_t n;

    memcpy(&n, text, sizeof(n));
    n = be64toh(n);

    n = (n & 0x0f0f0f0f0f0f0f0f) + 9 * (n >> 6 & 0x0101010101010101);
    n = (n | n >> 4) & 0x00ff00ff00ff00ff;
    n = (n | n >> 8) & 0x0000ffff0000ffff;

    return (uint32_t) (n | n >> 16);
}


static void
ag_ticket_tag(const ag_ticket_key_t *key, ag_str_t host,
              const ag_ticket_text_t *text, uint8_t tag[AG_TICKET_TAG_SIZE])
{
    ag_table_key_t hash;

    const ag_str_t parts[] = { host,
                               ag_str(text, offsetof(ag_ticket_text_t, tag)) };

    hash = ag_table_key_extend(key->key, parts, ag_countof(parts));
    ag_ticket_hex(tag, &hash, sizeof(hash));
}


void
ag_ticket_add_key(ag_ticket_keys_t *keys, const ag_secret_t *secret)
{
    ag_secret_t      derived;
    ag_ticket_key_t *key = &keys->keys[keys->count++];

    derived = ag_secret_derive(secret, ag_literal("challenge ticket"));

    memcpy(&key->key, derived.bytes, sizeof(key->key));
    ag_ticket_hex(key->name, derived.bytes + sizeof(key->key),
                  AG_TICKET_NAME_SIZE / 2);
}


ag_str_t
ag_ticket_write(const ag_ticket_keys_t *keys, ag_str_t host,
                const ag_ticket_t *ticket, uint8_t text[AG_TICKET_SIZE])
{
    ag_ticket_text_t *t = (ag_ticket_text_t *) text;

    t->version = AG_TICKET_VERSION;
    t->kind = (uint8_t) ticket->kind;

    memcpy(t->key, keys->keys[0].name, sizeof(t->key));
    memcpy(t->id, ticket->id, sizeof(t->id));

    ag_ticket_write_number(t->issued, ticket->issued);
    ag_ticket_write_number(t->ttl, ticket->ttl);
    ag_ticket_write_number(t->work, ticket->work);

    ag_ticket_tag(&keys->keys[0], host, t, t->tag);

    return ag_str(text, AG_TICKET_SIZE);
}


ag_hot bool
ag_ticket_read(const ag_ticket_keys_t *keys, ag_str_t host, ag_str_t text,
               ag_ticket_t *ticket)
{
    size_t                  i;
    uint8_t                 tag[AG_TICKET_TAG_SIZE];
    const ag_ticket_text_t *t = (const ag_ticket_text_t *) text.data;

    if (text.len != AG_TICKET_SIZE || t->version != AG_TICKET_VERSION) {
        return false;
    }

    for (i = 0; i < keys->count; i++) {
        if (memcmp(t->key, keys->keys[i].name, sizeof(t->key)) != 0) {
            continue;
        }

        ag_ticket_tag(&keys->keys[i], host, t, tag);

        if (crypto_verify_32(tag, t->tag) == 0) {
            *ticket = (ag_ticket_t){ .kind = t->kind,
                                     .issued = ag_ticket_read_number(t->issued),
                                     .ttl = ag_ticket_read_number(t->ttl),
                                     .work = ag_ticket_read_number(t->work),
                                     .id = t->id };
            return true;
        }
    }

    return false;
}
