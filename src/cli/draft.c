#include "cli/draft.h"

#include "core/ascii.h"
#include "core/buffer.h"

#include <curl/curl.h>


#define AG_DRAFT_USUAL_SIZE 128


ag_str_t
ag_draft_lower(const ag_draft_t *draft, ag_str_t text)
{
    size_t   i;
    uint8_t *lower;

    lower = ag_pool_alloc(draft->pool, text.len);

    for (i = 0; i < text.len; i++) {
        lower[i] = ag_lower(text.data[i]);
    }

    return ag_str(lower, text.len);
}


static bool
ag_draft_is_token(const ag_draft_t *draft, ag_str_t text)
{
    return text.len != 0
           && ag_ascii_all(ag_draft_lower(draft, text), AG_ASCII_FIELD_NAME);
}


/* Up to two parts of a URL; the separator goes only with the second. */
static ag_str_t
ag_draft_join(const ag_draft_t *draft, CURLU *url, CURLUPart first,
              const char *separator, CURLUPart second)
{
    char       *text;
    ag_buffer_t out;

    out = ag_buffer_create(draft->pool, AG_DRAFT_USUAL_SIZE);

    if (curl_url_get(url, first, &text, 0) == CURLUE_OK) {
        ag_buffer_add(&out, ag_cstr(text));
        curl_free(text);
    }

    if (separator != NULL
        && curl_url_get(url, second, &text, CURLU_NO_DEFAULT_PORT) == CURLUE_OK)
    {
        ag_buffer_add(&out, ag_cstr(separator));
        ag_buffer_add(&out, ag_cstr(text));
        curl_free(text);
    }

    return ag_buffer_text(&out);
}


/* Sets the scheme, the authority and the target of a message. */
static bool
ag_draft_read_url(const ag_draft_t *draft, const char *text,
                  ag_message_t *message, ag_error_t *error)
{
    CURLU    *url;
    CURLUcode code;

    if (!ag_ascii_all(ag_cstr(text), AG_ASCII_PRINTABLE)) {
        return ag_error_set(error, "\"%s\" must be ASCII: percent-encode it",
                            text);
    }

    url = curl_url();
    code =
        url ? curl_url_set(url, CURLUPART_URL, text, 0) : CURLUE_OUT_OF_MEMORY;

    if (code != CURLUE_OK) {
        curl_url_cleanup(url);
        return ag_error_set(error, "\"%s\" is no absolute URL: %s", text,
                            curl_url_strerror(code));
    }

    message->scheme =
        ag_draft_lower(draft, ag_draft_join(draft, url, CURLUPART_SCHEME, NULL,
                                            CURLUPART_URL));
    message->authority = ag_draft_lower(
        draft, ag_draft_join(draft, url, CURLUPART_HOST, ":", CURLUPART_PORT));
    message->target =
        ag_draft_join(draft, url, CURLUPART_PATH, "?", CURLUPART_QUERY);
    message->request_target = message->target;

    curl_url_cleanup(url);

    return ag_str_equal(message->scheme, ag_literal("https"))
           || ag_str_equal(message->scheme, ag_literal("http"))
           || ag_error_set(error, "\"%s\" is neither http nor https", text);
}


bool
ag_draft_init(ag_draft_t *draft, const ag_pool_t *pool, const char *method,
              const char *url, ag_error_t *error)
{
    draft->pool = pool;
    draft->message =
        (ag_message_t){ .method = ag_cstr(method), .fields = draft->fields };

    if (!ag_draft_is_token(draft, draft->message.method)) {
        return ag_error_set(error, "\"%s\" is no method", method);
    }

    return ag_draft_read_url(draft, url, &draft->message, error);
}


static bool
ag_draft_set_authority(ag_draft_t *draft, ag_str_t host, ag_error_t *error)
{
    ag_buffer_t  url;
    ag_message_t parts = { 0 };

    url = ag_buffer_create(draft->pool, AG_DRAFT_USUAL_SIZE);

    ag_buffer_add(&url, draft->message.scheme);
    ag_buffer_add(&url, ag_literal("://"));
    ag_buffer_add(&url, host);
    ag_buffer_add_byte(&url, '\0');

    if (!ag_draft_read_url(draft, (const char *) url.data, &parts, error)
        || parts.target.len != 1)
    {
        return ag_error_set(error, "\"%.*s\" is no host", (int) host.len,
                            host.data);
    }

    draft->message.authority = parts.authority;

    return true;
}


bool
ag_draft_add(ag_draft_t *draft, ag_str_t name, ag_str_t value,
             ag_error_t *error)
{
    size_t n = draft->message.nfields;

    if (n == AG_DRAFT_MAX_FIELDS) {
        return ag_error_set(error, "more than %d headers", AG_DRAFT_MAX_FIELDS);
    }

    draft->spellings[n] = name;
    draft->fields[n] = (ag_field_t){ ag_draft_lower(draft, name), value };
    draft->message.nfields++;

    return !ag_str_equal(draft->fields[n].name, ag_literal("host"))
           || ag_draft_set_authority(draft, value, error);
}


bool
ag_draft_add_line(ag_draft_t *draft, const char *line, ag_error_t *error)
{
    ag_str_t name, value;

    value = ag_cstr(line);
    name = ag_str_cut(&value, ':');

    if (!strchr(line, ':') || strpbrk(line, "\r\n")
        || !ag_draft_is_token(draft, name))
    {
        return ag_error_set(error, "\"%s\" is not one line of \"Name: value\"",
                            line);
    }

    return ag_draft_add(draft, name, ag_ascii_trim(value), error);
}
