/* Calls the admin API. */

#ifndef AG_CLIENT_H
#define AG_CLIENT_H

#include "cli/command.h"


/* The first options of every command that does. */
enum {
    AG_CLIENT_URL = 0,
    AG_CLIENT_TOKEN_FILE,
    AG_CLIENT_CA,
    AG_CLIENT_PROXY,
    AG_CLIENT_OPTION_COUNT
};

/* clang-format off */
#define AG_CLIENT_OPTIONS                                                      \
    { .name = "url", .argument = "URL",                                        \
      .help = "the agent_admin location (default: $AGENT_GUARD_URL)" },        \
    { .name = "token-file", .argument = "FILE",                                \
      .help = "holds the token (default: it is $AGENT_GUARD_TOKEN)" },         \
    { .name = "ca", .argument = "FILE",                                        \
      .help = "trust these certificates, not the system's" },                  \
    { .name = "proxy", .argument = "URL", .help = "go through this proxy" }
/* clang-format on */

typedef struct {
    const ag_call_t *call;
    const char      *url; /* up to and with "api/" */
    const char      *token;
} ag_client_t;


/* These two tell of a failure themselves. */

ag_exit_t ag_client_open(ag_client_t *client, const ag_call_t *call);

/*
 * Sets *answer to an object, after a success.  That the API has no such thing,
 * or has it in another state, is a finding.
 */
ag_exit_t ag_client_ask(const ag_client_t *client, const char *method,
                        const char *path, const json_t *body, json_t **answer);

/* A small text file, in the call's pool; "-" is standard input.  Or NULL. */
const char *ag_client_read(const ag_call_t *call, const char *path, bool trim);

#endif /* AG_CLIENT_H */
