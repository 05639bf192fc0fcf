/* Who is asking, and for what: all that a selector can look at. */

#ifndef AG_SUBJECT_H
#define AG_SUBJECT_H

#include "core/address.h"
#include "core/catalog.h"
#include "core/target.h"
#include "core/web_bot_auth.h"


typedef enum {
    AG_CLASS_BROWSER = 0,
    AG_CLASS_ANONYMOUS,
    AG_CLASS_SPOOFED,
    AG_CLASS_VERIFIED,
    AG_CLASS_UNLISTED,
    AG_CLASS_SIGNED,
    AG_CLASS_COUNT
} ag_class_t;

/* How other servers may read the path; worked out once, for all the rules. */
typedef struct {
    ag_pool_t pool;
    bool      known; /* begins as false */
    bool      plain;
    bool      unreadable; /* too long, or there was no memory */
    size_t    count;
    ag_str_t *others;
} ag_readings_t;

/* The bot, operator and purpose are claims unless the class proves them. */
typedef struct {
    ag_class_t      class_id;
    ag_purpose_t    purpose;
    const ag_bot_t *bot;
    const ag_bot_t *operator_id;
    ag_address_t    address;

    const ag_wba_signature_t *signature; /* the valid one, if any */

    ag_str_t pass; /* what sets its valid pass apart; empty without one */

    bool unchecked;  /* anonymous only because its proof could not be tried */
    bool covers_all; /* for asking what a fuller signature would change */

    /* As the client sent them, whatever nginx has done since. */
    bool     write;
    ag_str_t method;
    ag_str_t target; /* path and query */
    ag_str_t path;   /* decoded and normalised */

    ag_readings_t *readings;

    /* Evaluates what an "if=" was compiled to. */
    bool (*holds)(void *data, void *condition);
    void *data;
} ag_subject_t;


extern const ag_str_t ag_class_names[AG_CLASS_COUNT];


static inline bool
ag_subject_is_proven(const ag_subject_t *subject)
{
    return subject->class_id == AG_CLASS_SIGNED
           || subject->class_id == AG_CLASS_VERIFIED;
}


/* Sets the bot, which may be NULL, with its operator and purpose. */
void ag_subject_name(ag_subject_t *subject, const ag_bot_t *bot);

const ag_readings_t *ag_subject_readings(const ag_subject_t *subject);

/* Whether a method may change state: any that is not known to be safe. */
bool ag_method_is_write(ag_str_t method);

#endif /* AG_SUBJECT_H */
