#include "cli/command.h"

#include "core/file.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>


#define AG_HELP_COLUMN 24

/* What getopt_long() returns; a command's own options follow. */
enum {
    AG_OPTION_HELP = 'h',
    AG_OPTION_JSON = 256,
    AG_OPTION_OWN
};

typedef struct ag_block_s {
    struct ag_block_s *next;
    max_align_t        data[];
} ag_block_t;


void *
ag_command_need(void *memory)
{
    if (memory == NULL) {
        (void) fputs(AG_PROGRAM ": no memory\n", stderr);
        exit(AG_EXIT_FAILURE);
    }

    return memory;
}


static void *
ag_command_alloc(void *data, size_t size)
{
    ag_block_t *block, **blocks = data;

    block = ag_command_need(malloc(sizeof(ag_block_t) + size));
    block->next = *blocks;
    *blocks = block;

    return block->data;
}


static void
ag_command_print_option(const char *name, const char *argument,
                        const char *help)
{
    int width;

    width = printf("  --%s %s", name, argument ? argument : "");

    printf("%*s %s\n", width < AG_HELP_COLUMN ? AG_HELP_COLUMN - width : 0, "",
           help);
}


static ag_exit_t
ag_command_print_help(const ag_command_t *command)
{
    size_t             i;
    const ag_option_t *options = command->options;

    printf("Usage: " AG_PROGRAM " %s", command->name);

    for (i = 0; i < command->noptions; i++) {
        if (options[i].required) {
            printf(" --%s %s", options[i].name, options[i].argument);
        }
    }

    printf(" [OPTION]... %s\n\n%s\n\n", command->operands,
           command->description);

    for (i = 0; i < command->noptions; i++) {
        ag_command_print_option(options[i].name, options[i].argument,
                                options[i].help);
    }

    ag_command_print_option("json", NULL, "print JSON, for scripts");
    ag_command_print_option("help", NULL, "print this help");

    return AG_EXIT_FINE;
}


static struct option *
ag_call_getopt_table(const ag_call_t *call)
{
    size_t             i;
    struct option     *table;
    const ag_option_t *options = call->command->options;

    table = ag_pool_calloc(call->pool, (call->command->noptions + 3)
                                           * sizeof(struct option));

    table[0] = (struct option){ "help", no_argument, NULL, AG_OPTION_HELP };
    table[1] = (struct option){ "json", no_argument, NULL, AG_OPTION_JSON };

    for (i = 0; i < call->command->noptions; i++) {
        table[i + 2] = (struct option){
            options[i].name,
            options[i].argument ? required_argument : no_argument,
            NULL,
            AG_OPTION_OWN + (int) i,
        };
    }

    return table;
}


/* Reads on past a mistake, so that a later --json or --help still counts. */
static bool
ag_call_read_arguments(ag_call_t *call, int argc, char **argv, bool *help,
                       ag_error_t *error)
{
    int             code;
    bool            good = true;
    size_t          i;
    struct option  *table;
    ag_arguments_t *given;

    table = ag_call_getopt_table(call);

    call->options = ag_pool_calloc(call->pool, call->command->noptions
                                                   * sizeof(ag_arguments_t));

    for (i = 0; i < call->command->noptions; i++) {
        call->options[i].items =
            ag_pool_alloc(call->pool, (size_t) argc * sizeof(char *));
    }

    while ((code = getopt_long(argc, argv, ":h", table, NULL)) != -1) {
        i = (size_t) code - AG_OPTION_OWN;

        if (i < call->command->noptions) {
            given = &call->options[i];
            given->items[given->count++] = optarg;

        } else if (code == AG_OPTION_JSON) {
            call->json = true;

        } else if (code == AG_OPTION_HELP) {
            *help = true;

        } else if (code == ':') {
            good = ag_error_set(error, "%s needs a value", argv[optind - 1]);

        } else if (optopt != 0 && optopt < AG_OPTION_JSON) {
            good = ag_error_set(error, "there is no option -%c", optopt);

        } else {
            good =
                ag_error_set(error, "there is no option %s", argv[optind - 1]);
        }
    }

    call->operands =
        (ag_arguments_t){ argv + optind, (size_t) (argc - optind) };

    return good;
}


static bool
ag_call_check_arguments(const ag_call_t *call, ag_error_t *error)
{
    size_t              i;
    const ag_option_t  *option;
    const ag_command_t *command = call->command;

    for (i = 0; i < command->noptions; i++) {
        option = &command->options[i];

        if (option->required && call->options[i].count == 0) {
            return ag_error_set(error, "--%s %s is missing", option->name,
                                option->argument);
        }

        if (!option->repeats && call->options[i].count > 1) {
            return ag_error_set(error, "--%s is given twice", option->name);
        }
    }

    if (call->operands.count < command->min_operands) {
        return ag_error_set(error, "%s is missing", command->operands);
    }

    if (call->operands.count > command->max_operands) {
        return ag_error_set(error, "\"%s\" is one argument too many",
                            call->operands.items[command->max_operands]);
    }

    return true;
}


ag_exit_t
ag_command_run(const ag_command_t *command, bool json, int argc, char **argv)
{
    bool        good, help = false;
    ag_exit_t   status;
    ag_error_t  error;
    ag_block_t *blocks = NULL, *next;
    ag_pool_t   pool = { .alloc = ag_command_alloc, .data = &blocks };
    ag_call_t   call = { .command = command, .pool = &pool, .json = json };

    good = ag_call_read_arguments(&call, argc, argv, &help, &error)
           && ag_call_check_arguments(&call, &error);

    if (help) {
        status = ag_command_print_help(command);

    } else if (good) {
        status = command->run(&call);

    } else {
        status = ag_call_fail(&call, "%s; see \"" AG_PROGRAM " %s --help\"",
                              error.text, command->name);
    }

    for (; blocks; blocks = next) {
        next = blocks->next;
        free(blocks);
    }

    return status;
}


const char *
ag_call_option(const ag_call_t *call, size_t option, const char *otherwise)
{
    return ag_call_has(call, option) ? call->options[option].items[0]
                                     : otherwise;
}


bool
ag_call_has(const ag_call_t *call, size_t option)
{
    return call->options[option].count != 0;
}


static bool
ag_command_print_json(json_t *json)
{
    if (json == NULL) {
        return false;
    }

    /* In ASCII, for a terminal's sake.  main() looks for errors on stdout. */
    (void) json_dumpf(json, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    (void) putchar('\n');

    json_decref(json);

    return true;
}


ag_exit_t
ag_call_fail(const ag_call_t *call, const char *format, ...)
{
    char    text[2 * sizeof(ag_error_t)];
    va_list arguments;

    va_start(arguments, format);
    (void) vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    (void) fprintf(stderr, AG_PROGRAM " %s: %s\n", call->command->name, text);

    if (call->json) {
        ag_command_print_json(json_pack("{ss}", "error", text));
    }

    return AG_EXIT_FAILURE;
}


ag_exit_t
ag_call_print_json(const ag_call_t *call, json_t *json)
{
    return ag_command_print_json(json)
               ? AG_EXIT_FINE
               : ag_call_fail(call, "no memory, or text that is not UTF-8");
}


ag_exit_t
ag_call_write_secret(const ag_call_t *call, const char *path, const char *line)
{
    ag_str_t   parts[] = { ag_cstr(line), ag_string("\n") };
    ag_error_t error;

    if (ag_file_write(path, parts, ag_countof(parts), false, &error)) {
        return AG_EXIT_FINE;
    }

    if (errno == EEXIST) {
        return ag_call_fail(
            call, "\"%s\" exists and is left as it is; name a new file", path);
    }

    return ag_call_fail(call, "%s", error.text);
}
