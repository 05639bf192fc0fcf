#include "unit.h"

#include "core/ticket.h"


#define HOST ag_literal("shop.example")

static const ag_ticket_t pass = { AG_TICKET_SOLVED, 0x6b49d2af, 604800, 500000,
                                  (const uint8_t *) "0123456789abcdef" };


static ag_ticket_keys_t
keys_of(const char *secrets)
{
    ag_ticket_keys_t keys = { 0 };

    while (*secrets) {
        ag_ticket_add_key(&keys, &(ag_secret_t){ { (uint8_t) *secrets++ } });
    }

    return keys;
}


static void
version_1_stays_as_it_is(void **state)
{
    uint8_t          text[AG_TICKET_SIZE];
    ag_ticket_keys_t keys = keys_of("a");

    assert_str(ag_ticket_write(&keys, HOST, &pass, text),
               "1S3fb56b49d2af00093a800007a1200123456789abcdef"
               "d8eaf97c9915cda3745635d777d99a80");
}


static void
what_is_written_is_read(void **state)
{
    size_t           i;
    uint8_t          text[AG_TICKET_SIZE];
    ag_ticket_t      in = pass, out;
    ag_ticket_keys_t keys = keys_of("a");

    for (i = 0; i < 1000; i++) {
        in.issued = (uint32_t) unit_random(1ULL << 32);
        in.ttl = (uint32_t) unit_random(1ULL << 32);
        in.work = (uint32_t) unit_random(1ULL << 32);

        assert_true(ag_ticket_read(
            &keys, HOST, ag_ticket_write(&keys, HOST, &in, text), &out));
        assert_true(out.kind == in.kind && out.issued == in.issued
                    && out.ttl == in.ttl && out.work == in.work);
        assert_memory_equal(out.id, in.id, AG_TICKET_ID_SIZE);
    }
}


static void
it_needs_its_host_and_one_of_the_keys(void **state)
{
    uint8_t          buffer[AG_TICKET_SIZE];
    ag_ticket_t      out;
    ag_ticket_keys_t old = keys_of("a"), both = keys_of("ba"),
                     next = keys_of("b");
    ag_str_t text = ag_ticket_write(&old, HOST, &pass, buffer);

    assert_true(ag_ticket_read(&both, HOST, text, &out));
    assert_false(ag_ticket_read(&next, HOST, text, &out));
    assert_false(ag_ticket_read(&old, ag_literal("shop.exampl"), text, &out));
    assert_false(ag_ticket_read(&old, ag_literal(""), text, &out));
}


static void
no_mutant_is_read(void **state)
{
    size_t           i;
    uint8_t          buffer[AG_TICKET_SIZE];
    ag_ticket_t      out;
    ag_ticket_keys_t keys = keys_of("ab");
    ag_str_t         mutant, text = ag_ticket_write(&keys, HOST, &pass, buffer);

    for (i = 0; i < 20000; i++) {
        mutant = unit_mutate(text);
        assert_int_equal(ag_ticket_read(&keys, HOST, mutant, &out),
                         ag_str_equal(mutant, text));
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_stays_as_it_is),
        cmocka_unit_test(what_is_written_is_read),
        cmocka_unit_test(it_needs_its_host_and_one_of_the_keys),
        cmocka_unit_test(no_mutant_is_read),
    };

    return cmocka_run_group_tests_name("ticket", tests, NULL, NULL);
}
