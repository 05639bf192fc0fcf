/* agent-guard: finds the subcommand and runs it. */

#include "cli/command.h"

#include "core/version.h"

#include <sodium.h>
#include <stdio.h>


static const ag_command_t *const ag_commands[] = {
    &ag_secret_command,
    &ag_keygen_command,
    &ag_sign_command,
    NULL,
};


static void
ag_main_print_help(FILE *out)
{
    const ag_command_t *const *c;

    (void) fputs("Usage: " AG_PROGRAM " COMMAND [OPTION]... [ARGUMENT]...\n"
                 "       " AG_PROGRAM " --help | --version\n\n",
                 out);

    for (c = ag_commands; *c; c++) {
        (void) fprintf(out, "  %-10s %s\n", (*c)->name, (*c)->summary);
    }

    (void) fputs("\nEach command takes --help and --json.  The exit status is "
                 "0 when all is\nfine, 1 for a finding, and 2 when the command "
                 "could not run.\n",
                 out);
}


static ag_exit_t
ag_main_run(int argc, char **argv)
{
    char                      *json;
    const ag_command_t *const *c;

    /* --json may come before the command, too. */
    if (argc > 2 && strcmp(argv[1], "--json") == 0) {
        json = argv[1];
        argv[1] = argv[2];
        argv[2] = json;
    }

    if (argc < 2) {
        ag_main_print_help(stderr);
        return AG_EXIT_FAILURE;
    }

    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        ag_main_print_help(stdout);
        return AG_EXIT_FINE;
    }

    if (strcmp(argv[1], "--version") == 0) {
        (void) puts(argc > 2 && strcmp(argv[2], "--json") == 0
                        ? "{\"version\": \"" AG_VERSION "\"}"
                        : AG_PROGRAM " " AG_VERSION);
        return AG_EXIT_FINE;
    }

    for (c = ag_commands; *c; c++) {
        if (strcmp(argv[1], (*c)->name) == 0) {
            return ag_command_run(*c, argc - 1, argv + 1);
        }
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

    status = ag_main_run(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror(AG_PROGRAM ": cannot write the output");
        return AG_EXIT_FAILURE;
    }

    return (int) status;
}
