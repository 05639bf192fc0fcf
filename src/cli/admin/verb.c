#include "cli/admin/verb.h"

#include "cli/admin/show.h"
#include "core/ascii.h"

#include <curl/curl.h>
#include <stdio.h>


#define AG_VERB_PAGE 1000
#define AG_VERB_TEXT 4096 /* a guess */

#define ag_verb_fail(call, format, ...)                                        \
    ag_call_fail(call, format "; see \"" AG_PROGRAM " %s --help\"",            \
                 __VA_ARGS__, (call)->command->name)


static bool
ag_verb_takes(const ag_verb_t *verb, const char *option)
{
    ag_str_t rest = ag_cstr(verb->options ? verb->options : "");

    while (rest.len) {
        if (ag_str_equal(ag_str_cut(&rest, ' '), ag_cstr(option))) {
            return true;
        }
    }

    return verb->method && strcmp(option, "reason") == 0;
}


/* NULL once it has told of the mistake. */
static json_t *
ag_verb_value(const ag_call_t *call, const ag_option_t *option,
              const char *text)
{
    json_t *value;

    /* A script's unset variable must not widen one key or host to all. */
    if (*text == '\0') {
        (void) ag_verb_fail(call, "--%s is empty", option->name);
        return NULL;
    }

    if (strcmp(option->argument, "FILE") == 0) {
        text = ag_client_read(call, text, strcmp(option->name, "body") != 0);
        if (text == NULL) {
            return NULL;
        }
    }

    value = strcmp(option->argument, "NUMBER") == 0
                ? json_loads(text, JSON_DECODE_ANY, NULL)
                : json_string(text);

    if (value == NULL) {
        (void) ag_verb_fail(call, "--%s needs a %s in UTF-8", option->name,
                            option->argument);
    }

    return value;
}


/*
 * "--content-type" gives "content_type", and a repeating "--selector" a list.
 */
static bool
ag_verb_set(const ag_call_t *call, size_t index, json_t *members)
{
    char               name[sizeof("content_types")], *dash;
    size_t             i;
    json_t            *value;
    const ag_option_t *option = &call->command->options[index];

    (void) snprintf(name, sizeof(name), "%s%s", option->name,
                    option->repeats ? "s" : "");

    while ((dash = strchr(name, '-'))) {
        *dash = '_';
    }

    if (option->repeats) {
        (void) json_object_set_new(members, name,
                                   ag_command_need(json_array()));
    }

    for (i = 0; i < call->options[index].count; i++) {
        value = ag_verb_value(call, option, call->options[index].items[i]);

        if (value == NULL
            || (option->repeats ? json_array_append_new(
                    json_object_get(members, name), value)
                                : json_object_set_new(members, name, value))
                   != 0)
        {
            return false;
        }
    }

    return true;
}


static ag_exit_t
ag_verb_read_options(const ag_call_t *call, const ag_verb_t *verb,
                     json_t *members)
{
    size_t      i;
    const char *name;

    for (i = AG_CLIENT_OPTION_COUNT; i < call->command->noptions; i++) {
        name = call->command->options[i].name;

        if (!ag_call_has(call, i)) {
            continue;
        }

        if (!ag_verb_takes(verb, name)) {
            return ag_verb_fail(call, "\"%s\" takes no --%s", verb->name, name);
        }

        if (!ag_verb_set(call, i, members)) {
            return AG_EXIT_FAILURE;
        }
    }

    if (verb->method && json_object_get(members, "reason") == NULL) {
        return ag_verb_fail(call, "\"%s\" needs --reason TEXT", verb->name);
    }

    if (verb->as) {
        (void) json_object_set_new(members, verb->as, json_string(verb->name));
    }

    return AG_EXIT_FINE;
}


static const char *
ag_verb_path(const ag_call_t *call, const ag_verb_t *verb, json_t *query,
             size_t offset)
{
    char       *escaped;
    json_t     *value;
    const char *name, *joint = "?";
    ag_buffer_t path = ag_buffer_create(call->pool, AG_VERB_TEXT);

    ag_buffer_printf(&path, "%s%s%s", verb->path,
                     verb->operand ? call->operands.items[1] : "",
                     verb->suffix ? verb->suffix : "");

    json_object_foreach(query, name, value)
    {
        escaped = ag_command_need(
            curl_easy_escape(NULL, json_string_value(value), 0));
        ag_buffer_printf(&path, "%s%s=%s", joint, name, escaped);
        curl_free(escaped);
        joint = "&";
    }

    if (verb->columns) {
        ag_buffer_printf(&path, "%slimit=%d&offset=%zu", joint, AG_VERB_PAGE,
                         offset);
    }

    ag_buffer_add_byte(&path, '\0');

    return (const char *) path.data;
}


/* Gives the first page, with the rows of all. */
static ag_exit_t
ag_verb_list(const ag_client_t *client, const ag_verb_t *verb, json_t *query,
             json_t **answer)
{
    bool      more;
    size_t    offset = 0;
    json_t   *page, *rows;
    ag_exit_t status;

    do {
        status = ag_client_ask(client, "GET",
                               ag_verb_path(client->call, verb, query, offset),
                               NULL, &page);
        if (status != AG_EXIT_FINE) {
            return status;
        }

        rows = json_object_get(page, verb->path);
        offset += json_array_size(rows);

        more = json_array_size(rows)
               && (json_int_t) offset
                      < json_integer_value(json_object_get(page, "total"));

        if (*answer) {
            (void) json_array_extend(json_object_get(*answer, verb->path),
                                     rows);
            json_decref(page);

        } else {
            (void) json_object_del(page, "next_offset");
            *answer = page;
        }
    } while (more);

    return AG_EXIT_FINE;
}


static void
ag_verb_print(const ag_call_t *call, const ag_verb_t *verb, json_t *answer)
{
    json_t     *rows = json_object_get(answer, verb->path);
    ag_buffer_t out = ag_buffer_create(call->pool, AG_VERB_TEXT);

    if (verb->columns == NULL) {
        (verb->show ? verb->show : ag_show_members)(&out, answer);

    } else if (json_array_size(rows)) {
        ag_show_table(&out, rows, verb->columns);

    } else {
        ag_buffer_printf(&out, "There are no such %s.\n", verb->path);
    }

    if (verb->columns && json_object_get(answer, "warning")) {
        rows = json_pack("{sO}", "warning", json_object_get(answer, "warning"));
        ag_show_members(&out, rows);
        json_decref(rows);
    }

    /* main() looks for errors on stdout. */
    (void) fwrite(out.data, 1, out.len, stdout);
}


static ag_exit_t
ag_verb_perform(const ag_call_t *call, const ag_verb_t *verb, json_t *members)
{
    json_t     *answer = NULL;
    ag_exit_t   status;
    ag_client_t client;

    if (ag_verb_read_options(call, verb, members) != AG_EXIT_FINE
        || ag_client_open(&client, call) != AG_EXIT_FINE)
    {
        return AG_EXIT_FAILURE;
    }

    if (verb->search && json_object_size(members)) {
        status = ag_client_ask(&client, "POST", verb->search, members, &answer);

    } else if (verb->columns) {
        status = ag_verb_list(&client, verb, members, &answer);

    } else {
        status = ag_client_ask(&client, verb->method ? verb->method : "GET",
                               ag_verb_path(call, verb, NULL, 0),
                               verb->method ? members : NULL, &answer);
    }

    if (status == AG_EXIT_FINE && call->json) {
        status = ag_call_print_json(call, json_incref(answer));

    } else if (status == AG_EXIT_FINE) {
        ag_verb_print(call, verb, answer);
    }

    if (status == AG_EXIT_FINE && verb->is_finding && verb->is_finding(answer))
    {
        status = AG_EXIT_FINDING;
    }

    json_decref(answer);

    return status;
}


ag_exit_t
ag_verb_run(const ag_call_t *call)
{
    char *const     *words = call->operands.items;
    json_t          *members;
    ag_exit_t        status;
    const ag_verb_t *verb = call->command->data;

    while (call->operands.count && verb->name
           && strcmp(verb->name, words[0]) != 0) {
        verb++;
    }

    if (verb->name == NULL) {
        return ag_verb_fail(call, "there is no action \"%s\"", words[0]);
    }

    if (verb->operand == NULL && call->operands.count > 1) {
        return ag_verb_fail(call, "\"%s\" is one argument too many", words[1]);
    }

    if (verb->operand
        && (call->operands.count < 2
            || !ag_ascii_is_word(ag_cstr(words[1]), "-_")))
    {
        return ag_verb_fail(call, "\"%s\" needs the %s that the list gives",
                            verb->name, verb->operand);
    }

    members = ag_command_need(json_object());
    status = ag_verb_perform(call, verb, members);
    json_decref(members);

    return status;
}
