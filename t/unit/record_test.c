#include "unit.h"

#include "core/record.h"


static const uint8_t head[] = "\1S"
                              "tttttttttttttttt"
                              "rrrrrrrrrrrrrrrr"
                              "cccccccccccccccc"
                              "\1\2\3\4\5\6\7\10";

static const ag_str_t text = ag_string("\0\0\0\11\0\0\0\3"
                                       "A:b:c\nD:\n"
                                       "tea"
                                       "E:f\n");


static void
a_head_has_the_layout_of_version_1(void **state)
{
    uint8_t     written[AG_RECORD_HEAD_SIZE];
    ag_record_t record;

    assert_true(ag_record_read(unit_copy(ag_str(head, 58)), &record));
    assert_int_equal(record.state, AG_RECORD_STORED);
    assert_memory_equal(record.token, "tttttttttttttttt", 16);
    assert_memory_equal(&record.request, "rrrrrrrrrrrrrrrr", 16);
    assert_memory_equal(&record.caller, "cccccccccccccccc", 16);
    assert_int_equal(record.number, 0x0102030405060708);

    ag_record_write(&record, written);
    assert_memory_equal(written, head, 58);
}


static void
other_versions_states_and_sizes_are_no_records(void **state)
{
    int         c;
    uint8_t     bytes[AG_RECORD_HEAD_SIZE];
    ag_record_t record;

    for (c = 0; c < 256; c++) {
        memcpy(bytes, head, sizeof(bytes));
        bytes[0] = c;
        assert_int_equal(ag_record_read(ag_str(bytes, 58), &record), c == 1);

        bytes[0] = 1;
        bytes[1] = c;
        assert_int_equal(ag_record_read(ag_str(bytes, 58), &record),
                         c == 'R' || c == 'S' || c == 'N' || c == 'U'
                             || c == 'L' || c == 'F');
    }

    for (c = 0; c < 58; c++) {
        assert_false(ag_record_read(unit_copy(ag_str(head, c)), &record));
    }
}


static void
add_field(ag_response_writer_t *writer, const char *name, const char *value)
{
    ag_response_add_field(writer,
                          (ag_field_t){ ag_cstr(name), ag_cstr(value) });
}


static void
assert_next_field(ag_str_t *fields, const char *name, const char *value)
{
    ag_field_t field;

    assert_true(ag_response_next_field(fields, &field));
    assert_str(field.name, name);
    assert_str(field.value, value);
}


static void
a_response_has_the_layout_of_version_1(void **state)
{
    ag_field_t           field;
    ag_response_t        response;
    ag_response_writer_t writer = ag_response_start(&unit_pool, 0);

    add_field(&writer, "A", "b:c");
    add_field(&writer, "Left-Out", "x\nSet-Cookie:y");
    add_field(&writer, "D", "");
    ag_response_end_headers(&writer);
    ag_response_add_body(&writer, ag_literal("tea"));
    add_field(&writer, "E", "f");

    assert_str(ag_response_body(&writer), "tea");
    assert_true(ag_str_equal(ag_response_finish(&writer), text));

    assert_true(ag_response_read(unit_copy(text), &response));
    assert_str(response.body, "tea");
    assert_next_field(&response.headers, "A", "b:c");
    assert_next_field(&response.headers, "D", "");
    assert_false(ag_response_next_field(&response.headers, &field));
    assert_next_field(&response.trailers, "E", "f");
}


static void
a_body_in_any_pieces_comes_back_and_stays_where_it_was_seen(void **state)
{
    int                  i;
    size_t               j, len, piece;
    uint8_t              body[20000];
    ag_str_t             seen;
    ag_response_t        response;
    ag_response_writer_t writer;

    for (j = 0; j < sizeof(body); j++) {
        body[j] = unit_random(256);
    }

    for (i = 0; i < 300; i++) {
        writer = ag_response_start(&unit_pool, unit_random(3000));
        ag_response_end_headers(&writer);
        len = unit_random(sizeof(body));

        for (j = 0; j < len; j += piece) {
            seen = ag_response_body(&writer);
            piece = unit_random(len - j + 1);

            ag_response_add_body(&writer, ag_str(body + j, piece));
            assert_true(ag_str_equal(seen, ag_str(body, j)));
        }

        assert_true(ag_response_read(ag_response_finish(&writer), &response));
        assert_true(ag_str_equal(response.body, ag_str(body, len)));
        assert_int_equal(response.headers.len + response.trailers.len, 0);

        unit_pool_reset();
    }
}


static void
the_parts_of_a_mutant_lie_within_it(void **state)
{
    int           i;
    ag_str_t      mutant;
    ag_field_t    field;
    ag_response_t response;

    for (i = 0; i < 20; i++) {
        assert_false(
            ag_response_read(unit_copy(ag_str(text.data, i)), &response));
    }

    for (i = 0; i < 20000; i++) {
        mutant = unit_mutate(text);

        if (!ag_response_read(mutant, &response)) {
            continue;
        }

        assert_int_equal(8 + response.headers.len + response.body.len
                             + response.trailers.len,
                         mutant.len);

        while (ag_response_next_field(&response.trailers, &field)) {
            assert_true(field.name.len + field.value.len <= mutant.len);
        }
    }
}


static void
a_trace_has_the_layout_of_version_1(void **state)
{
    uint8_t    record[AG_RECORD_TRACED_SIZE] = { 1, AG_RECORD_UNKNOWN };
    ag_trace_t trace = { ag_string("0123456789abcdef0123456789abcdef"),
                         0x6b49d200 };

    assert_true(ag_trace_write(&trace, record));
    assert_memory_equal(
        record + 58, "0123456789abcdef0123456789abcdef\0\0\0\0\x6b\x49\xd2\0",
        40);

    trace = (ag_trace_t){ .time = 0 };
    assert_false(ag_trace_write(&trace, record));
    assert_true(ag_trace_read(ag_str(record, sizeof(record)), &trace));
    assert_str(trace.request_id, "0123456789abcdef0123456789abcdef");
    assert_int_equal(trace.time, 0x6b49d200);

    assert_false(ag_trace_read(ag_str(record, sizeof(record) - 1), &trace));

    record[1] = AG_RECORD_STORED;
    assert_false(ag_trace_read(ag_str(record, sizeof(record)), &trace));
}


static void
a_note_has_the_layout_of_version_1_and_cuts_long_parts(void **state)
{
    size_t    i;
    uint8_t   bytes[AG_NOTE_MAX_SIZE], filler[300] = { 0 };
    ag_str_t  text;
    ag_note_t note = { { ag_string("shop"),
                         ag_string("PUT"),
                         ag_string("/"),
                         ag_string("k"),
                         { 0 },
                         ag_string("sx") } };

    text = ag_note_write(&note, bytes);
    assert_true(ag_str_equal(text, ag_literal("\4shop\3PUT\1/\1k\0\2sx")));

    for (i = 0; i < 10000; i++) {
        if (ag_note_read(unit_mutate(text), &note)) {
            (void) unit_copy(note.parts[unit_random(AG_NOTE_PARTS)]);
        }
    }

    for (i = 0; i < text.len; i++) {
        assert_false(ag_note_read(unit_copy(ag_str(bytes, i)), &note));
    }

    for (i = 0; i < AG_NOTE_PARTS; i++) {
        note.parts[i] = ag_str(filler, sizeof(filler));
    }

    assert_true(ag_note_read(ag_note_write(&note, bytes), &note));
    assert_int_equal(note.parts[AG_NOTE_SANDBOX].len, 255);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_head_has_the_layout_of_version_1),
        cmocka_unit_test(other_versions_states_and_sizes_are_no_records),
        cmocka_unit_test(a_response_has_the_layout_of_version_1),
        cmocka_unit_test(
            a_body_in_any_pieces_comes_back_and_stays_where_it_was_seen),
        cmocka_unit_test(the_parts_of_a_mutant_lie_within_it),
        cmocka_unit_test(a_trace_has_the_layout_of_version_1),
        cmocka_unit_test(
            a_note_has_the_layout_of_version_1_and_cuts_long_parts),
    };

    return cmocka_run_group_tests_name("record", tests, NULL, NULL);
}
