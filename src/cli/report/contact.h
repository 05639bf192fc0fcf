/* Finds out whom to write to about a proven party. */

#ifndef AG_REPORT_CONTACT_H
#define AG_REPORT_CONTACT_H

#include <jansson.h>
#include <stdbool.h>


typedef struct {
    bool        fetch;
    const char *proxy; /* these two may be NULL */
    const char *ca;
} ag_report_network_t;


/*
 * From a dossier's facts, gives { "uri", "source" }, with "email" if the URI is
 * of a usable address; or NULL.  Appends to "notes" what was tried in vain.
 */
json_t *ag_report_find_contact(const json_t              *facts,
                               const ag_report_network_t *network,
                               json_t                    *notes);

#endif /* AG_REPORT_CONTACT_H */
