#include "core/subject.h"


const ag_str_t ag_class_names[AG_CLASS_COUNT] = {
    [AG_CLASS_BROWSER] = ag_string("browser"),
    [AG_CLASS_ANONYMOUS] = ag_string("anonymous"),
    [AG_CLASS_SPOOFED] = ag_string("spoofed"),
    [AG_CLASS_VERIFIED] = ag_string("verified"),
    [AG_CLASS_UNLISTED] = ag_string("unlisted"),
    [AG_CLASS_SIGNED] = ag_string("signed"),
};


void
ag_subject_name(ag_subject_t *subject, const ag_bot_t *bot)
{
    subject->bot = bot;
    subject->operator_id = bot ? bot->operator_id : NULL;
    subject->purpose = bot ? bot->purpose : AG_PURPOSE_NONE;
}


bool
ag_method_is_write(ag_str_t method)
{
    size_t i;

    /* Those that IANA's registry of methods marks as safe. */
    static const ag_str_t safe[] = {
        ag_string("GET"),    ag_string("HEAD"),   ag_string("OPTIONS"),
        ag_string("TRACE"),  ag_string("QUERY"),  ag_string("PROPFIND"),
        ag_string("REPORT"), ag_string("SEARCH"),
    };

    for (i = 0; i < ag_countof(safe); i++) {
        if (ag_str_equal(method, safe[i])) {
            return false;
        }
    }

    return true;
}
