#include "core/history.h"


#define AG_HISTORY_HALF_LIFE   3600
#define AG_HISTORY_MAX_SETBACK 60


const ag_history_window_t ag_history_windows[AG_HISTORY_WINDOWS] = {
    { "5m", 5, 60, 0 },
    { "1h", 60, 60, 60 },
    { "24h", 1800, 48, 120 },
};


void
ag_history_name(ag_history_name_t *name, const ag_str_t *parts, size_t count)
{
    size_t   i, room, len = 0;
    ag_str_t part;

    for (i = 0; i < count && len < AG_HISTORY_NAME_SIZE; i++) {
        if (i) {
            name->data[len++] = '\t';
        }

        room = AG_HISTORY_NAME_SIZE - len;
        part = ag_str_skip(parts[i],
                           parts[i].len > room ? parts[i].len - room : 0);

        if (part.len) {
            memcpy(name->data + len, part.data, part.len);
            len += part.len;
        }
    }

    name->len = (uint8_t) len;
}


/* Names come from the configuration, so no client can aim at a collision. */
uint32_t
ag_history_hash(const ag_history_name_t *name)
{
    size_t   i;
    uint32_t hash = 0;

    for (i = 0; i < name->len; i++) {
        hash = hash * 31 + name->data[i];
    }

    return hash;
}


static size_t
ag_history_cell(const ag_history_window_t *window, int64_t step)
{
    return window->first_cell + (size_t) step % window->steps;
}


static void
ag_history_clear(ag_history_t *history, const ag_history_window_t *window,
                 int64_t now)
{
    size_t  i, cell;
    int64_t step, first;

    first = ag_history_first_step(window, now);

    for (step = now / window->step;
         step > history->now / window->step && step >= first; step--)
    {
        cell = ag_history_cell(window, step);

        for (i = 0; i < history->capacity; i++) {
            if (history->heads[i].weight) {
                history->rows[i].cells[cell] = 0;
            }
        }
    }
}


static void
ag_history_age(ag_history_t *history)
{
    size_t             i;
    ag_history_head_t *head;

    static const uint32_t none[AG_HISTORY_CELLS];

    for (i = 0; i < history->capacity; i++) {
        head = &history->heads[i];

        if (head->weight
            && memcmp(history->rows[i].cells, none, sizeof(none)) != 0) {
            head->weight -= head->weight / 2;

        } else {
            head->weight = 0;
        }
    }
}


void
ag_history_advance(ag_history_t *history, int64_t now)
{
    size_t i;

    if (now < history->now - AG_HISTORY_MAX_SETBACK) {
        memset(history->heads, 0, sizeof(history->heads));
        history->now = now;
    }

    if (now <= history->now) {
        return;
    }

    for (i = 0; i < AG_HISTORY_WINDOWS; i++) {
        ag_history_clear(history, &ag_history_windows[i], now);
    }

    if (now / AG_HISTORY_HALF_LIFE != history->now / AG_HISTORY_HALF_LIFE) {
        ag_history_age(history);
    }

    history->now = now;
}


static uint64_t
ag_history_worth(const ag_history_head_t *head)
{
    return (uint64_t) (head->weight && !head->minor) << 32 | head->weight;
}


/* The capacity, if the name can have no row. */
static size_t
ag_history_find(ag_history_t *history, const ag_history_name_t *name,
                bool minor)
{
    size_t             i, least = 0;
    uint32_t           hash = ag_history_hash(name);
    ag_history_head_t *heads = history->heads;

    for (i = 0; i < history->capacity; i++) {
        if (heads[i].hash == hash && heads[i].weight
            && ag_str_equal(ag_history_name_text(&history->rows[i].name),
                            ag_history_name_text(name)))
        {
            return i;
        }

        if (ag_history_worth(&heads[i]) < ag_history_worth(&heads[least])) {
            least = i;
        }
    }

    if (history->capacity == 0
        || (minor && heads[least].weight && !heads[least].minor))
    {
        return history->capacity;
    }

    heads[least] = (ag_history_head_t){ .hash = hash, .minor = minor };
    history->rows[least] = (ag_history_row_t){ .name = *name };

    return least;
}


static void
ag_history_raise(uint32_t *sum, uint32_t count)
{
    *sum = (count > UINT32_MAX - *sum) ? UINT32_MAX : *sum + count;
}


void
ag_history_add(ag_history_t *history, const ag_history_name_t *name,
               uint32_t count, bool minor)
{
    size_t                     i, row, cell;
    const ag_history_window_t *window;

    row = count ? ag_history_find(history, name, minor) : history->capacity;

    if (row == history->capacity) {
        return;
    }

    for (i = 0; i < AG_HISTORY_WINDOWS; i++) {
        window = &ag_history_windows[i];
        cell = ag_history_cell(window, history->now / window->step);

        ag_history_raise(&history->rows[row].cells[cell], count);
    }

    ag_history_raise(&history->heads[row].news, count);
    ag_history_raise(&history->heads[row].weight, count);
}


void
ag_history_read(const ag_history_t *history, const ag_history_window_t *window,
                ag_history_visitor_pt visit, void *data)
{
    size_t                  i, step;
    int64_t                 first, count;
    const ag_history_row_t *row;

    first = ag_history_first_step(window, history->now);

    for (i = 0; i < history->capacity; i++) {
        row = &history->rows[i];

        for (step = 0; history->heads[i].weight && step < window->steps; step++)
        {
            count = row->cells[ag_history_cell(window, first + (int64_t) step)];

            if (count) {
                visit(data, ag_history_name_text(&row->name), step, count);
            }
        }
    }
}


void
ag_history_take_news(ag_history_t *history, ag_history_visitor_pt visit,
                     void *data)
{
    size_t   i;
    uint32_t news;

    for (i = 0; i < history->capacity; i++) {
        news = history->heads[i].news;

        if (news) {
            history->heads[i].news = 0;
            visit(data, ag_history_name_text(&history->rows[i].name), 0, news);
        }
    }
}
