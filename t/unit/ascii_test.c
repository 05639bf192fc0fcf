#include "unit.h"

#include "core/ascii.h"


#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGIT "0123456789"
#define MARKS "!#$%&'*+-.^_`|~"


static void
check_class(unsigned class, const char *members)
{
    int c;

    for (c = 0; c < 256; c++) {
        assert_int_equal(ag_ascii_is((uint8_t) c, class),
                         c != 0 && strchr(members, c) != NULL);
    }
}


static void
test_classes_follow_the_grammars(void **state)
{
    check_class(AG_ASCII_DIGIT, DIGIT);
    check_class(AG_ASCII_LETTER, LOWER UPPER);
    check_class(AG_ASCII_BASE64, LOWER UPPER DIGIT "+/");
    check_class(AG_ASCII_FIELD_NAME, LOWER DIGIT MARKS);
    check_class(AG_ASCII_SF_KEY, LOWER DIGIT "_-.*");
    check_class(AG_ASCII_SF_TOKEN, LOWER UPPER DIGIT MARKS ":/");
    check_class(AG_ASCII_SF_STRING, LOWER UPPER DIGIT MARKS " (),/:;<=>?@[]{}");
    check_class(AG_ASCII_PRINTABLE,
                LOWER UPPER DIGIT MARKS " (),/:;<=>?@[]{}\"\\");
}


static void
test_a_span_stops_at_any_offset(void **state)
{
    size_t   len, stop;
    uint8_t *p;

    for (len = 0; len < 40; len++) {
        for (stop = 0; stop <= len; stop++) {
            p = memset(ag_pool_alloc(&unit_pool, len), '7', len);
            memset(p + stop, 'x', stop < len);

            assert_ptr_equal(ag_ascii_span(p, p + len, AG_ASCII_DIGIT),
                             p + stop);
        }
    }
}


static void
test_trim_and_unhex(void **state)
{
    assert_str(ag_ascii_trim(ag_literal(" \ta b\t ")), "a b");
    assert_str(ag_ascii_trim(ag_literal("  ")), "");

    assert_int_equal(ag_ascii_unhex((const uint8_t *) "fA"), 0xfa);
    assert_int_equal(ag_ascii_unhex((const uint8_t *) "09"), 9);
    assert_true(ag_ascii_unhex((const uint8_t *) "0g") < 0);
    assert_true(ag_ascii_unhex((const uint8_t *) ":0") < 0);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_classes_follow_the_grammars),
        cmocka_unit_test(test_a_span_stops_at_any_offset),
        cmocka_unit_test(test_trim_and_unhex),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
