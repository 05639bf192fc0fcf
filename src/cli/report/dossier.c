#include "cli/report/dossier.h"

#include "cli/report/path.h"
#include "cli/report/text.h"
#include "core/subject.h"


typedef struct {
    const char    *name;
    ag_log_field_t field;
    enum {
        AG_DOSSIER_ANYONE = 0,
        AG_DOSSIER_PROVEN,
        AG_DOSSIER_LISTED /* an unlisted signer has proved a host, not a name */
    } of;
} ag_dossier_member_t;


/* Nothing is copied from a record that is not named in this file. */

static const ag_dossier_member_t ag_dossier_request_members[] = {
    { "time", AG_FIELD_START, AG_DOSSIER_ANYONE },
    { "id", AG_FIELD_ID, AG_DOSSIER_ANYONE },
    { "ip", AG_FIELD_IP, AG_DOSSIER_ANYONE },
    { "host", AG_FIELD_DOMAIN, AG_DOSSIER_ANYONE },
    { "method", AG_FIELD_METHOD, AG_DOSSIER_ANYONE },
    { "class", AG_FIELD_CLASS, AG_DOSSIER_ANYONE },
    { "reason", AG_FIELD_REASON, AG_DOSSIER_ANYONE },
    { "refusal", AG_FIELD_REFUSAL, AG_DOSSIER_ANYONE },
    { "signer", AG_FIELD_SIGNER, AG_DOSSIER_PROVEN },
    { "key", AG_FIELD_SIGNER_KEY, AG_DOSSIER_PROVEN },
    { 0 },
};

static const ag_dossier_member_t ag_dossier_fact_members[] = {
    { "first", AG_FIELD_START, AG_DOSSIER_ANYONE },
    { "ip", AG_FIELD_IP, AG_DOSSIER_ANYONE },
    { "host", AG_FIELD_DOMAIN, AG_DOSSIER_ANYONE },
    { "signer", AG_FIELD_SIGNER, AG_DOSSIER_PROVEN },
    { "name", AG_FIELD_BOT, AG_DOSSIER_LISTED },
    { "operator", AG_FIELD_OPERATOR, AG_DOSSIER_LISTED },
    { "domain", AG_FIELD_BOT_DOMAIN, AG_DOSSIER_LISTED },
    { "contact", AG_FIELD_CONTACT, AG_DOSSIER_LISTED },
    { 0 },
};


void
ag_dossier_open(ag_dossier_t *dossier)
{
    dossier->facts = ag_command_need(json_object());
    dossier->listed = ag_command_need(json_array());
    dossier->withheld = ag_command_need(json_object());
}


void
ag_dossier_free(ag_dossier_t *dossier)
{
    json_decref(dossier->facts);
    json_decref(dossier->listed);
    json_decref(dossier->withheld);
}


/* Keeps what is there already. */
static void
ag_dossier_copy(const ag_dossier_t *dossier, json_t *to, const ag_str_t *fields,
                const ag_dossier_member_t *member)
{
    unsigned trust = AG_DOSSIER_ANYONE;

    if (dossier->proven) {
        trust = ag_str_equal(fields[AG_FIELD_CLASS], ag_literal("unlisted"))
                    ? AG_DOSSIER_PROVEN
                    : AG_DOSSIER_LISTED;
    }

    for (/* void */; member->name; member++) {
        if (member->of <= trust && json_object_get(to, member->name) == NULL) {
            ag_report_set_text(to, member->name, fields[member->field]);
        }
    }
}


static void
ag_dossier_set_number(json_t *to, const char *name, ag_str_t digits)
{
    if (digits.len) {
        json_object_set_new(to, name,
                            json_integer((json_int_t) ag_scan_number(digits)));
    }
}


/* An impostor's gives a vendor's URL or address, where nobody should write. */
static ag_str_t
ag_dossier_user_agent(ag_dossier_t *dossier, ag_str_t text)
{
    ag_str_t word;

    if (dossier->proven) {
        return text;
    }

    for (dossier->scratch.len = 0; text.len;) {
        word = ag_str_cut(&text, ' ');

        ag_buffer_add(&dossier->scratch,
                      ag_str_contains(word, ag_literal("://"))
                              || ag_str_contains(word, ag_literal("@"))
                          ? ag_literal("*")
                          : word);
        ag_buffer_add(&dossier->scratch, ag_cstr(text.len ? " " : ""));
    }

    return ag_buffer_text(&dossier->scratch);
}


static void
ag_dossier_add_signature(ag_dossier_t *dossier, json_t *shown,
                         const ag_log_request_t *request)
{
    json_int_t  count;
    const char *reason;

    reason = ag_report_add_signature(shown, request, &dossier->opener);

    if (reason == NULL) {
        dossier->signatures++;
        return;
    }

    count = json_integer_value(json_object_get(dossier->withheld, reason));
    json_object_set_new(dossier->withheld, reason, json_integer(count + 1));
}


static void
ag_dossier_list(ag_dossier_t *dossier, const ag_log_request_t *request)
{
    json_t         *shown = ag_command_need(json_object());
    const ag_str_t *fields = request->last->fields;

    ag_dossier_copy(dossier, shown, fields, ag_dossier_request_members);
    ag_dossier_set_number(shown, "port", fields[AG_FIELD_PORT]);

    ag_report_set_text(shown, "path",
                       ag_report_mask_path(fields[AG_FIELD_PATH],
                                           dossier->public_prefixes,
                                           &dossier->scratch));
    ag_report_set_text(
        shown, "user_agent",
        ag_dossier_user_agent(dossier, fields[AG_FIELD_USER_AGENT]));

    if (request->outcome) {
        ag_dossier_set_number(shown, "status", fields[AG_FIELD_STATUS]);
        json_object_set_new(shown, "forwarded",
                            json_boolean(fields[AG_FIELD_FORWARDED].len));
    }

    if (json_object_get(shown, "signer")) {
        ag_dossier_add_signature(dossier, shown, request);
    }

    json_array_append_new(dossier->listed, shown);
}


void
ag_dossier_add(ag_dossier_t *dossier, const ag_log_request_t *request)
{
    const ag_str_t *fields = request->last->fields;
    bool            write = ag_method_is_write(fields[AG_FIELD_METHOD]);

    dossier->requests++;
    dossier->writes += write;
    dossier->forwarded += (fields[AG_FIELD_FORWARDED].len != 0);
    dossier->refused += (fields[AG_FIELD_REFUSAL].len != 0);
    dossier->unfinished += (request->outcome == NULL);

    ag_dossier_copy(dossier, dossier->facts, fields, ag_dossier_fact_members);
    ag_report_set_text(dossier->facts, "last", fields[AG_FIELD_START]);

    if ((write ? dossier->writes : dossier->requests - dossier->writes)
        <= AG_DOSSIER_MAX_LISTED)
    {
        ag_dossier_list(dossier, request);
    }
}


const char *
ag_dossier_party(const ag_dossier_t *dossier)
{
    return ag_report_text(dossier->facts,
                          json_object_get(dossier->facts, "name")     ? "name"
                          : json_object_get(dossier->facts, "signer") ? "signer"
                                                                      : "ip");
}
