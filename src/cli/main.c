/* agent-guard: finds the subcommand and runs it. */

#include "cli/command.h"

#include "core/version.h"

#include <locale.h>
#include <sodium.h>
#include <stdio.h>


static const ag_command_t *const ag_commands[] = {
    &ag_secret_command,     &ag_keygen_command,    &ag_sign_command,
    &ag_log_verify_command, &ag_log_trace_command, &ag_log_summary_command,
    &ag_report_command,     &ag_token_command,     &ag_status_command,
    &ag_approvals_command,  &ag_lockdown_command,  &ag_block_command,
    &ag_outcomes_command,   &ag_sandboxes_command, NULL,
};


static void
ag_main_print_help(FILE *out)
{
    const ag_command_t *const *c;

    (void) fputs("Usage: " AG_PROGRAM " COMMAND [OPTION]... [ARGUMENT]...\n"
                 "       " AG_PROGRAM " --help | --version\n\n",
                 out);

    for (c = ag_commands; *c; c++) {
        (void) fprintf(out, "  %-12s %s\n", (*c)->name, (*c)->summary);
    }

    (void) fputs("\nEach command takes --help and --json.  The exit status is "
                 "0 when all is\nfine, 1 for a finding, and 2 when the command "
                 "could not run.\n",
                 out);
}


/* How many of the arguments spell the command's name; 0 if they do not. */
static int
ag_main_match(const ag_command_t *command, int argc, char **argv)
{
    int      words;
    ag_str_t name = ag_cstr(command->name);

    for (words = 0; name.len; words++) {
        if (words == argc
            || !ag_str_equal(ag_str_cut(&name, ' '), ag_cstr(argv[words])))
        {
            return 0;
        }
    }

    return words;
}


static ag_exit_t
ag_main_run(int argc, char **argv)
{
    int                        words;
    bool                       json;
    const ag_command_t *const *c;

    /* --json may come before the command, too. */
    json = (argc > 2 && strcmp(argv[1], "--json") == 0);
    argc -= json;
    argv += json;

    if (argc < 2) {
        ag_main_print_help(stderr);
        return AG_EXIT_FAILURE;
    }

    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        ag_main_print_help(stdout);
        return AG_EXIT_FINE;
    }

    if (strcmp(argv[1], "--version") == 0) {
        (void) puts(json || (argc > 2 && strcmp(argv[2], "--json") == 0)
                        ? "{\"version\": \"" AG_VERSION "\"}"
                        : AG_PROGRAM " " AG_VERSION);
        return AG_EXIT_FINE;
    }

    for (c = ag_commands; *c; c++) {
        words = ag_main_match(*c, argc - 1, argv + 1);

        if (words) {
            return ag_command_run(*c, json, argc - words, argv + words);
        }
    }

    if (strcmp(argv[1], "log") == 0) {
        if (argc > 2 && strcmp(argv[2], "--help") == 0) {
            ag_main_print_help(stdout);
            return AG_EXIT_FINE;
        }

        (void) fputs(AG_PROGRAM
                     ": \"log\" is followed by verify, trace or summary\n",
                     stderr);
        return AG_EXIT_FAILURE;
    }

    (void) fprintf(stderr,
                   AG_PROGRAM ": there is no command \"%s\"; see \"" AG_PROGRAM
                              " --help\"\n",
                   argv[1]);

    return AG_EXIT_FAILURE;
}


int
main(int argc, char **argv)
{
    ag_exit_t status;

    if (sodium_init() < 0) {
        (void) fputs(AG_PROGRAM ": libsodium could not start\n", stderr);
        return AG_EXIT_FAILURE;
    }

    /* For the bars of charts, and the letters of a client's text. */
    (void) setlocale(LC_CTYPE, "");

    status = ag_main_run(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror(AG_PROGRAM ": cannot write the output");
        return AG_EXIT_FAILURE;
    }

    return (int) status;
}
