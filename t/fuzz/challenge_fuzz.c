/* What a challenged client sends: a ticket or a pass, answers, a target. */

#include "fuzz.h"

#include "core/ascii.h"
#include "core/local_url.h"
#include "core/puzzle.h"
#include "core/ticket.h"

#include <sys/param.h>


static const ag_str_t host = ag_string("a.example");


/* The input is tried as it is, and as changes to a genuine pass. */
static void
check_ticket(ag_str_t input)
{
    size_t            i;
    uint8_t           genuine[AG_TICKET_SIZE], changed[AG_TICKET_SIZE];
    uint32_t          numbers[3] = { 0 };
    ag_ticket_t       ticket, read;
    ag_ticket_keys_t  keys = { 0 };
    const ag_secret_t secret = { 0 };

    ag_ticket_add_key(&keys, &secret);
    assert(!ag_ticket_read(&keys, host, input, &read));

    memcpy(numbers, input.data, MIN(input.len, sizeof(numbers)));
    ticket = (ag_ticket_t){ AG_TICKET_SOLVED, numbers[0], numbers[1],
                            numbers[2], (const uint8_t *) "0123456789abcdef" };

    assert(ag_ticket_read(
        &keys, host, ag_ticket_write(&keys, host, &ticket, genuine), &read));
    assert(read.issued == ticket.issued && read.ttl == ticket.ttl
           && read.work == ticket.work);

    for (i = 0; i < AG_TICKET_SIZE; i++) {
        changed[i] = genuine[i] ^ (i < input.len ? input.data[i] : 0);
    }

    assert(ag_ticket_read(&keys, host, ag_str(changed, sizeof(changed)), &read)
           == (memcmp(genuine, changed, sizeof(changed)) == 0));
}


static void
check_link(ag_str_t target)
{
    ag_str_t    link;
    ag_buffer_t out = fuzz_buffer();

    ag_local_url_add(&out, target);
    link = ag_buffer_text(&out);

    assert(ag_ascii_all(link, AG_ASCII_PRINTABLE));
    assert(ag_str_starts(link, ag_literal("/")));
    assert(!ag_str_starts(link, ag_literal("//")));
    assert(!ag_str_starts(link, ag_literal("/\\")));

    (void) ag_local_url_is_target_of(target, link);
}


void
fuzz_one(ag_str_t input)
{
    const uint8_t seed[AG_PUZZLE_SEED_SIZE] = { 0 };

    check_ticket(input);
    check_link(input);

    (void) ag_puzzle_check(seed, 1, input);
    assert(!ag_puzzle_check(seed, UINT32_MAX, input));
}
