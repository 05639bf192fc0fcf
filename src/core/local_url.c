#include "core/local_url.h"


void
ag_local_url_add(ag_buffer_t *out, ag_str_t target)
{
    size_t i;

    if (!ag_str_starts(target, ag_literal("/"))) {
        target = ag_literal("/");
    }

    /* "//x" and "/\x" name a host, but "/.//x" is the path "//x". */
    if (target.len > 1 && (target.data[1] == '/' || target.data[1] == '\\')) {
        ag_buffer_add(out, ag_literal("/."));
    }

    /*
     * Browsers drop tabs and line ends, which could bring two slashes together.
     */
    for (i = 0; i < target.len; i++) {
        if (target.data[i] <= ' ' || target.data[i] > '~') {
            ag_buffer_printf(out, "%%%02X", target.data[i]);

        } else {
            ag_buffer_add_byte(out, target.data[i]);
        }
    }
}


bool
ag_local_url_is_target_of(ag_str_t url, ag_str_t target)
{
    /* The scheme, the gap between its slashes, and the authority. */
    (void) ag_str_cut(&url, '/');
    (void) ag_str_cut(&url, '/');
    (void) ag_str_cut(&url, '/');

    return target.len && ag_str_equal(url, ag_str_skip(target, 1));
}
