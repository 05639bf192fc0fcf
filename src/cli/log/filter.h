/* The options that choose requests, and the secrets that some of them need. */

#ifndef AG_LOG_FILTER_H
#define AG_LOG_FILTER_H

#include "cli/log/record.h"
#include "core/address.h"
#include "core/secret.h"


/*
 * A command's options begin with these; its own go on from AG_FILTER_OPTIONS.
 */
enum {
    AG_FILTER_SECRET = 0,
    AG_FILTER_ID,
    AG_FILTER_IP,
    AG_FILTER_ACCOUNT,
    AG_FILTER_SESSION,
    AG_FILTER_BOT,
    AG_FILTER_IDEMPOTENCY_KEY,
    AG_FILTER_SINCE,
    AG_FILTER_UNTIL,
    AG_FILTER_OPTIONS
};

/* clang-format off */
#define AG_FILTER_OPTION_LIST                                                  \
    { "secret", "FILE", "the fleet's secret; again for an older one",          \
      false, true },                                                           \
    { "id", "ID", "one request, or one approval", false, false },              \
    { "ip", "ADDRESS", "a client's address, or a CIDR range", false, false },  \
    { "account", "VALUE", "an account, or its fp: form", false, false },       \
    { "session", "VALUE", "a session, or its fp: form", false, false },        \
    { "bot", "NAME", "a bot's name, proven or claimed", false, false },        \
    { "idempotency-key", "KEY", "a key, or its fp: form", false, false },      \
    { "since", "TIME", "an ISO date or time (UTC), or an age such as 2h",      \
      false, false },                                                          \
    { "until", "TIME", "the same; a date includes its day", false, false }
/* clang-format on */

/* The ways in which the log may spell a value; none if it is not asked for. */
typedef struct {
    ag_str_t *items;
    size_t    count;
} ag_log_spellings_t;

typedef struct {
    ag_secret_t *secrets;
    size_t       nsecrets;

    ag_log_spellings_t id;
    ag_log_spellings_t account;
    ag_log_spellings_t session;
    ag_log_spellings_t idempotency_key;

    ag_str_t   bot;
    bool       has_range;
    ag_range_t range;
    char       since[AG_LOG_TIME_LEN + 1]; /* of a request's start, or empty */
    char       until[AG_LOG_TIME_LEN + 1];
} ag_log_filter_t;


bool ag_log_filter_read(ag_log_filter_t *filter, const ag_call_t *call,
                        ag_error_t *error);

/* A quick look at a line that is not parsed.  False only if it cannot match. */
bool ag_log_filter_may_match(const ag_log_filter_t *filter, ag_str_t text);

bool ag_log_filter_match(const ag_log_filter_t *filter,
                         const ag_log_record_t *record);

/*
 * Decrypts AG_FIELD_SEALED_BODY or AG_FIELD_SEALED_SIGNATURE into the buffer,
 * in place of what that held.  False if none of the secrets opens it.
 */
bool ag_log_filter_unseal(const ag_log_filter_t *filter,
                          const ag_log_record_t *record, ag_log_field_t field,
                          ag_buffer_t *plain);

#endif /* AG_LOG_FILTER_H */
