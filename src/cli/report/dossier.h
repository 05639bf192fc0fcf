/* What one party did, as far as that may be disclosed, in bounded memory. */

#ifndef AG_REPORT_DOSSIER_H
#define AG_REPORT_DOSSIER_H

#include "cli/report/signature.h"


/* Of reads, and of writes, so that a crawl cannot crowd the orders out. */
#define AG_DOSSIER_MAX_LISTED 500

typedef struct {
    bool               proven;
    ag_arguments_t     public_prefixes;
    ag_report_opener_t opener;
    ag_buffer_t        scratch;

    /*
     * "host", "ip", "first" and "last"; and of a proven party
     * "name", "operator", "signer", "domain" and "contact", as far as known.
     */
    json_t *facts;
    json_t *listed;   /* an array of requests */
    json_t *withheld; /* of their signatures: how many, for each reason */

    size_t requests;
    size_t writes;
    size_t forwarded;
    size_t refused;
    size_t unfinished; /* an intent and no outcome */
    size_t signatures; /* that are shown */
} ag_dossier_t;


/* The members before "facts" are the caller's to set. */
void ag_dossier_open(ag_dossier_t *dossier);
void ag_dossier_free(ag_dossier_t *dossier);

/* In the order of time. */
void ag_dossier_add(ag_dossier_t *dossier, const ag_log_request_t *request);

/* The bot's name, or else its signer, or else the address. */
const char *ag_dossier_party(const ag_dossier_t *dossier);

#endif /* AG_REPORT_DOSSIER_H */
