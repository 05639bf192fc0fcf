#include "unit.h"

#include "core/ascii.h"
#include "core/buffer.h"
#include "core/security_txt.h"


#define CONTACT "Contact: mailto:a@shop.example\n"
#define EXPIRES "Expires: 2030-01-01T00:00:00Z\n"
#define HEAD    "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n"
#define FOOT                                                                   \
    "-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n"
#define URL "https://shop.example" AG_SECURITY_TXT_PATH

static ag_security_txt_t txt;
static ag_error_t        error;


static bool
parses(ag_str_t text)
{
    return ag_security_txt_parse(unit_copy(text), ag_literal(URL), &txt,
                                 &error);
}


static void
contacts_keep_their_order(void **state)
{
    assert_true(parses(ag_literal("Contact: tel:+1-201-555-0123\n" CONTACT
                                  "Contact: mailto:b@shop.example\n" EXPIRES)));
    assert_str(txt.contact, "tel:+1-201-555-0123");
    assert_str(txt.mailto, "mailto:a@shop.example");
    assert_int_equal(txt.expires, 1893456000);
}


static void
mistakes_name_their_line_and_cure(void **state)
{
    size_t i;

    static const char *const cases[][2] = {
        { "", "it has no Contact" },
        { CONTACT, "it has no Expires" },
        { CONTACT EXPIRES EXPIRES, "line 3: Expires is there twice" },
        { "\r\nExpires: 31/12/2030", "line 2: write Expires as" },
        { "Contact: a@shop.example", "line 1: the value is no URI" },
        { "Contact:", "line 1: the field has no value" },
        { "Contact: mailto:nobody", "line 1: write an address" },
        { "Contact: mailto:a@b.example # us", "line 1: write one whole URI" },
        { "Contact: https://b.example/%2", "line 1: write a percent sign" },
        { "Policy: http://b.example/", "line 1: a web address must" },
        { "Hiring: https://", "line 1: a web address must" },
        { "<html>", "line 1: write \"Name: value\"" },
        { "Contact : tel:1", "line 1: write \"Name: value\"" },
        { "# caf\xe9", "line 1: this is not UTF-8" },
        { "# a\r# b", "line 1: there is a control character" },
        { "Preferred-Languages: en,", "line 1: write language tags" },
        { "Preferred-Languages: en fr", "line 1: write language tags" },
        { "Preferred-Languages: en--US", "line 1: write language tags" },
        { "Preferred-Languages: en\nPreferred-Languages: fr",
          "line 2: Preferred-Languages is there twice" },
        { CONTACT EXPIRES
          "Canonical: https://www.shop.example" AG_SECURITY_TXT_PATH,
          "its Canonical is for another place" },
        { CONTACT HEAD EXPIRES FOOT, "line 2: the signed message must be" },
        { HEAD EXPIRES FOOT CONTACT, "line 9: this stands after" },
        { HEAD CONTACT EXPIRES, "it ends before its OpenPGP signature" },
        { HEAD "-X: 1\n", "line 4: a dash in signed text" },
        { "-----BEGIN PGP SIGNED MESSAGE-----\n" CONTACT,
          "line 2: a blank line must follow" },
        { HEAD EXPIRES "-----BEGIN PGP SIGNATURE-----\n" CONTACT
                       "-----END PGP SIGNATURE-----",
          "it has no Contact" },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_false(parses(ag_cstr(cases[i][0])));
        assert_str(ag_str(error.text, strlen(cases[i][1])), cases[i][1]);
    }
}


static void
sizes_have_limits(void **state)
{
    ag_buffer_t text = ag_buffer_create(&unit_pool, 64);

    ag_buffer_printf(&text, CONTACT EXPIRES "#%*s", 2047, "x");
    assert_true(parses(ag_buffer_text(&text)));

    ag_buffer_add_byte(&text, 'x');
    assert_false(parses(ag_buffer_text(&text)));
    assert_string_equal(error.text,
                        "line 3: the line is too long; keep it to 2048 bytes");

    for (text.len--; text.len < AG_SECURITY_TXT_MAX_SIZE;) {
        ag_buffer_add_byte(&text, '\n');
    }

    assert_true(parses(ag_buffer_text(&text)));

    ag_buffer_add_byte(&text, '\n');
    assert_false(parses(ag_buffer_text(&text)));
}


static void
add_line(ag_buffer_t *text, const char *line, bool is_signed)
{
    bool in_name = true;

    if (is_signed && (line[0] == '-' || unit_random(4) == 0)) {
        ag_buffer_add(text, ag_literal("- "));
    }

    for (/* void */; *line; line++) {
        in_name &= (*line != ':');
        ag_buffer_add_byte(text, in_name && unit_random(2) ? ag_lower(*line)
                                                           : (uint8_t) *line);
    }

    ag_buffer_printf(text, "%s%s", unit_random(4) ? "" : " \t",
                     unit_random(2) ? "\n" : "\r\n");
}


/* The same fields in any order, case and line ending, signed or not. */
static ag_str_t
any_spelling(void)
{
    bool        is_signed = unit_random(2);
    size_t      i, first;
    ag_buffer_t text = ag_buffer_create(&unit_pool, 512);

    static const char *const lines[] = {
        "CONTACT: https://shop.example/report?a=%20&b",
        "",
        "EXPIRES: 2030-01-01T01:00:00+01:00",
        "# Contact: mailto:caf\xc3\xa9@shop.example",
        "Preferred-Languages: en , pt-BR,zh-Hant",
        "Canonical: https://other.example/.well-known/security.txt",
        "-Unknown: anything at all",
        "Canonical: https://shop.example/.well-known/security.txt",
    };

    ag_buffer_printf(&text, "%s%s", unit_random(2) ? "\xef\xbb\xbf" : "",
                     is_signed ? HEAD : "");

    first = unit_random(ag_countof(lines));

    for (i = 0; i < ag_countof(lines); i++) {
        add_line(&text, lines[(first + i) % ag_countof(lines)], is_signed);
    }

    ag_buffer_add(&text, ag_cstr(is_signed ? FOOT : ""));
    text.len -= unit_random(2);

    return ag_buffer_text(&text);
}


static void
spelling_changes_nothing(void **state)
{
    int i;

    for (i = 0; i < 2000; i++, unit_pool_reset()) {
        assert_true(parses(any_spelling()));
        assert_str(txt.contact, "https://shop.example/report?a=%20&b");
        assert_int_equal(txt.mailto.len, 0);
        assert_int_equal(txt.expires, 1893456000);
        assert_int_not_equal(txt.text.data[0], 0xef);
    }
}


static void
damage_never_yields_an_unsafe_contact(void **state)
{
    int i, accepted = 0;

    for (i = 0; i < 20000; i++, unit_pool_reset()) {
        if (parses(unit_mutate(any_spelling()))) {
            accepted++;
            assert_true(ag_ascii_all(txt.contact, AG_ASCII_SF_STRING));
            assert_false(ag_str_contains(txt.contact, ag_literal("<")));
            assert_true(ag_str_contains(txt.text, txt.contact));
        }
    }

    assert_in_range(accepted, 500, 19000);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contacts_keep_their_order),
        cmocka_unit_test(mistakes_name_their_line_and_cure),
        cmocka_unit_test(sizes_have_limits),
        cmocka_unit_test(spelling_changes_nothing),
        cmocka_unit_test(damage_never_yields_an_unsafe_contact),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
