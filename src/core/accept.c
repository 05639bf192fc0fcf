#include "core/accept.h"
#include "core/ascii.h"


#define AG_ACCEPT_FULL_WEIGHT 1000


/* In thousandths. */
static unsigned
ag_accept_weight(ag_str_t parameters)
{
    size_t   i;
    unsigned weight, unit;
    ag_str_t value;

    while (parameters.len) {
        value = ag_ascii_trim(ag_str_cut(&parameters, ';'));

        if (!ag_str_case_equal(ag_str_cut(&value, '='), ag_literal("q"))) {
            continue;
        }

        weight = 0;
        unit = AG_ACCEPT_FULL_WEIGHT;

        for (i = 0; i < value.len; i++) {
            if (ag_ascii_is(value.data[i], AG_ASCII_DIGIT)) {
                weight += (value.data[i] - '0') * unit;
                unit /= 10;

            } else if (i == 0) {
                unit /= 10; /* Java sends "q=.2" */
            }
        }

        return weight;
    }

    return AG_ACCEPT_FULL_WEIGHT;
}


bool
ag_accept_prefers_html(ag_str_t accept)
{
    unsigned html, json, any, weight;
    ag_str_t range, type;

    html = 0;
    json = 0;
    any = 0;

    while (accept.len) {
        range = ag_str_cut(&accept, ',');
        type = ag_ascii_trim(ag_str_cut(&range, ';'));
        weight = ag_accept_weight(range);

        if (ag_str_case_equal(type, ag_literal("text/html"))) {
            html = weight;

        } else if (ag_str_equal(type, ag_literal("*/*"))) {
            any = weight;

        } else if (weight > json
                   && (ag_str_case_equal(type, ag_literal("application/json"))
                       || ag_str_case_equal(
                           type, ag_literal("application/problem+json"))))
        {
            json = weight;
        }
    }

    return html > json && html >= any;
}


bool
ag_accept_allows_gzip(ag_str_t codings)
{
    bool     any = false;
    ag_str_t item, coding;

    while (codings.len) {
        item = ag_str_cut(&codings, ',');
        coding = ag_ascii_trim(ag_str_cut(&item, ';'));

        if (ag_str_case_equal(coding, ag_literal("gzip"))) {
            return ag_accept_weight(item) > 0;
        }

        if (ag_str_equal(coding, ag_literal("*"))) {
            any = (ag_accept_weight(item) > 0);
        }
    }

    return any;
}
