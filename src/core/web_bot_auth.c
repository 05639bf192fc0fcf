#include "core/web_bot_auth.h"

#include "core/sf_write.h"
#include "core/signature_agent.h"
#include "core/signature_base.h"


#define AG_WBA_DIGEST "content-digest"

/* What the signatures of one request share. */
typedef struct {
    const ag_wba_clock_t *clock;
    ag_signature_agents_t agents;
    const ag_sf_item_t   *inputs;
    const ag_sf_item_t   *values;
    ag_reader_t           reader;
} ag_wba_request_t;

typedef struct {
    const ag_sf_item_t *created;
    const ag_sf_item_t *expires;
    const ag_sf_item_t *keyid;
    const ag_sf_item_t *nonce;
    const ag_sf_item_t *alg;
} ag_wba_params_t;


/* A tag that lacks its quotes is meant for us too, and is then malformed. */
static bool
ag_wba_is_tagged(const ag_sf_item_t *input)
{
    const ag_sf_item_t *tag;

    tag = ag_sf_find(input->params, ag_literal("tag"));

    return tag != NULL
           && (tag->type == AG_SF_STRING || tag->type == AG_SF_TOKEN)
           && ag_str_equal(tag->text, ag_literal(AG_WBA_TAG));
}


static ag_reason_t
ag_wba_read_params(const ag_sf_item_t *input, ag_wba_params_t *params)
{
    ag_sf_type_t        type;
    const ag_sf_item_t *param;

    *params = (ag_wba_params_t){ 0 };

    for (param = input->params; param; param = param->next) {
        type = AG_SF_STRING;

        if (ag_str_equal(param->key, ag_literal("created"))) {
            params->created = param;
            type = AG_SF_INTEGER;

        } else if (ag_str_equal(param->key, ag_literal("expires"))) {
            params->expires = param;
            type = AG_SF_INTEGER;

        } else if (ag_str_equal(param->key, ag_literal("keyid"))) {
            params->keyid = param;

        } else if (ag_str_equal(param->key, ag_literal("nonce"))) {
            params->nonce = param;

        } else if (ag_str_equal(param->key, ag_literal("alg"))) {
            params->alg = param;

        } else if (!ag_str_equal(param->key, ag_literal("tag"))) {
            continue;
        }

        if (param->type != type) {
            return AG_REASON_SIGNATURE_MALFORMED;
        }
    }

    if (!params->created || !params->expires || !params->keyid
        || params->keyid->text.len == 0)
    {
        return AG_REASON_PARAMETER_MISSING;
    }

    return AG_REASON_NONE;
}


static ag_reason_t
ag_wba_check_time(const ag_wba_clock_t *clock, int64_t created, int64_t expires,
                  int64_t *good_until)
{
    int64_t lifetime;

    if (created - clock->now > clock->skew) {
        return AG_REASON_SIGNATURE_IN_FUTURE;
    }

    if (clock->now - expires > clock->skew) {
        return AG_REASON_SIGNATURE_EXPIRED;
    }

    if (clock->now - created > clock->max_age) {
        return AG_REASON_SIGNATURE_TOO_OLD;
    }

    if (expires < created) {
        return AG_REASON_SIGNATURE_MALFORMED;
    }

    lifetime = expires - created + clock->skew;

    *good_until =
        created + (lifetime < clock->max_age ? lifetime : clock->max_age);

    return AG_REASON_NONE;
}


static ag_reason_t
ag_wba_check_algorithm(const ag_sf_item_t *alg, ag_algorithm_t *algorithm)
{
    if (alg == NULL) {
        return AG_REASON_NONE;
    }

    *algorithm = ag_algorithm_find(alg->text);

    if (*algorithm != AG_ALGORITHM_NONE) {
        return AG_REASON_NONE;
    }

    return ag_str_starts(alg->text, ag_literal("hmac-"))
               ? AG_REASON_ALGORITHM_FORBIDDEN
               : AG_REASON_ALGORITHM_UNSUPPORTED;
}


static ag_reason_t
ag_wba_check_params(ag_wba_request_t *request, const ag_sf_item_t *input,
                    ag_wba_signature_t *signature)
{
    ag_reason_t     fault;
    ag_wba_params_t params;

    fault = ag_wba_read_params(input, &params);

    if (!fault) {
        fault =
            ag_wba_check_time(request->clock, params.created->number,
                              params.expires->number, &signature->good_until);
    }

    if (!fault) {
        fault = ag_wba_check_algorithm(params.alg, &signature->algorithm);
    }

    if (!fault) {
        fault =
            ag_reader_decode(&request->reader, params.keyid, &signature->keyid);
    }

    if (!fault && params.nonce) {
        fault =
            ag_reader_decode(&request->reader, params.nonce, &signature->nonce);
    }

    return fault;
}


static ag_reason_t
ag_wba_read_value(ag_wba_request_t *request, ag_str_t label, ag_str_t *value)
{
    const ag_sf_item_t *member;

    member = ag_sf_find(request->values, label);

    if (member == NULL || member->type != AG_SF_BYTES) {
        return AG_REASON_SIGNATURE_MALFORMED;
    }

    if (member->text.len * 3 / 4 > AG_KEY_MAX_SIZE) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    return ag_reader_decode(&request->reader, member, value);
}


/* Anyone on the way could add a member that the signature does not cover. */
static ag_reason_t
ag_wba_read_digest(ag_reader_t *reader, const ag_components_t *components,
                   ag_str_t *digest)
{
    ag_str_t            name = ag_string(AG_WBA_DIGEST);
    ag_buffer_t         out;
    ag_reason_t         fault;
    const ag_sf_item_t *member;

    fault = ag_reader_field(reader, name, digest);

    if (fault || ag_components_cover(components, name, ag_literal(""))) {
        return fault;
    }

    fault = ag_reader_parse(reader, *digest, AG_SF_FIELD_DICTIONARY,
                            AG_REASON_COMPONENT_INVALID, &member);
    if (fault) {
        return fault;
    }

    out = ag_buffer_create(&reader->pool, digest->len + 1);

    for (; member; member = member->next) {
        if (ag_components_cover(components, name, member->key)) {
            ag_buffer_add(&out, out.len ? ag_literal(", ") : ag_literal(""));
            ag_sf_write_member(&out, member);
        }
    }

    *digest = ag_buffer_text(&out);

    return out.failed ? AG_REASON_SIGNATURE_TOO_LARGE : AG_REASON_NONE;
}


static ag_reason_t
ag_wba_note_coverage(ag_reader_t *reader, const ag_components_t *components,
                     ag_wba_signature_t *signature)
{
    size_t                i;
    const ag_component_t *c;

    signature->derived = components->derived;

    signature->fields =
        ag_pool_alloc(&reader->pool, components->count * sizeof(ag_str_t));
    if (signature->fields == NULL) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    for (i = 0; i < components->count; i++) {
        c = &components->items[i];

        if (ag_str_equal(c->id->text, ag_literal(AG_WBA_DIGEST))) {
            signature->covers_digest = true;

        } else if (c->kind == AG_COMPONENT_FIELD && c->part == NULL) {
            signature->fields[signature->nfields++] = c->id->text;
        }
    }

    return signature->covers_digest
               ? ag_wba_read_digest(reader, components, &signature->digest)
               : AG_REASON_NONE;
}


static ag_reason_t
ag_wba_read_signature(ag_wba_request_t *request, const ag_sf_item_t *input,
                      ag_wba_signature_t *signature)
{
    ag_reason_t     fault, agent_fault;
    ag_reader_t    *reader = &request->reader;
    ag_components_t components;

    fault = ag_components_read(input, &components);

    agent_fault = ag_signature_agents_choose(
        reader, &request->agents, input->key, &components, &signature->agent);

    if (!fault && !(components.derived & 1U << AG_COMPONENT_AUTHORITY)) {
        fault = AG_REASON_AUTHORITY_NOT_COVERED;
    }

    if (!fault) {
        fault = ag_wba_read_value(request, input->key, &signature->value);
    }

    if (!fault) {
        fault = ag_wba_check_params(request, input, signature);
    }

    if (!fault) {
        fault = agent_fault;
    }

    if (!fault) {
        fault = ag_signature_base(reader, input, &components, &signature->base);
    }

    return fault ? fault : ag_wba_note_coverage(reader, &components, signature);
}


/* Counts the tagged signatures, or gives the fault of the fields as a whole. */
static ag_reason_t
ag_wba_read_inputs(ag_wba_request_t *request, size_t *count)
{
    bool                has_agent;
    ag_str_t            text;
    ag_reason_t         fault;
    const ag_sf_item_t *input;

    *count = 0;
    has_agent = request->agents.fault != AG_REASON_AGENT_MISSING;

    /* A missing field reads as an empty dictionary. */
    fault =
        ag_reader_field(&request->reader, ag_literal("signature-input"), &text);

    if (fault != AG_REASON_SIGNATURE_TOO_LARGE) {
        fault =
            ag_reader_parse(&request->reader, text, AG_SF_FIELD_DICTIONARY,
                            AG_REASON_SIGNATURE_MALFORMED, &request->inputs);
    }

    if (fault == AG_REASON_SIGNATURE_MALFORMED && !has_agent
        && !memmem(text.data, text.len, AG_WBA_TAG, sizeof(AG_WBA_TAG) - 1))
    {
        return AG_REASON_SIGNATURE_UNREADABLE;
    }

    if (fault) {
        return fault;
    }

    for (input = request->inputs; input; input = input->next) {
        *count += ag_wba_is_tagged(input);
    }

    if (*count > AG_WBA_MAX_SIGNATURES) {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    return *count == 0 && has_agent ? AG_REASON_SIGNATURE_MISSING
                                    : AG_REASON_NONE;
}


/* Where the field is missing or malformed, each signature lacks its value. */
static ag_reason_t
ag_wba_read_values(ag_wba_request_t *request)
{
    ag_str_t text;

    if (ag_reader_field(&request->reader, ag_literal("signature"), &text)
        == AG_REASON_SIGNATURE_TOO_LARGE)
    {
        return AG_REASON_SIGNATURE_TOO_LARGE;
    }

    return ag_reader_parse(&request->reader, text, AG_SF_FIELD_DICTIONARY,
                           AG_REASON_NONE, &request->values);
}


bool
ag_wba_read(const ag_pool_t *pool, const ag_message_t *message,
            const ag_wba_clock_t *clock, ag_wba_signatures_t *signatures)
{
    size_t              count;
    ag_reason_t         fault;
    ag_wba_request_t    request;
    ag_wba_signature_t *signature;
    const ag_sf_item_t *input;

    *signatures = (ag_wba_signatures_t){ 0 };

    ag_reader_init(&request.reader, pool, message);
    request.clock = clock;
    request.agents = ag_signature_agents_read(&request.reader);

    fault = ag_wba_read_inputs(&request, &count);

    if (!fault && count == 0) {
        return true;
    }

    fault = fault ? fault : ag_wba_read_values(&request);
    count = fault ? 1 : count;

    signature = ag_pool_alloc(pool, count * sizeof(ag_wba_signature_t));
    if (signature == NULL) {
        return false;
    }

    *signatures = (ag_wba_signatures_t){ signature, count };

    if (fault) {
        *signature = (ag_wba_signature_t){ .fault = fault };
        return !request.reader.no_memory;
    }

    for (input = request.inputs; input; input = input->next) {
        if (ag_wba_is_tagged(input)) {
            *signature = (ag_wba_signature_t){ 0 };
            signature->fault =
                ag_wba_read_signature(&request, input, signature);
            signature++;
        }
    }

    return !request.reader.no_memory;
}


bool
ag_wba_covers(const ag_wba_signature_t *signature, ag_str_t component)
{
    size_t              i;
    ag_component_kind_t kind;

    kind = ag_component_kind(component);

    if (kind != AG_COMPONENT_FIELD) {
        return signature->derived & 1U << kind;
    }

    if (ag_str_equal(component, ag_literal("nonce"))) {
        return signature->nonce.len != 0;
    }

    if (ag_str_equal(component, ag_literal(AG_WBA_DIGEST))) {
        return signature->covers_digest;
    }

    for (i = 0; i < signature->nfields; i++) {
        if (ag_str_equal(component, signature->fields[i])) {
            return true;
        }
    }

    return ag_str_equal(component, ag_literal(AG_SIGNATURE_AGENT));
}
