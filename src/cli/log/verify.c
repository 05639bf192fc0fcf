/* agent-guard log verify */

#include "cli/log/audit.h"


enum {
    AG_VERIFY_PUB = 0,
    AG_VERIFY_LIVE,
    AG_VERIFY_WITNESS,
    AG_VERIFY_OPTIONS
};

static const ag_option_t ag_verify_options[] = {
    { "pub", "FILE", "a machine's log.pub; again for each other", true, true },
    { "live", NULL, "allow open ends in the newest files", false, false },
    { "witness", "FILE", "the seals that Redis has kept, one to a line", false,
      false },
};


static bool
ag_verify_read_keys(ag_audit_t *audit, const ag_call_t *call, ag_error_t *error)
{
    size_t                i;
    const ag_arguments_t *paths = &call->options[AG_VERIFY_PUB];
    ag_log_key_t         *keys =
        ag_pool_alloc(call->pool, paths->count * sizeof(ag_log_key_t));

    for (i = 0; i < paths->count; i++) {
        if (!ag_log_key_read_public(paths->items[i], &keys[i], error)) {
            return false;
        }
    }

    audit->keys = keys;
    audit->nkeys = paths->count;

    return true;
}


static bool
ag_verify_read_witness(ag_audit_t *audit, const ag_call_t *call,
                       ag_error_t *error)
{
    ag_call_t            files = *call;
    ag_log_input_t       input;
    ag_log_input_event_t event;

    files.operands = call->options[AG_VERIFY_WITNESS];

    if (!ag_log_input_open(&input, &files, error)) {
        return false;
    }

    while ((event = ag_log_input_next(&input)) != AG_LOG_INPUT_END) {
        if (event == AG_LOG_INPUT_PROBLEM) {
            ag_audit_find(audit, &input.place, "%s", input.problem.text);

        } else if (event == AG_LOG_INPUT_LINE
                   && !ag_audit_witness(audit, input.text, &input.place))
        {
            ag_audit_find(
                audit, &input.place,
                "the line is no seal as \"redis-cli --raw HVALS\" prints them");
        }
    }

    return true;
}


static bool
ag_verify_read_logs(ag_audit_t *audit, const ag_call_t *call, ag_error_t *error)
{
    ag_log_input_t       input;
    ag_log_input_event_t event;

    if (!ag_log_input_open(&input, call, error)) {
        return false;
    }

    while ((event = ag_log_input_next(&input)) != AG_LOG_INPUT_END) {
        if (event == AG_LOG_INPUT_LINE) {
            ag_audit_line(audit, &input);

        } else {
            ag_audit_find(audit, &input.place, "%s",
                          event == AG_LOG_INPUT_EMPTY ? "the file is empty"
                                                      : input.problem.text);
        }
    }

    ag_audit_ends(audit);

    return true;
}


static void
ag_verify_print(const ag_audit_t *audit)
{
    size_t         i;
    json_t        *finding;
    ag_log_place_t place;

    for (i = 0; (finding = json_array_get(audit->findings, i)); i++) {
        place.file = json_string_value(json_object_get(finding, "file"));
        place.line =
            (uint64_t) json_integer_value(json_object_get(finding, "line"));

        ag_log_place_print(stdout, &place);
        printf(": %s\n", json_string_value(json_object_get(finding, "cause")));
    }

    printf("%s  Records: %" PRIu64 ".  Chains: %" PRIu64 ".  Findings: %" PRIu64
           ".\n",
           audit->nfindings ? "NOT WHOLE." : "Whole.", audit->records,
           audit->present, audit->nfindings);

    if (audit->unsealed) {
        printf("Not yet sealed, and so not proven: %" PRIu64
               " of the records.\n",
               audit->unsealed);
    }

    if (audit->later) {
        printf("The witness knows of later files, with %" PRIu64
               " more of the chains.\n",
               audit->later);
    }
}


static ag_exit_t
ag_verify_tell(const ag_audit_t *audit, const ag_call_t *call)
{
    ag_exit_t status = AG_EXIT_FINE;

    if (call->json) {
        status = ag_call_print_json(
            call,
            json_pack("{sb sI sI sI sI sI sO}", "whole", audit->nfindings == 0,
                      "records", (json_int_t) audit->records, "chains",
                      (json_int_t) audit->present, "unsealed",
                      (json_int_t) audit->unsealed, "later_chains",
                      (json_int_t) audit->later, "total_findings",
                      (json_int_t) audit->nfindings, "findings",
                      audit->findings));
    } else {
        ag_verify_print(audit);
    }

    return (status == AG_EXIT_FINE && audit->nfindings) ? AG_EXIT_FINDING
                                                        : status;
}


static ag_exit_t
ag_verify_run(const ag_call_t *call)
{
    bool       done;
    ag_exit_t  status;
    ag_error_t error;
    ag_audit_t audit = { .live = ag_call_has(call, AG_VERIFY_LIVE),
                         .has_witness = ag_call_has(call, AG_VERIFY_WITNESS) };

    ag_audit_start(&audit);

    done =
        ag_verify_read_keys(&audit, call, &error)
        && (!audit.has_witness || ag_verify_read_witness(&audit, call, &error))
        && ag_verify_read_logs(&audit, call, &error);

    status = done ? ag_verify_tell(&audit, call)
                  : ag_call_fail(call, "%s", error.text);

    ag_audit_free(&audit);

    return status;
}


const ag_command_t ag_log_verify_command = {
    .name = "log verify",
    .summary = "check that logs are whole and unaltered",
    .description =
        "Names each line that is altered, repeated or out of place, and each\n"
        "chain that is missing, cut short or unsealed.",
    .operands = AG_LOG_OPERANDS,
    .max_operands = SIZE_MAX,
    .options = ag_verify_options,
    .noptions = AG_VERIFY_OPTIONS,
    .run = ag_verify_run,
};
