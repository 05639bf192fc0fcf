#include "unit.h"

#include "core/ascii.h"
#include "core/redact.h"

#include <jansson.h>


#define PLANTED "Hunter2Planted"

#define pick(list) ag_cstr((list)[unit_random(ag_countof(list))])


static ag_redactor_t
redactor_of(uint8_t seed)
{
    static const ag_str_t names[] = { ag_string("email"), ag_string("x-id") };

    ag_redactor_t redactor = ag_redactor_create(&(ag_secret_t){ { seed } });

    redactor.names = names;
    redactor.nnames = ag_countof(names);

    return redactor;
}


static ag_str_t
redacted(ag_str_t text, const char *session)
{
    ag_buffer_t   out = ag_buffer_create(&unit_pool, 1);
    ag_redactor_t redactor = redactor_of(1);

    ag_redact_text(&redactor, &out, unit_copy(text), ag_cstr(session));

    return ag_buffer_text(&out);
}


static void
test_fingerprints(void **state)
{
    ag_redactor_t     one = redactor_of(1), two = redactor_of(2);
    ag_redact_print_t a, b;
    ag_str_t          print = ag_redact_print(&one, ag_literal("x"), &a);

    assert_int_equal(print.len, 27);
    assert_true(ag_str_starts(print, ag_literal("fp:")));
    assert_true(
        ag_str_equal(print, ag_redact_print(&one, ag_literal("x"), &b)));
    assert_false(
        ag_str_equal(print, ag_redact_print(&one, ag_literal("y"), &b)));
    assert_false(
        ag_str_equal(print, ag_redact_print(&two, ag_literal("x"), &b)));
    assert_true(ag_str_equal(
        print, ag_str_skip(redacted(ag_literal("/?pin=x"), ""), 6)));
    assert_str(ag_redact_print(&one, ag_literal(""), &b), "");
}


static void
test_names(void **state)
{
    ag_redactor_t redactor = redactor_of(1);

    static const char *const secret[] = { "token",       "TOKENS", "resetCode",
                                          "a[pass]",     "pin2",   "PHPSESSID",
                                          "credentials", "Email",  "user.email",
                                          "X-ID" };
    static const char *const plain[] = { "",         "s",       "_",
                                         "id",       "author",  "passenger",
                                         "shipping", "barcode", "estate",
                                         "keyword",  "emails",  "x" };

    for (size_t i = 0; i < ag_countof(secret); i++) {
        assert_true(
            ag_redact_is_secret(&redactor, unit_copy(ag_cstr(secret[i]))));
    }

    for (size_t i = 0; i < ag_countof(plain); i++) {
        assert_false(
            ag_redact_is_secret(&redactor, unit_copy(ag_cstr(plain[i]))));
    }
}


static void
test_a_session_is_hidden_unless_it_is_short(void **state)
{
    assert_str(redacted(ag_literal("/1234567?a=1234567"), "1234567"),
               "/1234567?a=1234567");
    assert_false(ag_str_contains(
        redacted(ag_literal("/12345678?a=12345678&12345678=a"), "12345678"),
        ag_literal("12345678")));
    assert_false(
        ag_str_contains(redacted(ag_literal("/?user=ann-x"), "user=ann-x"),
                        ag_literal("user")));
}


/* As a URL is when it becomes an argument of another. */
static ag_str_t
nested(ag_str_t url)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

    static const char *const outer[] = { "/?next=", "/go/", "/?a=1&",
                                         "https://a.example/a;to=" };

    ag_buffer_add(&out, pick(outer));

    for (size_t i = 0; url.data && i < url.len; i++) {
        if (ag_ascii_is(url.data[i], AG_ASCII_LETTER | AG_ASCII_DIGIT)) {
            ag_buffer_add_byte(&out, url.data[i]);

        } else {
            ag_buffer_printf(&out, unit_random(2) ? "%%%02x" : "%%%02X",
                             url.data[i]);
        }
    }

    return ag_buffer_text(&out);
}


static void
test_a_secret_is_found_at_any_depth(void **state)
{
    static const char *const before[] = { "/?",   "/a/b?x=1&", "/a;", "/?x=1;",
                                          "/cb#", "/?q=100%&", "/?=&" };
    static const char *const names[] = { "token=",  "user[password]=",
                                         "apiKey=", "%70in=",
                                         "email=",  "j={\"otp\":\"" };
    static const char *const after[] = { "", "&y=2", "==", "%", "\"}" };

    for (int i = 0; i < 20000; i++) {
        ag_buffer_t out = ag_buffer_create(&unit_pool, 1);

        ag_buffer_add(&out, pick(before));
        ag_buffer_add(&out, pick(names));
        ag_buffer_add(&out, ag_literal(PLANTED));
        ag_buffer_add(&out, pick(after));

        ag_str_t url = ag_buffer_text(&out);

        for (uint64_t depth = unit_random(4); depth; depth--) {
            url = nested(url);
        }

        if (ag_str_contains(redacted(url, ""), ag_literal(PLANTED))) {
            fail_msg("%.*s", (int) url.len, url.data);
        }

        unit_pool_reset();
    }
}


static void
test_any_text_gives_a_json_string(void **state)
{
    for (int i = 0; i < 20000; i++) {
        ag_str_t text = redacted(
            unit_mutate(ag_literal(
                "/a;sid=1/"
                "eyJ45678901234567890?q=\"\xc3\xa9&next=%2F%3Fkey%3D1&u:p@h%")),
            "45678901");
        json_t     *read;
        ag_buffer_t quoted = ag_buffer_create(&unit_pool, 1);

        ag_buffer_printf(&quoted, "[\"%.*s\"]", (int) text.len, text.data);
        read =
            json_loadb((char *) quoted.data, quoted.len, JSON_ALLOW_NUL, NULL);

        assert_true(ag_ascii_all(text, AG_ASCII_PRINTABLE));
        assert_int_equal(json_array_size(read), 1);

        json_decref(read);
        unit_pool_reset();
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fingerprints),
        cmocka_unit_test(test_names),
        cmocka_unit_test(test_a_session_is_hidden_unless_it_is_short),
        cmocka_unit_test(test_a_secret_is_found_at_any_depth),
        cmocka_unit_test(test_any_text_gives_a_json_string),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
