#include "unit.h"

#include "core/ascii.h"
#include "core/buffer.h"
#include "core/target.h"

#include <stdio.h>


static void
assert_plain(bool expected, const char *list)
{
    ag_str_t rest, target;

    for (rest = ag_cstr(list); rest.len > 0;) {
        target = ag_str_cut(&rest, ' ');

        if (ag_target_is_plain(unit_copy(target)) != expected) {
            fail_msg("%.*s", (int) target.len, target.data);
        }
    }
}


static void
ordinary_paths_are_plain(void **state)
{
    assert_plain(true, "/ /a /a/ /a/b.c /.well-known/a /a..b /a%20b /caf%C3%A9 "
                       "/a;v=1 /a?next=/../%2F//");
}


static void
ambiguous_paths_are_not(void **state)
{
    assert_false(ag_target_is_plain(ag_literal("")));

    assert_plain(false, "* a ?a // /a//b /. /./a /a/.. /a/../b /%2e%2E/a /.%2e "
                        "/a%2fb /a\\b /a%5Cb /..;x/a /;/a /%252e /a% /a%2 /a#b "
                        "/a%23b /a%3Fb /a%00 /a%0a");
}


/* As the most liberal server would: it decodes, and takes "\" for "/". */
static ag_str_t
decode(ag_str_t text)
{
    int      c;
    size_t   i, n;
    uint8_t *out = ag_pool_alloc(&unit_pool, text.len + 1);

    for (i = 0, n = 0; i < text.len; i++) {
        c = (text.data[i] == '%' && i + 2 < text.len)
                ? ag_ascii_unhex(text.data + i + 1)
                : -1;

        out[n] = (c < 0) ? text.data[i] : c;
        out[n] = (out[n] == '\\') ? '/' : out[n];

        n++;
        i += (c < 0) ? 0 : 2;
    }

    return ag_str(out, n);
}


static void
no_reading_of_a_plain_path_changes_its_segments(void **state)
{
    int         i, n, plain;
    ag_str_t    raw, decoded, segment;
    ag_buffer_t path;

    static const char *pieces[] = { "/",   "/",   "a",   "a",   ".",
                                    ";",   "\\",  "%",   "2e",  "%2e",
                                    "%2F", "%25", "%3b", "%5c", "%61" };

    for (i = 0, plain = 0; i < 50000; i++) {
        path = ag_buffer_create(&unit_pool, 32);
        ag_buffer_add(&path, ag_literal("/"));

        for (n = (int) unit_random(8); n > 0; n--) {
            ag_buffer_add(&path,
                          ag_cstr(pieces[unit_random(ag_countof(pieces))]));
        }

        raw = unit_copy(ag_buffer_text(&path));

        if (!ag_target_is_plain(raw)) {
            continue;
        }

        plain++;
        raw = ag_str_skip(raw, 1);
        decoded = decode(decode(raw));

        while (raw.len || decoded.len) {
            segment = ag_str_cut(&decoded, '/');
            assert_true(ag_str_equal(segment, decode(ag_str_cut(&raw, '/'))));

            segment = ag_str_cut(&segment, ';');
            assert_true(segment.len > 0);
            assert_false(ag_str_equal(segment, ag_literal(".")));
            assert_false(ag_str_equal(segment, ag_literal("..")));
        }
    }

    assert_true(plain > 5000);
}


static void
assert_args(const char *target, size_t named, size_t equal, size_t recased)
{
    ag_target_args_t args;

    args = ag_target_count_args(unit_copy(ag_cstr(target)), ag_literal("do"),
                                ag_literal("a b"));

    if (args.named != named || args.equal != equal || args.recased != recased) {
        fail_msg("%s", target);
    }
}


static void
counts_arguments(void **state)
{
    assert_args("/do=a+b", 0, 0, 0);
    assert_args("/?undo=a+b&done&x=do", 0, 0, 0);
    assert_args("/?x#&do=a+b", 0, 0, 0);
    assert_args("/?do", 1, 0, 0);
    assert_args("/?do=a%2", 1, 0, 0);
    assert_args("/?do=a%2Bb&do=A+B", 2, 0, 0);
    assert_args("/?&&%64o=a+b&do=a%20b&do=a+b=", 3, 2, 0);
    assert_args("/?DO=a+b", 1, 1, 1);
}


static void
any_encoding_of_a_value_is_found(void **state)
{
    int      i;
    char     target[64];
    size_t   j, len;
    uint8_t  value[8];
    ag_str_t text;

    for (i = 0; i < 20000; i++) {
        len = (size_t) sprintf(target, "/?x=1&v=");

        for (j = 0; j < sizeof(value); j++) {
            value[j] = unit_random(256);

            if (strchr("%&#+", value[j]) || unit_random(2)) {
                len += (size_t) sprintf(target + len, "%%%02x", value[j]);

            } else {
                target[len++] = (char) value[j];
            }
        }

        text = unit_copy(ag_str(target, len));

        assert_int_equal(ag_target_count_args(text, ag_literal("v"),
                                              ag_str(value, sizeof(value)))
                             .equal,
                         1);

        value[unit_random(sizeof(value))] ^= 1 + unit_random(255);

        assert_int_equal(ag_target_count_args(text, ag_literal("v"),
                                              ag_str(value, sizeof(value)))
                             .equal,
                         0);
    }
}


#define assert_read(path, dialect, expected)                                   \
    assert_str(ag_target_read_path(unit_copy(ag_literal(path)), dialect,       \
                                   ag_pool_alloc(&unit_pool, sizeof(path))),   \
               expected)


static void
reads_a_path_in_each_dialect(void **state)
{
    assert_read("", 0, "/");
    assert_read("/../..//a/./%62/..", 0, "/a/");
    assert_read("/a;x/..;/b\\c", 0, "/a;x/..;/b\\c");
    assert_read("/a;x/..;/b;%2Fy/c%3B", AG_DIALECT_PARAMETERS, "/b/c;");
    assert_read("/a;\\..%5Cb", AG_DIALECT_BACKSLASH, "/b");
    assert_read("/%61;x", AG_DIALECT_PARAMETERS | AG_DIALECT_DECODED, "/%61");
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_paths_are_plain),
        cmocka_unit_test(ambiguous_paths_are_not),
        cmocka_unit_test(no_reading_of_a_plain_path_changes_its_segments),
        cmocka_unit_test(reads_a_path_in_each_dialect),
        cmocka_unit_test(counts_arguments),
        cmocka_unit_test(any_encoding_of_a_value_is_found),
    };

    return cmocka_run_group_tests_name("target", tests, NULL, NULL);
}
