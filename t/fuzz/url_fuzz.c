/* The URL of a signer, of Redis, of a fetch, and of a request to be signed. */

#include "fuzz.h"

#include "cli/draft.h"
#include "core/ascii.h"
#include "core/fetch_url.h"
#include "core/redis_url.h"
#include "core/signer_url.h"


static void
check_signer(ag_str_t text, bool wildcards)
{
    ag_str_t        host;
    ag_error_t      error;
    ag_fetch_url_t  fetched;
    ag_signer_url_t url, again;

    if (!ag_signer_url_parse(text, wildcards, &url)) {
        return;
    }

    assert(ag_ascii_all(url.directory, AG_ASCII_PRINTABLE));
    assert(url.directory.data[url.directory.len] == '\0');

    assert(ag_signer_url_parse(unit_copy(url.name), wildcards, &again));
    assert(ag_str_equal(url.name, again.name));
    assert(ag_str_equal(url.directory, again.directory));

    (void) ag_signer_url_match(url.name, ag_literal("https://a.example"));

    if (wildcards) {
        return;
    }

    assert(ag_signer_url_match(url.name, again.name));

    /* libcurl must go to the host by which the signer is known. */
    if (ag_fetch_url_parse((const char *) url.directory.data, &fetched, &error))
    {
        host = ag_str_skip(url.name, strlen(fetched.scheme) + strlen("://"));
        assert(ag_str_starts(host, ag_literal("["))
               || ag_str_starts(host, ag_cstr(fetched.host)));
    }
}


static void
check_redis(ag_str_t text)
{
    ag_error_t     error = { 0 };
    ag_redis_url_t url;

    assert(ag_redis_slot(text) < AG_REDIS_SLOTS);

    if (!ag_redis_url_parse(&unit_pool, text, &url, &error)) {
        assert(fuzz_is_cause(&error));
        return;
    }

    assert(url.port == 0 || ag_redis_host_is_sound(ag_cstr(url.host)));
    assert(ag_ascii_all(url.database, AG_ASCII_DIGIT));

    (void) unit_copy(url.user);
    (void) unit_copy(url.password);
}


static void
check_draft(const char *url, ag_str_t lines)
{
    size_t     i;
    ag_error_t error;
    ag_draft_t draft;

    if (!ag_draft_init(&draft, &unit_pool, "GET", url, &error)) {
        return;
    }

    while (lines.len) {
        (void) ag_draft_add_line(&draft, fuzz_cstr(fuzz_line(&lines)), &error);
    }

    for (i = 0; i < draft.message.nfields; i++) {
        assert(!ag_str_contains(draft.fields[i].value, ag_literal("\r")));
    }
}


void
fuzz_one(ag_str_t input)
{
    ag_str_t    text = fuzz_line(&input);
    ag_error_t  error;
    const char *url = fuzz_cstr(text);

    check_signer(text, false);
    check_signer(text, true);
    check_redis(text);
    check_draft(url, input);

    (void) ag_fetch_url_check(url, &error);
    (void) ag_fetch_proxy_check(url, &error);
    (void) ag_fetch_host_is_allowed(url, (ag_ranges_t){ 0 });
}
