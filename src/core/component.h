/* What a signature covers: component identifiers (RFC 9421 section 2). */

#ifndef AG_COMPONENT_H
#define AG_COMPONENT_H

#include "core/reason.h"
#include "core/sf.h"


#define AG_COMPONENTS_MAX 64

typedef enum {
    AG_COMPONENT_FIELD = 0,
    AG_COMPONENT_AUTHORITY,
    AG_COMPONENT_METHOD,
    AG_COMPONENT_PATH,
    AG_COMPONENT_TARGET_URI,
    AG_COMPONENT_QUERY,
    AG_COMPONENT_SCHEME,
    AG_COMPONENT_REQUEST_TARGET,
    AG_COMPONENT_QUERY_PARAM
} ag_component_kind_t;

typedef struct {
    const ag_sf_item_t *id;   /* its text is the name */
    const ag_sf_item_t *part; /* the string of ";key" or ";name", or NULL */
    ag_component_kind_t kind;
    bool                sf;
    bool                bs;
} ag_component_t;

typedef struct {
    size_t         count;
    unsigned       derived; /* 1 << kind for all that they fix, @path say */
    ag_component_t items[AG_COMPONENTS_MAX];
} ag_components_t;


/*
 * Reads a member of a request's Signature-Input.  Returns AG_REASON_NONE,
 * _SIGNATURE_MALFORMED, _SIGNATURE_TOO_LARGE, _COMPONENT_INVALID or
 * _COMPONENT_UNSUPPORTED; after a fault it has kept the good components.
 */
ag_reason_t ag_components_read(const ag_sf_item_t *input,
                               ag_components_t    *components);

/* Whether a field is covered whole, or else in the member with this key. */
bool ag_components_cover(const ag_components_t *components, ag_str_t field,
                         ag_str_t key);

/* AG_COMPONENT_FIELD for every name but a request's derived components. */
ag_component_kind_t ag_component_kind(ag_str_t name);

#endif /* AG_COMPONENT_H */
