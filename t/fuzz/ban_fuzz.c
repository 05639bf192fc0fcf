/*
 * Lockdowns and blocks as they are stored, and a network as an admin types it.
 */

#include "fuzz.h"

#include "core/lockdown.h"


static void
check_network(ag_str_t text)
{
    char       out[INET6_ADDRSTRLEN + 4];
    uint8_t    bytes[2][AG_BAN_NETWORK_SIZE];
    ag_str_t   subject;
    ag_error_t error = { 0 };

    subject = ag_ban_parse_network(text, bytes[0], &error);

    if (subject.len == 0) {
        assert(fuzz_is_cause(&error));
        return;
    }

    text = ag_ban_format_network(subject, out);
    assert(ag_str_equal(subject, ag_ban_parse_network(text, bytes[1], &error)));
}


/* It must be fit for use even after a mistake. */
static void
check_lockdown(const ag_ban_t *ban)
{
    ag_error_t         error = { 0 };
    ag_catalog_t       catalog = { 0 };
    ag_lockdown_t      lockdown;
    ag_readings_t      readings = { .pool = unit_pool };
    const ag_subject_t subject = { .readings = &readings,
                                   .class_id = AG_CLASS_ANONYMOUS,
                                   .write = true,
                                   .method = ag_string("POST"),
                                   .target = ag_string("/a?b=c"),
                                   .path = ag_string("/a") };

    assert(ag_catalog_finish(&catalog, &unit_pool));
    assert(ag_lockdown_compile(&lockdown, ban, &catalog, &unit_pool, &error)
           || fuzz_is_cause(&error));

    (void) ag_lockdown_covers(&lockdown, &subject);
}


void
fuzz_one(ag_str_t input)
{
    char     network[INET6_ADDRSTRLEN + 4];
    uint8_t  bytes[AG_BAN_SIZE];
    ag_ban_t ban;
    ag_str_t rest = input;

    check_network(input);
    check_lockdown(
        &(ag_ban_t){ .selectors = input, .read_only = input.len % 2 });

    for (/* void */; ag_ban_read(&rest, &ban); input = rest) {
        input.len -= rest.len;
        assert(ag_str_equal(input, ag_ban_write(&ban, bytes)));

        if (ban.kind == AG_BAN_ADDRESS) {
            (void) ag_ban_format_network(ban.subject, network);
        }
    }
}
