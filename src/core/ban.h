/*
 * A lockdown or a block, or the lifting of one.  Of two for the same subject
 * the later counts, so machines agree in whatever order they hear of them.
 *
 * Version 1, with numbers in big-endian order and times in nanoseconds:
 *
 *     0  version   1
 *     1  kept      8 bytes
 *     9  made      8 bytes
 *    17  until     8 bytes
 *    25  kind      ag_ban_kind_t
 *    26  read_only 0 or 1
 *    27  subject, selectors, admin and reason, each after 2 bytes of length
 */

#ifndef AG_BAN_H
#define AG_BAN_H

#include "core/address.h"
#include "core/pool.h"


#define AG_BAN_MAX_SUBJECT   255
#define AG_BAN_MAX_SELECTORS 1000
#define AG_BAN_MAX_ADMIN     128

/* Of its reason a ban keeps so much; the log has it all. */
#define AG_BAN_LOCKDOWN_REASON 1000
#define AG_BAN_BLOCK_REASON    250

#define AG_BAN_BARE_SIZE  (35 + AG_BAN_MAX_SUBJECT + AG_BAN_MAX_ADMIN)
#define AG_BAN_BLOCK_SIZE (AG_BAN_BARE_SIZE + AG_BAN_BLOCK_REASON)
#define AG_BAN_SIZE                                                            \
    (AG_BAN_BARE_SIZE + AG_BAN_MAX_SELECTORS + AG_BAN_LOCKDOWN_REASON)

#define AG_BAN_NETWORK_SIZE 17
#define AG_BAN_DIGEST_SIZE  16
#define AG_BAN_ID_SIZE      12

/* The subject of each. */
typedef enum {
    AG_BAN_LOCKDOWN = 0, /* a host; empty for all */
    AG_BAN_AGENT,        /* a name in the catalog */
    AG_BAN_ADDRESS,      /* see ag_ban_network() */
    AG_BAN_SESSION,      /* see ag_ban_session() */
    AG_BAN_ACCOUNT,
    AG_BAN_KINDS
} ag_ban_kind_t;

typedef struct {
    ag_ban_kind_t kind;
    bool          read_only;

    int64_t made;
    int64_t until; /* 0 when it is lifted */
    int64_t kept;  /* until none that it has replaced could still hold */

    ag_str_t subject;
    ag_str_t selectors; /* with line feeds between them */
    ag_str_t admin;
    ag_str_t reason;
} ag_ban_t;


extern const ag_str_t ag_ban_kind_names[AG_BAN_KINDS];


/* Cuts the admin and the reason to fit.  The rest must be within bounds. */
ag_str_t ag_ban_write(const ag_ban_t *ban, uint8_t bytes[AG_BAN_SIZE]);

/* Takes the first ban, and borrows its texts.  False if it is not sound. */
bool ag_ban_read(ag_str_t *bytes, ag_ban_t *ban);

/* Moves its texts into the pool.  False when there is no memory. */
bool ag_ban_copy(ag_ban_t *ban, const ag_pool_t *pool);

/* Above 0 if the first counts; 0 if they differ in "kept" at most. */
int ag_ban_compare(const ag_ban_t *a, const ag_ban_t *b);

/* The same on every machine, for every ban of this subject. */
void ag_ban_id(const ag_ban_t *ban, uint8_t id[AG_BAN_ID_SIZE]);

/* The address's first bits, then how many of the 128 those are. */
ag_str_t ag_ban_network(ag_address_t address, unsigned bits,
                        uint8_t subject[AG_BAN_NETWORK_SIZE]);

/* An IPv6 address with no length means its /64.  Empty after a mistake. */
ag_str_t ag_ban_parse_network(ag_str_t    text,
                              uint8_t     subject[AG_BAN_NETWORK_SIZE],
                              ag_error_t *error);

ag_str_t ag_ban_format_network(ag_str_t subject,
                               char     text[INET6_ADDRSTRLEN + 4]);

/* A hash, since a session is a credential. */
ag_str_t ag_ban_session(ag_str_t session, uint8_t subject[AG_BAN_DIGEST_SIZE]);

#endif /* AG_BAN_H */
