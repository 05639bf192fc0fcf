#include "core/fetch.h"

#include "core/ascii.h"
#include "core/version.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>


#define AG_FETCH_MAX_REDIRECTS 5L
#define AG_FETCH_POLL_MS       50
#define AG_FETCH_ACCEPT_MAX    256
#define AG_FETCH_STATUS_OK     200

/* libcurl walks all the headers to find each one. */
#define AG_FETCH_MAX_CACHE_LINES 16

#define AG_FETCH_LOOPBACK_HOSTS "localhost,127.0.0.0/8,::1"

#define ag_fetch_set(fetch, option, value)                                     \
    (curl_easy_setopt((fetch)->easy, CURLOPT_##option, value) == CURLE_OK)


typedef struct {
    const ag_fetch_request_t *request;

    CURLM             *multi;
    CURL              *easy;
    struct curl_slist *headers;
    char               detail[CURL_ERROR_SIZE];

    FILE  *stream; /* writes to "body" and "size" */
    char  *body;
    size_t size;
    size_t received;

    bool too_large;
    bool address_refused;
    bool address_tried;
} ag_fetch_t;


bool
ag_fetch_init(ag_error_t *error)
{
    CURLcode code;

    code = curl_global_init(CURL_GLOBAL_DEFAULT);

    return code == CURLE_OK
           || ag_error_set(error, "cannot start libcurl: %s",
                           curl_easy_strerror(code));
}


static curl_socket_t
ag_fetch_open_socket(void *data, curlsocktype purpose,
                     struct curl_sockaddr *peer)
{
    ag_fetch_t  *fetch = data;
    ag_address_t address;

    (void) purpose;

    if (fetch->request->untrusted && fetch->request->proxy == NULL
        && !(ag_address_from_sockaddr(&peer->addr, &address)
             && ag_fetch_address_is_allowed(address, fetch->request->allow)))
    {
        fetch->address_refused = true;
        return CURL_SOCKET_BAD;
    }

    fetch->address_tried = true;

    return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
}


static size_t
ag_fetch_receive(char *bytes, size_t one, size_t count, void *data)
{
    ag_fetch_t *fetch = data;

    if (count > fetch->request->max_size - fetch->received) {
        fetch->too_large = true;
        return 0;
    }

    fetch->received += count;

    return fwrite(bytes, one, count, fetch->stream);
}


static bool
ag_fetch_prepare_call(ag_fetch_t *fetch)
{
    const ag_fetch_request_t *request = fetch->request;

    return ag_fetch_set(fetch, CUSTOMREQUEST, request->method)
           && ag_fetch_set(fetch, FOLLOWLOCATION, 0L)
           && (request->json == NULL
               || (curl_slist_append(fetch->headers,
                                     "Content-Type: application/json")
                   && ag_fetch_set(fetch, POSTFIELDS, request->json)))
           && (request->bearer == NULL
               || (ag_fetch_set(fetch, HTTPAUTH, CURLAUTH_BEARER)
                   && ag_fetch_set(fetch, XOAUTH2_BEARER, request->bearer)));
}


static bool
ag_fetch_prepare(ag_fetch_t *fetch, bool https)
{
    char                      accept[AG_FETCH_ACCEPT_MAX];
    const ag_fetch_request_t *request = fetch->request;

    (void) snprintf(accept, sizeof(accept), "Accept: %s",
                    request->accept ? request->accept : "*/*");

    fetch->multi = curl_multi_init();
    fetch->easy = curl_easy_init();
    fetch->headers = curl_slist_append(NULL, accept);
    fetch->stream = open_memstream(&fetch->body, &fetch->size);

    /*
     * QUICK_EXIT leaves a name lookup to end on its own thread, which libcurl
     * would wait for otherwise.  NOPROXY keeps plain HTTP on this machine.
     */
    return fetch->multi && fetch->easy && fetch->headers && fetch->stream
           && ag_fetch_set(fetch, URL, request->url)
           && ag_fetch_set(fetch, PROTOCOLS_STR, "http,https")
           && ag_fetch_set(fetch, REDIR_PROTOCOLS_STR, "https")
           && ag_fetch_set(fetch, FOLLOWLOCATION, (long) !request->untrusted)
           && ag_fetch_set(fetch, MAXREDIRS, AG_FETCH_MAX_REDIRECTS)
           && ag_fetch_set(fetch, USERAGENT, "AgentGuard/" AG_VERSION)
           && ag_fetch_set(fetch, HTTPHEADER, fetch->headers)
           && ag_fetch_set(fetch, ACCEPT_ENCODING, "gzip")
           && ag_fetch_set(fetch, NOSIGNAL, 1L)
           && ag_fetch_set(fetch, QUICK_EXIT, 1L)
           && ag_fetch_set(fetch, TIMEOUT_MS, request->timeout_ms)
           && ag_fetch_set(fetch, PROXY, request->proxy ? request->proxy : "")
           && ag_fetch_set(fetch, NOPROXY, https ? "" : AG_FETCH_LOOPBACK_HOSTS)
           && ag_fetch_set(fetch, ERRORBUFFER, fetch->detail)
           && ag_fetch_set(fetch, OPENSOCKETFUNCTION, ag_fetch_open_socket)
           && ag_fetch_set(fetch, OPENSOCKETDATA, fetch)
           && ag_fetch_set(fetch, WRITEFUNCTION, ag_fetch_receive)
           && ag_fetch_set(fetch, WRITEDATA, fetch)
           && (request->ca == NULL
               || (ag_fetch_set(fetch, CAINFO, request->ca)
                   && ag_fetch_set(fetch, CAPATH, NULL)
                   && ag_fetch_set(fetch, PROXY_CAINFO, request->ca)
                   && ag_fetch_set(fetch, PROXY_CAPATH, NULL)))
           && (request->method == NULL || ag_fetch_prepare_call(fetch))
           && curl_multi_add_handle(fetch->multi, fetch->easy) == CURLM_OK;
}


static CURLcode
ag_fetch_transfer(ag_fetch_t *fetch)
{
    int      count;
    CURLMsg *done;

    do {
        if (fetch->request->cancelled && fetch->request->cancelled()) {
            return CURLE_ABORTED_BY_CALLBACK;
        }

        if (curl_multi_perform(fetch->multi, &count) != CURLM_OK) {
            break;
        }

        done = curl_multi_info_read(fetch->multi, &count);
        if (done != NULL) {
            return done->data.result;
        }
    } while (curl_multi_poll(fetch->multi, NULL, 0, AG_FETCH_POLL_MS, NULL)
             == CURLM_OK);

    return CURLE_UNRECOVERABLE_POLL;
}


/*
 * libcurl takes any close, even of TLS, for the end of a body that has no
 * framing.  JSON shows by itself that it was cut short; other text does not.
 */
static bool
ag_fetch_end_is_sure(CURL *easy)
{
    long                version = 0;
    char               *type = NULL;
    curl_off_t          length = -1;
    struct curl_header *header;

    curl_easy_getinfo(easy, CURLINFO_HTTP_VERSION, &version);
    curl_easy_getinfo(easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    curl_easy_getinfo(easy, CURLINFO_CONTENT_TYPE, &type);

    return version >= CURL_HTTP_VERSION_2_0 || length >= 0
           || (type != NULL && strstr(type, "json") != NULL)
           || curl_easy_header(easy, "Transfer-Encoding", 0, CURLH_HEADER, -1,
                               &header)
                  == CURLHE_OK;
}


static ag_fetch_result_t
ag_fetch_judge(ag_fetch_t *fetch, CURLcode code, ag_error_t *error)
{
    long status = 0;

    curl_easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &status);

    if (code == CURLE_ABORTED_BY_CALLBACK) {
        ag_error_set(error, "the fetch was cancelled");
        return AG_FETCH_CANCELLED;
    }

    if (fetch->address_refused && !fetch->address_tried) {
        ag_error_set(error, "the host has no public or allowed address");
        return AG_FETCH_FORBIDDEN;
    }

    if (fetch->request->untrusted && status / 100 == 3) {
        ag_error_set(error, "status %ld: a client's URL may not redirect",
                     status);
        return AG_FETCH_FORBIDDEN;
    }

    if (code == CURLE_UNSUPPORTED_PROTOCOL && status / 100 == 3) {
        ag_error_set(error, "redirected to a URL that is not HTTPS");
        return AG_FETCH_FAILED;
    }

    if (code != CURLE_OK && !fetch->too_large) {
        ag_error_set(error, "%s",
                     (*fetch->detail && !fetch->request->secret_url)
                         ? fetch->detail
                         : curl_easy_strerror(code));
        return AG_FETCH_FAILED;
    }

    if (status != AG_FETCH_STATUS_OK && fetch->request->method == NULL) {
        ag_error_set(error, "the server answered with status %ld", status);
        return AG_FETCH_FAILED;
    }

    if (fetch->too_large) {
        ag_error_set(error, "the response is larger than %zu bytes",
                     fetch->request->max_size);
        return AG_FETCH_TOO_LARGE;
    }

    if (fetch->request->method == NULL && !ag_fetch_end_is_sure(fetch->easy)) {
        ag_error_set(error, "the response has no Content-Length or chunks, so "
                            "it may have been cut short");
        return AG_FETCH_FAILED;
    }

    return AG_FETCH_OK;
}


/* The lifetime that one directive of Cache-Control gives, or -1. */
static int64_t
ag_fetch_directive_age(const char *directive)
{
    ag_str_t    name;
    long long   seconds;
    const char *value;

    directive += strspn(directive, " \t");
    name = ag_str(directive, strcspn(directive, ",= \t"));
    value = directive + name.len;

    if (*value != '=') {
        return ag_str_case_equal(name, ag_literal("no-store"))
                       || ag_str_case_equal(name, ag_literal("no-cache"))
                   ? 0
                   : -1;
    }

    value += 1 + (value[1] == '"');

    if (!ag_str_case_equal(name, ag_literal("max-age"))
        || !ag_ascii_is((uint8_t) *value, AG_ASCII_DIGIT))
    {
        return -1;
    }

    seconds = strtoll(value, NULL, 10);

    return seconds < INT32_MAX ? seconds : INT32_MAX;
}


/* The shortest lifetime that the last response states. */
static int64_t
ag_fetch_max_age(CURL *easy)
{
    int64_t             age, shortest;
    size_t              i;
    const char         *p;
    struct curl_header *header;

    shortest = -1;

    for (i = 0; i < AG_FETCH_MAX_CACHE_LINES
                && curl_easy_header(easy, "Cache-Control", i, CURLH_HEADER, -1,
                                    &header)
                       == CURLHE_OK;
         i++)
    {
        for (p = header->value; p != NULL; p = strchr(p, ',')) {
            p += *p == ',';
            age = ag_fetch_directive_age(p);

            if (age >= 0 && (shortest < 0 || age < shortest)) {
                shortest = age;
            }
        }
    }

    return shortest;
}


static ag_fetch_result_t
ag_fetch_run(const ag_fetch_request_t *request, bool https,
             ag_fetch_response_t *response, ag_error_t *error)
{
    CURLcode          code;
    ag_fetch_t        fetch = { .request = request };
    ag_fetch_result_t result;

    code = ag_fetch_prepare(&fetch, https) ? ag_fetch_transfer(&fetch)
                                           : CURLE_FAILED_INIT;

    if (fetch.stream != NULL && fclose(fetch.stream) != 0) {
        code = CURLE_OUT_OF_MEMORY;
    }

    result = ag_fetch_judge(&fetch, code, error);

    if (result == AG_FETCH_OK) {
        response->body = ag_str(fetch.body, fetch.size);
        response->max_age = ag_fetch_max_age(fetch.easy);
        curl_easy_getinfo(fetch.easy, CURLINFO_RESPONSE_CODE,
                          &response->status);

    } else {
        free(fetch.body);
    }

    curl_multi_remove_handle(fetch.multi, fetch.easy);
    curl_easy_cleanup(fetch.easy);
    curl_multi_cleanup(fetch.multi);
    curl_slist_free_all(fetch.headers);

    return result;
}


ag_fetch_result_t
ag_fetch(const ag_fetch_request_t *request, ag_fetch_response_t *response,
         ag_error_t *error)
{
    ag_fetch_url_t url;

    if (!ag_fetch_url_parse(request->url, &url, error)) {
        return AG_FETCH_FAILED;
    }

    if (request->untrusted && !ag_fetch_url_is_https(&url)) {
        ag_error_set(error, "a client's URL must be HTTPS");
        return AG_FETCH_FORBIDDEN;
    }

    if (request->untrusted && request->proxy != NULL
        && !ag_fetch_host_is_allowed(url.host, request->allow))
    {
        ag_error_set(error, "\"%s\" is not a public or allowed host", url.host);
        return AG_FETCH_FORBIDDEN;
    }

    if (!ag_fetch_url_is_safe(&url, error)) {
        return AG_FETCH_FAILED;
    }

    return ag_fetch_run(request, ag_fetch_url_is_https(&url), response, error);
}
