/* agent-guard log summary */

#include "cli/log/filter.h"
#include "cli/log/reader.h"
#include "cli/log/tally.h"
#include "core/json_text.h"

#include <inttypes.h>


enum {
    AG_SUMMARY_WHO = 0,
    AG_SUMMARY_WRITES,
    AG_SUMMARY_ADDRESSES,
    AG_SUMMARY_ANSWERS,
    AG_SUMMARY_REFUSED,
    AG_SUMMARY_DRY_RUN,
    AG_SUMMARY_RULES,
    AG_SUMMARY_TALLIES
};

static const ag_option_t ag_summary_options[] = { AG_FILTER_OPTION_LIST };

typedef struct {
    ag_tally_t  tallies[AG_SUMMARY_TALLIES];
    ag_buffer_t text;
    uint64_t    requests;
    char        first[AG_LOG_TIME_LEN + 1];
    char        last[AG_LOG_TIME_LEN + 1];
} ag_summary_t;


/* So that those that never decide are listed too. */
static void
ag_summary_note_rules(ag_summary_t *summary, const ag_log_record_t *seal)
{
    size_t      i;
    json_t     *rules, *rule;
    const char *place;

    rules = ag_log_record_array(seal, AG_FIELD_RULES);

    for (i = 0; (rule = json_array_get(rules, i)); i++) {
        if (json_unpack(rule, "[s]", &place) == 0) {
            summary->text.len = 0;
            ag_json_escape(&summary->text, ag_cstr(place));
            ag_tally_add(&summary->tallies[AG_SUMMARY_RULES],
                         ag_buffer_text(&summary->text), 0);
        }
    }

    json_decref(rules);
}


static void
ag_summary_count_field(ag_summary_t *summary, size_t tally, ag_str_t text)
{
    if (text.len) {
        ag_tally_add(&summary->tallies[tally], text, 1);
    }
}


static void
ag_summary_count_refusal(ag_summary_t *summary, size_t tally,
                         const ag_log_record_t *record, ag_log_field_t code)
{
    if (record->fields[code].len) {
        (void) ag_log_record_who(record, &summary->text);
        ag_buffer_add(&summary->text, ag_literal(": "));
        ag_buffer_add(&summary->text, record->fields[code]);
        ag_summary_count_field(summary, tally, ag_buffer_text(&summary->text));
    }
}


static void
ag_summary_count(ag_summary_t *summary, const ag_log_record_t *record)
{
    const ag_str_t *fields = record->fields;
    const uint8_t  *start = fields[AG_FIELD_START].data;
    ag_str_t        who = ag_log_record_who(record, &summary->text);

    if (record->kind == AG_LOG_INTENT) {
        ag_summary_count_field(summary, AG_SUMMARY_WRITES, who);
        return;
    }

    if (summary->requests++ == 0
        || memcmp(start, summary->first, AG_LOG_TIME_LEN) < 0)
    {
        memcpy(summary->first, start, AG_LOG_TIME_LEN);
    }

    if (memcmp(start, summary->last, AG_LOG_TIME_LEN) > 0) {
        memcpy(summary->last, start, AG_LOG_TIME_LEN);
    }

    ag_summary_count_field(summary, AG_SUMMARY_WHO, who);
    ag_summary_count_field(summary, AG_SUMMARY_ADDRESSES, fields[AG_FIELD_IP]);
    ag_summary_count_field(summary, AG_SUMMARY_ANSWERS,
                           fields[AG_FIELD_STATUS]);
    ag_summary_count_field(summary, AG_SUMMARY_RULES, fields[AG_FIELD_RULE]);
    ag_summary_count_refusal(summary, AG_SUMMARY_REFUSED, record,
                             AG_FIELD_REFUSAL);
    ag_summary_count_refusal(summary, AG_SUMMARY_DRY_RUN, record,
                             AG_FIELD_DRY_REFUSAL);
}


static void
ag_summary_print(const ag_summary_t *summary, const ag_call_t *call)
{
    size_t i;

    if (call->json) {
        printf("{\"requests\":%" PRIu64 ",\"from\":\"%s\",\"until\":\"%s\"",
               summary->requests, summary->first, summary->last);

    } else if (summary->requests) {
        printf("Requests: %" PRIu64 ", from %s until %s\n", summary->requests,
               summary->first, summary->last);

    } else {
        puts("No requests.");
    }

    for (i = 0; i < AG_SUMMARY_TALLIES; i++) {
        ag_tally_print(&summary->tallies[i], call);
    }

    if (call->json) {
        puts("}");
    }
}


static ag_exit_t
ag_summary_run(const ag_call_t *call)
{
    size_t          i;
    ag_str_t        text;
    ag_error_t      error;
    ag_log_filter_t filter;
    ag_log_reader_t reader;
    ag_log_record_t record;

    ag_summary_t summary = {
        .text = ag_buffer_create(call->pool, BUFSIZ),
        .tallies = {
            [AG_SUMMARY_WHO] = { "who", "Who came", 20 },
            [AG_SUMMARY_WRITES] = { "writes", "Whose writes were let in", 20 },
            [AG_SUMMARY_ADDRESSES] = { "addresses", "From where", 10 },
            [AG_SUMMARY_ANSWERS] = { "statuses", "What they got", 20 },
            [AG_SUMMARY_REFUSED] = { "refused", "Refused", 20 },
            [AG_SUMMARY_DRY_RUN] = { "dry_run", "A dry run would have refused", 20 },
            [AG_SUMMARY_RULES] = { "rules", "Rules that decided", SIZE_MAX },
        },
    };

    if (!ag_log_filter_read(&filter, call, &error)
        || !ag_log_reader_open(&reader, call, &error))
    {
        return ag_call_fail(call, "%s", error.text);
    }

    while (ag_log_reader_next(&reader, &text)) {
        if (!ag_log_reader_parse(&reader, text, &reader.input.place, &record)) {
            continue;
        }

        if (record.fields[AG_FIELD_RULES].len) {
            ag_summary_note_rules(&summary, &record);

        } else if (ag_log_filter_match(&filter, &record)) {
            ag_summary_count(&summary, &record);
        }
    }

    ag_summary_print(&summary, call);

    for (i = 0; i < AG_SUMMARY_TALLIES; i++) {
        ag_tally_free(&summary.tallies[i]);
    }

    return ag_log_reader_finish(&reader);
}


const ag_command_t ag_log_summary_command = {
    .name = "log summary",
    .summary = "count who came, what they got, and which rules decided",
    .description = "Counts the requests that the filters choose: by client, by "
                   "answer, by what a\n"
                   "dry run would have refused, and by rule, with the rules "
                   "that never decided.",
    .operands = AG_LOG_OPERANDS,
    .max_operands = SIZE_MAX,
    .options = ag_summary_options,
    .noptions = AG_FILTER_OPTIONS,
    .run = ag_summary_run,
};
