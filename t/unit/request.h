/* Requests for the tests of signatures, from text or from published vectors. */

#ifndef AG_UNIT_REQUEST_H
#define AG_UNIT_REQUEST_H

#include "unit.h"

#include "core/ascii.h"
#include "core/message.h"
#include "core/reason.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>


#define assert_reason(actual, expected)                                        \
    assert_str(ag_reason_code(actual),                                         \
               request_format("%.*s", (int) ag_reason_code(expected).len,      \
                              ag_reason_code(expected).data))


/* As printf(), into unit_pool. */
__attribute__((format(printf, 1, 2))) static inline const char *
request_format(const char *format, ...)
{
    int      len;
    char    *text;
    va_list  arguments;
    ag_str_t copy;

    va_start(arguments, format);
    len = vasprintf(&text, format, arguments);
    va_end(arguments);

    assert_true(len >= 0);
    copy = unit_copy(ag_str(text, (size_t) len + 1));
    free(text);

    return (const char *) copy.data;
}


/* The pattern so many times, with the count so far in place of each "#". */
static inline const char *
request_repeat(const char *pattern, size_t times)
{
    char       *text, *p;
    size_t      i;
    const char *c;

    text = ag_pool_alloc(&unit_pool, times * (strlen(pattern) + 16) + 1);
    p = text;

    for (i = 0; i < times; i++) {
        for (c = pattern; *c; c++) {
            p += *c == '#' ? sprintf(p, "%zu", i) : sprintf(p, "%c", *c);
        }
    }

    *p = '\0';

    return text;
}


/*
 * An https request from lines such as "GET /", "Host: a.example".  Each part
 * is a block of its own, so that a sanitizer sees a read past its end.
 */
static inline ag_message_t *
request_parse(ag_str_t text)
{
    size_t        i, lines = 1;
    uint8_t      *name;
    ag_str_t      line;
    ag_field_t   *fields, *field;
    ag_message_t *message;

    for (i = 0; i < text.len; i++) {
        lines += text.data[i] == '\n';
    }

    fields = ag_pool_calloc(&unit_pool, lines * sizeof(ag_field_t));
    message = ag_pool_calloc(&unit_pool, sizeof(ag_message_t));

    line = ag_str_cut(&text, '\n');

    message->method = unit_copy(ag_str_cut(&line, ' '));
    message->scheme = ag_literal("https");
    message->target = unit_copy(line);
    message->request_target = message->target;
    message->fields = fields;

    while (text.len) {
        line = ag_str_cut(&text, '\n');

        field = &fields[message->nfields++];
        field->name = unit_copy(ag_str_cut(&line, ':'));
        field->value = unit_copy(line);

        name = (uint8_t *) field->name.data;

        for (i = 0; i < field->name.len; i++) {
            name[i] = ag_lower(name[i]);
        }

        if (ag_str_equal(field->name, ag_literal("host"))) {
            message->authority = ag_ascii_trim(field->value);
        }
    }

    return message;
}


/* A string member, or NULL. */
static inline const char *
vector_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}


/* A file of the public test data; skips the test without it. */
static inline json_t *
vector_load(const char *name)
{
    json_t *json;

    json = json_load_file(unit_data_path(name), JSON_ALLOW_NUL, NULL);
    assert_non_null(json);

    return json;
}


static inline ag_message_t *
vector_request(const json_t *vector)
{
    size_t        i;
    const char   *text;
    const json_t *request, *headers, *header;

    request = json_object_get(vector, "request");
    headers = json_object_get(request, "headers");

    text = request_format("%s %s", vector_text(request, "method"),
                          vector_text(request, "target"));

    for (i = 0; (header = json_array_get(headers, i)) != NULL; i++) {
        text = request_format("%s\n%s: %s", text,
                              json_string_value(json_array_get(header, 0)),
                              json_string_value(json_array_get(header, 1)));
    }

    return request_parse(ag_cstr(text));
}


static inline const json_t *
vector_public_jwk(const json_t *file, const json_t *vector)
{
    const json_t *key;

    key = json_object_get(json_object_get(file, "keys"),
                          vector_text(vector, "key"));

    return json_object_get(key, "public_jwk");
}

#endif /* AG_UNIT_REQUEST_H */
