#include "cli/log/waiting.h"

#include <search.h>
#include <stdlib.h>


#define AG_LOG_WAITING_MEMORY ((size_t) 16 << 20)


static int
ag_log_intent_compare(const void *one, const void *other)
{
    const ag_log_intent_t *a = one, *b = other;

    return a->id.len == b->id.len  ? memcmp(a->id.data, b->id.data, a->id.len)
           : a->id.len < b->id.len ? -1
                                   : 1;
}


static void
ag_log_waiting_remove(ag_log_waiting_t *waiting, ag_log_intent_t *intent)
{
    (void) tdelete(intent, &waiting->tree, ag_log_intent_compare);
    TAILQ_REMOVE(&waiting->queue, intent, queue);

    waiting->size -= sizeof(*intent) + intent->text.len;
}


void
ag_log_waiting_add(ag_log_waiting_t *waiting, ag_str_t text,
                   const ag_log_place_t *place, bool matches)
{
    ag_log_intent_t *intent, *oldest, **node;

    if (waiting->tree == NULL) {
        TAILQ_INIT(&waiting->queue);
    }

    intent = ag_command_need(malloc(sizeof(*intent) + text.len));
    text.data = memcpy(intent + 1, text.data, text.len);

    *intent = (ag_log_intent_t){ .id = ag_log_peek_id(text),
                                 .text = text,
                                 .place = *place,
                                 .matches = matches };

    node =
        ag_command_need(tsearch(intent, &waiting->tree, ag_log_intent_compare));

    if (*node != intent) {
        free(intent);
        return;
    }

    TAILQ_INSERT_TAIL(&waiting->queue, intent, queue);
    waiting->size += sizeof(*intent) + text.len;

    for (intent = TAILQ_FIRST(&waiting->queue);
         waiting->size > AG_LOG_WAITING_MEMORY;)
    {
        oldest = intent;
        intent = TAILQ_NEXT(oldest, queue);

        ag_log_waiting_remove(waiting, oldest);
        free(oldest);
    }
}


ag_log_intent_t *
ag_log_waiting_take(ag_log_waiting_t *waiting, ag_str_t outcome)
{
    ag_log_intent_t key, *intent, **node;

    if (waiting->tree == NULL) {
        return NULL;
    }

    key.id = ag_log_peek_id(outcome);
    node = tfind(&key, &waiting->tree, ag_log_intent_compare);

    if (node == NULL) {
        return NULL;
    }

    intent = *node;
    ag_log_waiting_remove(waiting, intent);

    return intent;
}


void
ag_log_waiting_free(ag_log_waiting_t *waiting)
{
    tdestroy(waiting->tree, free);

    *waiting = (ag_log_waiting_t){ 0 };
}
