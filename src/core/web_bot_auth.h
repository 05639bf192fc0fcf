/* A request's Web Bot Auth signatures, checked as far as needs no key. */

#ifndef AG_WEB_BOT_AUTH_H
#define AG_WEB_BOT_AUTH_H

#include "core/key.h"
#include "core/message.h"
#include "core/pool.h"
#include "core/reason.h"


#define AG_WBA_TAG            "web-bot-auth"
#define AG_WBA_MAX_SIGNATURES 16

typedef struct {
    int64_t now; /* all in seconds */
    int64_t max_age;
    int64_t skew;
} ag_wba_clock_t;

typedef struct {
    /*
     * AG_REASON_NONE when only the key remains to be tried.  Otherwise why
     * the signature does not count, and of the rest only "agent" may be set.
     */
    ag_reason_t fault;

    ag_str_t       agent; /* the URL of the covered Signature-Agent member */
    ag_str_t       keyid;
    ag_str_t       nonce;      /* empty without one */
    ag_algorithm_t algorithm;  /* AG_ALGORITHM_NONE when the key is to say */
    int64_t        good_until; /* the last second in which it is accepted */

    ag_str_t base;  /* the signed bytes */
    ag_str_t value; /* the signature itself, decoded */

    bool     covers_digest;
    ag_str_t digest; /* the covered members of Content-Digest */

    /* For ag_wba_covers(). */
    unsigned  derived;
    ag_str_t *fields;
    size_t    nfields;
} ag_wba_signature_t;

typedef struct {
    ag_wba_signature_t *items;
    size_t              count;
} ag_wba_signatures_t;


/*
 * Reads the signatures tagged "web-bot-auth", each on its own; others are
 * no concern of ours.  A fault of the fields as a whole gives one item.
 * False only when there is no memory.  The results point into the pool and
 * into the message's text.
 *
 * AG_REASON_SIGNATURE_TOO_LARGE is for what passes AG_WBA_MAX_SIGNATURES,
 * AG_COMPONENTS_MAX, AG_SIGNATURE_BASE_MAX, AG_KEY_MAX_SIZE,
 * AG_SIGNATURE_AGENTS_MAX, AG_READER_MAX_ITEMS or AG_READER_ALLOWANCE.
 */
bool ag_wba_read(const ag_pool_t *pool, const ag_message_t *message,
                 const ag_wba_clock_t *clock, ag_wba_signatures_t *signatures);

/*
 * Whether a faultless signature covers a component, named in lower case, or
 * has a "nonce".  @target-uri covers its parts.  One member does not cover
 * its field, other than Signature-Agent and Content-Digest.
 */
bool ag_wba_covers(const ag_wba_signature_t *signature, ag_str_t component);

#endif /* AG_WEB_BOT_AUTH_H */
