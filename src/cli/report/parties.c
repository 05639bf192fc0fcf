#include "cli/report/parties.h"

#include "cli/report/text.h"


#define AG_PARTIES_MAX_NAMED 10


static void
ag_parties_open_kind(ag_parties_kind_t *kind, const ag_dossier_t *model,
                     bool proven)
{
    kind->names = ag_command_need(json_object());
    kind->dossier = *model;
    kind->dossier.proven = proven;

    ag_dossier_open(&kind->dossier);
}


void
ag_parties_open(ag_parties_t *parties, const ag_dossier_t *model)
{
    ag_parties_open_kind(&parties->proven, model, true);
    ag_parties_open_kind(&parties->unproven, model, false);
}


void
ag_parties_free(ag_parties_t *parties)
{
    json_decref(parties->proven.names);
    json_decref(parties->unproven.names);

    ag_dossier_free(&parties->proven.dossier);
    ag_dossier_free(&parties->unproven.dossier);
}


static void
ag_parties_add(ag_parties_kind_t *kind, ag_str_t name,
               const ag_log_request_t *request)
{
    json_t     *count;
    const char *key = (const char *) name.data;

    /* A client on a Unix socket has no address to be reported. */
    if (name.len == 0) {
        return;
    }

    count = json_object_getn(kind->names, key, name.len);

    if (count) {
        json_integer_set(count, json_integer_value(count) + 1);

    } else if (json_object_size(kind->names) < AG_PARTIES_MAX_NAMED) {
        json_object_setn_new(kind->names, key, name.len, json_integer(1));
    }

    if (json_object_size(kind->names) == 1) {
        ag_dossier_add(&kind->dossier, request);
    }
}


void
ag_parties_visit(void *data, const ag_log_request_t *request)
{
    ag_parties_t   *parties = data;
    const ag_str_t *fields = request->last->fields;
    ag_str_t class = fields[AG_FIELD_CLASS];

    parties->requests++;

    if (ag_str_equal(class, ag_literal("signed"))
        || ag_str_equal(class, ag_literal("verified")))
    {
        ag_parties_add(&parties->proven, fields[AG_FIELD_BOT], request);

    } else if (ag_str_equal(class, ag_literal("unlisted"))) {
        ag_parties_add(&parties->proven, fields[AG_FIELD_SIGNER], request);

    } else if (parties->with_browsers
               || ag_str_equal(class, ag_literal("anonymous"))
               || ag_str_equal(class, ag_literal("spoofed")))
    {
        ag_parties_add(&parties->unproven, fields[AG_FIELD_IP], request);
    }
}


const ag_dossier_t *
ag_parties_choose(const ag_parties_t *parties, ag_buffer_t *why_not)
{
    void                    *iter;
    const ag_parties_kind_t *kind;

    kind = json_object_size(parties->proven.names) ? &parties->proven
                                                   : &parties->unproven;

    if (json_object_size(kind->names) == 1) {
        return &kind->dossier;
    }

    if (json_object_size(kind->names) == 0) {
        ag_buffer_printf(why_not, "%s",
                         parties->requests
                             ? "the requests show no sign of automation, and "
                               "may be a customer's; to report them all the "
                               "same, name their address with --ip"
                             : "no request matches the filters");
        return NULL;
    }

    ag_buffer_printf(why_not, "the requests are of several parties:");

    for (iter = json_object_iter(kind->names); iter;
         iter = json_object_iter_next(kind->names, iter))
    {
        ag_buffer_printf(why_not, " %.*s (%" JSON_INTEGER_FORMAT "),",
                         AG_REPORT_MAX_TEXT, json_object_iter_key(iter),
                         json_integer_value(json_object_iter_value(iter)));
    }

    ag_buffer_printf(why_not, " so choose one with %s",
                     kind->dossier.proven ? "--bot or --ip" : "--ip");
    return NULL;
}
