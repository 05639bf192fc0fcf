/*
 * The bans that a machine knows of, lifted ones too.  It is made for shared
 * memory: it holds no pointers, and its pages are touched only as it fills.
 * The caller locks, but for "kinds" and the two lookups.
 */

#ifndef AG_BAN_LIST_H
#define AG_BAN_LIST_H

#include "core/ban.h"
#include "core/table.h"


/* In force at once.  As many places again remember those that have ended. */
#define AG_BAN_LIST_LOCKDOWNS 100
#define AG_BAN_LIST_BLOCKS    10000

#define AG_BAN_LIST_FIRST_BLOCK ((size_t) 2 * AG_BAN_LIST_LOCKDOWNS)
#define AG_BAN_LIST_PLACES                                                     \
    (AG_BAN_LIST_FIRST_BLOCK + (size_t) 2 * AG_BAN_LIST_BLOCKS)

#define AG_BAN_LIST_BUCKETS 8192

typedef struct {
    ag_table_key_t   key;
    volatile int64_t until;
    int64_t          kept; /* the place is free from then on */
    int64_t          made;
    uint8_t          id[AG_BAN_ID_SIZE];
    uint8_t          kind;
    uint8_t          bits;   /* of a network */
    bool             shared; /* Redis has it */
} ag_ban_place_t;

/* All zeros, but for a random seed, is an empty list. */
typedef struct {
    /* Of those in force: a bit for each kind, and for each network's length. */
    volatile unsigned kinds;
    volatile uint64_t lengths[2];
    size_t            counts[AG_BAN_KINDS];

    size_t  remembered; /* in force or not */
    size_t  unshared;
    int64_t due; /* when these figures need a review; 0 for never */

    volatile uint64_t changes;
    volatile uint64_t lockdown_changes;

    ag_table_key_t seed;
    size_t         end;        /* no place from here on is in use */
    size_t         first_free; /* no block's place before it is free */

    ag_table_bucket_t buckets[AG_BAN_LIST_BUCKETS];
    ag_ban_place_t    places[AG_BAN_LIST_PLACES];
    uint8_t           lockdowns[AG_BAN_LIST_FIRST_BLOCK][AG_BAN_SIZE];
    uint8_t           blocks[2 * AG_BAN_LIST_BLOCKS][AG_BAN_BLOCK_SIZE];
} ag_ban_list_t;


/* When the ban of this subject ends; 0 if none is in force. */
int64_t ag_ban_list_until(ag_ban_list_t *list, ag_ban_kind_t kind,
                          ag_str_t subject, int64_t now);

/* The same for all networks that hold the address, by one look for a length. */
int64_t ag_ban_list_address_until(ag_ban_list_t *list, ag_address_t address,
                                  int64_t now);

/* False for a free place.  The texts are good until the list changes. */
bool ag_ban_list_get(ag_ban_list_t *list, size_t place, int64_t now,
                     ag_ban_t *ban);

/* Takes in one that was made elsewhere or earlier.  False without room. */
bool ag_ban_list_merge(ag_ban_list_t *list, const ag_ban_t *ban, bool shared,
                       int64_t now);

/*
 * Adds a new one, whose "made" it moves past that of the one before, and
 * reviews.  False when too many are in force.
 */
bool ag_ban_list_add(ag_ban_list_t *list, ag_ban_t *ban, int64_t now);

/* Whether another ban of its subject has taken its place. */
bool ag_ban_list_has_other(ag_ban_list_t *list, const ag_ban_t *ban,
                           int64_t now);

/* Redis has lost them, or may have. */
void ag_ban_list_unshare(ag_ban_list_t *list);

/* Brings the figures up to date, as is needed after the two that change it. */
void ag_ban_list_review(ag_ban_list_t *list, int64_t now);


static inline size_t
ag_ban_list_count_blocks(const ag_ban_list_t *list)
{
    return list->counts[AG_BAN_AGENT] + list->counts[AG_BAN_ADDRESS]
           + list->counts[AG_BAN_SESSION] + list->counts[AG_BAN_ACCOUNT];
}

#endif /* AG_BAN_LIST_H */
