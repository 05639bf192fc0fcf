/* The three documents of a report. */

#ifndef AG_REPORT_LETTER_H
#define AG_REPORT_LETTER_H

#include "cli/report/dossier.h"


typedef struct {
    const ag_dossier_t *dossier;
    const char         *from; /* a mailbox, as is "to" unless it is empty */
    const char         *to;
    const char         *organization;
    const char         *note; /* may be empty */

    char     id[sizeof("01234567-0123-4123-8123-0123456789ab")];
    ag_str_t evidence; /* the text of evidence.json, once it is made */
    ag_str_t xarf;     /* and of xarf.json */
} ag_letter_t;


/* Each needs the one before it. */
ag_str_t ag_letter_evidence(const ag_letter_t *letter, const ag_pool_t *pool);
ag_str_t ag_letter_xarf(const ag_letter_t *letter, const ag_pool_t *pool);
ag_str_t ag_letter_mail(const ag_letter_t *letter, const ag_pool_t *pool);

/* A version 4 UUID. */
void ag_letter_make_id(ag_letter_t *letter);

/* How many signatures the evidence has, and why not the others: whole lines. */
void ag_letter_tell_signatures(const ag_dossier_t *dossier, ag_buffer_t *out);

#endif /* AG_REPORT_LETTER_H */
