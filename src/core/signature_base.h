/* The bytes that a request's signature signs (RFC 9421 section 2.5). */

#ifndef AG_SIGNATURE_BASE_H
#define AG_SIGNATURE_BASE_H

#include "core/component.h"
#include "core/message_reader.h"


#define AG_SIGNATURE_BASE_MAX ((size_t) 32 * 1024)


/*
 * "input" is a member of Signature-Input, and "components" were read from it
 * without a fault.  Returns AG_REASON_NONE, _COMPONENT_MISSING,
 * _COMPONENT_INVALID or _SIGNATURE_TOO_LARGE.
 */
ag_reason_t ag_signature_base(ag_reader_t *reader, const ag_sf_item_t *input,
                              const ag_components_t *components,
                              ag_str_t              *base);

#endif /* AG_SIGNATURE_BASE_H */
