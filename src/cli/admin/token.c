/* agent-guard token */

#include "cli/command.h"
#include "core/admin_tokens.h"
#include "core/ascii.h"
#include "core/secret.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>


/* Sets errno.  The file keeps its owner and its mode. */
static bool
ag_token_append(const char *path, const char *line)
{
    int         fd;
    bool        good;
    char        last = '\n';
    struct stat st;

    fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd == -1) {
        return false;
    }

    good = fstat(fd, &st) == 0
           && (st.st_size == 0 || pread(fd, &last, 1, st.st_size - 1) == 1)
           && dprintf(fd, "%s%s\n", last == '\n' ? "" : "\n", line) > 0;

    return close(fd) == 0 && good;
}


static ag_exit_t
ag_token_run(const ag_call_t *call)
{
    char        token[AG_SECRET_TEXT_SIZE], hex[2 * AG_ADMIN_HASH_SIZE + 1];
    char        line[AG_ADMIN_MAX_NAME + 1 + sizeof(hex)];
    uint8_t     hash[AG_ADMIN_HASH_SIZE];
    const char *name = call->operands.items[0];
    const char *path =
        call->operands.count > 1 ? call->operands.items[1] : NULL;

    if (!ag_admin_name_is_valid(ag_cstr(name))
        || ag_ascii_trim(ag_cstr(name)).len != strlen(name))
    {
        return ag_call_fail(call,
                            "a name has 1 to %d bytes, no colon or control "
                            "character, and no \"#\" first or space at an end",
                            AG_ADMIN_MAX_NAME);
    }

    ag_secret_generate(token);

    (void) crypto_hash_sha256(hash, (const uint8_t *) token, strlen(token));
    (void) snprintf(line, sizeof(line), "%s:%s", name,
                    sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash)));

    if (path && !ag_token_append(path, line)) {
        return ag_call_fail(call, "cannot append to \"%s\": %s", path,
                            strerror(errno));
    }

    if (call->json) {
        return ag_call_print_json(call, json_pack("{ss ss ss ss*}", "name",
                                                  name, "token", token, "line",
                                                  line, "file", path));
    }

    if (path) {
        (void) puts(token);

    } else {
        printf("The token, which is kept nowhere:\n%s\n\n"
               "The line for the file of \"agent_admin tokens=\":\n%s\n",
               token, line);
    }

    return AG_EXIT_FINE;
}


const ag_command_t ag_token_command = {
    .name = "token",
    .summary = "make an admin's token",
    .description =
        "Prints a new token, and the line with its hash for the file of\n"
        "\"agent_admin tokens=\".  With FILE it appends the line there, and\n"
        "prints the token alone.",
    .operands = "NAME [FILE]",
    .min_operands = 1,
    .max_operands = 2,
    .run = ag_token_run,
};
