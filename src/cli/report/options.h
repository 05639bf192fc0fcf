/* The options of "report", beside the filters. */

#ifndef AG_REPORT_OPTIONS_H
#define AG_REPORT_OPTIONS_H

#include "cli/log/filter.h"


enum {
    AG_REPORT_OUT = AG_FILTER_OPTIONS,
    AG_REPORT_FROM,
    AG_REPORT_ORG,
    AG_REPORT_TO,
    AG_REPORT_NOTE,
    AG_REPORT_PUBLIC,
    AG_REPORT_SKEW,
    AG_REPORT_NO_FETCH,
    AG_REPORT_PROXY,
    AG_REPORT_CA,
    AG_REPORT_OPTIONS
};

extern const ag_option_t ag_report_options[AG_REPORT_OPTIONS];


bool ag_report_check_options(const ag_call_t *call, ag_error_t *error);

/* Once it is checked. */
int64_t ag_report_skew(const ag_call_t *call);

#endif /* AG_REPORT_OPTIONS_H */
