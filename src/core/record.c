#include "core/record.h"

#include <endian.h>


#define AG_TRACE_ID_SIZE 32

#define AG_RESPONSE_LENGTHS 8
#define AG_RESPONSE_HEADERS 512 /* a guess */


void
ag_record_write(const ag_record_t *record, uint8_t head[AG_RECORD_HEAD_SIZE])
{
    uint64_t number = htobe64(record->number);

    head[0] = AG_RECORD_VERSION;
    head[1] = record->state;

    memcpy(head + 2, record->token, 16);
    memcpy(head + 18, &record->request, 16);
    memcpy(head + 34, &record->caller, 16);
    memcpy(head + 50, &number, 8);
}


bool
ag_record_read(ag_str_t bytes, ag_record_t *record)
{
    const uint8_t *head = bytes.data;

    if (bytes.len < AG_RECORD_HEAD_SIZE || head[0] != AG_RECORD_VERSION
        || head[1] == '\0' || !strchr("RSNULF", head[1]))
    {
        return false;
    }

    record->state = head[1];

    memcpy(record->token, head + 2, 16);
    memcpy(&record->request, head + 18, 16);
    memcpy(&record->caller, head + 34, 16);
    memcpy(&record->number, head + 50, 8);

    record->number = be64toh(record->number);

    return true;
}


bool
ag_trace_write(const ag_trace_t *trace, uint8_t record[AG_RECORD_TRACED_SIZE])
{
    uint8_t *p = record + AG_RECORD_HEAD_SIZE;
    uint64_t time = htobe64((uint64_t) trace->time);

    if (trace->request_id.len != AG_TRACE_ID_SIZE) {
        return false;
    }

    memcpy(p, trace->request_id.data, AG_TRACE_ID_SIZE);
    memcpy(p + AG_TRACE_ID_SIZE, &time, sizeof(time));

    return true;
}


bool
ag_trace_read(ag_str_t record, ag_trace_t *trace)
{
    uint64_t       time;
    const uint8_t *p;

    if (record.len < AG_RECORD_TRACED_SIZE
        || record.data[1] == AG_RECORD_STORED) {
        return false;
    }

    p = record.data + AG_RECORD_HEAD_SIZE;
    memcpy(&time, p + AG_TRACE_ID_SIZE, sizeof(time));

    *trace =
        (ag_trace_t){ ag_str(p, AG_TRACE_ID_SIZE), (int64_t) be64toh(time) };

    return true;
}


ag_str_t
ag_note_write(const ag_note_t *note, uint8_t text[AG_NOTE_MAX_SIZE])
{
    size_t   i, len;
    uint8_t *p = text;

    for (i = 0; i < AG_NOTE_PARTS; i++) {
        len = note->parts[i].len < UINT8_MAX ? note->parts[i].len : UINT8_MAX;
        *p++ = (uint8_t) len;

        if (len) {
            p = mempcpy(p, note->parts[i].data, len);
        }
    }

    return ag_str(text, (size_t) (p - text));
}


bool
ag_note_read(ag_str_t text, ag_note_t *note)
{
    size_t i;

    for (i = 0; i < AG_NOTE_PARTS; i++) {
        if (text.len == 0 || text.data[0] >= text.len) {
            return false;
        }

        note->parts[i] = ag_str(text.data + 1, text.data[0]);
        text = ag_str_skip(text, 1 + note->parts[i].len);
    }

    return true;
}


ag_response_writer_t
ag_response_start(const ag_pool_t *pool, size_t size)
{
    ag_response_writer_t writer = { 0 };

    writer.text = ag_buffer_create(pool, AG_RESPONSE_HEADERS + size);
    ag_buffer_add(&writer.text, ag_str("\0\0\0\0\0\0\0", AG_RESPONSE_LENGTHS));

    return writer;
}


void
ag_response_add_field(ag_response_writer_t *writer, ag_field_t field)
{
    if (field.value.len && memchr(field.value.data, '\n', field.value.len)) {
        return;
    }

    ag_buffer_add(&writer->text, field.name);
    ag_buffer_add_byte(&writer->text, ':');
    ag_buffer_add(&writer->text, field.value);
    ag_buffer_add_byte(&writer->text, '\n');
}


void
ag_response_end_headers(ag_response_writer_t *writer)
{
    writer->body = writer->text.len;
    writer->end = writer->text.len;
}


void
ag_response_add_body(ag_response_writer_t *writer, ag_str_t bytes)
{
    ag_buffer_add(&writer->text, bytes);
    writer->end = writer->text.len;
}


ag_str_t
ag_response_body(const ag_response_writer_t *writer)
{
    return ag_str_skip(ag_str(writer->text.data, writer->end), writer->body);
}


ag_str_t
ag_response_finish(ag_response_writer_t *writer)
{
    uint32_t lengths[2];

    if (writer->text.failed) {
        return ag_literal("");
    }

    lengths[0] = htobe32((uint32_t) (writer->body - AG_RESPONSE_LENGTHS));
    lengths[1] = htobe32((uint32_t) (writer->end - writer->body));

    memcpy(writer->text.data, lengths, sizeof(lengths));

    return ag_buffer_text(&writer->text);
}


bool
ag_response_read(ag_str_t text, ag_response_t *response)
{
    size_t   headers, body;
    uint32_t lengths[2];

    if (text.len < AG_RESPONSE_LENGTHS) {
        return false;
    }

    memcpy(lengths, text.data, sizeof(lengths));
    text = ag_str_skip(text, sizeof(lengths));

    headers = be32toh(lengths[0]);
    body = be32toh(lengths[1]);

    if (headers > text.len || body > text.len - headers) {
        return false;
    }

    response->headers = ag_str(text.data, headers);
    response->body = ag_str(text.data + headers, body);
    response->trailers = ag_str_skip(text, headers + body);

    return true;
}


bool
ag_response_next_field(ag_str_t *fields, ag_field_t *field)
{
    if (fields->len == 0) {
        return false;
    }

    field->value = ag_str_cut(fields, '\n');
    field->name = ag_str_cut(&field->value, ':');

    return true;
}
