/* Tells apart those who made the chosen requests, so that none is mixed up. */

#ifndef AG_REPORT_PARTIES_H
#define AG_REPORT_PARTIES_H

#include "cli/report/dossier.h"


typedef struct {
    ag_dossier_t dossier; /* of the first of them */
    json_t      *names;   /* the first few, each with its count of requests */
} ag_parties_kind_t;

typedef struct {
    ag_parties_kind_t proven;   /* known by name, or by signer */
    ag_parties_kind_t unproven; /* known by address */
    bool              with_browsers;
    size_t            requests;
} ag_parties_t;


/* Each dossier begins as a copy of the model. */
void ag_parties_open(ag_parties_t *parties, const ag_dossier_t *model);
void ag_parties_free(ag_parties_t *parties);

/* An ag_log_visit_pt. */
void ag_parties_visit(void *data, const ag_log_request_t *request);

/* The one proven party, or with none the one address; otherwise NULL. */
const ag_dossier_t *ag_parties_choose(const ag_parties_t *parties,
                                      ag_buffer_t        *why_not);

#endif /* AG_REPORT_PARTIES_H */
