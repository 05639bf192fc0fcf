/* Short values: headers, a query, times, and what Redis says of itself. */

#include "fuzz.h"

#include "cli/log/moment.h"
#include "core/accept.h"
#include "core/ascii.h"
#include "core/digest.h"
#include "core/idempotency_key.h"
#include "core/query_param.h"
#include "core/redis_info.h"
#include "core/sf_write.h"
#include "core/timestamp.h"


static void
check_idempotency_key(ag_str_t text)
{
    ag_buffer_t          quoted = fuzz_buffer();
    ag_idempotency_key_t key, again;

    if (!ag_idempotency_key_parse(text, &key)) {
        return;
    }

    text = ag_str(key.data, key.len);
    assert(text.len && ag_ascii_all(text, AG_ASCII_PRINTABLE));

    ag_sf_write_string(&quoted, text);
    assert(ag_idempotency_key_parse(ag_buffer_text(&quoted), &again));
    assert(ag_str_equal(text, ag_str(again.data, again.len)));
}


static void
check_query_param(ag_str_t query)
{
    ag_buffer_t value = fuzz_buffer(), again = fuzz_buffer(),
                plain = fuzz_buffer();

    if (ag_query_param_write(&value, query, ag_literal("a")) != AG_REASON_NONE)
    {
        return;
    }

    assert(ag_ascii_all(ag_buffer_text(&value), AG_ASCII_PRINTABLE));

    ag_buffer_add(&plain, ag_literal("a="));
    ag_buffer_add(&plain, ag_buffer_text(&value));
    (void) ag_query_param_write(&again, ag_buffer_text(&plain),
                                ag_literal("a"));
    assert(ag_str_equal(ag_buffer_text(&value), ag_buffer_text(&again)));
}


static void
check_time(ag_str_t text)
{
    char    moment[AG_LOG_TIME_LEN + 1];
    int64_t seconds;

    (void) ag_timestamp_parse(text, &seconds);

    if (ag_moment_parse(fuzz_cstr(text), 1800000000, text.len % 2, moment)) {
        assert(strlen(moment) == AG_LOG_TIME_LEN);
        assert(ag_timestamp_parse(ag_cstr(moment), &seconds));
    }
}


void
fuzz_one(ag_str_t input)
{
    ag_digest_t *digest = ag_digest_start(input);

    ag_digest_update(digest, ag_literal("body"));
    assert(ag_digest_finish(digest) != AG_DIGEST_ERROR);

    (void) ag_accept_prefers_html(input);
    (void) ag_accept_allows_gzip(input);

    check_idempotency_key(input);
    check_query_param(input);
    check_time(input);

    (void) unit_copy(ag_redis_info_parse(input).eviction);
}
