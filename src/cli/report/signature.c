#include "cli/report/signature.h"

#include "cli/report/text.h"
#include "core/sf.h"


#define AG_REPORT_MAX_ITEMS 128

/* So that the evidence stays within the 5 MB that XARF allows. */
#define AG_REPORT_MAX_SIGNED 2048

/* Components whose values say nothing of a customer. */
static const ag_str_t ag_report_harmless[] = {
    ag_string("@authority"),     ag_string("@method"),
    ag_string("@scheme"),        ag_string("accept"),
    ag_string("content-length"), ag_string("content-type"),
    ag_string("date"),           ag_string("host"),
    ag_string("user-agent"),     ag_string("signature-agent"),
};

static const ag_str_t ag_report_parameters[] = {
    ag_string("alg"),   ag_string("created"), ag_string("expires"),
    ag_string("keyid"), ag_string("nonce"),   ag_string("tag"),
};


/* The functions below give a reason to withhold it, or NULL. */

static const char *
ag_report_judge_target(ag_str_t target, ag_str_t shown_path)
{
    if (ag_str_contains(target, ag_literal("?"))) {
        return "it covers a query";
    }

    return ag_str_equal(target, shown_path)
               ? NULL
               : "it covers a path that may identify a customer";
}


static const char *
ag_report_judge_component(ag_str_t name, ag_str_t value, ag_str_t shown_path)
{
    if (ag_str_equal(name, ag_literal("@target-uri"))) {
        value = ag_report_skip_scheme(value);

        while (value.len && value.data[0] != '/' && value.data[0] != '?') {
            value = ag_str_skip(value, 1);
        }

        return ag_report_judge_target(value, shown_path);
    }

    if (ag_str_equal(name, ag_literal("@path"))
        || ag_str_equal(name, ag_literal("@request-target")))
    {
        return ag_report_judge_target(value, shown_path);
    }

    if (ag_str_starts(name, ag_literal("@query"))) {
        return ag_str_equal(value, ag_literal("?")) ? NULL
                                                    : "it covers a query";
    }

    if (ag_str_equal(name, ag_literal("content-digest"))) {
        return "it covers a digest from which the body could be guessed";
    }

    return ag_str_case_among(name, ag_report_harmless,
                             ag_countof(ag_report_harmless))
               ? NULL
               : "it covers a header that may hold a customer's data";
}


static const char *
ag_report_judge_parameters(ag_str_t value, bool spent, int64_t dead_before)
{
    ag_sf_item_t        items[AG_REPORT_MAX_ITEMS];
    ag_sf_space_t       space = { items, ag_countof(items) };
    const ag_sf_item_t *list, *param, *expires;

    if (ag_sf_parse(value, AG_SF_FIELD_LIST, &space, &list) != AG_SF_OK
        || list == NULL)
    {
        return "its parameters cannot be read";
    }

    for (param = list->params; param; param = param->next) {
        if (!ag_str_case_among(param->key, ag_report_parameters,
                               ag_countof(ag_report_parameters)))
        {
            return "it has a parameter that may hold a customer's data";
        }
    }

    expires = ag_sf_find(list->params, ag_literal("expires"));

    if ((expires && expires->type == AG_SF_INTEGER
         && expires->number < dead_before)
        || (spent && ag_sf_find(list->params, ag_literal("nonce"))))
    {
        return NULL;
    }

    return "it has not expired and could still be replayed";
}


/* Each line is "NAME";PARAMETERS: VALUE, and the last is @signature-params. */
static const char *
ag_report_judge_base(ag_str_t base, ag_str_t shown_path, bool spent,
                     int64_t dead_before)
{
    ag_str_t    line, name;
    const char *reason;

    do {
        line = ag_str_cut(&base, '\n');

        (void) ag_str_cut(&line, '"');
        name = ag_str_cut(&line, '"');
        (void) ag_str_cut(&line, ' ');

        reason = base.len
                     ? ag_report_judge_component(name, line, shown_path)
                     : ag_report_judge_parameters(line, spent, dead_before);

    } while (reason == NULL && base.len);

    return reason;
}


/*
 * The module gives a nonce back after a 429 or a 503, or if nothing was sent.
 */
static bool
ag_report_spends_nonce(const ag_log_request_t *request)
{
    bool     sent;
    size_t   i;
    json_t  *upstream, *attempt;
    uint64_t status;

    if (request->intent == NULL || request->outcome == NULL
        || request->outcome->fields[AG_FIELD_DRY_RUN].len)
    {
        return false;
    }

    status = ag_scan_number(request->outcome->fields[AG_FIELD_STATUS]);
    upstream = ag_log_record_array(request->outcome, AG_FIELD_UPSTREAM);
    sent = (upstream == NULL);

    for (i = 0; i < json_array_size(upstream); i++) {
        attempt = json_array_get(upstream, i);
        sent |= (json_integer_value(json_object_get(attempt, "sent")) > 0);
    }

    json_decref(upstream);

    return sent && status != 429 && status != 503
           && request->outcome->fields[AG_FIELD_FORWARDED].len;
}


static const char *
ag_report_disclose(json_t *shown, const ag_log_request_t *request,
                   ag_report_opener_t *opener)
{
    json_t        *signature;
    ag_str_t       base, value;
    const char    *reason;
    const uint8_t *end;
    ag_buffer_t   *plain = &opener->plain;

    if (request->first->fields[AG_FIELD_SEALED_SIGNATURE].len == 0) {
        return "the record that holds it was not among those read";
    }

    if (!ag_log_filter_unseal(opener->filter, request->first,
                              AG_FIELD_SEALED_SIGNATURE, plain))
    {
        return "the secret that was given does not open it";
    }

    end = memrchr(plain->data, '\n', plain->len);

    if (end == NULL || plain->len > AG_REPORT_MAX_SIGNED) {
        return "it is too long";
    }

    base = ag_str(plain->data, (size_t) (end - plain->data));
    value = ag_str_skip(ag_buffer_text(plain), base.len + 1);

    reason = ag_report_judge_base(base, ag_cstr(ag_report_text(shown, "path")),
                                  ag_report_spends_nonce(request),
                                  opener->dead_before);
    if (reason) {
        return reason;
    }

    signature = json_pack("{ss% ss%}", "base", base.data, base.len, "value",
                          value.data, value.len);

    return json_object_set_new(shown, "signature", signature) == 0
               ? NULL
               : "it is not UTF-8";
}


const char *
ag_report_add_signature(json_t *shown, const ag_log_request_t *request,
                        ag_report_opener_t *opener)
{
    const char *reason = ag_report_disclose(shown, request, opener);

    if (reason) {
        ag_report_set_text(shown, "signature_withheld", ag_cstr(reason));
    }

    return reason;
}
