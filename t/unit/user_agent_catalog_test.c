/* The reader with the tokens of conf.d/agents.conf, on real user agents. */

#include "unit.h"

#include "core/user_agent.h"

#include <stdio.h>


#define TOKENS_MAX 4096

#define WEBKIT          "AppleWebKit/537.36 (KHTML, like Gecko)"
#define CHROME          WEBKIT " Chrome/140.0.0.0 Safari/537.36"
#define DESKTOP         "Mozilla/5.0 (Windows NT 10.0; Win64; x64) " CHROME
#define ANDROID(device) "Mozilla/5.0 (Linux; Android 13; " device ") " CHROME
#define IPHONE                                                                 \
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) " WEBKIT           \
    " Mobile/15E148"

typedef struct {
    ag_str_t name;
    ag_str_t purpose;
} bot_t;

static ag_user_agent_token_t  tokens[TOKENS_MAX];
static size_t                 token_count, bot_count;
static ag_user_agent_index_t *catalog;


static ag_str_t
read_file(const char *path)
{
    long     size;
    FILE    *file;
    uint8_t *data;

    file = fopen(path, "rb");
    assert_non_null(file);

    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    size = ftell(file);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);

    data = ag_pool_alloc(&unit_pool, size);
    assert_int_equal(fread(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);

    return ag_str(data, size);
}


/* The next word in nginx's syntax; empty at a ";" and at the end. */
static ag_str_t
next_argument(ag_str_t *rest)
{
    ag_str_t word;

    while (rest->len != 0 && strchr(" \n#", rest->data[0]) != NULL) {
        if (rest->data[0] == '#') {
            ag_str_cut(rest, '\n');

        } else {
            *rest = ag_str_skip(*rest, 1);
        }
    }

    if (ag_str_starts(*rest, ag_literal("\""))) {
        *rest = ag_str_skip(*rest, 1);
        return ag_str_cut(rest, '"');
    }

    word = ag_str(rest->data, 0);

    while (word.len < rest->len && strchr(" \n;", word.data[word.len]) == NULL)
    {
        word.len++;
    }

    *rest = ag_str_skip(*rest, word.len ? word.len : rest->len != 0);

    return word;
}


static void
add_token(const bot_t *bot, ag_str_t text)
{
    ag_error_t error;

    if (ag_str_equal(text, ag_literal("off"))) {
        return;
    }

    assert_true(ag_user_agent_token_check(text, &error));
    assert_true(token_count < TOKENS_MAX);

    tokens[token_count++] = (ag_user_agent_token_t){
        text, bot, ag_str_equal(bot->purpose, ag_literal("tool")),
        ag_str_equal(bot->purpose, ag_literal("search"))
            || ag_str_equal(bot->purpose, ag_literal("preview"))
            || ag_str_equal(bot->purpose, ag_literal("feed"))
    };
}


static void
read_bot(ag_str_t *rest)
{
    bool     has_token;
    bot_t   *bot;
    ag_str_t value, key;

    bot = ag_pool_alloc(&unit_pool, sizeof(bot_t));
    *bot = (bot_t){ .name = next_argument(rest) };
    has_token = false;

    while ((value = next_argument(rest)).len != 0) {
        key = ag_str_cut(&value, '=');

        if (ag_str_equal(key, ag_literal("purpose"))) {
            bot->purpose = value;

        } else if (ag_str_equal(key, ag_literal("token"))) {
            assert_int_not_equal(bot->purpose.len, 0);
            add_token(bot, value);
            has_token = true;
        }
    }

    if (!has_token) {
        add_token(bot, bot->name);
    }
}


static int
load_catalog(void **state)
{
    ag_str_t rest, directive;

    rest = read_file("conf.d/agents.conf");

    while ((directive = next_argument(&rest)).len != 0) {
        assert_str(directive, "agent_bot");
        read_bot(&rest);
        bot_count++;
    }

    catalog = ag_user_agent_index_create(&unit_pool, tokens, token_count);

    return catalog == NULL;
}


static ag_str_t
verdict(ag_str_t text)
{
    ag_user_agent_t result;

    result = ag_user_agent_read(catalog, text);

    if (result.bot != NULL) {
        return ((const bot_t *) result.bot)->name;
    }

    return ag_cstr(result.automated ? "automated" : "browser");
}


#define assert_verdict(text, expected)                                         \
    assert_str(verdict(unit_copy(ag_literal(text))), expected)


static void
test_every_token_names_its_own_bot(void **state)
{
    size_t       i, j;
    const bot_t *bot, *other;

    assert_true(bot_count > 300);

    for (i = 0; i < token_count; i++) {
        bot = tokens[i].bot;

        if (ag_user_agent_read(catalog, tokens[i].text).bot != bot) {
            fail_msg("\"%.*s\" is hidden by another token",
                     (int) tokens[i].text.len, tokens[i].text.data);
        }

        for (j = 0; j < i; j++) {
            other = tokens[j].bot;
            assert_true(other == bot
                        || !ag_str_case_equal(other->name, bot->name));
        }
    }
}


static void
test_crawlers(void **state)
{
    assert_verdict(DESKTOP "; compatible; GPTBot/1.2; "
                           "+https://openai.com/gptbot",
                   "GPTBot");
    assert_verdict("Claude-User/1.0; +Claude-User@anthropic.com",
                   "Claude-User");
    assert_verdict("Claude-User (claude-code/2.1)", "Claude-Code");
    assert_verdict("Googlebot-Image/1.0", "Googlebot");
    assert_verdict("Mediapartners (Googlebot)", "Mediapartners-Google");
    assert_verdict("adidxbot/2.0; +http://www.bing.com/bingbot.htm",
                   "adidxbot");
    assert_verdict("Baiduspider/2.0; +http://www.baidu.com/search/spider.html",
                   "Baiduspider");
    assert_verdict("YandexImages/3.0; +http://yandex.com/bots", "YandexBot");
    assert_verdict("YandexDirect/3.0; +http://yandex.com/bots", "Yandex-Robot");
    assert_verdict("heritrix/3.3 +http://archive.org/details/archive.org_bot",
                   "archive.org_bot");
}


static void
test_loose_names_are_no_tokens(void **state)
{
    assert_verdict("Google-Extended", "automated");
    assert_verdict("Some Spider/1.0", "automated");
    assert_verdict("Operator/1.0", "automated");
}


static void
test_previewers_are_not_the_bots_they_name(void **state)
{
    assert_verdict("TelegramBot (like TwitterBot)", "TelegramBot");
    assert_verdict("Feedly/1.0 (like FeedFetcher-Google)", "Feedly");
    assert_verdict(DESKTOP " facebookexternalhit/1.1 Facebot Twitterbot/1.0",
                   "iMessage");
    assert_verdict("facebookexternalhit/1.1; kakaotalk-scrap/1.0", "KakaoTalk");
    assert_verdict("Googlebot/2.1 bingbot/2.0 Twitterbot/1.0", "automated");
    assert_verdict("Unfurl/1.0 (like Googlebot)", "automated");
}


static void
test_clients_that_a_site_depends_on(void **state)
{
    assert_verdict("Mozilla/5.0 (compatible; Let's Encrypt validation server; "
                   "+https://www.letsencrypt.org)",
                   "LetsEncrypt");
    assert_verdict("git/2.39.5", "git");
    assert_verdict("Mozilla/5.0 (compatible; Miniflux/2.2)", "Miniflux");
    assert_verdict("Mozilla/5.0 (compatible; Google-InspectionTool/1.0;)",
                   "Google-InspectionTool");
    assert_verdict("Stripe/1.0 (+https://stripe.com/docs/webhooks)", "Stripe");
}


static void
test_people(void **state)
{
    assert_verdict(DESKTOP, "browser");
    assert_verdict("Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; SLCC2; "
                   ".NET CLR 2.0.50727)",
                   "browser");
    assert_verdict(DESKTOP " Code/1.115.0 Electron/39.8.5", "browser");
    assert_verdict(DESKTOP " Cursor/3.0.16 Electron/39.8.1", "browser");
    assert_verdict(DESKTOP " Slack/4.41 Electron/33.0", "browser");
    assert_verdict(ANDROID("CUBOT_X30"), "browser");
    assert_verdict(ANDROID("Power Bot Build/TP1A"), "browser");
    assert_verdict(ANDROID("K; wv") " Instagram 390.0 Android (33/13; Google; "
                                    "Pixel 7; en_US)",
                   "browser");
    assert_verdict(IPHONE " [FBAN/FBIOS;FBAV/500.0;FBCR/Mobile.com]",
                   "browser");
    assert_verdict(IPHONE " [Pinterest/iOS]", "browser");
    assert_verdict(IPHONE " [LinkedInApp]/9.30", "browser");
    assert_verdict(IPHONE " Snapchat/13.0 (like Safari/8620)", "browser");
    assert_verdict(IPHONE " DuckDuckGo/7 Safari/605.1.15", "browser");
    assert_verdict("Lynx/2.9.0 libwww-FM/2.14 SSL-MM/1.4.1", "browser");
}


static void
test_a_phone_may_have_any_brand(void **state)
{
    assert_verdict(ANDROID("FOSSiBOT F102"), "browser");
    assert_verdict(ANDROID("en-us; Robot S1; wv"), "browser");
    assert_verdict(ANDROID("Smart Monitor M8"), "browser");
    assert_verdict(ANDROID("SomeBot/1.0"), "automated");
    assert_verdict(ANDROID("K; +http://a.example"), "automated");
    assert_verdict(ANDROID("K") " (x; SomeBot)", "automated");
}


static void
test_a_web_view_may_name_its_app(void **state)
{
    assert_verdict(IPHONE " Booking.com/52.1", "browser");
    assert_verdict(IPHONE " Trip.com/8.20", "browser");
    assert_verdict(IPHONE " QR Scanner/3.1", "browser");
    assert_verdict(IPHONE " Daum/6.1 DaumApps/8.1", "browser");
    assert_verdict(IPHONE " Feedly/90", "browser");
    assert_verdict(IPHONE " Mastodon/2025.2", "browser");
    assert_verdict(ANDROID("K; wv") " WhatsApp/2.25.18", "browser");

    assert_verdict(IPHONE " Safari/604.1 Site Scanner/3.1", "automated");
    assert_verdict(IPHONE " (compatible; Daum/4.1)", "Daum");
    assert_verdict(IPHONE " Googlebot/2.1", "Googlebot");
    assert_verdict(IPHONE " ChatGPT-User/1.0", "ChatGPT-User");
    assert_verdict(ANDROID("K; wv") " Playwright/1.50", "Playwright");
    assert_verdict("WhatsApp/2.23.20.0 A", "WhatsApp");
}


static void
test_televisions_and_players(void **state)
{
    assert_verdict("HbbTV/1.2.1 (;Panasonic;VIERA 2015;3.014;)", "browser");
    assert_verdict("AppleTV11,1/17.4", "browser");
    assert_verdict("VLC/3.0.21 LibVLC/3.0.21", "browser");
    assert_verdict("Kodi/21.2 (X11; Linux x86_64) Version/21.2", "browser");
}


static void
test_agents_inside_a_browser(void **state)
{
    assert_verdict(DESKTOP " browser-use/0.5", "browser-use");
    assert_verdict(DESKTOP " ChatGPT Atlas/1.2025", "ChatGPT-Atlas");
}


static double
percent_automated(const char *name)
{
    size_t   lines, automated;
    ag_str_t rest;

    rest = read_file(unit_data_path(name));
    automated = 0;

    for (lines = 0; rest.len != 0; lines++) {
        automated +=
            ag_user_agent_read(catalog, ag_str_cut(&rest, '\n')).automated;
    }

    print_message("%s: %zu of %zu automated\n", name, automated, lines);

    return 100.0 * (double) automated / (double) lines;
}


static void
test_public_corpus(void **state)
{
    assert_true(percent_automated("user-agents/bots.txt") >= 97.0);

    /* Some of these really are programs; docs/catalog.md counts them. */
    assert_true(percent_automated("user-agents/browsers.txt") <= 0.35);
}


static void
test_every_googlebot_in_a_real_log_is_named(void **state)
{
    size_t   field, named;
    ag_str_t rest, line, text;

    rest = read_file(unit_data_path("access-log/access.log"));
    named = 0;

    while (rest.len != 0) {
        line = ag_str_cut(&rest, '\n');

        for (field = 0; field < 6; field++) {
            text = ag_str_cut(&line, '"');
        }

        named += ag_str_equal(verdict(text), ag_literal("Googlebot"));
    }

    assert_int_equal(named, 543);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_token_names_its_own_bot),
        cmocka_unit_test(test_crawlers),
        cmocka_unit_test(test_loose_names_are_no_tokens),
        cmocka_unit_test(test_previewers_are_not_the_bots_they_name),
        cmocka_unit_test(test_clients_that_a_site_depends_on),
        cmocka_unit_test(test_people),
        cmocka_unit_test(test_a_phone_may_have_any_brand),
        cmocka_unit_test(test_a_web_view_may_name_its_app),
        cmocka_unit_test(test_televisions_and_players),
        cmocka_unit_test(test_agents_inside_a_browser),
        cmocka_unit_test(test_public_corpus),
        cmocka_unit_test(test_every_googlebot_in_a_real_log_is_named),
    };

    return cmocka_run_group_tests(tests, load_catalog, NULL);
}
