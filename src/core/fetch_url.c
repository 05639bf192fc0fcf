#include "core/fetch_url.h"

#include "core/ascii.h"

#include <curl/curl.h>
#include <stdio.h>


/* Top-level names that mean something only inside a network. */
static const char *const ag_fetch_local_domains[] = {
    "alt",   "arpa",        "consul",   "corp",    "home",
    "lan",   "internal",    "intranet", "invalid", "local",
    "onion", "localdomain", "private",  "svc",
};

/* Those that leave the lookup of names to the proxy. */
static const char *const ag_fetch_proxy_schemes[] = { "http", "https",
                                                      "socks4a", "socks5h" };


static bool
ag_fetch_is_among(const char *word, const char *const *words, size_t count)
{
    while (count-- > 0) {
        if (strcasecmp(word, words[count]) == 0) {
            return true;
        }
    }

    return false;
}


static CURLUcode
ag_fetch_url_part(CURLU *handle, CURLUPart part, char *out, size_t size)
{
    char     *text;
    CURLUcode code;

    code = curl_url_get(handle, part, &text, 0);

    if (code == CURLUE_OK) {
        if ((size_t) snprintf(out, size, "%s", text) >= size) {
            code = CURLUE_MALFORMED_INPUT;
        }

        curl_free(text);
    }

    return code;
}


static bool
ag_fetch_url_read(const char *text, unsigned flags, ag_fetch_url_t *url,
                  ag_error_t *error)
{
    CURLU    *handle;
    CURLUcode code;

    handle = curl_url();
    code = handle ? curl_url_set(handle, CURLUPART_URL, text,
                                 flags | CURLU_NON_SUPPORT_SCHEME)
                  : CURLUE_OUT_OF_MEMORY;

    if (code == CURLUE_OK) {
        code = ag_fetch_url_part(handle, CURLUPART_SCHEME, url->scheme,
                                 sizeof(url->scheme));
    }

    if (code == CURLUE_OK) {
        code = ag_fetch_url_part(handle, CURLUPART_HOST, url->host,
                                 sizeof(url->host));
    }

    curl_url_cleanup(handle);

    if (code != CURLUE_OK) {
        ag_error_set(error, "not a valid URL: %s", curl_url_strerror(code));
    }

    return code == CURLUE_OK;
}


bool
ag_fetch_url_parse(const char *text, ag_fetch_url_t *url, ag_error_t *error)
{
    return ag_fetch_url_read(text, 0, url, error);
}


static bool
ag_fetch_host_address(const char *host, ag_address_t *address)
{
    ag_str_t text;

    text = ag_cstr(host);

    if (text.len > 2 && host[0] == '[' && host[text.len - 1] == ']') {
        text = ag_str(host + 1, text.len - 2);
    }

    return ag_address_parse(text, address);
}


bool
ag_fetch_url_is_https(const ag_fetch_url_t *url)
{
    return strcmp(url->scheme, "https") == 0;
}


bool
ag_fetch_url_is_safe(const ag_fetch_url_t *url, ag_error_t *error)
{
    bool         loopback;
    ag_address_t address;

    loopback = ag_fetch_host_address(url->host, &address)
                   ? ag_address_is_loopback(address)
                   : strcasecmp(url->host, "localhost") == 0;

    return ag_fetch_url_is_https(url)
           || (loopback && strcmp(url->scheme, "http") == 0)
           || ag_error_set(error, "the URL must start with https://, or with "
                                  "http:// for a loopback address");
}


bool
ag_fetch_url_check(const char *url, ag_error_t *error)
{
    ag_fetch_url_t parsed;

    return ag_fetch_url_parse(url, &parsed, error)
           && ag_fetch_url_is_safe(&parsed, error);
}


bool
ag_fetch_proxy_check(const char *url, ag_error_t *error)
{
    ag_fetch_url_t parsed;

    return ag_fetch_url_read(url, CURLU_GUESS_SCHEME, &parsed, error)
           && (ag_fetch_is_among(parsed.scheme, ag_fetch_proxy_schemes,
                                 ag_countof(ag_fetch_proxy_schemes))
               || ag_error_set(error, "a proxy's URL must start with http://, "
                                      "https://, socks5h:// or socks4a://"));
}


bool
ag_fetch_address_is_allowed(ag_address_t address, ag_ranges_t allow)
{
    return ag_address_is_public(address) || ag_ranges_contain(allow, address);
}


static bool
ag_fetch_literal_is_in(const char *literal, ag_ranges_t ranges)
{
    ag_address_t address;

    return ag_fetch_host_address(literal, &address)
           && ag_ranges_contain(ranges, address);
}


bool
ag_fetch_host_is_allowed(const char *host, ag_ranges_t allow)
{
    const char  *p, *top;
    ag_address_t address;

    if (ag_fetch_host_address(host, &address)) {
        return ag_fetch_address_is_allowed(address, allow);
    }

    for (p = top = host; *p; p++) {
        if (*p == '.') {
            top = p + 1;

        } else if (!ag_ascii_is((uint8_t) *p, AG_ASCII_LETTER | AG_ASCII_DIGIT)
                   && *p != '-')
        {
            return false;
        }
    }

    if (strcasecmp(top, "localhost") == 0) {
        return ag_fetch_literal_is_in("127.0.0.1", allow)
               || ag_fetch_literal_is_in("::1", allow);
    }

    /* A proxy may read a name that ends in a number as an address. */
    return top != host && ag_ascii_is((uint8_t) *top, AG_ASCII_LETTER)
           && !ag_fetch_is_among(top, ag_fetch_local_domains,
                                 ag_countof(ag_fetch_local_domains));
}
