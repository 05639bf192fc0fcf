#include "cli/report/contact.h"

#include "cli/report/text.h"
#include "core/ascii.h"
#include "core/fetch.h"
#include "core/security_txt.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <time.h>


#define AG_REPORT_FETCH_TIMEOUT 10000 /* milliseconds */


/* Only the first address counts: "?cc=" and the like are a stranger's wish. */
static void
ag_report_set_email(json_t *contact, ag_str_t uri)
{
    int   len;
    char *address;

    if (!ag_str_case_equal(ag_str_cut(&uri, ':'), ag_literal("mailto"))) {
        return;
    }

    uri = ag_str_cut(&uri, '?');
    uri = ag_str_cut(&uri, ',');

    address = uri.len ? curl_easy_unescape(NULL, (const char *) uri.data,
                                           (int) uri.len, &len)
                      : NULL;

    if (address && ag_report_is_mailbox(ag_str(address, (size_t) len))) {
        ag_report_set_text(contact, "email", ag_cstr(address));
    }

    curl_free(address);
}


static json_t *
ag_report_contact(ag_str_t uri, const char *source)
{
    json_t *contact =
        json_pack("{ss% ss}", "uri", uri.data, uri.len, "source", source);

    ag_report_set_email(contact, uri);

    return contact;
}


static json_t *
ag_report_read_contact(ag_str_t text, const char *url, ag_error_t *error)
{
    ag_security_txt_t txt;

    if (!ag_security_txt_parse(text, ag_cstr(url), &txt, error)) {
        return NULL;
    }

    if (txt.expires < time(NULL)) {
        ag_error_set(error, "it has expired");
        return NULL;
    }

    return ag_report_contact(txt.mailto.len ? txt.mailto : txt.contact, url);
}


static json_t *
ag_report_ask_host(ag_str_t host, const ag_report_network_t *network,
                   json_t *notes)
{
    char    url[AG_REPORT_MAX_TEXT + sizeof("https://" AG_SECURITY_TXT_PATH)];
    json_t *contact = NULL;
    ag_error_t          error;
    ag_fetch_response_t response;

    const ag_fetch_request_t request = {
        .url = url,
        .accept = "text/plain",
        .proxy = network->proxy,
        .ca = network->ca,
        .max_size = AG_SECURITY_TXT_MAX_SIZE,
        .timeout_ms = AG_REPORT_FETCH_TIMEOUT,
        .untrusted = true,
    };

    if (!ag_ascii_is_word(host, "-.:[]")) {
        return NULL;
    }

    (void) snprintf(url, sizeof(url), "https://%.*s" AG_SECURITY_TXT_PATH,
                    (int) host.len, host.data);

    if (!network->fetch) {
        ag_error_set(&error, "--no-fetch is given");

    } else if (ag_fetch_init(&error)
               && ag_fetch(&request, &response, &error) == AG_FETCH_OK)
    {
        contact = ag_report_read_contact(response.body, url, &error);
        free((void *) response.body.data);
    }

    if (contact == NULL) {
        json_array_append_new(
            notes, json_sprintf("%s is not used: %s.", url, error.text));
    }

    return contact;
}


json_t *
ag_report_find_contact(const json_t *facts, const ag_report_network_t *network,
                       json_t *notes)
{
    json_t  *contact;
    ag_str_t listed = ag_cstr(ag_report_text(facts, "contact"));
    ag_str_t domain = ag_cstr(ag_report_text(facts, "domain"));
    ag_str_t signer = ag_cstr(ag_report_text(facts, "signer"));

    if (listed.len) {
        return ag_report_contact(listed, "the catalog");
    }

    signer = ag_report_skip_scheme(signer);
    signer = ag_str_cut(&signer, '/');

    contact = ag_report_ask_host(signer, network, notes);

    return contact || ag_str_case_equal(domain, signer)
               ? contact
               : ag_report_ask_host(domain, network, notes);
}
