#include "unit.h"

#include "core/log_line.h"

#include <openssl/evp.h>
#include <sodium.h>


#define SERIES "0123456789abcdef"
#define HEAD   "{\"agent_guard\":{"
#define HASH   "tF/i4XwpWpzArYAQWc/+iWlvpEuQBPSz31aF4nGRrh0="

static EVP_MD_CTX  *context;
static ag_log_key_t key, other_key;


static ag_str_t
write_line(ag_log_link_t *link, const ag_log_key_t *signer)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

    ag_buffer_add(&out, ag_literal("earlier\n" HEAD));
    assert_true(ag_log_line_finish(context, &out, 8, link, signer));
    assert_int_equal(out.data[out.len - 1], '\n');

    return unit_copy(ag_str(out.data + 8, out.len - 9));
}


static void
test_first_line_is_fixed(void **state)
{
    ag_log_line_t line;
    ag_log_link_t link = { .series = SERIES, .number = 7 };
    ag_str_t      text = write_line(&link, NULL);

    assert_str(text, HEAD "\"chain\":{\"id\":\"" SERIES ".7\",\"seq\":1,"
                          "\"hash\":\"" HASH "\"}}}");

    assert_true(ag_log_line_parse(text, &line));
    assert_str(ag_str(line.link.series, AG_LOG_SERIES_LEN), SERIES);
    assert_int_equal(line.link.number, 7);
    assert_int_equal(line.link.seq, 1);
    assert_int_equal(line.signature.len, 0);
    assert_true(ag_log_line_follows(context, &line, NULL));
    assert_false(ag_log_line_follows(context, &line, link.hash));
    assert_false(ag_log_line_is_signed_by(&line, &key));
}


static void
test_seal_and_its_tail(void **state)
{
    ag_log_line_t line, tail;
    ag_log_link_t link = {
        .series = SERIES, .number = 1, .seq = 9, .hash = HASH
    };

    assert_true(ag_log_line_parse(write_line(&link, &key), &line));
    assert_int_equal(line.link.seq, 10);
    assert_memory_equal(line.link.hash, link.hash, AG_LOG_HASH_LEN);
    assert_true(ag_log_line_follows(context, &line, (const uint8_t *) HASH));
    assert_true(ag_log_line_is_signed_by(&line, &key));
    assert_false(ag_log_line_is_signed_by(&line, &other_key));

    assert_true(ag_log_line_parse(unit_copy(line.tail), &tail));
    assert_true(ag_log_line_is_signed_by(&tail, &key));
}


static bool
holds(ag_str_t text)
{
    ag_log_line_t line;

    return ag_log_line_parse(text, &line)
           && ag_log_line_follows(context, &line, NULL)
           && ag_log_line_is_signed_by(&line, &key);
}


static void
test_no_bit_of_a_seal_can_change(void **state)
{
    size_t        i;
    ag_log_link_t link = { .series = SERIES, .number = 1 };
    ag_str_t      text = write_line(&link, &key);
    uint8_t      *bytes = (uint8_t *) text.data;

    assert_true(holds(text));

    for (i = 0; i < 8 * text.len; i++) {
        bytes[i / 8] ^= 1 << i % 8;
        assert_false(holds(text));
        bytes[i / 8] ^= 1 << i % 8;
    }

    for (i = 1; i < text.len; i++) {
        assert_false(holds(unit_copy(ag_str(text.data, i))));
        assert_false(holds(unit_copy(ag_str_skip(text, i))));
    }
}


static void
test_numbers_have_bounds(void **state)
{
    ag_log_line_t line;

#define TAIL(number, seq)                                                      \
    ag_literal("\"chain\":{\"id\":\"" SERIES "." number "\",\"seq\":" seq      \
               ",\"hash\":\"" HASH "\"}}}")

    assert_true(ag_log_line_parse(TAIL("1", "999999999999999999"), &line));
    assert_int_equal(line.link.seq, 999999999999999999);
    assert_false(ag_log_line_parse(TAIL("1", "1000000000000000001"), &line));
    assert_false(ag_log_line_parse(TAIL("1", "0"), &line));
    assert_false(ag_log_line_parse(TAIL("0", "1"), &line));
    assert_false(ag_log_line_parse(TAIL("", "1"), &line));
}


int
main(void)
{
    int failed;

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_first_line_is_fixed),
        cmocka_unit_test(test_seal_and_its_tail),
        cmocka_unit_test(test_no_bit_of_a_seal_can_change),
        cmocka_unit_test(test_numbers_have_bounds),
    };

    if (sodium_init() < 0) {
        return 1;
    }

    context = EVP_MD_CTX_new();
    crypto_sign_keypair(key.public, key.secret);
    crypto_sign_keypair(other_key.public, other_key.secret);

    failed = cmocka_run_group_tests(tests, NULL, NULL);
    EVP_MD_CTX_free(context);

    return failed;
}
