#include "unit.h"

#include "core/signer_url.h"

#include <curl/curl.h>
#include <stdio.h>


#define WELL_KNOWN AG_SIGNER_DIRECTORY_PATH
#define LABEL_63                                                               \
    "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyzabcdefghijk"


static ag_signer_url_t url;


static bool
parse(const char *text, bool wildcards)
{
    return ag_signer_url_parse(unit_copy(ag_cstr(text)), wildcards, &url);
}


static void
assert_name(const char *text, const char *name)
{
    assert_true(parse(text, false));
    assert_str(url.name, name);
}


static bool
matches(const char *pattern, const char *name)
{
    assert_true(parse(pattern, true));

    return ag_signer_url_match(url.name, unit_copy(ag_cstr(name)));
}


static void
gives_an_origin_one_name(void **state)
{
    size_t      i;
    const char *spellings[] = {
        "https://a.example",
        "https://A.example:443/",
        "HTTPS://a.EXAMPLE",
        ("https://a.example" WELL_KNOWN),
    };

    for (i = 0; i < ag_countof(spellings); i++) {
        assert_name(spellings[i], "https://a.example");
        assert_str(url.directory, "https://a.example" WELL_KNOWN);
        assert_int_equal(url.directory.data[url.directory.len], '\0');
        assert_true(url.https);
    }

    assert_name("http://localhost:80", "http://localhost");
    assert_false(url.https);

    assert_name("http://a.example:443", "http://a.example:443");
    assert_name("https://192.0.2.1:65535/", "https://192.0.2.1:65535");
    assert_name("https://[2001:DB8::1]:443", "https://[2001:db8::1]");
    assert_name("https://1-a." LABEL_63, "https://1-a." LABEL_63);
}


static void
keeps_any_other_target_as_sent(void **state)
{
    assert_name("https://A.example/Keys%2f?a=B",
                "https://a.example/Keys%2f?a=B");
    assert_true(ag_str_equal(url.directory, url.name));

    assert_name("https://a.example?x", "https://a.example/?x");
    assert_name("https://a.example" WELL_KNOWN "?",
                "https://a.example" WELL_KNOWN "?");
}


static void
refuses_all_that_is_not_plain(void **state)
{
    size_t      i;
    const char *bad[] = {
        "",
        "a.example",
        "https://",
        "https:/a.example",
        "https:///a.example",
        "ftp://a.example",
        " https://a.example",
        "https://u@a.example",
        "https://a.example:443@b.example",
        "https://a.example\\@b.example",
        "https://a.example#",
        "https://a.example/#x",
        "https://a.example/a b",
        "https://a.example/\"",
        "https://a.example/'",
        "https://a.example/\\",
        "https://a.example/\n",
        "https://a.example/\x7f",
        "https://\xc3\xa9.example",
        "https://%61.example",
        "https://a.example.",
        "https://a..example",
        "https://-a.example",
        "https://a-.example",
        "https://a_b.example",
        "https://*.example",
        ("https://x" LABEL_63),
        ("https://" LABEL_63 "." LABEL_63 "." LABEL_63 "." LABEL_63),
        "https://a.example:",
        "https://a.example:0",
        "https://a.example:0443",
        "https://a.example:65536",
        "https://a.example:4294967739",
        "https://0x7f.1",
        "https://2130706433",
        "https://127.1",
        "https://0177.0.0.1",
        "https://127.0.0.0x1",
        "https://1.2.3.4.5",
        "https://[::1",
        "https://[]",
        "https://[0::1]",
        "https://[::1]x",
        "https://[fe80::1%25eth0]",
        "https://[192.0.2.1]",
        "https://[::ffff:192.0.2.1]",
    };

    for (i = 0; i < ag_countof(bad); i++) {
        if (parse(bad[i], false)) {
            fail_msg("accepted: %s", bad[i]);
        }
    }

    assert_false(
        ag_signer_url_parse(ag_literal("https://a.example/\0"), false, &url));
}


static void
bounds_the_length(void **state)
{
    char text[AG_SIGNER_URL_MAX + 2];

    (void) snprintf(text, sizeof(text), "https://a.example?%0*d",
                    AG_SIGNER_URL_MAX + 1 - 18, 0);
    assert_false(parse(text, false));

    text[AG_SIGNER_URL_MAX] = '\0';
    assert_true(parse(text, false));
}


static void
a_wildcard_is_one_label_of_the_host(void **state)
{
    assert_true(matches("https://A.example/", "https://a.example"));
    assert_true(matches("https://*.k.*.example", "https://a-1.k.eu.example"));
    assert_true(matches("https://*.example/*", "https://a.example/*"));

    assert_false(matches("https://*.example", "https://a.b.example"));
    assert_false(matches("https://*.example", "https://example"));
    assert_false(matches("https://*.example", "http://a.example"));
    assert_false(matches("https://*.example", "https://a.example:8443"));
    assert_false(matches("https://*.example", "https://a.example.test"));
    assert_false(matches("https://*.example", "https://a.example/keys"));
    assert_false(matches("https://*.example", "https://evil/a.example"));
    assert_false(matches("https://*.example/*", "https://a.example/keys"));
    assert_false(matches("https://a.example/keys", "https://a.example"));

    assert_false(parse("https://a*.example", true));
    assert_false(parse("https://*a.example", true));
    assert_false(parse("https://*.0.0.1", true));
}


/* The directory must start with the origin that libcurl finds in the text. */
static void
assert_libcurl_agrees(ag_str_t text)
{
    char   copy[AG_SIGNER_URL_MAX + 1], origin[AG_SIGNER_URL_MAX];
    char  *scheme, *host, *port = NULL;
    CURLU *handle;

    (void) snprintf(copy, sizeof(copy), "%.*s", (int) text.len, text.data);

    handle = curl_url();
    assert_int_equal(curl_url_set(handle, CURLUPART_URL, copy, 0), CURLUE_OK);
    curl_url_get(handle, CURLUPART_SCHEME, &scheme, 0);
    curl_url_get(handle, CURLUPART_HOST, &host, 0);
    curl_url_get(handle, CURLUPART_PORT, &port, CURLU_NO_DEFAULT_PORT);

    (void) snprintf(origin, sizeof(origin), "%s://%s%s%s/", scheme, host,
                    port ? ":" : "", port ? port : "");

    if (strncasecmp((const char *) url.directory.data, origin, strlen(origin))
        != 0) {
        fail_msg("%s is %s to libcurl", copy, origin);
    }

    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(handle);
}


static void
libcurl_agrees_on_every_accepted_mutant(void **state)
{
    size_t          i, accepted;
    ag_str_t        text;
    ag_signer_url_t again;

    const char *seeds[] = {
        "https://Keys.a-b.example:443/x/y?z=@:%2f",
        "http://127.0.0.1:8080",
        "https://0x7f.0x0.017.1a.x",
        "https://[2001:db8::10:1]:444/",
    };

    for (i = 0, accepted = 0; i < 100000; i++) {
        unit_pool_reset();
        text = unit_mutate(ag_cstr(seeds[i % ag_countof(seeds)]));

        if (!ag_signer_url_parse(text, false, &url)) {
            continue;
        }

        accepted++;
        assert_libcurl_agrees(text);
        assert_libcurl_agrees(url.directory);

        assert_true(ag_signer_url_parse(url.directory, false, &again));
        assert_true(ag_str_equal(again.name, url.name));
    }

    assert_true(accepted > 1000);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_an_origin_one_name),
        cmocka_unit_test(keeps_any_other_target_as_sent),
        cmocka_unit_test(refuses_all_that_is_not_plain),
        cmocka_unit_test(bounds_the_length),
        cmocka_unit_test(a_wildcard_is_one_label_of_the_host),
        cmocka_unit_test(libcurl_agrees_on_every_accepted_mutant),
    };

    return cmocka_run_group_tests_name("signer_url", tests, NULL, NULL);
}
