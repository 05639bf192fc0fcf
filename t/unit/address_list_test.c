#include "unit.h"

#include "core/address_list.h"
#include "core/file.h"

#include <stdio.h>
#include <stdlib.h>


/* Each spelling of the sample list has these two prefixes and no others. */
#define V4 "192.0.2.0/24"
#define V6 "2001:db8::/32"

#define ZWSP "\xe2\x80\x8b"
#define NBSP "\xc2\xa0"
#define BOM  "\xef\xbb\xbf"

#define VENDOR_JSON                                                            \
    "{'creationTime': '2026-01-01', 'prefixes': [{'ipv4Prefix': '" V4 "'},\n"  \
    "{'ipv6Prefix': '" V6 "'}]}"

#define VENDOR_PAGE                                                            \
    "<!DOCTYPE html><script>if (a<b) { f({'x': [1]}) }</script>"               \
    "<p>Our 'prefixes': see below</p><pre>" VENDOR_JSON "</pre></html>"


static ag_error_t error;


/* Samples have apostrophes for quotes. */
static ag_str_t
sample(const char *text)
{
    size_t   i, len;
    uint8_t *copy;

    len = strlen(text);
    copy = ag_pool_alloc(&unit_pool, len);

    for (i = 0; i < len; i++) {
        copy[i] = text[i] == '\'' ? '"' : text[i];
    }

    return ag_str(copy, len);
}


static void
assert_member_read(const char *text, const char *member)
{
    ag_range_t  expected[2];
    ag_ranges_t ranges;

    assert_true(ag_range_parse(ag_literal(V4), &expected[0], &error));
    assert_true(ag_range_parse(ag_literal(V6), &expected[1], &error));

    if (!ag_address_list_parse(sample(text), ag_cstr(member), &ranges, &error))
    {
        fail_msg("%s: %s", text, error.text);
    }

    assert_int_equal(ranges.count, 2);
    assert_memory_equal(ranges.items, expected, sizeof(expected));
    free((void *) ranges.items);
}


static void
assert_read(const char *text)
{
    assert_member_read(text, "");
}


static void
assert_refused(const char *text, const char *cause)
{
    ag_ranges_t ranges;

    if (ag_address_list_parse(sample(text), ag_literal(""), &ranges, &error)) {
        fail_msg("accepted: %s", text);
    }

    if (strstr(error.text, cause) == NULL) {
        fail_msg("%s: %s", text, error.text);
    }
}


static void
reads_json(void **state)
{
    assert_read(VENDOR_JSON);
    assert_read(BOM "\r\n " VENDOR_JSON "\r\n");
    assert_read("['" V6 "', '" V4 "', '192.0.2.7', '192.0.2.0\\/25']");
    assert_read("[{'ip_address': '" V4 "'}, {'ip': '" V6 "'}]");
    assert_read("[{'ipv4Prefix': '" V4 "', 'ipv6Prefix': '" V6 "'}]");
    assert_read("[{'cidr': '" V4 "', 'ip': null}, {'cidr': '" V6
                "', 'ip': ''}]");
    assert_read("{'prefixes': [{'ip_prefix': '" V4 "', 'via': '10.0.0.1'}],"
                "'ipv6_prefixes': [{'ipv6_prefix': '" V6 "'}],"
                "'serial': 99999999999999999999, 'other': ['10.0.0.2']}");
}


static void
reads_only_the_named_member(void **state)
{
    assert_member_read("{'prefixes': ['10.0.0.1'], 'ipv6_prefixes': ['::1'],"
                       "'hooks': ['" V4 "', '" V6 "']}",
                       "hooks");
    assert_member_read("<p>{'prefixes': ['10.0.0.1'], 'hooks2': ['::1'],"
                       "'hooks': ['" V4 "', '" V6 "']}",
                       "hooks");
}


static void
reads_text(void **state)
{
    assert_read(V4 "\n" V6);
    assert_read(BOM "# ours\r\n\r\n\t" V4 " # 10.0.0.1\r\n \r\n" V6 "\r\n");
    assert_read(V4 " # first\r" V6 "\r");
    assert_read("192.0.2.0/25\n192.0.2.128/25\n" BOM V6 "\n");
    assert_read("::ffff:192.0.2.0/120\n" V6);
}


static void
reads_json_inside_a_page(void **state)
{
    assert_read(VENDOR_PAGE);
    assert_read("<code>{&quot;prefixes&quot;:&nbsp;[<br>&#160;{&#34;ip&#34;:"
                "&#x22;192.0.2.0&#x2F;24&#8203;&#X22;}," NBSP "'" V6 "']}");
    assert_read("<span class='k'>'prefixes'</span>: [<b>'" V4 "'</b>]"
                "<!-- <p>'prefixes': ['10.0.0.1'] -->"
                "<script>{'prefixes':['" V6 "']}</script>");
}


static void
forgives_blanks_that_change_nothing(void **state)
{
    assert_read("['" ZWSP "19" ZWSP "2.0.2.0/24\\u200b', '" V6 NBSP "']");
    assert_read("[' 192.0. 2.0 / 24', '2001: db8:: /32 ']");

    assert_refused("192.0.2.1 24", "\"192.0.2.1 24\" is not");
    assert_refused("192.0.2.0/2 4", "needs a prefix length");
    assert_refused("2001:db8:: 32", "is not an IP address");
    assert_refused("192.0.2.1 192.0.2.2", "is not an IP address");
}


static void
refuses_error_pages(void **state)
{
    assert_refused("", "no addresses");
    assert_refused("# nothing yet\n", "no addresses");
    assert_refused("{'prefixes': []}", "no addresses");
    assert_refused("Forbidden\n192.0.2.1\n", "line 1: \"Forbidden\"");
    assert_refused("<h1>Blocked</h1>\n192.0.2.1\n{'ip': '192.0.2.1'}"
                   "['192.0.2.1']",
                   "an HTML page with no list");
    assert_refused("{'error': 'denied', 'ip': '192.0.2.1', 'seen': ['::1']}",
                   "no array \"prefixes\"");
    assert_refused("{'prefixes': '" V4 "'}", "no array \"prefixes\"");
    assert_refused("[{'message': 'try later'}]", "entry 1: no address");
    assert_refused("\xff\xfe"
                   "1",
                   "UTF-16");
}


static void
one_bad_entry_refuses_all(void **state)
{
    assert_refused(V4 "\r\n\r\n192.0.2.300\r\n", "line 3: \"192.0.2.300\"");
    assert_refused(V4 "\r\r192.0.2.300\r", "line 3: ");
    assert_refused("['" V4 "', 'soon']", "entry 2: \"soon\"");
    assert_refused("['" V4 "', ['" V6 "']]", "entry 2: an address must be");
    assert_refused("['" V4 "', {'ip': 7}]", "entry 2: an address must be");
    assert_refused("['" V4 "', {'ipv6': '" V6 "'}]", "entry 2: no address");
    assert_refused("['" V4 "',\n]", "line 2 of the JSON");
    assert_refused("['" V4 "'] ['" V6 "']", "line 1 of the JSON");
    assert_refused("[{'ip': '" V4 "', 'ip': '" V6 "'}]", "duplicate");
    assert_refused("<pre>{'prefixes': ['" V4 "', ", "of the JSON");
}


static void
refuses_prefixes_too_wide(void **state)
{
    ag_ranges_t ranges;

    assert_refused("0.0.0.0/0", "line 1: \"0.0.0.0/0\" is too wide");
    assert_refused("10.0.0.0/7", "too wide");
    assert_refused("2000::/15", "too wide");
    assert_refused("::/16", "too wide");
    assert_refused("::/64", "too wide");
    assert_refused("::ffff:10.0.0.0/103", "too wide");

    assert_true(ag_address_list_parse(ag_literal("10.0.0.0/8\n2003::/16\n::1"),
                                      ag_literal(""), &ranges, &error));
    assert_int_equal(ranges.count, 3);
    free((void *) ranges.items);
}


static void
refuses_json_cut_anywhere(void **state)
{
    ag_str_t    text = sample(VENDOR_JSON);
    ag_ranges_t ranges;

    while (text.len-- > 0) {
        assert_false(ag_address_list_parse(unit_copy(text), ag_literal(""),
                                           &ranges, &error));
    }
}


static void
mutants_give_a_sound_list_or_a_cause(void **state)
{
    size_t      i, j;
    ag_ranges_t ranges;
    const char *seeds[] = {
        VENDOR_JSON,
        VENDOR_PAGE,
        "<i>&quot;prefixes&#34;: [&#x22;" V4 "&quot;]<!-- x -->&#1",
        BOM "# ours\r\n" V4 ZWSP "\n" V6 " # six\n",
    };

    for (i = 0; i < 20000; i++) {
        error.text[0] = '\0';

        if (!ag_address_list_parse(
                unit_mutate(sample(seeds[i % ag_countof(seeds)])),
                ag_literal(""), &ranges, &error))
        {
            assert_true(error.text[0] != '\0');
            continue;
        }

        assert_true(ranges.count > 0);

        for (j = 0; j < ranges.count; j++) {
            assert_true(ag_ranges_contain(ranges, ranges.items[j].first));
            assert_true(ag_ranges_contain(ranges, ranges.items[j].last));
        }

        free((void *) ranges.items);
    }
}


static void
reads_a_long_list(void **state)
{
    char       *text;
    size_t      i, len;
    ag_ranges_t ranges;

    text = ag_pool_alloc(&unit_pool, 50000 * sizeof("10.255.255.1\n"));

    for (i = 0, len = 0; i < 50000; i++) {
        len += (size_t) sprintf(text + len, "10.%zu.%zu.1\n", i % 256, i / 256);
    }

    assert_true(ag_address_list_parse(ag_str(text, len), ag_literal(""),
                                      &ranges, &error));
    assert_int_equal(ranges.count, 50000);
    free((void *) ranges.items);
}


/* The counts of merged ranges come from Python's ipaddress. */
static void
reads_the_vendors_lists(void **state)
{
    size_t      i;
    ag_file_t   file;
    ag_ranges_t ranges;

    const struct {
        const char *name;
        size_t      count;
    } lists[] = {
        { "address-lists/anthropic-bots.json", 38 },
        { "address-lists/bing-ipv4.txt", 27 },
        { "address-lists/google-common-crawlers.json", 38 },
        { "address-lists/google-special-crawlers.json", 18 },
        { "address-lists/google-user-triggered-agents.json", 6 },
        { "address-lists/google-user-triggered-fetchers.json", 109 },
        { "address-lists/openai-gptbot.json", 14 },
    };

    for (i = 0; i < ag_countof(lists); i++) {
        assert_true(ag_file_read(unit_data_path(lists[i].name), SIZE_MAX, &file,
                                 &error));
        assert_true(ag_address_list_parse(file.content, ag_literal(""), &ranges,
                                          &error));
        assert_int_equal(ranges.count, lists[i].count);

        free((void *) ranges.items);
        free((void *) file.content.data);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_json),
        cmocka_unit_test(reads_only_the_named_member),
        cmocka_unit_test(reads_text),
        cmocka_unit_test(reads_json_inside_a_page),
        cmocka_unit_test(forgives_blanks_that_change_nothing),
        cmocka_unit_test(refuses_error_pages),
        cmocka_unit_test(one_bad_entry_refuses_all),
        cmocka_unit_test(refuses_prefixes_too_wide),
        cmocka_unit_test(refuses_json_cut_anywhere),
        cmocka_unit_test(mutants_give_a_sound_list_or_a_cause),
        cmocka_unit_test(reads_a_long_list),
        cmocka_unit_test(reads_the_vendors_lists),
    };

    return cmocka_run_group_tests_name("address_list", tests, NULL, NULL);
}
