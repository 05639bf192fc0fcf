/* A log, which is its own witness, through a command that reads one. */

#include "fuzz.h"

#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>
#include <unistd.h>


#define PUB    "--pub=t/fixtures/log-1/log.pub"
#define SECRET "--secret=t/fixtures/log-1/secret"

#define run(command, json, ...)                                                \
    run_command(&(command), json, (char *[]){ "", __VA_ARGS__, NULL })


/* A report's files need not reach the disk. */
int
fsync(int fd)
{
    return 0;
}


/* Nothing that it prints may steer a terminal. */
static void
run_command(const ag_command_t *command, bool json, char **argv)
{
    int    argc = 0;
    char  *text;
    FILE  *out = stdout, *err = stderr;
    size_t len;

    while (argv[argc]) {
        argc++;
    }

    stdout = stderr = open_memstream(&text, &len);
    optind = 0;

    (void) ag_command_run(command, json, argc, argv);
    (void) fclose(stdout);

    stdout = out;
    stderr = err;

    while (len--) {
        assert(text[len] == '\n' || (uint8_t) text[len] >= ' ');
    }

    free(text);
}


/* One command for each input, since each takes its megabytes of buffers. */
void
fuzz_one(ag_str_t input)
{
    bool  json = input.len % 2;
    char *log = fuzz_file(input);

    switch (input.len % 5) {
    case 0:
        run(ag_log_verify_command, json, PUB, log);
        break;

    case 1:
        run(ag_log_verify_command, json, PUB, "--live", "--witness", log, log);
        break;

    case 2:
        run(ag_log_summary_command, json, log);
        break;

    case 3:
        run(ag_log_trace_command, json, SECRET, "--bodies",
            "--since=2000-01-01", log);
        break;

    default:
        run(ag_report_command, json, SECRET, "--no-fetch",
            "--ip=203.0.113.0/24", "--out", fuzz_directory(), log);
        fuzz_empty_directory();
    }
}
