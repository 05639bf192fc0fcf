#include "cli/log/record.h"
#include "core/ascii.h"


/* clang-format off */
#define ag_member(name, type, field)                                           \
    { ag_string(name), AG_SCAN_##type, AG_FIELD_##field, NULL }

#define ag_object(name, members) { ag_string(name), AG_SCAN_OBJECT, 0, members }
/* clang-format on */

static const ag_scan_member_t ag_log_host_members[] = {
    ag_member("name", STRING, HOST),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_event_members[] = {
    ag_member("start", STRING, START),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_client_members[] = {
    ag_member("ip", STRING, IP),
    ag_member("port", NUMBER, PORT),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_request_members[] = {
    ag_member("id", STRING, ID),
    ag_member("method", STRING, METHOD),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_response_members[] = {
    ag_member("status_code", NUMBER, STATUS),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_http_members[] = {
    ag_object("request", ag_log_request_members),
    ag_object("response", ag_log_response_members),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_url_members[] = {
    ag_member("domain", STRING, DOMAIN),
    ag_member("path", STRING, PATH),
    ag_member("query", STRING, QUERY),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_user_agent_members[] = {
    ag_member("original", STRING, USER_AGENT),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_user_members[] = {
    ag_member("id", STRING, USER),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_rule_members[] = {
    ag_member("id", STRING, RULE),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_labels_members[] = {
    ag_member("account", STRING, ACCOUNT_LABEL),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_admin_members[] = {
    ag_member("user", STRING, ADMIN),
    ag_member("change", STRING, ADMIN_CHANGE),
    ag_member("target", STRING, ADMIN_TARGET),
    ag_member("decision", STRING, ADMIN_DECISION),
    ag_member("mode", STRING, ADMIN_DECISION),
    ag_member("reason", STRING, ADMIN_REASON),
    ag_member("request_id", STRING, ADMIN_REQUEST),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_agent_guard_members[] = {
    ag_member("version", NUMBER, VERSION),
    ag_member("class", STRING, CLASS),
    ag_member("reason", STRING, REASON),
    ag_member("name", STRING, BOT),
    ag_member("operator", STRING, OPERATOR),
    ag_member("signer", STRING, SIGNER),
    ag_member("signer_key", STRING, SIGNER_KEY),
    ag_member("idempotency", STRING, IDEMPOTENCY),
    ag_member("approval", STRING, APPROVAL),
    ag_member("sandbox", STRING, SANDBOX),
    ag_member("contact", STRING, CONTACT),
    ag_member("domain", STRING, BOT_DOMAIN),
    ag_member("refusal", STRING, REFUSAL),
    ag_member("dry_refusal", STRING, DRY_REFUSAL),
    ag_member("dry_run", TRUE, DRY_RUN),
    ag_member("resolved_path", STRING, RESOLVED_PATH),
    ag_member("forwarded", TRUE, FORWARDED),
    ag_member("session", STRING, SESSION),
    ag_member("idempotency_key", STRING, IDEMPOTENCY_KEY),
    ag_member("upstream", ARRAY, UPSTREAM),
    ag_object("admin", ag_log_admin_members),
    ag_member("sealed_signature", STRING, SEALED_SIGNATURE),
    ag_member("sealed_body", STRING, SEALED_BODY),
    ag_member("key", STRING, KEY),
    ag_member("file", NUMBER, FILE),
    ag_member("lost", NUMBER, LOST),
    ag_member("others", ARRAY, OTHERS),
    ag_member("rules", ARRAY, RULES),
    { .name.len = 0 },
};

static const ag_scan_member_t ag_log_line_members[] = {
    ag_member("@timestamp", STRING, TIME),
    ag_object("host", ag_log_host_members),
    ag_object("event", ag_log_event_members),
    ag_object("client", ag_log_client_members),
    ag_object("http", ag_log_http_members),
    ag_object("url", ag_log_url_members),
    ag_object("user_agent", ag_log_user_agent_members),
    ag_object("user", ag_log_user_members),
    ag_object("rule", ag_log_rule_members),
    ag_object("labels", ag_log_labels_members),
    ag_object("agent_guard", ag_log_agent_guard_members),
    { .name.len = 0 },
};


static bool
ag_log_record_scan(ag_str_t text, ag_str_t fields[AG_FIELD_COUNT])
{
    size_t i;

    for (i = 0; i < AG_FIELD_COUNT; i++) {
        fields[i] = ag_literal("");
    }

    return ag_scan(text, ag_log_line_members, fields);
}


bool
ag_log_record_parse(ag_str_t text, ag_log_record_t *record)
{
    const ag_str_t *fields = record->fields;

    record->text = text;
    record->kind = ag_log_peek_kind(text);

    return ag_log_record_scan(text, record->fields)
           && ag_log_line_parse(text, &record->line)
           && ag_scan_number(fields[AG_FIELD_VERSION]) == AG_LOG_VERSION
           && fields[AG_FIELD_TIME].len == AG_LOG_TIME_LEN
           && record->kind != AG_LOG_UNKNOWN
           && (record->kind >= AG_LOG_SEAL
               || fields[AG_FIELD_START].len == AG_LOG_TIME_LEN);
}


const char *
ag_log_record_fault(ag_str_t text)
{
    ag_str_t       fields[AG_FIELD_COUNT];
    ag_log_line_t  line;
    const ag_str_t start = ag_string(AG_LOG_LINE_START);

    if (!ag_str_starts(text, start) && !ag_str_starts(start, text)) {
        return text.data[0] == '\0'
                   ? "the line begins with zeros, as a power cut can leave them"
                   : "the line is not one of Agent Guard's";
    }

    if (!ag_ascii_all(text, AG_ASCII_PRINTABLE)) {
        return "the line has bytes that Agent Guard never writes";
    }

    if (ag_log_record_scan(text, fields)) {
        return ag_scan_number(fields[AG_FIELD_VERSION]) > AG_LOG_VERSION
                   ? "the line is of a later version of the format"
                   : "the line is JSON, but no whole record of Agent Guard's";
    }

    if (ag_log_line_parse(ag_ascii_trim(text), &line)) {
        return ag_ascii_trim(text).len < text.len
                   ? "white space has been added to the line"
                   : "the line is damaged in its middle";
    }

    return "the line is torn: it does not end as a record does";
}


ag_str_t
ag_log_record_who(const ag_log_record_t *record, ag_buffer_t *text)
{
    const ag_str_t *fields = record->fields;
    ag_str_t        name = fields[AG_FIELD_BOT].len ? fields[AG_FIELD_BOT]
                                                    : fields[AG_FIELD_SIGNER];

    text->len = 0;

    ag_buffer_add(text, fields[AG_FIELD_CLASS].len ? fields[AG_FIELD_CLASS]
                                                   : ag_literal("unguarded"));

    if (name.len) {
        ag_buffer_add_byte(text, ' ');
        ag_buffer_add(text, name);
    }

    return ag_buffer_text(text);
}


json_t *
ag_log_record_array(const ag_log_record_t *record, ag_log_field_t field)
{
    return json_loadb((const char *) record->fields[field].data,
                      record->fields[field].len, 0, NULL);
}


ag_str_t
ag_log_after(ag_str_t text, ag_str_t key)
{
    const uint8_t *p = memmem(text.data, text.len, key.data, key.len);

    return p ? ag_str_skip(text, (size_t) (p - text.data) + key.len)
             : ag_literal("");
}


ag_str_t
ag_log_peek(ag_str_t text, ag_str_t key)
{
    text = ag_log_after(text, key);

    return ag_str_cut(&text, '"');
}


ag_str_t
ag_log_peek_id(ag_str_t text)
{
    return ag_log_peek(text, ag_literal("\"request\":{\"id\":\""));
}


ag_log_kind_t
ag_log_peek_kind(ag_str_t text)
{
    size_t   i;
    ag_str_t action;

    static const struct {
        ag_str_t      action;
        ag_log_kind_t kind;
    } kinds[] = {
        { ag_string("outcome"), AG_LOG_OUTCOME },
        { ag_string("intent"), AG_LOG_INTENT },
        { ag_string("seal"), AG_LOG_SEAL },
        { ag_string("open"), AG_LOG_SEAL },
        { ag_string("close"), AG_LOG_CLOSE },
    };

    action = ag_log_peek(text, ag_literal("\"event\":{\"action\":\""));

    for (i = 0; i < ag_countof(kinds); i++) {
        if (ag_str_equal(action, kinds[i].action)) {
            return kinds[i].kind;
        }
    }

    return AG_LOG_UNKNOWN;
}


size_t
ag_log_peek_fragment(ag_str_t text)
{
    const ag_str_t start = ag_string(AG_LOG_LINE_START);
    ag_str_t       rest = ag_log_after(ag_str_skip(text, text.len != 0), start);

    return rest.len ? text.len - rest.len - start.len : 0;
}
