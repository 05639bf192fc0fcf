/* Takes out of a path all that may name a customer or a customer's things. */

#ifndef AG_REPORT_PATH_H
#define AG_REPORT_PATH_H

#include "cli/command.h"
#include "core/buffer.h"


/*
 * Writes "*" for each segment, unless it is made of words that any site may
 * have, or lies in one of the public prefixes.  Replaces what the buffer held.
 */
ag_str_t ag_report_mask_path(ag_str_t path, ag_arguments_t public_prefixes,
                             ag_buffer_t *masked);

#endif /* AG_REPORT_PATH_H */
