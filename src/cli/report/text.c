#include "cli/report/text.h"

#include "core/ascii.h"


#define AG_REPORT_MAX_LABEL   63
#define AG_REPORT_MAX_LOCAL   64
#define AG_REPORT_MAX_MAILBOX 254


const char *
ag_report_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));

    return text ? text : "";
}


void
ag_report_set_text(json_t *object, const char *name, ag_str_t text)
{
    if (text.len > AG_REPORT_MAX_TEXT) {
        text.len = AG_REPORT_MAX_TEXT;
    }

    if (text.len) {
        json_object_set_new(object, name,
                            json_stringn((const char *) text.data, text.len));
    }
}


ag_str_t
ag_report_skip_scheme(ag_str_t url)
{
    (void) ag_str_cut(&url, '/');
    (void) ag_str_cut(&url, '/');

    return url;
}


/* Parts of up to "max" bytes, none empty, with dots between. */
static bool
ag_report_is_dotted(ag_str_t text, const char *others, size_t max)
{
    ag_str_t part;

    if (text.len == 0 || text.data[text.len - 1] == '.') {
        return false;
    }

    while (text.len) {
        part = ag_str_cut(&text, '.');

        if (part.len > max || !ag_ascii_is_word(part, others)
            || part.data[0] == '-') {
            return false;
        }
    }

    return true;
}


bool
ag_report_is_domain(ag_str_t text)
{
    const uint8_t *dot = text.len ? memrchr(text.data, '.', text.len) : NULL;

    return dot && text.len < AG_REPORT_MAX_MAILBOX
           && ag_report_is_dotted(text, "-", AG_REPORT_MAX_LABEL)
           && !ag_str_contains(text, ag_literal("-."))
           && text.data[text.len - 1] != '-'
           && ag_ascii_is(dot[1], AG_ASCII_LETTER);
}


bool
ag_report_is_mailbox(ag_str_t text)
{
    ag_str_t domain = text, local = ag_str_cut(&domain, '@');

    return text.len <= AG_REPORT_MAX_MAILBOX && local.len <= AG_REPORT_MAX_LOCAL
           && ag_report_is_dotted(local, "&'+-=_~", AG_REPORT_MAX_LOCAL)
           && ag_report_is_domain(domain);
}
