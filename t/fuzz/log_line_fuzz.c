/* One line of a log.  What is taken from it must be fit for a terminal. */

#include "fuzz.h"

#include "cli/log/record.h"
#include "cli/report/path.h"
#include "core/ascii.h"


static void
check_record(const ag_log_record_t *record)
{
    char       *prefix = "/products/";
    ag_buffer_t scratch = fuzz_buffer();
    unsigned    field;

    for (field = 0; field < AG_FIELD_COUNT; field++) {
        assert(ag_ascii_all(record->fields[field], AG_ASCII_PRINTABLE));
    }

    (void) ag_log_record_who(record, &scratch);
    (void) ag_report_mask_path(record->fields[AG_FIELD_PATH],
                               (ag_arguments_t){ &prefix, 1 }, &scratch);

    json_decref(ag_log_record_array(record, AG_FIELD_UPSTREAM));
}


void
fuzz_one(ag_str_t input)
{
    ag_log_line_t   line;
    ag_log_record_t record;

    (void) ag_log_peek_kind(input);
    assert(fuzz_is_within(ag_log_peek_id(input), input));
    assert(ag_log_peek_fragment(input) <= input.len);

    if (ag_log_line_parse(input, &line)) {
        assert(fuzz_is_within(line.hashed, input));
        assert(fuzz_is_within(line.tail, input));
        assert(fuzz_is_within(line.signature, input));
    }

    if (ag_log_record_parse(input, &record)) {
        check_record(&record);

    } else {
        assert(ag_log_record_fault(input));
    }
}
