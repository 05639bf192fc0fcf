/*
 * Browsers are few and programs are endless, so a client is automated unless
 * it names a browser's engine or an app's platform.  The other signs are for
 * programs that add a word or an address to a browser's user agent.
 */

#include "core/user_agent_signs.h"


#define AG_DEVICE_NAME_MAX 32

/* Room for "Android 4.4.2; en-us;". */
#define AG_ANDROID_FIELDS_MAX 24

typedef enum {
    AG_SIGN_BROWSER = 0x01,
    AG_SIGN_OLD_BROWSER = 0x02,
    AG_SIGN_IN_APP = 0x04,
    AG_SIGN_COMPATIBLE = 0x08,
    AG_SIGN_PROGRAM = 0x10,
    AG_SIGN_HINT = 0x20, /* of a program, unless it may be an app's name */
    AG_SIGN_DOMAIN = 0x40,
    AG_SIGN_HARMLESS = 0x80
} ag_sign_t;


/*
 * Commas part the phrases, and "*" stands for the rest of a word.  A phrase
 * that starts with one of every browser's words slows every request down.
 */
static const struct {
    ag_sign_t   sign;
    const char *phrases;
} ag_sign_table[] = {

    /* Engines; Blink and WebKit say "like Gecko". */
    { AG_SIGN_BROWSER,
      "gecko,trident,presto,opera,browser/applewebkit,netfront,ucweb,"
      "ucbrowser,mqqbrowser,up.browser,obigo,midp,maui,blackberry" },

    /* Text-mode and hobby browsers. */
    { AG_SIGN_BROWSER, "lynx/,links (,elinks,w3m/,dillo/,netsurf/,ladybird/,"
                       "mosaic/,midori/,amiga*" },

    /* Apps and players in a person's hands. */
    { AG_SIGN_BROWSER,
      "cfnetwork/,dalvik/,fban/,exoplayerlib/,applecoremedia/,stagefright/,"
      "quicktime/,itunes/,roku,sonos/,playstation,nintendo,lumia,outlook,"
      "microsoft office/" },

    /* Televisions, and players on them or on a desk. */
    { AG_SIGN_BROWSER, "hbbtv/,smarttv,smart-tv,appletv,tvos,tizen,webos,"
                       "vlc/,libvlc/,kodi/,xbmc/,libmpv,nsplayer/,winamp*" },

    /* Only these browsers call themselves "compatible". */
    { AG_SIGN_OLD_BROWSER,
      "msie,mspie,msoffice,konqueror,webpositive,netpositive,ibrowse,aweb" },
    { AG_SIGN_COMPATIBLE, "compatible" },

    /* Web views, to which an app adds whatever it likes. */
    { AG_SIGN_IN_APP, "; wv),fbav/,instagram,micromessenger/" },

    /* What only a program says. */
    { AG_SIGN_PROGRAM,
      "*bot,*bots,*crawler,*crawl,crawl*,*spider,*scraper,scraper*,scraping,"
      "*fetcher,*indexer,*archiver,*harvester,*httpclient,*httprequest,"
      "headless*,*headless,*webdriver,+http,+https" },

    /* What a program calls itself. */
    { AG_SIGN_HINT,
      "robot*,spider*,*fetch,*archive,*extractor,*parser,*collector,*grabber,"
      "*downloader,*agent,*resolver,*generator,*transcoder,*imageproxy" },

    /* What a program does. */
    { AG_SIGN_HINT,
      "*scanner,*scan,scanning,*checker,*check,*monitor,monitor*,*monitoring,"
      "*validator,validat*,*verifier,verif*,*analyzer,*analyser,*analysis,"
      "*inspector,inspect*,*audit,*auditor,*survey,*probe,uptime*,*uptime,"
      "synthetic*,*synthetic,*synthetics,*preview,*screenshot,screenshot*,"
      "*snapshot,*capture,*thumb,thumbnail*,*renderer,*render,prerender*,"
      "favicon*,*favicon,sitemap*,webhook*,*optimizer,*observatory,research,"
      "*tester,test,testing,seo,*rss,feed,feeds,subscribers" },

    /* What a program is made of. */
    { AG_SIGN_HINT, "*automation,automated,python*,perl,php,jsdom" },

    /* How a program's owner can be reached. */
    { AG_SIGN_HINT, "http:,https:,www.,mailto,contact,abuse,dot com" },
    { AG_SIGN_DOMAIN, ".com,.net,.org,.info,.io,.ai,.co,.edu,.gov" },

    /* Where Google's fetchers, and those who copy them, put their names. */
    { AG_SIGN_HINT, "google-,-google,googleweblight,gecko; google" },

    /* Phones, apps and browser add-ons that look like one of the above. */
    { AG_SIGN_HARMLESS,
      "cubot,abbot,talbot,camscanner,user-agent,useragent,masking-agent,"
      "http://bsalsa.com,http://www.bsalsa.com" },
};


/*
 * A phone's app, or a browser that omits its engine.  Most browsers say one of
 * these too, so they are looked for only when nothing else has decided.
 */
static const ag_str_t ag_personal_marks[] = {
    ag_string("Android"),  ag_string("iPhone"),   ag_string("iPad"),
    ag_string("iOS "),     ag_string("Firefox/"), ag_string("Browser/"),
    ag_string("android "),
};


static ag_phrase_t
ag_sign_phrase(ag_str_t text, ag_sign_t sign)
{
    ag_phrase_t phrase = { text, AG_PHRASE_WHOLE, sign, NULL };

    if (text.data[0] == '*') {
        phrase.form = AG_PHRASE_SUFFIX;
        phrase.text = ag_str_skip(text, 1);

    } else if (text.data[text.len - 1] == '*') {
        phrase.form = AG_PHRASE_PREFIX;
        phrase.text.len--;
    }

    return phrase;
}


bool
ag_signs_add(ag_dictionary_t *dictionary, const ag_pool_t *pool)
{
    size_t      i;
    ag_str_t    rest;
    ag_phrase_t phrase;

    for (i = 0; i < ag_countof(ag_sign_table); i++) {
        rest = ag_cstr(ag_sign_table[i].phrases);

        while (rest.len != 0) {
            phrase =
                ag_sign_phrase(ag_str_cut(&rest, ','), ag_sign_table[i].sign);

            if (!ag_dictionary_add(dictionary, pool, &phrase)) {
                return false;
            }
        }
    }

    return true;
}


/*
 * Android puts " Build/" after the name of the device, which may be anything.
 */
static bool
ag_precedes_build(ag_str_t text, size_t at)
{
    size_t end;

    end =
        text.len - at > AG_DEVICE_NAME_MAX ? at + AG_DEVICE_NAME_MAX : text.len;

    for (; at < end && text.data[at] != ';' && text.data[at] != ')'; at++) {
        if (ag_str_starts(ag_str_skip(text, at), ag_literal(" Build/"))) {
            return true;
        }
    }

    return false;
}


/* A brand and a model have no version, URL or address. */
static bool
ag_fits_model(uint8_t c)
{
    return ag_is_letter(c) || (c >= '0' && c <= '9') || c == ' ' || c == '_'
           || c == '-';
}


/* Or the name is just the next field, as in "(Linux; Android 12; NAME)". */
static bool
ag_follows_android(ag_str_t text, size_t at)
{
    size_t start, end, from;

    static const ag_str_t android = ag_string("Android ");

    for (start = at; start != 0 && at - start < AG_DEVICE_NAME_MAX
                     && ag_fits_model(text.data[start - 1]);
         start--)
    {
        /* void */
    }

    if (start == 0 || text.data[start - 1] != ';') {
        return false;
    }

    for (end = at; end < text.len && end - at < AG_DEVICE_NAME_MAX
                   && ag_fits_model(text.data[end]);
         end++)
    {
        /* void */
    }

    if (end == text.len || (text.data[end] != ')' && text.data[end] != ';')) {
        return false;
    }

    from = start > AG_ANDROID_FIELDS_MAX ? start - AG_ANDROID_FIELDS_MAX : 0;

    return memmem(text.data + from, start - from, android.data, android.len)
           && !memchr(text.data + from, ')', start - from);
}


/* As in "example.net", but not in " .NET CLR" or the app "jp.co.example". */
static bool
ag_ends_domain(ag_str_t text, const ag_phrase_place_t *place)
{
    uint8_t next;

    next = place->end < text.len ? text.data[place->end] : ' ';

    return place->start != 0 && ag_is_letter(text.data[place->start - 1])
           && next != '.' && (next < '0' || next > '9');
}


ag_hot void
ag_signs_note(ag_signs_t *signs, ag_str_t text, const ag_phrase_t *phrase,
              const ag_phrase_place_t *place)
{
    if (place->word < signs->harmless_end || (signs->seen & phrase->kind)) {
        return;
    }

    switch (phrase->kind) {

    case AG_SIGN_HARMLESS:
        signs->harmless_end = place->end;
        return;

    case AG_SIGN_DOMAIN:
        if (!ag_ends_domain(text, place)) {
            return;
        }

        /* fall through */

    case AG_SIGN_HINT:
    case AG_SIGN_PROGRAM:
        if (ag_precedes_build(text, place->end)
            || ag_follows_android(text, place->start))
        {
            return;
        }

        /* fall through */

    default:
        signs->seen |= phrase->kind;
    }
}


static bool
ag_has(ag_str_t text, ag_str_t part)
{
    return text.len != 0 && memmem(text.data, text.len, part.data, part.len);
}


static bool
ag_has_personal_mark(ag_str_t text)
{
    size_t i;

    for (i = 0; i < ag_countof(ag_personal_marks); i++) {
        if (ag_has(text, ag_personal_marks[i])) {
            return true;
        }
    }

    return false;
}


/* On iOS a web view differs from Safari only in not saying so. */
bool
ag_signs_web_view(const ag_signs_t *signs, ag_str_t text)
{
    return (signs->seen & AG_SIGN_IN_APP)
           || ((signs->seen & AG_SIGN_BROWSER)
               && ag_has(text, ag_literal(") Mobile/"))
               && !ag_has(text, ag_literal(" Safari/")));
}


ag_hot bool
ag_signs_automated(const ag_signs_t *signs, ag_str_t text)
{
    unsigned seen = signs->seen;

    if (seen & AG_SIGN_PROGRAM) {
        return true;
    }

    if ((seen & (AG_SIGN_HINT | AG_SIGN_DOMAIN))
        && !ag_signs_web_view(signs, text)) {
        return true;
    }

    if (seen & AG_SIGN_OLD_BROWSER) {
        return false;
    }

    if (seen & AG_SIGN_COMPATIBLE) {
        return true;
    }

    return !(seen & AG_SIGN_BROWSER) && !ag_has_personal_mark(text);
}
