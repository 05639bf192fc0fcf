#include "core/reason.h"


#define AG_REASON_ROW(name, code, status)                                      \
    { ag_string(code), AG_SIGNATURE_##status },

static const struct {
    ag_str_t              code;
    ag_signature_status_t status;
} ag_reasons[] = { AG_REASONS(AG_REASON_ROW) };


ag_str_t
ag_reason_code(ag_reason_t reason)
{
    return ag_reasons[reason].code;
}


ag_signature_status_t
ag_reason_signature_status(ag_reason_t reason)
{
    return ag_reasons[reason].status;
}
