#include "core/reason.h"


#define AG_REASON_CODE(name, code, status)   ag_string(code),
#define AG_REASON_STATUS(name, code, status) AG_SIGNATURE_##status,

const ag_str_t ag_reason_codes[AG_REASON_COUNT] = { AG_REASONS(
    AG_REASON_CODE) };

static const ag_signature_status_t ag_reason_statuses[AG_REASON_COUNT] = {
    AG_REASONS(AG_REASON_STATUS)
};


ag_str_t
ag_reason_code(ag_reason_t reason)
{
    return ag_reason_codes[reason];
}


ag_signature_status_t
ag_reason_signature_status(ag_reason_t reason)
{
    return ag_reason_statuses[reason];
}
