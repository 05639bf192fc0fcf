#include "core/subject.h"


/* The longest path that is read in other servers' dialects too. */
#define AG_SUBJECT_PATH_MAX 8192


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


/* The application gets either the path as it was sent, or nginx's reading. */
static bool
ag_subject_read_dialects(const ag_subject_t *subject, ag_str_t sent)
{
    uint8_t       *buffer;
    ag_str_t       path;
    ag_readings_t *readings = subject->readings;

    readings->others =
        ag_pool_alloc(&readings->pool, AG_DIALECT_COUNT * sizeof(ag_str_t));

    while (readings->others && readings->count < AG_DIALECT_COUNT) {
        path = (readings->count & AG_DIALECT_DECODED) ? subject->path : sent;
        buffer = (path.len <= AG_SUBJECT_PATH_MAX)
                     ? ag_pool_alloc(&readings->pool, path.len + 1)
                     : NULL;

        if (buffer == NULL) {
            break;
        }

        readings->others[readings->count] =
            ag_target_read_path(path, readings->count, buffer);
        readings->count++;
    }

    return readings->count == AG_DIALECT_COUNT;
}


const ag_readings_t *
ag_subject_readings(const ag_subject_t *subject)
{
    ag_str_t       sent, rest;
    ag_readings_t *readings = subject->readings;

    if (readings->known) {
        return readings;
    }

    rest = subject->target;
    rest = ag_str_cut(&rest, '?');
    sent = ag_str_cut(&rest, '#');

    readings->known = true;
    readings->plain = ag_target_is_plain(subject->target);
    readings->count = 0;
    readings->unreadable = ag_target_has_dialects(sent)
                           && !ag_subject_read_dialects(subject, sent);

    return readings;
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
