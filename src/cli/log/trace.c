/* agent-guard log trace */

#include "cli/log/timeline.h"
#include "core/json_text.h"

#include <inttypes.h>


#define AG_TRACE_ROW                                                           \
    "%-24.*s  %-10.*s  %-15.*s  %-20.*s  %-6.*s  %-14.*s  %-16.*s  "

enum {
    AG_TRACE_BODIES = AG_FILTER_OPTIONS,
    AG_TRACE_OPTIONS
};

static const ag_option_t ag_trace_options[] = {
    AG_FILTER_OPTION_LIST,
    { "bodies", NULL, "decrypt and show the bodies that were kept", false,
      false },
};

typedef struct {
    const ag_call_t *call;
    ag_log_filter_t  filter;
    ag_log_reader_t  reader;
    ag_buffer_t      plain;
    ag_buffer_t      text;

    uint64_t requests;
    uint64_t writes;
    uint64_t forwarded;
    uint64_t unfinished;
} ag_trace_t;


/* Escaped as in JSON.  Empty if there is none, or it is not asked for. */
static ag_str_t
ag_trace_body(ag_trace_t *trace, const ag_log_record_t *record)
{
    trace->text.len = 0;

    if (!ag_call_has(trace->call, AG_TRACE_BODIES)
        || record->fields[AG_FIELD_SEALED_BODY].len == 0)
    {
        return ag_literal("");
    }

    if (ag_log_filter_unseal(&trace->filter, record, AG_FIELD_SEALED_BODY,
                             &trace->plain))
    {
        ag_json_escape(&trace->text, ag_buffer_text(&trace->plain));

    } else {
        ag_log_reader_complain(&trace->reader, &record->place,
                               "no --secret opens the body");
    }

    return ag_buffer_text(&trace->text);
}


static void
ag_trace_print_json(ag_trace_t *trace, const ag_log_request_t *request)
{
    ag_str_t intent =
        request->intent ? request->intent->text : ag_literal("null");
    ag_str_t outcome =
        request->outcome ? request->outcome->text : ag_literal("null");
    ag_str_t body = ag_trace_body(trace, request->first);

    printf("%s{\"intent\":%.*s,\"outcome\":%.*s",
           trace->requests ? ",\n" : "{\"requests\":[\n", ag_log_fmt(intent),
           ag_log_fmt(outcome));

    if (body.len) {
        printf(",\"body\":\"%.*s\"", ag_log_fmt(body));
    }

    putchar('}');
}


static ag_str_t
ag_trace_fate(const ag_log_request_t *request)
{
    const ag_str_t *fields = request->last->fields;

    if (request->outcome == NULL) {
        return ag_literal("NO OUTCOME");
    }

    if (fields[AG_FIELD_FORWARDED].len) {
        return ag_literal("forwarded");
    }

    if (fields[AG_FIELD_REFUSAL].len) {
        return fields[AG_FIELD_REFUSAL];
    }

    return ag_str_equal(fields[AG_FIELD_IDEMPOTENCY], ag_literal("replayed"))
               ? fields[AG_FIELD_IDEMPOTENCY]
               : ag_literal("not forwarded");
}


/* Why a client that was refused, or would be, had no better class. */
static ag_str_t
ag_trace_doubt(const ag_str_t *fields)
{
    bool refused, unproven;

    refused = fields[AG_FIELD_REFUSAL].len || fields[AG_FIELD_DRY_REFUSAL].len;
    unproven = ag_str_equal(fields[AG_FIELD_CLASS], ag_literal("anonymous"))
               || ag_str_equal(fields[AG_FIELD_CLASS], ag_literal("spoofed"));

    return (refused && unproven) ? fields[AG_FIELD_REASON] : ag_literal("");
}


static ag_str_t
ag_trace_cell(ag_str_t text)
{
    return text.len ? text : ag_literal("-");
}


static void
ag_trace_print_part(const char *before, ag_str_t text)
{
    if (text.len) {
        printf("%s%.*s", before, ag_log_fmt(text));
    }
}


static void
ag_trace_print_row(ag_trace_t *trace, const ag_log_request_t *request)
{
    const ag_str_t *fields = request->last->fields;
    ag_str_t        rule = fields[AG_FIELD_RULE];
    const uint8_t  *slash = memrchr(rule.data, '/', rule.len);

    const ag_str_t cells[] = {
        fields[AG_FIELD_START],
        ag_trace_cell(fields[AG_FIELD_HOST]),
        ag_trace_cell(fields[AG_FIELD_IP]),
        ag_log_record_who(request->last, &trace->text),
        ag_trace_cell(fields[AG_FIELD_STATUS]),
        ag_trace_fate(request),
        ag_trace_cell(
            slash ? ag_str_skip(rule, (size_t) (slash + 1 - rule.data)) : rule),
    };

    if (trace->requests == 0) {
        printf(AG_TRACE_ROW "REQUEST\n", -1, "TIME", -1, "MACHINE", -1,
               "CLIENT", -1, "WHO", -1, "STATUS", -1, "FATE", -1, "RULE");
    }

    printf(AG_TRACE_ROW, ag_log_fmt(cells[0]), ag_log_fmt(cells[1]),
           ag_log_fmt(cells[2]), ag_log_fmt(cells[3]), ag_log_fmt(cells[4]),
           ag_log_fmt(cells[5]), ag_log_fmt(cells[6]));

    ag_trace_print_part("", ag_trace_cell(fields[AG_FIELD_METHOD]));
    ag_trace_print_part(" ", ag_trace_cell(fields[AG_FIELD_PATH]));
    ag_trace_print_part("?", fields[AG_FIELD_QUERY]);
    ag_trace_print_part("\n    resolved to: ", fields[AG_FIELD_RESOLVED_PATH]);
    ag_trace_print_part("\n    would be refused: ",
                        fields[AG_FIELD_DRY_REFUSAL]);
    ag_trace_print_part("\n    its class is due to: ", ag_trace_doubt(fields));
    ag_trace_print_part("\n    approval: ", fields[AG_FIELD_APPROVAL]);
    ag_trace_print_part("\n    in the sandbox: ", fields[AG_FIELD_SANDBOX]);
    ag_trace_print_part("\n    admin: ", fields[AG_FIELD_ADMIN]);
    ag_trace_print_part(", ", fields[AG_FIELD_ADMIN_CHANGE]);
    ag_trace_print_part(" ", fields[AG_FIELD_ADMIN_TARGET]);
    ag_trace_print_part(" ", fields[AG_FIELD_ADMIN_DECISION]);
    ag_trace_print_part("\n    reason: ", fields[AG_FIELD_ADMIN_REASON]);
    ag_trace_print_part("\n    body: ", ag_trace_body(trace, request->first));
    putchar('\n');
}


static void
ag_trace_visit(void *data, const ag_log_request_t *request)
{
    ag_trace_t *trace = data;

    if (trace->call->json) {
        ag_trace_print_json(trace, request);

    } else {
        ag_trace_print_row(trace, request);
    }

    trace->requests++;
    trace->writes += (request->intent != NULL);
    trace->forwarded += (request->last->fields[AG_FIELD_FORWARDED].len != 0);
    trace->unfinished += (request->outcome == NULL);
}


static void
ag_trace_print_end(const ag_trace_t *trace)
{
    if (trace->call->json) {
        puts(trace->requests ? "\n]}" : "{\"requests\":[]}");

    } else if (trace->requests) {
        printf("\nRequests: %" PRIu64 ".  Forwarded: %" PRIu64
               ".  Writes let in: %" PRIu64
               ", of which with no outcome: %" PRIu64 ".\n",
               trace->requests, trace->forwarded, trace->writes,
               trace->unfinished);

    } else if (trace->filter.nsecrets) {
        puts("No request matches.  Was the log written under that secret?");

    } else {
        puts(trace->filter.account.count
                 ? "No request matches.  The account may be a fingerprint: add "
                   "--secret."
                 : "No request matches.");
    }
}


static ag_exit_t
ag_trace_run(const ag_call_t *call)
{
    ag_exit_t  status;
    ag_error_t error;
    ag_trace_t trace = { .call = call,
                         .plain = ag_buffer_create(call->pool, BUFSIZ),
                         .text = ag_buffer_create(call->pool, BUFSIZ) };

    if (!ag_log_filter_read(&trace.filter, call, &error)
        || !ag_log_reader_open(&trace.reader, call, &error)
        || !ag_log_timeline_walk(&trace.reader, &trace.filter, ag_trace_visit,
                                 &trace, &error))
    {
        return ag_call_fail(call, "%s", error.text);
    }

    ag_trace_print_end(&trace);
    status = ag_log_reader_finish(&trace.reader);

    return (trace.requests == 0 || trace.unfinished) ? AG_EXIT_FINDING : status;
}


const ag_command_t ag_log_trace_command = {
    .name = "log trace",
    .summary = "show chosen requests in the order of time",
    .description = "Shows the requests that all of the filters choose, across "
                   "workers, machines\n"
                   "and rotated files, and marks each write that has an intent "
                   "and no outcome.",
    .operands = AG_LOG_OPERANDS,
    .max_operands = SIZE_MAX,
    .options = ag_trace_options,
    .noptions = AG_TRACE_OPTIONS,
    .run = ag_trace_run,
};
