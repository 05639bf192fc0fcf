#include "unit.h"

#include "core/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>


#define GZIP (16 + MAX_WBITS)

static uint8_t bytes[100000];


/* "copies" streams in a row, in the frame that "bits" names. */
static ag_str_t
pack(ag_str_t plain, int bits, size_t copies)
{
    size_t   size = copies * (plain.len + 1000);
    uint8_t *out = ag_pool_alloc(&unit_pool, size);
    z_stream z = { .next_out = out, .avail_out = size };

    assert_int_equal(
        deflateInit2(&z, 1, Z_DEFLATED, bits, 8, Z_DEFAULT_STRATEGY), Z_OK);

    while (copies--) {
        z.next_in = plain.data;
        z.avail_in = plain.len;

        assert_int_equal(deflate(&z, Z_FINISH), Z_STREAM_END);
        assert_int_equal(deflateReset(&z), Z_OK);
    }

    (void) deflateEnd(&z);

    return unit_copy(ag_str(out, size - z.avail_out));
}


static void
what_was_packed_comes_back_if_it_fits(void **state)
{
    int      i;
    size_t   j, len, alphabet;
    ag_str_t packed, plain;

    for (i = 0; i < 100; i++) {
        len = (i < 12) ? (size_t) (i / 3) * 16384 + i % 3
                       : unit_random(sizeof(bytes));
        alphabet = 1 + unit_random(i % 2 ? 2 : 256);

        for (j = 0; j < len; j++) {
            bytes[j] = unit_random(alphabet);
        }

        packed = pack(ag_str(bytes, len), GZIP, 1);

        assert_true(ag_gunzip(&unit_pool, packed, len, &plain));
        assert_true(ag_str_equal(plain, ag_str(bytes, len)));
        assert_true(len == 0
                    || !ag_gunzip(&unit_pool, packed, len - 1, &plain));

        unit_pool_reset();
    }
}


static void
streams_in_a_row_are_joined(void **state)
{
    ag_str_t plain;

    assert_true(
        ag_gunzip(&unit_pool, pack(ag_literal("tea"), GZIP, 3), 9, &plain));
    assert_str(plain, "teateatea");
}


static void
only_whole_gzip_will_do(void **state)
{
    size_t   len;
    ag_str_t plain, tea = ag_string("tea"), packed = pack(tea, GZIP, 2);

    for (len = 0; len < packed.len; len++) {
        assert_int_equal(ag_gunzip(&unit_pool,
                                   unit_copy(ag_str(packed.data, len)), 100,
                                   &plain),
                         len == packed.len / 2);
    }

    assert_false(ag_gunzip(&unit_pool, pack(tea, MAX_WBITS, 1), 100, &plain));
    assert_false(ag_gunzip(&unit_pool, pack(tea, -MAX_WBITS, 1), 100, &plain));
}


static void
no_mutant_gives_other_bytes(void **state)
{
    int      i;
    ag_str_t plain, text = ag_string("tea, tea, tea and cake");

    for (i = 0; i < 3000; i++) {
        if (ag_gunzip(&unit_pool, unit_mutate(pack(text, GZIP, 1)), text.len,
                      &plain)) {
            assert_true(ag_str_equal(plain, text));
        }

        unit_pool_reset();
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_packed_comes_back_if_it_fits),
        cmocka_unit_test(streams_in_a_row_are_joined),
        cmocka_unit_test(only_whole_gzip_will_do),
        cmocka_unit_test(no_mutant_gives_other_bytes),
    };

    return cmocka_run_group_tests_name("gunzip", tests, NULL, NULL);
}
