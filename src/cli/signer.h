/* Gives a request its Web Bot Auth signature. */

#ifndef AG_SIGNER_H
#define AG_SIGNER_H

#include "cli/draft.h"
#include "cli/private_key.h"


typedef enum {
    AG_AGENT_FIELD = 0, /* a dictionary, covered whole */
    AG_AGENT_MEMBER,    /* a dictionary, covered with ";key" */
    AG_AGENT_STRING     /* a lone string, as in the early drafts */
} ag_agent_form_t;

typedef struct {
    const ag_private_key_t *secret;
    ag_str_t                label;
    ag_str_t                agent;
    ag_agent_form_t         agent_form;
    int64_t                 created;
    int64_t                 expires;
    bool                    nonce;
    const ag_str_t         *body; /* NULL for none */

    /*
     * Components with commas between, such as "@path,a;key=\"b\"".  NULL data
     * for the method, the path, a query and the draft's fields.  The authority,
     * the agent and the digest of a body are covered in any case.
     */
    ag_str_t cover;
} ag_signer_t;


/*
 * Adds Content-Digest where there is a body, and then Signature-Agent,
 * Signature-Input and Signature.
 */
bool ag_signer_sign(const ag_signer_t *signer, ag_draft_t *draft,
                    ag_error_t *error);

#endif /* AG_SIGNER_H */
