#include "cli/log/reader.h"

#include <inttypes.h>


#define AG_LOG_MAX_COMPLAINTS 20


bool
ag_log_reader_open(ag_log_reader_t *reader, const ag_call_t *call,
                   ag_error_t *error)
{
    *reader = (ag_log_reader_t){ .call = call };

    return ag_log_input_open(&reader->input, call, error);
}


bool
ag_log_reader_next(ag_log_reader_t *reader, ag_str_t *text)
{
    ag_log_line_t        line;
    ag_log_input_t      *input = &reader->input;
    ag_log_input_event_t event;

    while ((event = ag_log_input_next(input)) != AG_LOG_INPUT_END) {
        if (event == AG_LOG_INPUT_PROBLEM) {
            ag_log_reader_complain(reader, &input->place, input->problem.text);

        } else if (event == AG_LOG_INPUT_LINE) {
            *text = input->text;

            if (ag_str_starts(*text, ag_literal(AG_LOG_LINE_START))
                && ag_log_line_parse(*text, &line))
            {
                return true;
            }

            ag_log_reader_complain(reader, &input->place,
                                   ag_log_record_fault(*text));
        }
    }

    return false;
}


bool
ag_log_reader_parse(ag_log_reader_t *reader, ag_str_t text,
                    const ag_log_place_t *place, ag_log_record_t *record)
{
    size_t fragment;

    record->place = *place;

    if (ag_log_record_parse(text, record)) {
        return true;
    }

    fragment = ag_log_peek_fragment(text);

    ag_log_reader_complain(
        reader, place,
        ag_log_record_fault(fragment ? ag_str(text.data, fragment) : text));

    return fragment && ag_log_record_parse(ag_str_skip(text, fragment), record);
}


void
ag_log_reader_complain(ag_log_reader_t *reader, const ag_log_place_t *place,
                       const char *cause)
{
    if (reader->complaints++ < AG_LOG_MAX_COMPLAINTS) {
        ag_progress_hide(&reader->input.progress);
        ag_log_place_print(stderr, place);
        (void) fprintf(stderr, ": %s\n", cause);
    }
}


ag_exit_t
ag_log_reader_finish(const ag_log_reader_t *reader)
{
    if (reader->complaints > AG_LOG_MAX_COMPLAINTS) {
        (void) fprintf(stderr,
                       AG_PROGRAM " %s: and %" PRIu64 " more like these\n",
                       reader->call->command->name,
                       reader->complaints - AG_LOG_MAX_COMPLAINTS);
    }

    return reader->complaints ? AG_EXIT_FINDING : AG_EXIT_FINE;
}
