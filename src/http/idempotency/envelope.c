#include "http/idempotency/envelope.h"


#define NGX_HTTP_AG_CONTEXT_SIZE (sizeof(ag_table_key_t) + AG_RECORD_HEAD_SIZE)


/* A response opens only under its own head, and a note under its token. */
static ag_str_t
ngx_http_ag_envelope_context(ag_table_key_t name, const u_char *part,
                             size_t len,
                             u_char context[NGX_HTTP_AG_CONTEXT_SIZE])
{
    u_char *p;

    p = ngx_cpymem(context, &name, sizeof(name));
    p = ngx_cpymem(p, part, len);

    return ag_str(context, p - context);
}


static bool
ngx_http_ag_envelope_decrypt(ag_str_t context, ag_str_t sealed, u_char *plain)
{
    size_t             i;
    const ag_secret_t *key;

    for (i = 0; i < ag_countof(ngx_http_ag_fleet.record_keys); i++) {
        key = &ngx_http_ag_fleet.record_keys[i];

        if (sealed.len > NGX_HTTP_AG_MAX_INLINE
                ? ag_secret_open_large(key, context, sealed, plain)
                : ag_secret_open(key, context, sealed, plain))
        {
            return true;
        }
    }

    return false;
}


bool
ngx_http_ag_envelope_seal(ag_table_key_t name, u_char *head, ag_str_t response)
{
    u_char             bytes[NGX_HTTP_AG_CONTEXT_SIZE];
    ag_str_t           context;
    const ag_secret_t *key = &ngx_http_ag_fleet.record_keys[0];

    context =
        ngx_http_ag_envelope_context(name, head, AG_RECORD_HEAD_SIZE, bytes);

    if (response.len + AG_SEAL_OVERHEAD > NGX_HTTP_AG_MAX_INLINE) {
        return ag_secret_seal_large(key, context, response,
                                    head + AG_RECORD_HEAD_SIZE);
    }

    ag_secret_seal(key, context, response, head + AG_RECORD_HEAD_SIZE);

    return true;
}


bool
ngx_http_ag_envelope_open(ag_table_key_t name, const u_char *head,
                          ag_str_t sealed, ngx_pool_t *pool,
                          ag_response_t *response)
{
    u_char  *plain, bytes[NGX_HTTP_AG_CONTEXT_SIZE];
    ag_str_t context;

    plain = ngx_pnalloc(pool, sealed.len);
    context =
        ngx_http_ag_envelope_context(name, head, AG_RECORD_HEAD_SIZE, bytes);

    return plain && ngx_http_ag_envelope_decrypt(context, sealed, plain)
           && ag_response_read(ag_str(plain, sealed.len - AG_SEAL_OVERHEAD),
                               response);
}


ag_str_t
ngx_http_ag_envelope_seal_note(ag_table_key_t name, const ag_record_t *record,
                               const ag_note_t *note,
                               u_char box[NGX_HTTP_AG_MAX_SEALED_NOTE])
{
    u_char   text[AG_NOTE_MAX_SIZE], bytes[NGX_HTTP_AG_CONTEXT_SIZE];
    ag_str_t context, plain = ag_note_write(note, text);

    context = ngx_http_ag_envelope_context(name, record->token,
                                           sizeof(record->token), bytes);

    ag_secret_seal(&ngx_http_ag_fleet.record_keys[0], context, plain, box);

    return ag_str(box, plain.len + AG_SEAL_OVERHEAD);
}


bool
ngx_http_ag_envelope_open_note(ag_table_key_t name, const ag_record_t *record,
                               ag_str_t sealed, u_char plain[AG_NOTE_MAX_SIZE],
                               ag_note_t *note)
{
    u_char   bytes[NGX_HTTP_AG_CONTEXT_SIZE];
    ag_str_t context;

    context = ngx_http_ag_envelope_context(name, record->token,
                                           sizeof(record->token), bytes);

    return sealed.len <= NGX_HTTP_AG_MAX_SEALED_NOTE
           && ngx_http_ag_envelope_decrypt(context, sealed, plain)
           && ag_note_read(ag_str(plain, sealed.len - AG_SEAL_OVERHEAD), note);
}
