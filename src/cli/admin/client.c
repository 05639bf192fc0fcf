#include "cli/admin/client.h"

#include "core/ascii.h"
#include "core/buffer.h"
#include "core/fetch.h"
#include "core/secret.h"

#include <errno.h>
#include <stdio.h>


#define AG_CLIENT_TIMEOUT_MS 30000
#define AG_CLIENT_MAX_ANSWER ((size_t) 64 * 1024 * 1024)
#define AG_CLIENT_MAX_FILE   65536
#define AG_CLIENT_URL_SIZE   256 /* a guess */


const char *
ag_client_read(const ag_call_t *call, const char *path, bool trim)
{
    int      error;
    char    *bytes = ag_pool_alloc(call->pool, AG_CLIENT_MAX_FILE + 1);
    FILE    *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    ag_str_t text = ag_str(bytes, 0);

    if (file) {
        text.len = fread(bytes, 1, AG_CLIENT_MAX_FILE + 1, file);
    }

    error = (file == NULL || ferror(file)) ? errno : 0;

    if (file && file != stdin) {
        (void) fclose(file);
    }

    /* The name is not quoted: it may be a token, given in its file's place. */
    if (error || text.len > AG_CLIENT_MAX_FILE || memchr(bytes, '\0', text.len))
    {
        (void) ag_call_fail(call, "cannot read the file%s: %s",
                            trim ? " of the token or session" : " of the body",
                            error ? strerror(error)
                                  : "it is not UTF-8 text of up to 64 KB");
        return NULL;
    }

    text = trim ? ag_secret_trim(text) : text;
    memmove(bytes, text.data, text.len);
    bytes[text.len] = '\0';

    return bytes;
}


static const char *
ag_client_join(const ag_call_t *call, ag_str_t first, const char *second)
{
    ag_buffer_t text = ag_buffer_create(call->pool, AG_CLIENT_URL_SIZE);

    ag_buffer_add(&text, first);
    ag_buffer_add(&text, ag_str(second, strlen(second) + 1));

    return (const char *) text.data;
}


ag_exit_t
ag_client_open(ag_client_t *client, const ag_call_t *call)
{
    ag_str_t    base;
    ag_error_t  error;
    const char *url, *file, *proxy;

    url = ag_call_option(call, AG_CLIENT_URL, getenv("AGENT_GUARD_URL"));
    file = ag_call_option(call, AG_CLIENT_TOKEN_FILE, NULL);
    proxy = ag_call_option(call, AG_CLIENT_PROXY, NULL);

    if (url == NULL || *url == '\0') {
        return ag_call_fail(call, "give --url, or set AGENT_GUARD_URL, to the "
                                  "location that has \"agent_admin\"");
    }

    if (strpbrk(url, "@?#")) {
        return ag_call_fail(call,
                            "the URL may have no password, query or fragment");
    }

    if (!ag_fetch_url_check(url, &error)
        || (proxy && !ag_fetch_proxy_check(proxy, &error))
        || !ag_fetch_init(&error))
    {
        return ag_call_fail(call, "%s", error.text);
    }

    base = ag_cstr(url);
    base.len -= (url[base.len - 1] == '/');

    client->call = call;
    client->url = ag_client_join(call, base, "/api/");
    client->token =
        file ? ag_client_read(call, file, true) : getenv("AGENT_GUARD_TOKEN");

    if (file && client->token == NULL) {
        return AG_EXIT_FAILURE;
    }

    if (client->token == NULL || *client->token == '\0') {
        return ag_call_fail(call,
                            "there is no token; give --token-file, or set "
                            "AGENT_GUARD_TOKEN");
    }

    if (!ag_ascii_all(ag_cstr(client->token), AG_ASCII_PRINTABLE)) {
        return ag_call_fail(call, "the token must stand alone, on one line");
    }

    return AG_EXIT_FINE;
}


static ag_exit_t
ag_client_refused(const ag_client_t *client, long status, const json_t *problem)
{
    ag_error_t  error;
    const char *code = json_string_value(json_object_get(problem, "code"));
    const char *detail = json_string_value(json_object_get(problem, "detail"));

    if (code == NULL || detail == NULL) {
        return ag_call_fail(client->call,
                            "%s has answered with status %ld, and not as the "
                            "admin API does",
                            client->url, status);
    }

    ag_error_set(&error, "%s: %s", code, detail);
    (void) ag_call_fail(client->call, "%s", error.text);

    return (status == 404 || status == 409 || status == 410) ? AG_EXIT_FINDING
                                                             : AG_EXIT_FAILURE;
}


ag_exit_t
ag_client_ask(const ag_client_t *client, const char *method, const char *path,
              const json_t *body, json_t **answer)
{
    ag_exit_t           status;
    ag_error_t          error;
    ag_fetch_result_t   result;
    ag_fetch_response_t response;

    const ag_fetch_request_t request = {
        .url = ag_client_join(client->call, ag_cstr(client->url), path),
        .accept = "application/json",
        .proxy = ag_call_option(client->call, AG_CLIENT_PROXY, NULL),
        .ca = ag_call_option(client->call, AG_CLIENT_CA, NULL),
        .max_size = AG_CLIENT_MAX_ANSWER,
        .timeout_ms = AG_CLIENT_TIMEOUT_MS,
        .method = method,
        .json = body ? ag_command_need(json_dumps(body, JSON_COMPACT)) : NULL,
        .bearer = client->token,
    };

    result = ag_fetch(&request, &response, &error);
    free((void *) request.json);

    if (result != AG_FETCH_OK) {
        return ag_call_fail(client->call, "no answer from %s: %s", client->url,
                            error.text);
    }

    *answer = json_loadb((const char *) response.body.data, response.body.len,
                         JSON_ALLOW_NUL, NULL);
    free((void *) response.body.data);

    if (response.status / 100 == 2 && json_is_object(*answer)) {
        return AG_EXIT_FINE;
    }

    status = ag_client_refused(client, response.status, *answer);

    json_decref(*answer);
    *answer = NULL;

    return status;
}
