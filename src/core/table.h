/*
 * A fixed table of expiring entries, made for shared memory.  It holds no
 * pointers and no counts, so a process that dies while writing spoils at most
 * the entry in hand.  The caller locks.
 */

#ifndef AG_TABLE_H
#define AG_TABLE_H

#include "core/str.h"


#define AG_TABLE_BUCKET_SLOTS 8

/* An entry can lie in either of two buckets, and has these places if kept. */
#define AG_TABLE_KEPT_PLACES (2 * (AG_TABLE_BUCKET_SLOTS - 1))

/*
 * A signer's keeper is odd.  Its entries may evict those of a weak keeper, so
 * that all the shares of strangers together cannot leave it without room.
 */
#define AG_TABLE_WEAK_KEEPER(number) (4 * (number))

/* The output of a keyed hash, so that no client can choose its buckets. */
typedef struct {
    uint64_t word[2];
} ag_table_key_t;

typedef struct {
    ag_table_key_t key;
    int64_t        expires;
    uint32_t       value;
    uint32_t       keeper; /* not 0: kept until it expires, unless weak */
} ag_table_entry_t;

typedef struct {
    ag_table_entry_t slots[AG_TABLE_BUCKET_SLOTS];
} ag_table_bucket_t;

/* Buckets that are all zeros are empty. */
typedef struct {
    ag_table_bucket_t *buckets;
    size_t             count;
} ag_table_t;


static inline bool
ag_table_key_equal(ag_table_key_t a, ag_table_key_t b)
{
    return a.word[0] == b.word[0] && a.word[1] == b.word[1];
}


/* Hashes the parts under a secret key.  No part can run into the next. */
ag_table_key_t ag_table_key_extend(ag_table_key_t key, const ag_str_t *parts,
                                   size_t count);

/* NULL unless the key has an entry that expires after now. */
ag_table_entry_t *ag_table_find(const ag_table_t *table, ag_table_key_t key,
                                int64_t now);

/*
 * Adds an entry whose key is not in the table, if need be in place of the one
 * with no keeper that expires first.  An entry with no keeper always finds
 * room.  One with a keeper does not, and NULL is returned, when all its places
 * are kept or that keeper already has "share" of them.
 */
ag_table_entry_t *ag_table_add(const ag_table_t       *table,
                               const ag_table_entry_t *entry, unsigned share,
                               int64_t now);

/* Adds another table's live entries.  Returns how many kept ones it lost. */
size_t ag_table_import(const ag_table_t *table, const ag_table_t *from,
                       int64_t now);

#endif /* AG_TABLE_H */
