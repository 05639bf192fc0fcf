/* What comes back from Redis, and from the state directory. */

#include "fuzz.h"

#include "core/record.h"
#include "core/saved_copy.h"

#include <unistd.h>


#define COPY_URL "https://a.example/"
#define COPY_MAX 64

/* The name under which that URL's copy is looked for. */
#define COPY_NAME "a.example-befde498a45b6c82084a07709548fe6f.copy"


static void
check_record(ag_str_t bytes)
{
    uint8_t     again[AG_RECORD_TRACED_SIZE];
    ag_trace_t  trace;
    ag_record_t record;

    if (!ag_record_read(bytes, &record)) {
        return;
    }

    (void) ag_record_is_silent(&record, 0);

    ag_record_write(&record, again);
    assert(ag_str_starts(bytes, ag_str(again, AG_RECORD_HEAD_SIZE)));

    if (ag_trace_read(bytes, &trace)) {
        assert(ag_trace_write(&trace, again));
        assert(ag_str_starts(bytes, ag_str(again, sizeof(again))));
    }
}


static void
check_note(ag_str_t bytes)
{
    uint8_t   again[AG_NOTE_MAX_SIZE];
    ag_note_t note;

    assert(!ag_note_read(bytes, &note)
           || ag_str_starts(bytes, ag_note_write(&note, again)));
}


static void
check_response(ag_str_t bytes)
{
    ag_field_t           field;
    ag_response_t        response, again;
    ag_response_writer_t writer = ag_response_start(&unit_pool, 0);

    if (!ag_response_read(bytes, &response)) {
        return;
    }

    while (ag_response_next_field(&response.headers, &field)) {
        ag_response_add_field(&writer, field);
    }

    ag_response_end_headers(&writer);
    ag_response_add_body(&writer, response.body);

    while (ag_response_next_field(&response.trailers, &field)) {
        ag_response_add_field(&writer, field);
    }

    assert(ag_response_read(ag_response_finish(&writer), &again));
    assert(ag_str_equal(response.body, again.body));
}


static void
check_saved_copy(ag_str_t content)
{
    ag_error_t      error = { 0 };
    ag_buffer_t     path = fuzz_buffer();
    ag_saved_copy_t copy;

    ag_buffer_printf(&path, "%s/" COPY_NAME "%c", fuzz_directory(), '\0');
    assert(symlink(fuzz_file(content), (const char *) path.data) == 0);

    if (ag_saved_copy_read(fuzz_directory(), COPY_URL, COPY_MAX, &copy, &error)
        == AG_SAVED_COPY_OK)
    {
        assert(copy.confirmed >= 0 && copy.body.len <= COPY_MAX);
        assert(fuzz_is_within(copy.body, copy.file.content));
        free((void *) copy.file.content.data);

    } else {
        assert(fuzz_is_cause(&error));
    }

    fuzz_empty_directory();
}


void
fuzz_one(ag_str_t input)
{
    check_record(input);
    check_note(input);
    check_response(input);

    if (ag_str_starts(input, ag_literal("agent"))) {
        check_saved_copy(input);
    }
}
