/* agent-guard approvals, lockdown, block, outcomes, sandboxes and status */

#include "cli/admin/show.h"
#include "cli/admin/verb.h"


/* clang-format off */
#define ag_admin_option(option, value, text)                                   \
    { .name = (option), .argument = (value), .help = (text) }

#define AG_ADMIN_OPTIONS                                                       \
    AG_CLIENT_OPTIONS,                                                         \
    ag_admin_option("reason", "TEXT", "why, for the log; every change needs it")

#define AG_ADMIN_TABLES(noun)                                                  \
    .options = ag_##noun##_options,                                            \
    .noptions = ag_countof(ag_##noun##_options),                               \
    .data = ag_##noun##_verbs,                                                 \
    .run = ag_verb_run
/* clang-format on */


static const ag_option_t ag_approvals_options[] = {
    AG_ADMIN_OPTIONS,
    ag_admin_option("state", "STATE", "list: pending, or all (default)"),
};

static const ag_verb_t ag_approvals_verbs[] = {
    { "list", .path = "approvals", .options = "state",
      .columns =
          "id state expires agent account method host target body_bytes" },
    { "show", "ID", .path = "approvals/", .show = ag_show_approval },
    { "approve", "ID", "POST", "approvals/", .as = "decision",
      .show = ag_show_approval },
    { "deny", "ID", "POST", "approvals/", .as = "decision",
      .show = ag_show_approval },
    { .name = NULL },
};

const ag_command_t ag_approvals_command = {
    .name = "approvals",
    .summary = "list, read and decide held requests",
    .description = "The list cuts long values; \"show\" gives the whole "
                   "request, with control\n"
                   "and invisible characters spelled as <U+200B>.",
    .operands = "[list | show ID | approve ID | deny ID]",
    .max_operands = 2,
    AG_ADMIN_TABLES(approvals),
};


static void
ag_lockdown_show(ag_buffer_t *out, json_t *answer)
{
    /* With one in force, the top level has said it all. */
    if (json_array_size(json_object_get(answer, "lockdowns")) < 2) {
        (void) json_object_del(answer, "lockdowns");
    }

    ag_show_members(out, answer);
}


static const ag_option_t ag_lockdown_options[] = {
    AG_ADMIN_OPTIONS,
    ag_admin_option("ttl", "TIME", "how long it holds (default: 1h)"),
    ag_admin_option("host", "NAME", "for this host alone"),
    { .name = "selector",
      .argument = "SELECTOR",
      .repeats = true,
      .help = "whom it stops, such as class=signed; may repeat" },
};

static const ag_verb_t ag_lockdown_verbs[] = {
    { "show", .path = "lockdown", .show = ag_lockdown_show },
    { "read_only", NULL, "PUT", "lockdown", .as = "mode",
      .options = "ttl host selector", .show = ag_lockdown_show },
    { "closed", NULL, "PUT", "lockdown", .as = "mode",
      .options = "ttl host selector", .show = ag_lockdown_show },
    { "off", NULL, "PUT", "lockdown", .as = "mode", .options = "host",
      .show = ag_lockdown_show },
    { .name = NULL },
};

const ag_command_t ag_lockdown_command = {
    .name = "lockdown",
    .summary = "show, set or lift the lockdown",
    .description = "\"read_only\" stops the writes of automated clients, and "
                   "\"closed\" all\n"
                   "their requests.",
    .operands = "[show | read_only | closed | off]",
    .max_operands = 1,
    AG_ADMIN_TABLES(lockdown),
};


static const ag_option_t ag_block_options[] = {
    AG_ADMIN_OPTIONS,
    ag_admin_option("agent", "NAME", "add: this agent"),
    ag_admin_option("address", "ADDRESS", "add: this address or prefix"),
    ag_admin_option("account", "NAME", "add: this account"),
    ag_admin_option("session", "FILE",
                    "add: the session in this file, or - for stdin"),
    ag_admin_option("ttl", "TIME", "add: for how long"),
};

static const ag_verb_t ag_block_verbs[] = {
    { "list", .path = "blocks",
      .columns = "id kind value expires change.by change.reason" },
    { "add", NULL, "POST", "blocks",
      .options = "agent address account session ttl" },
    { "lift", "ID", "DELETE", .path = "blocks/" },
    { .name = NULL },
};

const ag_command_t ag_block_command = {
    .name = "block",
    .summary = "list, add or lift blocks",
    .description =
        "\"add\" blocks one agent, address, account or session for a time.",
    .operands = "[list | add | lift ID]",
    .max_operands = 2,
    AG_ADMIN_TABLES(block),
};


static const ag_option_t ag_outcomes_options[] = {
    AG_ADMIN_OPTIONS,
    ag_admin_option("key", "KEY",
                    "list: only this Idempotency-Key, in any state"),
    ag_admin_option("server", "NAME", "list: the key's server (default: any)"),
    ag_admin_option("account", "NAME", "list: the key's account"),
    ag_admin_option("sandbox", "NAME", "list: the key's sandbox"),
    ag_admin_option("status", "NUMBER", "complete: the response's status"),
    ag_admin_option("body", "FILE", "complete: its body, or - for stdin"),
    ag_admin_option("content-type", "TYPE", "complete: its Content-Type"),
    ag_admin_option("location", "URL", "complete: its Location"),
};

static const ag_verb_t ag_outcomes_verbs[] = {
    { "list", .path = "outcomes", .options = "key server account sandbox",
      .search = "outcomes/search",
      .columns =
          "id state status since server account method path request_id" },
    { "show", "ID", .path = "outcomes/" },
    { "release", "ID", "POST", "outcomes/", .as = "decision" },
    { "complete", "ID", "POST", "outcomes/", .as = "decision",
      .options = "status body content-type location" },
    { .name = NULL },
};

const ag_command_t ag_outcomes_command = {
    .name = "outcomes",
    .summary = "list and settle unknown outcomes",
    .description =
        "\"release\" is for a write that has not run: its retry is forwarded.\n"
        "\"complete\" is for one that has: its retry gets the given response.",
    .operands = "[list | show ID | release ID | complete ID]",
    .max_operands = 2,
    AG_ADMIN_TABLES(outcomes),
};


static const ag_option_t ag_sandboxes_options[] = {
    AG_ADMIN_OPTIONS,
    ag_admin_option("state", "STATE", "list: live (default), or deleted"),
};

static const ag_verb_t ag_sandboxes_verbs[] = {
    { "list", .path = "sandboxes", .options = "state",
      .columns = "name current parent agent account used expires" },
    { "show", "NAME", .path = "sandboxes/" },
    { "fork", "NAME", "POST", "sandboxes/", .suffix = "/fork" },
    { "delete", "NAME", "DELETE", .path = "sandboxes/" },
    { .name = NULL },
};

const ag_command_t ag_sandboxes_command = {
    .name = "sandboxes",
    .summary = "list, fork or delete sandboxes",
    .description = "After a fork the owner works on the copy, and the parent "
                   "stays as it is.",
    .operands = "[list | show NAME | fork NAME | delete NAME]",
    .max_operands = 2,
    AG_ADMIN_TABLES(sandboxes),
};


static bool
ag_status_is_bad(const json_t *state)
{
    static const ag_str_t bad[] = { ag_string("down"),
                                    ag_string("secret_mismatch"),
                                    ag_string("losing"), ag_string("missing"),
                                    ag_string("stale") };

    return ag_str_case_among(
        ag_str(json_string_value(state), json_string_length(state)), bad,
        ag_countof(bad));
}


static bool
ag_status_is_finding(const json_t *status)
{
    bool     bad = false;
    size_t   i;
    json_t  *list;
    ag_str_t names =
        ag_literal("redis.state redis.records log.state realip.state");

    while (names.len) {
        bad |= ag_status_is_bad(ag_show_find(status, ag_str_cut(&names, ' ')));
    }

    json_array_foreach(json_object_get(status, "lists"), i, list)
    {
        bad |= ag_status_is_bad(json_object_get(list, "state"));
    }

    return bad;
}


static void
ag_status_show(ag_buffer_t *out, json_t *status)
{
    json_t *facts = ag_command_need(json_copy(status));
    json_t *lists = json_object_get(status, "lists");

    (void) json_object_del(facts, "lists");
    ag_show_members(out, facts);
    json_decref(facts);

    if (json_array_size(lists)) {
        ag_buffer_add_byte(out, '\n');
        ag_show_table(out, lists, "state age failures url");
    }
}


static const ag_option_t ag_status_options[] = { AG_CLIENT_OPTIONS };

static const ag_verb_t ag_status_verbs[] = {
    { "show", .path = "status", .show = ag_status_show,
      .is_finding = ag_status_is_finding },
    { .name = NULL },
};

const ag_command_t ag_status_command = {
    .name = "status",
    .summary = "show the health of the machine that answers",
    .description = "The exit status is 1 if Redis cannot be used, the log is "
                   "losing records,\n"
                   "realip is missing, or a list is stale or missing.",
    .operands = "",
    AG_ADMIN_TABLES(status),
};
