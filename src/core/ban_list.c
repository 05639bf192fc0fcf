#include "core/ban_list.h"


#define AG_BAN_LIST_NOWHERE AG_BAN_LIST_PLACES

#define ag_ban_list_table(list)                                                \
    (&(ag_table_t){ (list)->buckets, AG_BAN_LIST_BUCKETS })


static ag_table_key_t
ag_ban_list_key(const ag_ban_list_t *list, ag_ban_kind_t kind, ag_str_t subject)
{
    ag_table_key_t seed = list->seed;

    seed.word[0] += kind;

    return ag_table_key_extend(seed, &subject, 1);
}


static size_t
ag_ban_list_find(ag_ban_list_t *list, ag_table_key_t key, int64_t now)
{
    size_t            place;
    ag_table_entry_t *entry;

    entry = ag_table_find(ag_ban_list_table(list), key, now);
    place = entry ? entry->value : AG_BAN_LIST_NOWHERE;

    /* One who reads with no lock may meet an entry as it is being reused. */
    return (place < AG_BAN_LIST_PLACES
            && ag_table_key_equal(list->places[place].key, key))
               ? place
               : AG_BAN_LIST_NOWHERE;
}


int64_t
ag_ban_list_until(ag_ban_list_t *list, ag_ban_kind_t kind, ag_str_t subject,
                  int64_t now)
{
    size_t  place;
    int64_t until;

    place = ag_ban_list_find(list, ag_ban_list_key(list, kind, subject), now);
    until = (place == AG_BAN_LIST_NOWHERE) ? 0 : list->places[place].until;

    return until > now ? until : 0;
}


int64_t
ag_ban_list_address_until(ag_ban_list_t *list, ag_address_t address,
                          int64_t now)
{
    uint8_t  subject[AG_BAN_NETWORK_SIZE];
    int64_t  until, latest = 0;
    uint64_t lengths;
    unsigned half, bits;

    /* No IPv6 prefix holds an IPv4 address, whose own lengths are over 96. */
    for (half = ag_address_is_ipv4(address); half < 2; half++) {
        lengths = list->lengths[half];

        if (ag_address_is_ipv4(address)) {
            lengths &= UINT64_MAX << 32;
        }

        for (/* void */; lengths; lengths &= lengths - 1) {
            bits = 64 * half + (unsigned) __builtin_ctzll(lengths) + 1;
            until =
                ag_ban_list_until(list, AG_BAN_ADDRESS,
                                  ag_ban_network(address, bits, subject), now);
            latest = until > latest ? until : latest;
        }
    }

    return latest;
}


static uint8_t *
ag_ban_list_bytes(ag_ban_list_t *list, size_t place)
{
    return place < AG_BAN_LIST_FIRST_BLOCK
               ? list->lockdowns[place]
               : list->blocks[place - AG_BAN_LIST_FIRST_BLOCK];
}


bool
ag_ban_list_get(ag_ban_list_t *list, size_t place, int64_t now, ag_ban_t *ban)
{
    ag_str_t bytes;

    if (place >= AG_BAN_LIST_PLACES || place >= list->end
        || list->places[place].kept <= now)
    {
        return false;
    }

    bytes = ag_str(ag_ban_list_bytes(list, place),
                   place < AG_BAN_LIST_FIRST_BLOCK ? AG_BAN_SIZE
                                                   : AG_BAN_BLOCK_SIZE);

    return ag_ban_read(&bytes, ban);
}


/* A free place, or else that of the ended ban that is kept the least long. */
static size_t
ag_ban_list_make_room(ag_ban_list_t *list, ag_ban_kind_t kind, int64_t now)
{
    size_t            i, first, end, best = AG_BAN_LIST_NOWHERE;
    ag_ban_place_t   *places = list->places;
    ag_table_entry_t *entry;

    first = (kind == AG_BAN_LOCKDOWN) ? 0 : AG_BAN_LIST_FIRST_BLOCK;
    end = first ? AG_BAN_LIST_PLACES : AG_BAN_LIST_FIRST_BLOCK;

    for (i = first ? first + list->first_free : 0; i < end; i++) {
        if (places[i].kept <= now) {
            list->first_free = first ? i - first : list->first_free;
            return i;
        }
    }

    for (i = first; i < end; i++) {
        if (places[i].until <= now
            && (best == AG_BAN_LIST_NOWHERE
                || places[i].kept < places[best].kept))
        {
            best = i;
        }
    }

    if (best != AG_BAN_LIST_NOWHERE) {
        entry = ag_table_find(ag_ban_list_table(list), places[best].key, now);

        if (entry) {
            entry->expires = 0;
        }

        places[best].kept = 0;
    }

    return best;
}


static bool
ag_ban_list_store(ag_ban_list_t *list, size_t at, ag_table_key_t key,
                  const ag_ban_t *ban, int64_t now)
{
    uint8_t           buffer[AG_BAN_SIZE];
    ag_str_t          bytes = ag_ban_write(ban, buffer);
    ag_ban_place_t   *place = &list->places[at];
    ag_table_entry_t *entry, wanted = { key, ban->kept, (uint32_t) at, 1 };

    if (!ag_table_key_equal(place->key, key)) {
        place->until = 0;
        place->key = key;
    }

    entry = ag_table_find(ag_ban_list_table(list), key, now);

    if (entry) {
        entry->value = wanted.value;
        entry->expires = wanted.expires;

    } else if (!ag_table_add(ag_ban_list_table(list), &wanted,
                             AG_TABLE_KEPT_PLACES + 1, now))
    {
        return false;
    }

    ag_ban_id(ban, place->id);

    place->kind = (uint8_t) ban->kind;
    place->bits = (ban->kind == AG_BAN_ADDRESS)
                      ? ban->subject.data[AG_BAN_NETWORK_SIZE - 1]
                      : 0;

    /* The ban's texts may lie in the very bytes that this replaces. */
    memcpy(ag_ban_list_bytes(list, at), bytes.data, bytes.len);

    place->made = ban->made;
    place->kept = ban->kept;
    place->until = ban->until;

    list->end = at < list->end ? list->end : at + 1;
    list->changes++;
    list->lockdown_changes += (ban->kind == AG_BAN_LOCKDOWN);

    return true;
}


bool
ag_ban_list_merge(ag_ban_list_t *list, const ag_ban_t *ban, bool shared,
                  int64_t now)
{
    int            order = 1;
    size_t         at;
    ag_ban_t       held, winner = *ban;
    ag_table_key_t key = ag_ban_list_key(list, ban->kind, ban->subject);

    at = ag_ban_list_find(list, key, now);

    if (ag_ban_list_get(list, at, now, &held)) {
        order = ag_ban_compare(ban, &held);

        if (order <= 0 && ban->kept <= held.kept) {
            list->places[at].shared |=
                (shared && order == 0 && ban->kept == held.kept);
            return true;
        }

        winner = (order > 0) ? *ban : held;
        winner.kept = ban->kept > held.kept ? ban->kept : held.kept;

    } else if (ban->kept <= now) {
        return true;

    } else if (at == AG_BAN_LIST_NOWHERE) {
        at = ag_ban_list_make_room(list, ban->kind, now);
    }

    if (at == AG_BAN_LIST_NOWHERE
        || !ag_ban_list_store(list, at, key, &winner, now))
    {
        return false;
    }

    list->places[at].shared = shared && order >= 0 && ban->kept == winner.kept;

    return true;
}


bool
ag_ban_list_add(ag_ban_list_t *list, ag_ban_t *ban, int64_t now)
{
    bool     fits;
    ag_ban_t held = { 0 };

    ag_table_key_t key = ag_ban_list_key(list, ban->kind, ban->subject);

    if (list->due && list->due <= now) {
        ag_ban_list_review(list, now);
    }

    /* Another machine's clock may be ahead. */
    if (ag_ban_list_get(list, ag_ban_list_find(list, key, now), now, &held)
        && held.made >= ban->made)
    {
        ban->made = held.made + 1;
    }

    fits = (ban->kind == AG_BAN_LOCKDOWN)
               ? list->counts[AG_BAN_LOCKDOWN] < AG_BAN_LIST_LOCKDOWNS
                     || ban->subject.len == 0
               : ag_ban_list_count_blocks(list) < AG_BAN_LIST_BLOCKS;

    if ((!fits && ban->until > now && held.until <= now)
        || !ag_ban_list_merge(list, ban, false, now))
    {
        return false;
    }

    ag_ban_list_review(list, now);

    return true;
}


bool
ag_ban_list_has_other(ag_ban_list_t *list, const ag_ban_t *ban, int64_t now)
{
    ag_ban_t       held;
    ag_table_key_t key = ag_ban_list_key(list, ban->kind, ban->subject);

    return ag_ban_list_get(list, ag_ban_list_find(list, key, now), now, &held)
           && ag_ban_compare(&held, ban) != 0;
}


void
ag_ban_list_unshare(ag_ban_list_t *list)
{
    size_t i;

    for (i = 0; i < list->end; i++) {
        list->places[i].shared = false;
    }
}


void
ag_ban_list_review(ag_ban_list_t *list, int64_t now)
{
    size_t                i;
    int64_t               next;
    uint64_t              lengths[2] = { 0, 0 };
    unsigned              kinds = 0;
    const ag_ban_place_t *place;

    memset(list->counts, 0, sizeof(list->counts));

    list->remembered = 0;
    list->unshared = 0;
    list->first_free = 0;
    list->due = 0;

    for (i = 0; i < list->end; i++) {
        place = &list->places[i];

        if (place->kept <= now) {
            continue;
        }

        list->remembered++;
        list->unshared += !place->shared;

        next = place->until > now ? place->until : place->kept;
        list->due = (list->due && list->due < next) ? list->due : next;

        if (place->until <= now) {
            continue;
        }

        list->counts[place->kind]++;
        kinds |= 1U << place->kind;

        if (place->bits) {
            lengths[place->bits > 64] |= UINT64_C(1) << (place->bits - 1) % 64;
        }
    }

    list->lengths[0] = lengths[0];
    list->lengths[1] = lengths[1];
    list->kinds = kinds;
}
