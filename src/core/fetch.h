/*
 * One blocking, bounded request with libcurl, for a thread off the event loop.
 */

#ifndef AG_FETCH_H
#define AG_FETCH_H

#include "core/fetch_url.h"


typedef struct {
    const char *url;
    const char *accept;
    const char *proxy;    /* NULL for none, whatever the environment says */
    const char *ca;       /* NULL for the system's */
    size_t      max_size; /* after decompression */
    long        timeout_ms;
    bool        secret_url; /* no error names even its host */

    /*
     * With a method it is a call to an API: it is not redirected, and an answer
     * of any status counts as a success.
     */
    const char *method;
    const char *json;   /* the body, or NULL */
    const char *bearer; /* a token, or NULL */

    /*
     * A client chose the URL: it must be HTTPS, is not redirected, and
     * reaches only a public address or one in "allow".
     */
    bool        untrusted;
    ag_ranges_t allow;

    /* Asked at least ten times a second; true gives the fetch up. */
    bool (*cancelled)(void);
} ag_fetch_request_t;

typedef enum {
    AG_FETCH_OK = 0, /* a whole 200 response */
    AG_FETCH_FAILED,
    AG_FETCH_TOO_LARGE,
    AG_FETCH_FORBIDDEN, /* stopped by the rules for an untrusted URL */
    AG_FETCH_CANCELLED
} ag_fetch_result_t;

typedef struct {
    ag_str_t body; /* the caller frees body.data with free() */
    long     status;
    int64_t  max_age; /* by Cache-Control: 0 for no-store, -1 when unsaid */
} ag_fetch_response_t;


/* Once per process, before any thread fetches. */
bool ag_fetch_init(ag_error_t *error);

/*
 * Fills the response for AG_FETCH_OK, and the error otherwise.  An operator's
 * URL may redirect five times, to HTTPS.  Plain HTTP never uses the proxy.
 */
ag_fetch_result_t ag_fetch(const ag_fetch_request_t *request,
                           ag_fetch_response_t *response, ag_error_t *error);

#endif /* AG_FETCH_H */
