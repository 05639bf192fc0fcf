/* A line of the log, taken apart. */

#ifndef AG_LOG_RECORD_H
#define AG_LOG_RECORD_H

#include "cli/log/input.h"
#include "cli/log/scan.h"
#include "core/log_line.h"


#define AG_LOG_LINE_START "{\"@timestamp\":\""

/* Of "2027-01-02T12:50:40.341Z".  Such times sort as text. */
#define AG_LOG_TIME_LEN 24

/* The arguments for "%.*s". */
#define ag_log_fmt(text) (int) (text).len, (const char *) (text).data

typedef enum {
    AG_LOG_UNKNOWN = 0,
    AG_LOG_INTENT,
    AG_LOG_OUTCOME,
    AG_LOG_SEAL, /* one that opens a chain, too */
    AG_LOG_CLOSE
} ag_log_kind_t;

/* Those with no comment are members of "agent_guard". */
typedef enum {
    AG_FIELD_TIME,          /* @timestamp */
    AG_FIELD_HOST,          /* host.name */
    AG_FIELD_START,         /* event.start */
    AG_FIELD_IP,            /* client.ip */
    AG_FIELD_PORT,          /* client.port */
    AG_FIELD_ID,            /* http.request.id */
    AG_FIELD_METHOD,        /* http.request.method */
    AG_FIELD_STATUS,        /* http.response.status_code */
    AG_FIELD_DOMAIN,        /* url.domain */
    AG_FIELD_PATH,          /* url.path */
    AG_FIELD_QUERY,         /* url.query */
    AG_FIELD_USER_AGENT,    /* user_agent.original */
    AG_FIELD_USER,          /* user.id */
    AG_FIELD_RULE,          /* rule.id */
    AG_FIELD_ACCOUNT_LABEL, /* labels.account */
    AG_FIELD_ADMIN,         /* agent_guard.admin.user */
    AG_FIELD_ADMIN_CHANGE,  /* and so on */
    AG_FIELD_ADMIN_TARGET,
    AG_FIELD_ADMIN_DECISION, /* or mode */
    AG_FIELD_ADMIN_REASON,
    AG_FIELD_ADMIN_REQUEST, /* request_id */
    AG_FIELD_VERSION,
    AG_FIELD_APPROVAL,
    AG_FIELD_SANDBOX,
    AG_FIELD_CLASS,
    AG_FIELD_REASON,
    AG_FIELD_BOT, /* agent_guard.name */
    AG_FIELD_OPERATOR,
    AG_FIELD_SIGNER,
    AG_FIELD_SIGNER_KEY,
    AG_FIELD_IDEMPOTENCY,
    AG_FIELD_CONTACT,
    AG_FIELD_BOT_DOMAIN, /* agent_guard.domain */
    AG_FIELD_REFUSAL,
    AG_FIELD_DRY_REFUSAL,
    AG_FIELD_DRY_RUN,
    AG_FIELD_RESOLVED_PATH,
    AG_FIELD_FORWARDED,
    AG_FIELD_SESSION,
    AG_FIELD_IDEMPOTENCY_KEY,
    AG_FIELD_UPSTREAM,
    AG_FIELD_SEALED_SIGNATURE,
    AG_FIELD_SEALED_BODY,
    AG_FIELD_KEY,
    AG_FIELD_FILE,
    AG_FIELD_LOST,
    AG_FIELD_OTHERS,
    AG_FIELD_RULES,
    AG_FIELD_COUNT
} ag_log_field_t;

/* All of it is borrowed from the line. */
typedef struct {
    ag_str_t       text;
    ag_log_place_t place;
    ag_log_kind_t  kind;
    ag_log_line_t  line;
    ag_str_t fields[AG_FIELD_COUNT]; /* as ag_scan() gives them, or empty */
} ag_log_record_t;


/* Sets all but the place.  Checks no hash. */
bool ag_log_record_parse(ag_str_t text, ag_log_record_t *record);

/* Why a line is no record. */
const char *ag_log_record_fault(ag_str_t text);

/* The class and the name, in the buffer, in place of what that held. */
ag_str_t ag_log_record_who(const ag_log_record_t *record, ag_buffer_t *text);

/* An array such as AG_FIELD_UPSTREAM, decoded; NULL if it is missing. */
json_t *ag_log_record_array(const ag_log_record_t *record,
                            ag_log_field_t         field);

/*
 * These look into a line without parsing it.  A client's text cannot pass for a
 * key such as "\"start\":\"", since its own quotes are escaped.
 */

/* All after the first such key; empty if there is none. */
ag_str_t ag_log_after(ag_str_t text, ag_str_t key);

/* The same, up to the next quote. */
ag_str_t ag_log_peek(ag_str_t text, ag_str_t key);

ag_str_t      ag_log_peek_id(ag_str_t text);
ag_log_kind_t ag_log_peek_kind(ag_str_t text);

/* The length of a torn line that another was written straight after, or 0. */
size_t ag_log_peek_fragment(ag_str_t text);

#endif /* AG_LOG_RECORD_H */
