#include "core/signature_agent.h"


static ag_reason_t
ag_signature_agents_check_count(const ag_sf_item_t *member)
{
    size_t count;

    for (count = 0; member; member = member->next) {
        count++;
    }

    if (count > AG_SIGNATURE_AGENTS_MAX) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    return count ? AG_REASON_NONE : AG_REASON_AGENT_MALFORMED;
}


ag_signature_agents_t
ag_signature_agents_read(ag_reader_t *reader)
{
    bool                  lone;
    ag_str_t              value;
    ag_signature_agents_t agents = { 0 };

    agents.fault =
        ag_reader_field(reader, ag_literal(AG_SIGNATURE_AGENT), &value);

    if (agents.fault == AG_REASON_COMPONENT_MISSING) {
        agents.fault = AG_REASON_AGENT_MISSING;
    }

    if (agents.fault) {
        return agents;
    }

    /* No dictionary starts so, and a URL without quotes reads as a token. */
    lone = ag_str_starts(value, ag_literal("\""))
           || ag_str_starts(value, ag_literal("https:"))
           || ag_str_starts(value, ag_literal("http:"));

    agents.fault = ag_reader_parse(
        reader, value, lone ? AG_SF_FIELD_ITEM : AG_SF_FIELD_DICTIONARY,
        AG_REASON_AGENT_MALFORMED, &agents.first);

    if (!agents.fault) {
        agents.fault = ag_signature_agents_check_count(agents.first);
    }

    return agents;
}


static ag_reason_t
ag_signature_agent_check(const ag_sf_item_t    *member,
                         const ag_components_t *components)
{
    const ag_sf_item_t *type;

    if (member == NULL
        || !ag_components_cover(components, ag_literal(AG_SIGNATURE_AGENT),
                                member->key))
    {
        return AG_REASON_AGENT_NOT_COVERED;
    }

    if (member->key.len && member->type != AG_SF_STRING) {
        return AG_REASON_AGENT_MALFORMED;
    }

    type = ag_sf_find(member->params, ag_literal("type"));

    if (type == NULL
        || ((type->type == AG_SF_TOKEN || type->type == AG_SF_STRING)
            && (ag_str_equal(type->text, ag_literal("directory"))
                || ag_str_equal(type->text, ag_literal("jwks_uri")))))
    {
        return AG_REASON_NONE;
    }

    return AG_REASON_AGENT_UNSUPPORTED;
}


/* The first member that is of use, or else the first that is covered. */
static const ag_sf_item_t *
ag_signature_agents_search(const ag_sf_item_t    *member,
                           const ag_components_t *components)
{
    ag_reason_t         fault;
    const ag_sf_item_t *covered = NULL;

    for (; member; member = member->next) {
        fault = ag_signature_agent_check(member, components);
        if (!fault) {
            return member;
        }

        if (covered == NULL && fault != AG_REASON_AGENT_NOT_COVERED) {
            covered = member;
        }
    }

    return covered;
}


ag_reason_t
ag_signature_agents_choose(ag_reader_t                 *reader,
                           const ag_signature_agents_t *agents, ag_str_t label,
                           const ag_components_t *components, ag_str_t *url)
{
    ag_reason_t         fault;
    const ag_sf_item_t *member;

    if (agents->fault) {
        return agents->fault;
    }

    member = ag_sf_find(agents->first, label);
    fault = ag_signature_agent_check(member, components);

    if (fault == AG_REASON_AGENT_NOT_COVERED) {
        member = ag_signature_agents_search(agents->first, components);
        fault = ag_signature_agent_check(member, components);
    }

    if (fault && fault != AG_REASON_AGENT_UNSUPPORTED) {
        return fault;
    }

    return ag_reader_decode(reader, member, url) ? AG_REASON_SIGNATURE_TOO_LARGE
                                                 : fault;
}
