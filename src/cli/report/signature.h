/* Decides whether a request's signature may be shown to its signer. */

#ifndef AG_REPORT_SIGNATURE_H
#define AG_REPORT_SIGNATURE_H

#include "cli/log/timeline.h"


typedef struct {
    const ag_log_filter_t *filter; /* for its secrets */
    int64_t     dead_before; /* an earlier "expires" is no longer accepted */
    ag_buffer_t plain;       /* scratch */
} ag_report_opener_t;


/*
 * Adds "signature", as { "base", "value" }, to what is shown of a request,
 * which has its "path".  Or adds "signature_withheld", and gives that reason.
 */
const char *ag_report_add_signature(json_t                 *shown,
                                    const ag_log_request_t *request,
                                    ag_report_opener_t     *opener);

#endif /* AG_REPORT_SIGNATURE_H */
