/* A session, and then a client's text on its way into the log or a webhook. */

#include "fuzz.h"

#include "core/ascii.h"
#include "core/json_text.h"
#include "core/notice.h"
#include "core/redact.h"

#include <jansson.h>


/* It must make one JSON string, of printable ASCII. */
static json_t *
load_string(const ag_buffer_t *inside)
{
    json_t     *json;
    ag_buffer_t text = fuzz_buffer();

    assert(ag_ascii_all(ag_buffer_text(inside), AG_ASCII_PRINTABLE));

    ag_buffer_add_byte(&text, '"');
    ag_buffer_add(&text, ag_buffer_text(inside));
    ag_buffer_add_byte(&text, '"');

    json = json_loadb((const char *) text.data, text.len,
                      JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    assert(json_is_string(json));

    return json;
}


static void
check_escape(ag_str_t text)
{
    json_t     *read, *utf8;
    ag_buffer_t out = fuzz_buffer();

    ag_json_escape(&out, text);

    read = load_string(&out);
    utf8 = json_stringn((const char *) text.data, text.len);
    assert(utf8 == NULL || json_equal(read, utf8));

    json_decref(read);
    json_decref(utf8);
}


static void
check_notice(ag_str_t text)
{
    json_t           *json;
    ag_buffer_t       out = fuzz_buffer();
    const ag_field_t  detail = { ag_string("path"), text };
    const ag_notice_t notice = { .event = "event",
                                 .sentence = "A sentence.",
                                 .details = &detail,
                                 .ndetails = 1 };

    ag_notice_write(&out, &notice);

    json = json_loadb((const char *) out.data, out.len, JSON_ALLOW_NUL, NULL);
    assert(json_is_string(json_object_get(json, "text")));
    json_decref(json);
}


void
fuzz_one(ag_str_t input)
{
    ag_str_t          session = fuzz_line(&input);
    ag_buffer_t       out = fuzz_buffer();
    const ag_secret_t secret = { 0 };
    const ag_str_t    names[] = { ag_string("pin") };
    ag_redactor_t     redactor = ag_redactor_create(&secret);

    redactor.names = names;
    redactor.nnames = ag_countof(names);

    check_escape(input);
    check_notice(input);

    (void) ag_redact_is_secret(&redactor, input);
    (void) ag_redact_is_sensitive(&redactor, input, session);

    ag_redact_url_part(&redactor, &out, input, false, session);
    ag_redact_url_part(&redactor, &out, input, true, session);
    ag_redact_text(&redactor, &out, input, session);

    json_decref(load_string(&out));
}
