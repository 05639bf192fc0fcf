/*
 * Three stages.  Reading keeps each intent until its outcome has come, since
 * either may be the one that matches.  A sort by request brings the two
 * together wherever they stood, and a sort by time puts the pairs in order.
 */

#include "cli/log/timeline.h"
#include "cli/log/sorter.h"
#include "cli/log/waiting.h"

#include <endian.h>
#include <sodium.h>
#include <stdlib.h>


#define AG_TIMELINE_SORT_MEMORY ((size_t) 12 << 20)

/* What the sorters hold: this, the first record's text, and the second's. */
typedef struct {
    ag_log_place_t places[2];
    size_t         lens[2];
} ag_timeline_item_t;

/* Both records of a request have the same bytes up to "is_outcome". */
typedef struct {
    uint8_t start[AG_LOG_TIME_LEN];
    uint8_t id[crypto_generichash_BYTES_MIN];
    uint8_t is_outcome;
    uint8_t line[crypto_generichash_BYTES_MIN];
    uint8_t order[sizeof(uint64_t)];
} ag_timeline_request_key_t;

/* Within a millisecond, a chain tells the order. */
typedef struct {
    uint8_t  start[AG_LOG_TIME_LEN];
    uint8_t  written[AG_LOG_TIME_LEN];
    uint8_t  series[AG_LOG_SERIES_LEN];
    uint64_t number;
    uint64_t seq;
} ag_timeline_time_key_t;

typedef union {
    ag_sorter_key_t           sorter;
    ag_timeline_request_key_t request;
    ag_timeline_time_key_t    time;
} ag_timeline_key_t;

typedef struct {
    ag_log_reader_t       *reader;
    const ag_log_filter_t *filter;
    ag_log_waiting_t       waiting;
    ag_sorter_t            by_request;
    ag_sorter_t            by_time;

    ag_timeline_key_t previous; /* in the order by request */
    ag_buffer_t       intent;   /* that record, if it is an intent */
    ag_log_place_t    intent_place;

    ag_log_visit_pt visit;
    void           *data;
} ag_timeline_t;

_Static_assert(sizeof(ag_timeline_key_t) == sizeof(ag_sorter_key_t),
               "the sorter compares whole keys");


static bool
ag_timeline_keep(ag_timeline_t *t, const ag_log_record_t *record,
                 ag_error_t *error)
{
    uint64_t                   order = htobe64(record->place.order);
    ag_timeline_key_t          key = { 0 };
    ag_timeline_request_key_t *k = &key.request;
    const ag_str_t             id = record->fields[AG_FIELD_ID];
    const ag_str_t parts[] = { ag_str(&record->place, sizeof(record->place)),
                               record->text };

    memcpy(k->start, record->fields[AG_FIELD_START].data, sizeof(k->start));
    crypto_generichash(k->id, sizeof(k->id), id.data, id.len, NULL, 0);
    k->is_outcome = (record->kind == AG_LOG_OUTCOME);
    crypto_generichash(k->line, sizeof(k->line), record->text.data,
                       record->text.len, NULL, 0);
    memcpy(k->order, &order, sizeof(order));

    return ag_sorter_add(&t->by_request, &key.sorter, parts, ag_countof(parts),
                         error);
}


/* Keeps a line that matches, or whose partner does. */
static bool
ag_timeline_read_line(ag_timeline_t *t, ag_str_t text, ag_error_t *error)
{
    bool                  parsed, matches, good = true;
    ag_log_kind_t         kind = ag_log_peek_kind(text);
    ag_log_record_t       record, other;
    ag_log_intent_t      *intent = NULL;
    const ag_log_place_t *place = &t->reader->input.place;

    parsed = ag_log_filter_may_match(t->filter, text);

    if (parsed) {
        if (!ag_log_reader_parse(t->reader, text, place, &record)) {
            return true;
        }

        text = record.text;
        kind = record.kind;
    }

    matches = parsed && ag_log_filter_match(t->filter, &record);

    if (kind == AG_LOG_INTENT) {
        ag_log_waiting_add(&t->waiting, text, place, matches);

    } else if (kind == AG_LOG_OUTCOME) {
        intent = ag_log_waiting_take(&t->waiting, text);
    }

    if (intent && intent->matches && !matches) {
        matches =
            (parsed || ag_log_reader_parse(t->reader, text, place, &record))
            && record.kind == AG_LOG_OUTCOME;

    } else if (intent && !intent->matches && matches
               && ag_log_reader_parse(t->reader, intent->text, &intent->place,
                                      &other)
               && other.kind == AG_LOG_INTENT)
    {
        good = ag_timeline_keep(t, &other, error);
    }

    free(intent);

    return good && (!matches || ag_timeline_keep(t, &record, error));
}


/* Hands on the intent that is held, if any, with this outcome, if any. */
static bool
ag_timeline_pair(ag_timeline_t *t, ag_str_t outcome,
                 const ag_log_place_t *place, ag_error_t *error)
{
    ag_str_t           intent = ag_buffer_text(&t->intent), first;
    ag_log_line_t      line;
    ag_timeline_key_t  key = { 0 };
    ag_timeline_item_t item = { { t->intent_place, *place },
                                { intent.len, outcome.len } };
    const ag_str_t parts[] = { ag_str(&item, sizeof(item)), intent, outcome };

    t->intent.len = 0;
    first = intent.len ? intent : outcome;

    if (!ag_log_line_parse(first, &line)) {
        return true;
    }

    memcpy(key.time.start, t->previous.request.start, AG_LOG_TIME_LEN);
    memcpy(key.time.written, first.data + strlen(AG_LOG_LINE_START),
           AG_LOG_TIME_LEN);
    memcpy(key.time.series, line.link.series, AG_LOG_SERIES_LEN);
    key.time.number = htobe64(line.link.number);
    key.time.seq = htobe64(line.link.seq);

    return ag_sorter_add(&t->by_time, &key.sorter, parts, ag_countof(parts),
                         error);
}


static bool
ag_timeline_release_intent(ag_timeline_t *t, ag_error_t *error)
{
    return ag_timeline_pair(t, ag_literal(""), &t->intent_place, error);
}


static bool
ag_timeline_join(void *data, const ag_sorter_key_t *sorted, ag_str_t bytes,
                 ag_error_t *error)
{
    ag_timeline_t          *t = data;
    const ag_log_place_t   *place = (const void *) bytes.data;
    const ag_str_t          text = ag_str_skip(bytes, sizeof(*place));
    const ag_timeline_key_t key = { *sorted };

    /* The very same line, as from a file and its compressed copy. */
    if (memcmp(&key.sorter, &t->previous.sorter,
               offsetof(ag_timeline_request_key_t, order))
        == 0)
    {
        return true;
    }

    if ((!key.request.is_outcome
         || memcmp(&key.sorter, &t->previous.sorter,
                   offsetof(ag_timeline_request_key_t, is_outcome))
                != 0)
        && !ag_timeline_release_intent(t, error))
    {
        return false;
    }

    t->previous = key;

    if (key.request.is_outcome) {
        return ag_timeline_pair(t, text, place, error);
    }

    ag_buffer_add(&t->intent, text);
    t->intent_place = *place;

    return true;
}


static bool
ag_timeline_visit(void *data, const ag_sorter_key_t *key, ag_str_t bytes,
                  ag_error_t *error)
{
    size_t                    i;
    ag_timeline_t            *t = data;
    ag_log_record_t           records[2];
    const ag_log_record_t    *has[2];
    const ag_timeline_item_t *item = (const void *) bytes.data;

    (void) key;
    (void) error;

    bytes = ag_str_skip(bytes, sizeof(*item));

    for (i = 0; i < 2; i++) {
        records[i].place = item->places[i];
        has[i] =
            ag_log_record_parse(ag_str(bytes.data, item->lens[i]), &records[i])
                ? &records[i]
                : NULL;
        bytes = ag_str_skip(bytes, item->lens[i]);
    }

    t->visit(t->data,
             &(ag_log_request_t){ has[0], has[1], has[0] ? has[0] : has[1],
                                  has[1] ? has[1] : has[0] });

    return true;
}


bool
ag_log_timeline_walk(ag_log_reader_t *reader, const ag_log_filter_t *filter,
                     ag_log_visit_pt visit, void *data, ag_error_t *error)
{
    bool          good = true;
    ag_str_t      text;
    ag_timeline_t t = {
        .reader = reader,
        .filter = filter,
        .by_request.memory = AG_TIMELINE_SORT_MEMORY,
        .by_time.memory = AG_TIMELINE_SORT_MEMORY,
        .intent = ag_buffer_create(reader->call->pool, AG_LOG_MAX_LINE + 1),
        .visit = visit,
        .data = data,
    };

    while (good && ag_log_reader_next(reader, &text)) {
        good = ag_timeline_read_line(&t, text, error);
    }

    ag_progress_hide(&reader->input.progress);
    ag_log_waiting_free(&t.waiting);

    good = good && ag_sorter_drain(&t.by_request, ag_timeline_join, &t, error)
           && ag_timeline_release_intent(&t, error);
    ag_sorter_free(&t.by_request);

    good = good && ag_sorter_drain(&t.by_time, ag_timeline_visit, &t, error);
    ag_sorter_free(&t.by_time);

    return good;
}
