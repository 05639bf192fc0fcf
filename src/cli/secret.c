/* agent-guard secret */

#include "cli/command.h"
#include "core/secret.h"

#include <stdio.h>


static ag_exit_t
ag_secret_run(const ag_call_t *call)
{
    char        text[AG_SECRET_TEXT_SIZE];
    ag_exit_t   status;
    const char *path;

    ag_secret_generate(text);

    if (call->operands.count == 0) {
        if (call->json) {
            return ag_call_print_json(call, json_pack("{ss}", "secret", text));
        }

        (void) puts(text);

        return AG_EXIT_FINE;
    }

    path = call->operands.items[0];
    status = ag_call_write_secret(call, path, text);

    if (status != AG_EXIT_FINE || !call->json) {
        return status;
    }

    return ag_call_print_json(call, json_pack("{ss}", "file", path));
}


const ag_command_t ag_secret_command = {
    .name = "secret",
    .summary = "make a secret for agent_secret",
    .description =
        "Prints 32 random bytes in hexadecimal, or writes them to FILE, which\n"
        "must be new and gets mode 0600.  Every machine of a fleet needs the\n"
        "same secret.",
    .operands = "[FILE]",
    .max_operands = 1,
    .run = ag_secret_run,
};
