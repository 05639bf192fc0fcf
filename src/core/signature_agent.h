/* The Signature-Agent field, and the member of it that a signature claims. */

#ifndef AG_SIGNATURE_AGENT_H
#define AG_SIGNATURE_AGENT_H

#include "core/component.h"
#include "core/message_reader.h"


#define AG_SIGNATURE_AGENT      "signature-agent"
#define AG_SIGNATURE_AGENTS_MAX 32

typedef struct {
    ag_reason_t         fault; /* AG_REASON_AGENT_MISSING without the field */
    const ag_sf_item_t *first; /* has no key in the forms before dictionaries */
} ag_signature_agents_t;


/* Reads a dictionary, a lone string, or a lone URL that lacks its quotes. */
ag_signature_agents_t ag_signature_agents_read(ag_reader_t *reader);

/*
 * Gives the URL of a covered member: the one named like the signature, or
 * else the first that is of use.  Sets it for AG_REASON_NONE and
 * _AGENT_UNSUPPORTED; the other results are the field's own fault,
 * _AGENT_NOT_COVERED, _AGENT_MALFORMED and _SIGNATURE_TOO_LARGE.
 */
ag_reason_t ag_signature_agents_choose(ag_reader_t                 *reader,
                                       const ag_signature_agents_t *agents,
                                       ag_str_t                     label,
                                       const ag_components_t       *components,
                                       ag_str_t                    *url);

#endif /* AG_SIGNATURE_AGENT_H */
