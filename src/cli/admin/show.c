#include "cli/admin/show.h"

#include "cli/admin/visible.h"
#include "cli/command.h"

#include <ctype.h>
#include <stdio.h>


#define AG_SHOW_MAX_COLUMNS 12
#define AG_SHOW_MAX_CELL    60 /* bytes of a value */
#define AG_SHOW_GAP         2
#define AG_SHOW_LABEL       20
#define AG_SHOW_MAX_LABEL   128


json_t *
ag_show_find(const json_t *object, ag_str_t name)
{
    json_t  *member;
    ag_str_t step;

    do {
        step = ag_str_cut(&name, '.');
        member = json_object_getn(object, (const char *) step.data, step.len);
        object = member;
    } while (name.len);

    return member;
}


static ag_str_t
ag_show_text(const json_t *string)
{
    return ag_str(json_string_value(string), json_string_length(string));
}


/* Gives the columns that it takes.  A longer string is cut. */
static size_t
ag_show_value(ag_buffer_t *out, const json_t *value, size_t max)
{
    char    *dump;
    size_t   width;
    ag_str_t text = ag_show_text(value);

    if (value == NULL) {
        return ag_visible_add(out, ag_literal("-"));
    }

    if (!json_is_string(value)) {
        dump = ag_command_need(json_dumps(value, JSON_ENCODE_ANY));
        width = ag_visible_add(out, ag_cstr(dump));
        free(dump);

        return width;
    }

    if (text.len <= max) {
        return ag_visible_add(out, text);
    }

    while (max && (text.data[max] & 0xc0) == 0x80) {
        max--;
    }

    width = ag_visible_add(out, ag_str(text.data, max));

    return width + ag_visible_add(out, ag_literal("..."));
}


static void
ag_show_pad(ag_buffer_t *out, size_t used, size_t width)
{
    ag_buffer_printf(out, "%*s",
                     (int) ((width > used ? width - used : 0) + AG_SHOW_GAP),
                     "");
}


/* "change.by" is headed "BY". */
static size_t
ag_show_heading(ag_buffer_t *out, ag_str_t name)
{
    size_t   i;
    ag_str_t last;

    do {
        last = ag_str_cut(&name, '.');
    } while (name.len);

    for (i = 0; i < last.len; i++) {
        ag_buffer_add_byte(out, (uint8_t) toupper(last.data[i]));
    }

    return last.len;
}


/* 0 if no row has it.  The buffer is only borrowed. */
static size_t
ag_show_measure(ag_buffer_t *out, const json_t *rows, ag_str_t name)
{
    size_t        i, used, width = 0, mark = out->len;
    const json_t *value;

    for (i = 0; i < json_array_size(rows); i++) {
        value = ag_show_find(json_array_get(rows, i), name);

        if (value) {
            width = width ? width : ag_show_heading(out, name);
            used = ag_show_value(out, value, AG_SHOW_MAX_CELL);
            width = used > width ? used : width;
            out->len = mark;
        }
    }

    return width;
}


void
ag_show_table(ag_buffer_t *out, const json_t *rows, const char *columns)
{
    size_t   c, row, used, count = 0, widths[AG_SHOW_MAX_COLUMNS];
    ag_str_t names[AG_SHOW_MAX_COLUMNS], rest = ag_cstr(columns);

    while (rest.len && count < AG_SHOW_MAX_COLUMNS) {
        names[count] = ag_str_cut(&rest, ' ');
        widths[count] = ag_show_measure(out, rows, names[count]);
        count += (widths[count] != 0);
    }

    for (row = 0; row <= json_array_size(rows); row++) {
        for (c = 0; c < count; c++) {
            used =
                row ? ag_show_value(
                    out, ag_show_find(json_array_get(rows, row - 1), names[c]),
                    AG_SHOW_MAX_CELL)
                    : ag_show_heading(out, names[c]);

            if (c + 1 < count) {
                ag_show_pad(out, used, widths[c]);
            }
        }

        ag_buffer_add_byte(out, '\n');
    }
}


/* NOLINTBEGIN(misc-no-recursion): Jansson has bounded the depth. */
static void
ag_show_member(ag_buffer_t *out, const char *label, json_t *value)
{
    char        inner[AG_SHOW_MAX_LABEL];
    size_t      i;
    json_t     *member;
    const char *name;

    if (json_is_object(value)) {
        json_object_foreach(value, name, member)
        {
            (void) snprintf(inner, sizeof(inner), "%s%s%s", label,
                            *label ? "." : "", name);
            ag_show_member(out, inner, member);
        }

    } else if (json_is_array(value)) {
        json_array_foreach(value, i, member)
        {
            if (json_is_object(member)) {
                ag_buffer_add_byte(out, '\n');
            }

            ag_show_member(out, label, member);
        }

    } else {
        ag_show_pad(out, ag_visible_add(out, ag_cstr(label)), AG_SHOW_LABEL);
        (void) ag_show_value(out, value, SIZE_MAX);
        ag_buffer_add_byte(out, '\n');
    }
}
/* NOLINTEND(misc-no-recursion) */


void
ag_show_members(ag_buffer_t *out, json_t *object)
{
    ag_show_member(out, "", object);
}


/* Each line begins with a bar, so none can pass for the command's own. */
static void
ag_show_line(ag_buffer_t *out, ag_str_t first, const char *between,
             ag_str_t second)
{
    ag_buffer_add(out, ag_literal("| "));
    (void) ag_visible_add(out, first);
    ag_buffer_add(out, ag_cstr(between));
    (void) ag_visible_add(out, second);
    ag_buffer_add_byte(out, '\n');
}


void
ag_show_approval(ag_buffer_t *out, json_t *approval)
{
    size_t   i;
    json_t  *header, *facts = ag_command_need(json_copy(approval));
    ag_str_t line, body = ag_show_text(json_object_get(approval, "body"));

    static const char *const request[] = { "method", "target", "headers",
                                           "body", "body_base64" };

    for (i = 0; i < ag_countof(request); i++) {
        (void) json_object_del(facts, request[i]);
    }

    ag_show_members(out, facts);
    json_decref(facts);

    if (json_object_get(approval, "method") == NULL) {
        return;
    }

    ag_buffer_printf(out, "\n%s",
                     json_object_get(approval, "body_base64")
                         ? "The body is not UTF-8, and is shown as Latin-1.\n"
                         : "");

    ag_show_line(out, ag_show_text(json_object_get(approval, "method")), " ",
                 ag_show_text(json_object_get(approval, "target")));

    json_array_foreach(json_object_get(approval, "headers"), i, header)
    {
        ag_show_line(out, ag_show_text(json_array_get(header, 0)), ": ",
                     ag_show_text(json_array_get(header, 1)));
    }

    if (body.len) {
        ag_buffer_add(out, ag_literal("|\n"));
    }

    while (body.len) {
        line = ag_str_cut(&body, '\n');
        ag_show_line(out, line, "", ag_literal(""));
    }
}
