#include "cli/report/path.h"

#include "core/ascii.h"


/*
 * No shape tells a name from a route, as in /users/alice/orders, so it is the
 * harmless words that are listed.  Each may have a final "s".
 */
static const char ag_report_route_words[] =
    " about account add addresses address admin api app article asset auth "
    " basket billing blog book booking buy cancel cart catalog categories "
    " category checkout comment confirm contact create css customer dashboard "
    " data delete detail doc download edit en event export faq feed file "
    " graphql help history home html image index invoice item js json known "
    " list login logout me media member message my new order page pay payment "
    " pdf php post price pricing private product profile public purchase "
    " refund register report reservation reset review robot rss search "
    " security setting shop signin signup sitemap static status store submit "
    " subscription support tag ticket txt update upload user v1 v2 v3 v4 view "
    " well wishlist write xml ";


static bool
ag_report_is_route_word(ag_str_t word)
{
    ag_str_t known, rest = ag_string(ag_report_route_words);

    while (rest.len) {
        known = ag_str_cut(&rest, ' ');

        if (known.len && ag_str_starts(word, known)
            && (word.len == known.len
                || ag_str_equal(ag_str_skip(word, known.len), ag_literal("s"))))
        {
            return true;
        }
    }

    return word.len == 0;
}


static bool
ag_report_is_route(ag_str_t segment)
{
    ag_str_t part;

    while (segment.len) {
        part = ag_str_cut(&segment, '.');

        while (part.len) {
            if (!ag_report_is_route_word(ag_str_cut(&part, '-'))) {
                return false;
            }
        }
    }

    return true;
}


static bool
ag_report_is_public(ag_str_t path, ag_arguments_t prefixes)
{
    size_t   i;
    ag_str_t prefix;

    /* Or /products/../users/alice would pass for a product. */
    if (ag_str_contains(path, ag_literal(".."))
        || ag_str_contains(path, ag_literal("%2e"))
        || ag_str_contains(path, ag_literal("%2E")))
    {
        return false;
    }

    for (i = 0; i < prefixes.count; i++) {
        prefix = ag_cstr(prefixes.items[i]);
        prefix.len -= (prefix.len && prefix.data[prefix.len - 1] == '/');

        if (ag_str_starts(path, prefix)
            && (path.len == prefix.len || path.data[prefix.len] == '/'))
        {
            return true;
        }
    }

    return false;
}


ag_str_t
ag_report_mask_path(ag_str_t path, ag_arguments_t public_prefixes,
                    ag_buffer_t *masked)
{
    bool     last, is_public = ag_report_is_public(path, public_prefixes);
    size_t   left;
    ag_str_t segment;

    masked->len = 0;

    do {
        left = path.len;
        segment = ag_str_cut(&path, '/');
        last = (segment.len == left);

        /* Parameters and fingerprints are never public. */
        if (!ag_report_is_route(segment)
            && !(is_public && ag_ascii_is_word(segment, "-._~%+,")))
        {
            segment = ag_literal("*");
        }

        ag_buffer_add(masked, segment);
        ag_buffer_add(masked, ag_cstr(last ? "" : "/"));
    } while (!last);

    return ag_buffer_text(masked);
}
