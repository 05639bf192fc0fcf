/* An answer of the admin API, as the command lays it out for a terminal. */

#include "fuzz.h"

#include "cli/admin/show.h"
#include "cli/admin/visible.h"
#include "core/ascii.h"


void
fuzz_one(ag_str_t input)
{
    json_t     *json;
    ag_str_t    shown;
    ag_buffer_t out = fuzz_buffer();

    (void) ag_visible_add(&out, input);

    json =
        json_loadb((const char *) input.data, input.len, JSON_ALLOW_NUL, NULL);

    if (json_is_object(json)) {
        ag_show_members(&out, json);
        ag_show_approval(&out, json);

    } else if (json) {
        ag_show_table(&out, json, "id created change.by");
    }

    json_decref(json);

    /* In the C locale, all else is spelled out. */
    for (shown = ag_buffer_text(&out); shown.len; /* void */) {
        assert(ag_ascii_all(ag_str_cut(&shown, '\n'), AG_ASCII_PRINTABLE));
    }
}
