#include "unit.h"

#include "core/secret.h"

#include <sodium.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>


#define TEXT "0123456789abcdefghijklmnopqrstuv"

static ag_error_t error;


static bool
read_secret(ag_str_t content, ag_secret_t *secret)
{
    int  fd;
    bool ok;
    char path[32];

    fd = memfd_create("secret", 0);
    assert_int_equal(write(fd, content.data, content.len), content.len);
    (void) snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

    ok = ag_secret_read(path, secret, &error);
    (void) close(fd);

    return ok;
}


static bool
same_secret(ag_str_t one, ag_str_t other)
{
    ag_secret_t a, b;

    assert_true(read_secret(one, &a));
    assert_true(read_secret(other, &b));

    return memcmp(&a, &b, sizeof(a)) == 0;
}


static void
fill(uint8_t *bytes, size_t len)
{
    while (len--) {
        bytes[len] = (uint8_t) unit_random(256);
    }
}


static void
test_trim(void **state)
{
    size_t i;

    static const char *const cases[][2] = {
        { "", "" },
        { " \t\r\n", "" },
        { "\xef\xbb\xbf", "" },
        { "\xef\xbb\xbf one two\r\n", "one two" },
        { "\xef\xbb", "\xef\xbb" },
        { "\n\x01\n", "\n\x01\n" },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_str(ag_secret_trim(unit_copy(ag_cstr(cases[i][0]))),
                   cases[i][1]);
    }
}


static void
test_text(void **state)
{
    ag_secret_t secret;

    assert_true(same_secret(ag_literal(TEXT), ag_literal(TEXT "\n")));
    assert_true(
        same_secret(ag_literal(TEXT), ag_literal("\xef\xbb\xbf" TEXT "\r\n")));
    assert_false(same_secret(ag_literal(TEXT "a"), ag_literal(TEXT "b")));

    assert_false(read_secret(ag_str_skip(ag_literal(TEXT "\r\n"), 1), &secret));
    assert_non_null(strstr(error.text, "it has 31 bytes"));
}


static void
test_random_bytes_count_whole(void **state)
{
    int     round;
    uint8_t one[AG_SECRET_SIZE], other[AG_SECRET_SIZE];

    for (round = 0; round < 1000; round++) {
        fill(one, sizeof(one));
        memcpy(other, one, sizeof(one));

        one[round % 2 ? 0 : sizeof(one) - 1] = '\n';
        other[round % 2 ? 0 : sizeof(one) - 1] = ' ';

        assert_false(same_secret(ag_str(one, sizeof(one)),
                                 ag_str(other, sizeof(other))));
    }
}


/* Machines of different releases must agree.  This is Python's BLAKE2b. */
static void
test_derivation_is_fixed(void **state)
{
    char        hex[2 * AG_SECRET_SIZE + 1];
    ag_secret_t secret, key, other;

    assert_true(read_secret(ag_literal(TEXT), &secret));

    key = ag_secret_derive(&secret, ag_literal("id"));
    other = ag_secret_derive(&secret, ag_literal("id2"));

    assert_string_equal(
        sodium_bin2hex(hex, sizeof(hex), key.bytes, AG_SECRET_SIZE),
        "7f1dd31e2c3c1d5a9fedcc49a5ff793f"
        "92be27b4c55ca09993740c4ae1d8dcbe");
    assert_memory_not_equal(&key, &other, sizeof(key));
}


static void
test_boxes(void **state)
{
    int         round;
    size_t      len;
    uint8_t     plain[100], opened[100];
    uint8_t     bytes[100 + AG_SEAL_OVERHEAD], again[100 + AG_SEAL_OVERHEAD];
    ag_str_t    box, context = ag_string("order");
    ag_secret_t key, other;

    for (round = 0; round < 2000; round++) {
        len = unit_random(sizeof(plain) + 1);
        box = ag_str(bytes, len + AG_SEAL_OVERHEAD);

        fill(plain, len);
        fill(key.bytes, AG_SECRET_SIZE);
        fill(other.bytes, AG_SECRET_SIZE);

        ag_secret_seal(&key, context, ag_str(plain, len), bytes);
        ag_secret_seal(&key, context, ag_str(plain, len), again);
        assert_memory_not_equal(bytes, again, box.len);

        assert_true(ag_secret_open(&key, context, box, opened));
        assert_memory_equal(opened, plain, len);

        assert_false(ag_secret_open(&other, context, box, opened));
        assert_false(ag_secret_open(&key, ag_literal("orders"), box, opened));
        assert_false(ag_secret_open(
            &key, context, unit_copy(ag_str(bytes, unit_random(box.len))),
            opened));

        bytes[unit_random(box.len)] ^= 1 << unit_random(8);
        assert_false(ag_secret_open(&key, context, box, opened));
    }
}


static void
test_large_boxes(void **state)
{
    int         round;
    size_t      len;
    ag_str_t    box, context = ag_string("order");
    ag_secret_t key, other;

    static uint8_t plain[40000], opened[40000];
    static uint8_t bytes[40000 + AG_SEAL_OVERHEAD],
        again[40000 + AG_SEAL_OVERHEAD];

    for (round = 0; round < 100; round++) {
        len = round < 20 ? round : unit_random(sizeof(plain) + 1);
        box = ag_str(bytes, len + AG_SEAL_OVERHEAD);

        fill(plain, len);
        fill(key.bytes, AG_SECRET_SIZE);
        fill(other.bytes, AG_SECRET_SIZE);

        assert_true(
            ag_secret_seal_large(&key, context, ag_str(plain, len), bytes));
        assert_true(
            ag_secret_seal_large(&key, context, ag_str(plain, len), again));
        assert_memory_not_equal(bytes + AG_SEAL_NONCE, again + AG_SEAL_NONCE,
                                len + AG_SEAL_TAG);

        assert_true(ag_secret_open_large(&key, context, box, opened));
        assert_memory_equal(opened, plain, len);

        assert_false(ag_secret_open_large(&other, context, box, opened));
        assert_false(
            ag_secret_open_large(&key, ag_literal("orders"), box, opened));
        assert_false(ag_secret_open_large(
            &key, context, unit_copy(ag_str(bytes, unit_random(box.len))),
            opened));

        bytes[unit_random(box.len)] ^= 1 << unit_random(8);
        assert_false(ag_secret_open_large(&key, context, box, opened));
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trim),
        cmocka_unit_test(test_text),
        cmocka_unit_test(test_random_bytes_count_whole),
        cmocka_unit_test(test_derivation_is_fixed),
        cmocka_unit_test(test_boxes),
        cmocka_unit_test(test_large_boxes),
    };

    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
