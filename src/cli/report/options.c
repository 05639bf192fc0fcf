#include "cli/report/options.h"

#include "cli/report/text.h"
#include "core/fetch_url.h"


/* Within XARF's limits, and those of a mail's line. */
#define AG_REPORT_MAX_ORG  200
#define AG_REPORT_MAX_NOTE 900

#define AG_REPORT_MAX_DIGITS 9


const ag_option_t ag_report_options[AG_REPORT_OPTIONS] = {
    AG_FILTER_OPTION_LIST,
    { "out", "DIR", "where the files go; made if need be", true, false },
    { "from", "ADDRESS", "your e-mail address (abuse@ the site's host)", false,
      false },
    { "org", "NAME", "your organization (the domain of --from)", false, false },
    { "to", "ADDRESS", "the recipient, in place of looking one up", false,
      false },
    { "note", "TEXT", "what happened, in your own words", false, false },
    { "public", "PREFIX", "paths that name no customer; may repeat", false,
      true },
    { "skew", "SECONDS", "the skew= of agent_signature (60)", false, false },
    { "no-fetch", NULL, "fetch no security.txt", false, false },
    { "proxy", "URL", "fetch through this proxy", false, false },
    { "ca", "FILE", "trust these certificates, not the system's", false,
      false },
};


static bool
ag_report_check_mailbox(const ag_call_t *call, size_t option, ag_error_t *error)
{
    return !ag_call_has(call, option)
           || ag_report_is_mailbox(ag_cstr(ag_call_option(call, option, "")))
           || ag_error_set(error,
                           "--%s takes one bare address, such as "
                           "abuse@example.com",
                           ag_report_options[option].name);
}


static bool
ag_report_check_text(const ag_call_t *call, size_t option, size_t max,
                     ag_error_t *error)
{
    const char *p, *text = ag_call_option(call, option, "");
    json_t     *utf8 = json_string(text);
    bool        good = (utf8 != NULL && strlen(text) <= max);

    json_decref(utf8);

    for (p = text; *p; p++) {
        good &=
            ((uint8_t) *p >= ' ' || (*p == '\n' && option == AG_REPORT_NOTE));
    }

    return good
           || ag_error_set(error,
                           "--%s takes up to %zu bytes of UTF-8, with no "
                           "control character",
                           ag_report_options[option].name, max);
}


bool
ag_report_check_options(const ag_call_t *call, ag_error_t *error)
{
    size_t                i;
    const char           *skew = ag_call_option(call, AG_REPORT_SKEW, "0");
    const char           *proxy = ag_call_option(call, AG_REPORT_PROXY, NULL);
    const ag_arguments_t *prefixes = &call->options[AG_REPORT_PUBLIC];

    for (i = 0; i < prefixes->count; i++) {
        if (prefixes->items[i][0] != '/') {
            return ag_error_set(error,
                                "--public takes a path, such as /products");
        }
    }

    i = strspn(skew, "0123456789");

    if (i == 0 || i > AG_REPORT_MAX_DIGITS || skew[i]) {
        return ag_error_set(error, "--skew takes a number of seconds");
    }

    return ag_report_check_mailbox(call, AG_REPORT_FROM, error)
           && ag_report_check_mailbox(call, AG_REPORT_TO, error)
           && ag_report_check_text(call, AG_REPORT_ORG, AG_REPORT_MAX_ORG,
                                   error)
           && ag_report_check_text(call, AG_REPORT_NOTE, AG_REPORT_MAX_NOTE,
                                   error)
           && (proxy == NULL || ag_fetch_proxy_check(proxy, error));
}


int64_t
ag_report_skew(const ag_call_t *call)
{
    return (int64_t) ag_scan_number(
        ag_cstr(ag_call_option(call, AG_REPORT_SKEW, "60")));
}
