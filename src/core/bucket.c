#include "core/bucket.h"
#include "core/ascii.h"
#include "core/clock.h"


#define AG_RATE_MAX_COUNT  1000000000
#define AG_RATE_MAX_REFILL (AG_SECOND * 3600 * 24 * 365 * 10)

/* Even, and so no signer's.  The share leaves the other places to nonces. */
#define AG_BUCKET_KEEPER 2
#define AG_BUCKET_SHARE  4


bool
ag_rate_parse(ag_str_t text, int64_t burst, ag_rate_t *rate, ag_error_t *error)
{
    size_t  i;
    int64_t count;

    static const struct {
        ag_str_t name;
        int64_t  seconds;
    } units[] = {
        { ag_string("r/s"), 1 },
        { ag_string("r/m"), 60 },
        { ag_string("r/h"), 3600 },
        { ag_string("r/d"), 86400 },
    };

    count = 0;

    while (text.len && ag_ascii_is(text.data[0], AG_ASCII_DIGIT)
           && count <= AG_RATE_MAX_COUNT)
    {
        count = count * 10 + (text.data[0] - '0');
        text = ag_str_skip(text, 1);
    }

    i = 0;

    while (i < ag_countof(units) && !ag_str_case_equal(text, units[i].name)) {
        i++;
    }

    if (i == ag_countof(units) || count < 1 || count > AG_RATE_MAX_COUNT) {
        return ag_error_set(error, "write the rate as a whole number from 1 to "
                                   "1000000000, then r/s, r/m, r/h or r/d");
    }

    rate->interval = (units[i].seconds * AG_SECOND + count - 1) / count;
    rate->burst = burst;

    if (burst > AG_RATE_MAX_REFILL / rate->interval) {
        return ag_error_set(error,
                            "the burst would take over 10 years to refill; "
                            "lower it, or raise the rate");
    }

    rate->capacity = burst * rate->interval;
    rate->window = (burst * units[i].seconds + count - 1) / count;

    return true;
}


static void
ag_bucket_set(const ag_table_t *table, ag_table_entry_t *entry,
              ag_table_key_t key, int64_t full, int64_t now)
{
    if (entry) {
        entry->expires = full;

    } else {
        (void) ag_table_add(table, &(ag_table_entry_t){ key, full, 0, 0 }, 0,
                            now);
    }
}


bool
ag_bucket_take(const ag_table_t *table, ag_table_key_t key,
               const ag_rate_t *rate, int64_t tokens, int64_t now,
               int64_t *debt)
{
    bool              taken;
    ag_table_entry_t *entry;

    entry = ag_table_find(table, key, now);
    *debt = entry ? entry->expires - now : 0;

    /* The clock was set back, or the burst lowered. */
    if (*debt > rate->capacity) {
        *debt = rate->capacity;
    }

    taken = (*debt + tokens * rate->interval <= rate->capacity);

    if (taken) {
        *debt += tokens * rate->interval;
    }

    ag_bucket_set(table, entry, key, now + *debt, now);

    /* Not at first sight: every key of a flood may empty its bucket at once. */
    if (entry && *debt + tokens * rate->interval > rate->capacity) {
        ag_bucket_keep(table, key, now);
    }

    return taken;
}


void
ag_bucket_give_back(const ag_table_t *table, ag_table_key_t key,
                    const ag_rate_t *rate, int64_t tokens, int64_t now)
{
    ag_table_entry_t *entry;

    entry = ag_table_find(table, key, now);

    if (entry) {
        entry->expires -= tokens * rate->interval;
    }
}


void
ag_bucket_learn(const ag_table_t *table, ag_table_key_t key, int64_t full,
                bool exactly, int64_t now)
{
    ag_table_entry_t *entry;

    entry = ag_table_find(table, key, now);

    if (full > (entry ? entry->expires : now) || (entry && exactly)) {
        ag_bucket_set(table, entry, key, full, now);
    }
}


void
ag_bucket_keep(const ag_table_t *table, ag_table_key_t key, int64_t now)
{
    ag_table_entry_t *entry, kept;

    entry = ag_table_find(table, key, now);

    if (entry == NULL || entry->keeper) {
        return;
    }

    /* Not every slot may be kept, so the entry moves. */

    kept = *entry;
    kept.keeper = AG_BUCKET_KEEPER;
    entry->expires = 0;

    if (ag_table_add(table, &kept, AG_BUCKET_SHARE, now) == NULL) {
        entry->expires = kept.expires;
    }
}
