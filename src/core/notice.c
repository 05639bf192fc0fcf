#include "core/notice.h"

#include "core/ascii.h"
#include "core/json_text.h"


static ag_str_t
ag_notice_cut(ag_str_t value)
{
    return ag_str(value.data, value.len < AG_NOTICE_MAX_VALUE
                                  ? value.len
                                  : AG_NOTICE_MAX_VALUE);
}


/*
 * A code span stops markup, but Slack reads <!here> and finds links within one
 * too.  What this writes needs no escape in JSON.
 */
static void
ag_notice_quote(ag_buffer_t *out, ag_str_t whole)
{
    size_t   i;
    uint8_t  c, next;
    ag_str_t value = ag_notice_cut(whole);

    ag_buffer_add_byte(out, '`');

    for (i = 0; i < value.len; i++) {
        c = value.data[i];
        next = (i + 1 < value.len) ? value.data[i + 1] : 0;

        if (!ag_ascii_is(c, AG_ASCII_SF_STRING) || strchr("`<>&@", c)) {
            ag_buffer_printf(out, "%%%02X", c);

        } else if ((c == '.' && ag_ascii_is(next, AG_ASCII_LETTER))
                   || (c == ':' && next == '/'))
        {
            ag_buffer_printf(out, "[%c]", c);

        } else {
            ag_buffer_add_byte(out, c);
        }
    }

    ag_buffer_printf(out, "%s`", value.len < whole.len ? "..." : "");
}


static void
ag_notice_write_text(ag_buffer_t *out, const ag_notice_t *notice)
{
    size_t i;

    ag_buffer_add(out, ag_literal("Agent Guard on "));
    ag_notice_quote(out, notice->machine);
    ag_buffer_add(out, ag_literal(": "));
    ag_json_escape(out, ag_cstr(notice->sentence));

    for (i = 0; i < notice->ndetails; i++) {
        if (notice->details[i].value.len) {
            ag_buffer_add(out, ag_literal("\\n"));
            ag_json_escape(out, notice->details[i].name);
            ag_buffer_add(out, ag_literal(": "));
            ag_notice_quote(out, notice->details[i].value);
        }
    }

    if (notice->link.len) {
        ag_buffer_add(out, ag_literal("\\n"));
        ag_json_escape(out, notice->link);
    }
}


void
ag_notice_write(ag_buffer_t *out, const ag_notice_t *notice)
{
    size_t i, mark;

    ag_buffer_add_byte(out, '{');

    ag_json_string(out, "event", ag_cstr(notice->event));
    ag_json_string(out, "machine", notice->machine);
    ag_json_string(out, "time", notice->time);

    mark = ag_json_open(out, "details");

    for (i = 0; i < notice->ndetails; i++) {
        if (notice->details[i].value.len) {
            ag_buffer_add_byte(out, '"');
            ag_json_escape(out, notice->details[i].name);
            ag_json_member_string(out, ag_literal("\":\""),
                                  ag_notice_cut(notice->details[i].value));
        }
    }

    ag_json_close(out, mark);

    ag_buffer_add(out, ag_literal("\"text\":\""));
    ag_notice_write_text(out, notice);
    ag_buffer_add(out, ag_literal("\"}"));
}
