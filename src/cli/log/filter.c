#include "cli/log/filter.h"
#include "cli/log/moment.h"
#include "core/idempotency_key.h"
#include "core/json_text.h"
#include "core/redact.h"

#include <sodium.h>


static ag_str_t
ag_log_filter_escape(const ag_call_t *call, ag_str_t value)
{
    ag_buffer_t text = ag_buffer_create(call->pool, value.len + 1);

    ag_json_escape(&text, value);

    return ag_buffer_text(&text);
}


static bool
ag_log_filter_is_print(ag_str_t value)
{
    return value.len == AG_REDACT_PRINT_LEN
           && ag_str_starts(value, ag_literal("fp:"));
}


/* The value as it is, if the log may have it so, and under each secret. */
static bool
ag_log_filter_spell(const ag_log_filter_t *filter, const ag_call_t *call,
                    size_t option, ag_log_spellings_t *spellings,
                    ag_error_t *error)
{
    size_t               i;
    ag_str_t             value = ag_cstr(ag_call_option(call, option, ""));
    ag_redactor_t        redactor;
    ag_redact_print_t    print;
    ag_idempotency_key_t key;

    if (value.len == 0) {
        return true;
    }

    spellings->items =
        ag_pool_alloc(call->pool, (filter->nsecrets + 1) * sizeof(ag_str_t));

    if (option == AG_FILTER_ID || option == AG_FILTER_ACCOUNT
        || ag_log_filter_is_print(value))
    {
        spellings->items[spellings->count++] =
            ag_log_filter_escape(call, value);
    }

    if (option == AG_FILTER_ID || ag_log_filter_is_print(value)) {
        return true;
    }

    if (option == AG_FILTER_IDEMPOTENCY_KEY
        && ag_idempotency_key_parse(value, &key))
    {
        value = ag_str(key.data, key.len);
    }

    for (i = 0; i < filter->nsecrets; i++) {
        redactor = ag_redactor_create(&filter->secrets[i]);
        spellings->items[spellings->count++] = ag_log_filter_escape(
            call, ag_redact_print(&redactor, value, &print));
    }

    return spellings->count
           || ag_error_set(error,
                           "the log has only fingerprints for --%s; add "
                           "--secret FILE, or give the fp: form",
                           call->command->options[option].name);
}


static bool
ag_log_filter_read_time(const ag_call_t *call, size_t option, char *moment,
                        ag_error_t *error)
{
    const char *text = ag_call_option(call, option, NULL);

    return text == NULL
           || ag_moment_parse(text, time(NULL), option == AG_FILTER_UNTIL,
                              moment)
           || ag_error_set(error,
                           "--%s \"%s\" is no time; write 2027-01-31, "
                           "2027-01-31T09:30:00+01:00, or an age such as 2h",
                           call->command->options[option].name, text);
}


bool
ag_log_filter_read(ag_log_filter_t *filter, const ag_call_t *call,
                   ag_error_t *error)
{
    size_t                i;
    const ag_arguments_t *secrets = &call->options[AG_FILTER_SECRET];

    /* As from a shell variable that is not set: it must not match all. */
    for (i = 0; i < AG_FILTER_OPTIONS; i++) {
        if (*ag_call_option(call, i, "-") == '\0') {
            return ag_error_set(error, "--%s is empty",
                                call->command->options[i].name);
        }
    }

    *filter = (ag_log_filter_t){
        .secrets =
            ag_pool_alloc(call->pool, secrets->count * sizeof(ag_secret_t)),
        .nsecrets = secrets->count,
        .bot = ag_log_filter_escape(
            call, ag_cstr(ag_call_option(call, AG_FILTER_BOT, ""))),
        .has_range = ag_call_has(call, AG_FILTER_IP),
    };

    for (i = 0; i < secrets->count; i++) {
        if (!ag_secret_read(secrets->items[i], &filter->secrets[i], error)) {
            return false;
        }
    }

    return ag_log_filter_spell(filter, call, AG_FILTER_ID, &filter->id, error)
           && ag_log_filter_spell(filter, call, AG_FILTER_ACCOUNT,
                                  &filter->account, error)
           && ag_log_filter_spell(filter, call, AG_FILTER_SESSION,
                                  &filter->session, error)
           && ag_log_filter_spell(filter, call, AG_FILTER_IDEMPOTENCY_KEY,
                                  &filter->idempotency_key, error)
           && (!filter->has_range
               || ag_range_parse(
                   ag_cstr(ag_call_option(call, AG_FILTER_IP, "")),
                   &filter->range, error))
           && ag_log_filter_read_time(call, AG_FILTER_SINCE, filter->since,
                                      error)
           && ag_log_filter_read_time(call, AG_FILTER_UNTIL, filter->until,
                                      error)
           && (!*filter->until || strcmp(filter->since, filter->until) <= 0
               || ag_error_set(error, "--since is later than --until"));
}


static bool
ag_log_spellings_pass(const ag_log_spellings_t *spellings, ag_str_t text,
                      bool (*test)(ag_str_t text, ag_str_t spelling))
{
    size_t i;

    for (i = 0; i < spellings->count; i++) {
        if (test(text, spellings->items[i])) {
            return true;
        }
    }

    return spellings->count == 0;
}


static bool
ag_log_filter_has_time(const ag_log_filter_t *filter, ag_str_t start)
{
    return start.len == AG_LOG_TIME_LEN
           && memcmp(start.data, filter->since, start.len) >= 0
           && (!*filter->until
               || memcmp(start.data, filter->until, start.len) <= 0);
}


static bool
ag_log_filter_has_address(const ag_log_filter_t *filter, ag_str_t text)
{
    ag_address_t address;

    return ag_address_parse(text, &address)
           && ag_ranges_contain((ag_ranges_t){ &filter->range, 1 }, address);
}


/* The host has a "name" too, and so may a label. */
static bool
ag_log_filter_may_name_bot(const ag_log_filter_t *filter, ag_str_t text)
{
    text = ag_log_after(text, ag_literal("\"agent_guard\":{"));
    text = ag_log_after(text, ag_literal("\"name\":\""));

    return text.len >= filter->bot.len
           && ag_str_case_equal(ag_str(text.data, filter->bot.len),
                                filter->bot);
}


bool
ag_log_filter_may_match(const ag_log_filter_t *filter, ag_str_t text)
{
    return ag_log_spellings_pass(&filter->id, text, ag_str_contains)
           && ag_log_spellings_pass(&filter->session, text, ag_str_contains)
           && ag_log_spellings_pass(&filter->idempotency_key, text,
                                    ag_str_contains)
           && (!(*filter->since || *filter->until)
               || ag_log_filter_has_time(
                   filter, ag_log_peek(text, ag_literal("\"start\":\""))))
           && (!filter->has_range
               || ag_log_filter_has_address(
                   filter,
                   ag_log_peek(text, ag_literal("\"client\":{\"ip\":\""))))
           && ag_log_spellings_pass(&filter->account, text, ag_str_contains)
           && (filter->bot.len == 0
               || ag_log_filter_may_name_bot(filter, text));
}


/*
 * A request's id finds the decision on it too, and an approval's all of them.
 */
static bool
ag_log_filter_has_id(const ag_log_filter_t *filter, const ag_str_t *fields)
{
    size_t i;

    static const ag_log_field_t ids[] = { AG_FIELD_ID, AG_FIELD_APPROVAL,
                                          AG_FIELD_ADMIN_TARGET,
                                          AG_FIELD_ADMIN_REQUEST };

    for (i = 0; i < ag_countof(ids); i++) {
        if (ag_log_spellings_pass(&filter->id, fields[ids[i]], ag_str_equal)) {
            return true;
        }
    }

    return false;
}


bool
ag_log_filter_match(const ag_log_filter_t *filter,
                    const ag_log_record_t *record)
{
    const ag_str_t *fields = record->fields;

    return (record->kind == AG_LOG_INTENT || record->kind == AG_LOG_OUTCOME)
           && ag_log_filter_has_id(filter, fields)
           && ag_log_spellings_pass(&filter->session, fields[AG_FIELD_SESSION],
                                    ag_str_equal)
           && ag_log_spellings_pass(&filter->idempotency_key,
                                    fields[AG_FIELD_IDEMPOTENCY_KEY],
                                    ag_str_equal)
           && (ag_log_spellings_pass(&filter->account, fields[AG_FIELD_USER],
                                     ag_str_equal)
               || ag_log_spellings_pass(&filter->account,
                                        fields[AG_FIELD_ACCOUNT_LABEL],
                                        ag_str_equal))
           && ag_log_filter_has_time(filter, fields[AG_FIELD_START])
           && (!filter->has_range
               || ag_log_filter_has_address(filter, fields[AG_FIELD_IP]))
           && (filter->bot.len == 0
               || ag_str_case_equal(fields[AG_FIELD_BOT], filter->bot));
}


bool
ag_log_filter_unseal(const ag_log_filter_t *filter,
                     const ag_log_record_t *record, ag_log_field_t field,
                     ag_buffer_t *plain)
{
    size_t         i, len;
    uint8_t       *box;
    ag_secret_t    key;
    const ag_str_t text = record->fields[field];

    plain->len = 0;

    /* The box lies behind the room for what it holds. */
    box = ag_buffer_reserve(plain, 2 * text.len) + text.len;

    if (sodium_base642bin(box, text.len, (const char *) text.data, text.len,
                          NULL, &len, NULL, sodium_base64_VARIANT_ORIGINAL)
            != 0
        || len < AG_SEAL_OVERHEAD)
    {
        return false;
    }

    for (i = 0; i < filter->nsecrets; i++) {
        key = ag_secret_derive(&filter->secrets[i],
                               ag_literal(AG_LOG_EVIDENCE_USE));

        if (ag_secret_open(&key, record->fields[AG_FIELD_ID], ag_str(box, len),
                           plain->data))
        {
            plain->len = len - AG_SEAL_OVERHEAD;
            return true;
        }
    }

    return false;
}
