/* What subcommands share: options, help, memory, output and exit statuses. */

#ifndef AG_COMMAND_H
#define AG_COMMAND_H

#include "core/pool.h"
#include "core/str.h"

#include <jansson.h>


#define AG_PROGRAM "agent-guard"

typedef enum {
    AG_EXIT_FINE = 0,
    AG_EXIT_FINDING = 1,
    AG_EXIT_FAILURE = 2 /* could not run */
} ag_exit_t;

typedef struct {
    const char *name;     /* without its dashes */
    const char *argument; /* its name in the help; NULL for a flag */
    const char *help;
    bool        required;
    bool        repeats;
} ag_option_t;

typedef struct {
    char **items;
    size_t count;
} ag_arguments_t;

typedef struct ag_command_s ag_command_t;

/* One run of a subcommand. */
typedef struct {
    const ag_command_t *command;
    const ag_pool_t    *pool;    /* never fails, and has no "defer" */
    ag_arguments_t     *options; /* what was given for each of the command's */
    ag_arguments_t      operands;
    bool                json;
} ag_call_t;

struct ag_command_s {
    const char *name; /* one word, or two with a space between */
    const char *summary;
    const char *description;

    const char *operands; /* as the help shows them */
    size_t      min_operands;
    size_t      max_operands;

    const ag_option_t *options; /* besides --help and --json */
    size_t             noptions;

    ag_exit_t (*run)(const ag_call_t *call);
    const void *data; /* for "run" */
};

extern const ag_command_t ag_approvals_command;
extern const ag_command_t ag_block_command;
extern const ag_command_t ag_keygen_command;
extern const ag_command_t ag_lockdown_command;
extern const ag_command_t ag_log_summary_command;
extern const ag_command_t ag_log_trace_command;
extern const ag_command_t ag_log_verify_command;
extern const ag_command_t ag_outcomes_command;
extern const ag_command_t ag_report_command;
extern const ag_command_t ag_sandboxes_command;
extern const ag_command_t ag_secret_command;
extern const ag_command_t ag_sign_command;
extern const ag_command_t ag_status_command;
extern const ag_command_t ag_token_command;


/*
 * Checks the arguments, of which the first is the name's last word, and runs
 * it.
 */
ag_exit_t ag_command_run(const ag_command_t *command, bool json, int argc,
                         char **argv);

/* Gives back what an allocation has given, and exits if that is NULL. */
void *ag_command_need(void *memory) __attribute__((returns_nonnull));

/* The argument of an option, by its index; "otherwise" if it was not given. */
const char *ag_call_option(const ag_call_t *call, size_t option,
                           const char *otherwise);

bool ag_call_has(const ag_call_t *call, size_t option);

/* Prints the cause to stderr, and under --json to stdout as {"error": ...}. */
ag_exit_t ag_call_fail(const ag_call_t *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Prints and frees the value.  NULL stands for a want of memory. */
ag_exit_t ag_call_print_json(const ag_call_t *call, json_t *json);

/* Writes a line to a new file of mode 0600, or fails if there is one. */
ag_exit_t ag_call_write_secret(const ag_call_t *call, const char *path,
                               const char *line);

#endif /* AG_COMMAND_H */
