#include "core/component.h"

#include "core/ascii.h"


#define AG_FIXES(kind) (1U << AG_COMPONENT_##kind)

#define AG_FIXES_QUERY (AG_FIXES(QUERY) | AG_FIXES(QUERY_PARAM))
#define AG_FIXES_TARGET                                                        \
    (AG_FIXES(REQUEST_TARGET) | AG_FIXES(PATH) | AG_FIXES_QUERY)
#define AG_FIXES_URI                                                           \
    (AG_FIXES(TARGET_URI) | AG_FIXES(SCHEME) | AG_FIXES(AUTHORITY)             \
     | AG_FIXES_TARGET)

static const struct {
    ag_str_t name;
    unsigned fixes;
} ag_derived[] = {
    [AG_COMPONENT_AUTHORITY] = { ag_string("@authority"), AG_FIXES(AUTHORITY) },
    [AG_COMPONENT_METHOD] = { ag_string("@method"), AG_FIXES(METHOD) },
    [AG_COMPONENT_PATH] = { ag_string("@path"), AG_FIXES(PATH) },
    [AG_COMPONENT_TARGET_URI] = { ag_string("@target-uri"), AG_FIXES_URI },
    [AG_COMPONENT_QUERY] = { ag_string("@query"), AG_FIXES_QUERY },
    [AG_COMPONENT_SCHEME] = { ag_string("@scheme"), AG_FIXES(SCHEME) },
    [AG_COMPONENT_REQUEST_TARGET] = { ag_string("@request-target"),
                                      AG_FIXES_TARGET },
    [AG_COMPONENT_QUERY_PARAM] = { ag_string("@query-param"),
                                   AG_FIXES(QUERY_PARAM) },
};


ag_component_kind_t
ag_component_kind(ag_str_t name)
{
    size_t kind;

    for (kind = AG_COMPONENT_FIELD + 1; kind < ag_countof(ag_derived); kind++) {
        if (ag_str_equal(name, ag_derived[kind].name)) {
            return (ag_component_kind_t) kind;
        }
    }

    return AG_COMPONENT_FIELD;
}


static ag_reason_t
ag_component_check_field_name(ag_str_t name)
{
    if (name.len != 0 && ag_ascii_all(name, AG_ASCII_FIELD_NAME)) {
        return AG_REASON_NONE;
    }

    if (!ag_str_starts(name, ag_literal("@"))
        || ag_str_equal(name, ag_literal("@status"))
        || ag_str_equal(name, ag_literal("@signature-params")))
    {
        return AG_REASON_COMPONENT_INVALID;
    }

    return AG_REASON_COMPONENT_UNSUPPORTED;
}


static ag_reason_t
ag_component_read_param(const ag_sf_item_t *param, ag_component_t *component)
{
    bool field, good;

    field = component->kind == AG_COMPONENT_FIELD;

    if (ag_str_equal(param->key, ag_literal("key"))) {
        component->part = param;
        good = field && param->type == AG_SF_STRING;

    } else if (ag_str_equal(param->key, ag_literal("name"))) {
        component->part = param;
        good = component->kind == AG_COMPONENT_QUERY_PARAM
               && param->type == AG_SF_STRING;

    } else if (ag_str_equal(param->key, ag_literal("sf"))) {
        component->sf = true;
        good = field && ag_sf_is_true(param);

    } else if (ag_str_equal(param->key, ag_literal("bs"))) {
        component->bs = true;
        good = field && ag_sf_is_true(param);

    } else if (ag_str_equal(param->key, ag_literal("req"))) {
        good = false; /* only a response has a request to refer to */

    } else {
        /* "tr" too: trailers come after the request has been judged. */
        return AG_REASON_COMPONENT_UNSUPPORTED;
    }

    return good ? AG_REASON_NONE : AG_REASON_COMPONENT_INVALID;
}


static ag_reason_t
ag_component_read(const ag_sf_item_t *id, ag_component_t *component)
{
    ag_reason_t         fault;
    const ag_sf_item_t *param;

    if (id->type != AG_SF_STRING) {
        return AG_REASON_SIGNATURE_MALFORMED;
    }

    *component =
        (ag_component_t){ .id = id, .kind = ag_component_kind(id->text) };

    fault = component->kind == AG_COMPONENT_FIELD
                ? ag_component_check_field_name(id->text)
                : AG_REASON_NONE;

    for (param = id->params; param && !fault; param = param->next) {
        fault = ag_component_read_param(param, component);
    }

    if (fault) {
        return fault;
    }

    if ((component->bs && (component->sf || component->part))
        || (component->kind == AG_COMPONENT_QUERY_PARAM && !component->part))
    {
        return AG_REASON_COMPONENT_INVALID;
    }

    return AG_REASON_NONE;
}


static bool
ag_component_equal(const ag_component_t *a, const ag_component_t *b)
{
    return a->kind == b->kind && a->sf == b->sf && a->bs == b->bs
           && ag_str_equal(a->id->text, b->id->text)
           && (a->part && b->part ? ag_str_equal(a->part->text, b->part->text)
                                  : a->part == b->part);
}


static ag_reason_t
ag_components_add(ag_components_t *components, const ag_sf_item_t *id)
{
    size_t          i;
    ag_reason_t     fault;
    ag_component_t *component;

    if (components->count == AG_COMPONENTS_MAX) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    component = &components->items[components->count];

    fault = ag_component_read(id, component);
    if (fault) {
        return fault;
    }

    for (i = 0; i < components->count; i++) {
        if (ag_component_equal(&components->items[i], component)) {
            return AG_REASON_COMPONENT_INVALID;
        }
    }

    components->count++;
    components->derived |= ag_derived[component->kind].fixes;

    return AG_REASON_NONE;
}


ag_reason_t
ag_components_read(const ag_sf_item_t *input, ag_components_t *components)
{
    ag_reason_t         fault, first = AG_REASON_NONE;
    const ag_sf_item_t *id;

    components->count = 0;
    components->derived = 0;

    if (input->type != AG_SF_INNER_LIST) {
        return AG_REASON_SIGNATURE_MALFORMED;
    }

    for (id = input->items; id; id = id->next) {
        fault = ag_components_add(components, id);
        first = first ? first : fault;
    }

    return first;
}


bool
ag_components_cover(const ag_components_t *components, ag_str_t field,
                    ag_str_t key)
{
    size_t                i;
    const ag_component_t *c;

    for (i = 0; i < components->count; i++) {
        c = &components->items[i];

        if (ag_str_equal(c->id->text, field)
            && (!c->part || (key.len && ag_str_equal(c->part->text, key))))
        {
            return true;
        }
    }

    return false;
}
