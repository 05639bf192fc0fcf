#include "core/ban.h"

#include <endian.h>
#include <sodium.h>
#include <stdio.h>


#define AG_BAN_VERSION   1
#define AG_BAN_HEAD_SIZE 27
#define AG_BAN_MADE_AT   9

#define AG_BAN_BITS      128
#define AG_BAN_IPV4_FROM 96

/* A wider prefix is more likely a slip than a network to block. */
#define AG_BAN_WIDEST_IPV4 8
#define AG_BAN_WIDEST_IPV6 16

/* In the year 2116, which leaves room to add to it. */
#define AG_BAN_LAST_TIME (INT64_MAX / 2)

const ag_str_t ag_ban_kind_names[AG_BAN_KINDS] = {
    [AG_BAN_LOCKDOWN] = ag_string("lockdown"),
    [AG_BAN_AGENT] = ag_string("agent"),
    [AG_BAN_ADDRESS] = ag_string("address"),
    [AG_BAN_SESSION] = ag_string("session"),
    [AG_BAN_ACCOUNT] = ag_string("account"),
};


static uint8_t *
ag_ban_put_number(uint8_t *p, uint64_t number)
{
    number = htobe64(number);

    return mempcpy(p, &number, sizeof(number));
}


static uint64_t
ag_ban_number(const uint8_t *p)
{
    uint64_t number;

    memcpy(&number, p, sizeof(number));

    return be64toh(number);
}


static uint8_t *
ag_ban_put_text(uint8_t *p, ag_str_t text, size_t max)
{
    if (text.len > max) {

        /* Not inside a character. */
        for (text.len = max; text.len && text.data[text.len] >> 6 == 2;) {
            text.len--;
        }
    }

    *p++ = (uint8_t) (text.len >> 8);
    *p++ = (uint8_t) text.len;

    return text.len ? mempcpy(p, text.data, text.len) : p;
}


static bool
ag_ban_take_text(ag_str_t *bytes, size_t max, ag_str_t *text)
{
    if (bytes->len < 2) {
        return false;
    }

    *text = ag_str(bytes->data + 2, bytes->data[0] << 8 | bytes->data[1]);

    if (text->len > max || text->len > bytes->len - 2) {
        return false;
    }

    *bytes = ag_str_skip(*bytes, 2 + text->len);

    return true;
}


static size_t
ag_ban_max_selectors(const ag_ban_t *ban)
{
    return ban->kind == AG_BAN_LOCKDOWN ? AG_BAN_MAX_SELECTORS : 0;
}


static size_t
ag_ban_max_reason(const ag_ban_t *ban)
{
    return ban->kind == AG_BAN_LOCKDOWN ? AG_BAN_LOCKDOWN_REASON
                                        : AG_BAN_BLOCK_REASON;
}


ag_str_t
ag_ban_write(const ag_ban_t *ban, uint8_t bytes[AG_BAN_SIZE])
{
    uint8_t *p = bytes;

    *p++ = AG_BAN_VERSION;
    p = ag_ban_put_number(p, (uint64_t) ban->kept);
    p = ag_ban_put_number(p, (uint64_t) ban->made);
    p = ag_ban_put_number(p, (uint64_t) ban->until);
    *p++ = (uint8_t) ban->kind;
    *p++ = ban->read_only;

    p = ag_ban_put_text(p, ban->subject, AG_BAN_MAX_SUBJECT);
    p = ag_ban_put_text(p, ban->selectors, ag_ban_max_selectors(ban));
    p = ag_ban_put_text(p, ban->admin, AG_BAN_MAX_ADMIN);
    p = ag_ban_put_text(p, ban->reason, ag_ban_max_reason(ban));

    return ag_str(bytes, (size_t) (p - bytes));
}


bool
ag_ban_read(ag_str_t *bytes, ag_ban_t *ban)
{
    uint64_t       kept, made, until;
    const uint8_t *p = bytes->data;

    if (bytes->len < AG_BAN_HEAD_SIZE || p[0] != AG_BAN_VERSION) {
        return false;
    }

    kept = ag_ban_number(p + 1);
    made = ag_ban_number(p + AG_BAN_MADE_AT);
    until = ag_ban_number(p + 17);

    if (kept > AG_BAN_LAST_TIME || made > AG_BAN_LAST_TIME || until > kept
        || p[25] >= AG_BAN_KINDS || p[26] > 1)
    {
        return false;
    }

    *ban = (ag_ban_t){ .kind = p[25],
                       .read_only = p[26],
                       .made = (int64_t) made,
                       .until = (int64_t) until,
                       .kept = (int64_t) kept };

    *bytes = ag_str_skip(*bytes, AG_BAN_HEAD_SIZE);

    return ag_ban_take_text(bytes, AG_BAN_MAX_SUBJECT, &ban->subject)
           && ag_ban_take_text(bytes, ag_ban_max_selectors(ban),
                               &ban->selectors)
           && ag_ban_take_text(bytes, AG_BAN_MAX_ADMIN, &ban->admin)
           && ag_ban_take_text(bytes, ag_ban_max_reason(ban), &ban->reason)
           && (ban->kind != AG_BAN_ADDRESS
               || (ban->subject.len == AG_BAN_NETWORK_SIZE
                   && ban->subject.data[AG_BAN_NETWORK_SIZE - 1]
                          <= AG_BAN_BITS));
}


bool
ag_ban_copy(ag_ban_t *ban, const ag_pool_t *pool)
{
    uint8_t *memory = ag_pool_alloc(pool, AG_BAN_SIZE);
    ag_str_t bytes = memory ? ag_ban_write(ban, memory) : ag_literal("");

    return ag_ban_read(&bytes, ban);
}


int
ag_ban_compare(const ag_ban_t *a, const ag_ban_t *b)
{
    uint8_t  bytes[2][AG_BAN_SIZE];
    ag_str_t one, other;

    one = ag_str_skip(ag_ban_write(a, bytes[0]), AG_BAN_MADE_AT);
    other = ag_str_skip(ag_ban_write(b, bytes[1]), AG_BAN_MADE_AT);

    /* By "made", then by "until"; neither text can be the other's start. */
    return memcmp(one.data, other.data,
                  one.len < other.len ? one.len : other.len);
}


void
ag_ban_id(const ag_ban_t *ban, uint8_t id[AG_BAN_ID_SIZE])
{
    uint8_t *p, text[3 + AG_BAN_MAX_SUBJECT], hash[AG_BAN_DIGEST_SIZE];

    text[0] = (uint8_t) ban->kind;
    p = ag_ban_put_text(text + 1, ban->subject, AG_BAN_MAX_SUBJECT);

    (void) crypto_generichash(hash, sizeof(hash), text, (size_t) (p - text),
                              NULL, 0);

    memcpy(id, hash, AG_BAN_ID_SIZE);
}


static uint64_t
ag_ban_first_bits(uint64_t word, unsigned bits)
{
    return bits >= 64 ? word : word & ~(UINT64_MAX >> bits);
}


ag_str_t
ag_ban_network(ag_address_t address, unsigned bits,
               uint8_t subject[AG_BAN_NETWORK_SIZE])
{
    uint8_t *p;

    p = ag_ban_put_number(subject, ag_ban_first_bits(address.high, bits));
    p = ag_ban_put_number(
        p, ag_ban_first_bits(address.low, bits > 64 ? bits - 64 : 0));
    *p = (uint8_t) bits;

    return ag_str(subject, AG_BAN_NETWORK_SIZE);
}


ag_str_t
ag_ban_parse_network(ag_str_t text, uint8_t subject[AG_BAN_NETWORK_SIZE],
                     ag_error_t *error)
{
    bool       ipv4;
    unsigned   bits;
    ag_range_t range;

    if (!ag_range_parse_exact(text, &range, error)) {
        return ag_literal("");
    }

    ipv4 = ag_address_is_ipv4(range.first);
    bits = AG_BAN_BITS
           - (unsigned) __builtin_popcountll(range.first.high ^ range.last.high)
           - (unsigned) __builtin_popcountll(range.first.low ^ range.last.low);

    if (!ipv4 && !ag_str_contains(text, ag_literal("/"))) {
        bits = 64;
    }

    if (bits
        < (ipv4 ? AG_BAN_IPV4_FROM + AG_BAN_WIDEST_IPV4 : AG_BAN_WIDEST_IPV6)) {
        ag_error_set(error,
                     "a prefix wider than /%d cannot be blocked; use a "
                     "lockdown with from=",
                     ipv4 ? AG_BAN_WIDEST_IPV4 : AG_BAN_WIDEST_IPV6);
        return ag_literal("");
    }

    return ag_ban_network(range.first, bits, subject);
}


ag_str_t
ag_ban_format_network(ag_str_t subject, char text[INET6_ADDRSTRLEN + 4])
{
    size_t       len;
    unsigned     bits = subject.data[AG_BAN_NETWORK_SIZE - 1];
    ag_address_t address = { ag_ban_number(subject.data),
                             ag_ban_number(subject.data + 8) };

    len = ag_address_format(address, text).len;

    if (!ag_address_is_ipv4(address)) {
        len += (size_t) snprintf(text + len, 5, "/%u", bits);

    } else if (bits < AG_BAN_BITS) {
        len += (size_t) snprintf(text + len, 5, "/%u",
                                 (uint8_t) (bits - AG_BAN_IPV4_FROM));
    }

    return ag_str(text, len);
}


ag_str_t
ag_ban_session(ag_str_t session, uint8_t subject[AG_BAN_DIGEST_SIZE])
{
    (void) crypto_generichash(subject, AG_BAN_DIGEST_SIZE, session.data,
                              session.len, NULL, 0);

    return ag_str(subject, AG_BAN_DIGEST_SIZE);
}
