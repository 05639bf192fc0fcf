/* Which URLs, hosts and addresses may be fetched from. */

#ifndef AG_FETCH_URL_H
#define AG_FETCH_URL_H

#include "core/address.h"


#define AG_FETCH_HOST_MAX 256

/* What libcurl makes of a URL. */
typedef struct {
    char scheme[sizeof("socks5h")];
    char host[AG_FETCH_HOST_MAX];
} ag_fetch_url_t;


/* The cause does not quote the URL, which may hold a password. */
bool ag_fetch_url_parse(const char *text, ag_fetch_url_t *url,
                        ag_error_t *error);

bool ag_fetch_url_is_https(const ag_fetch_url_t *url);

/* HTTPS, or plain HTTP to loopback. */
bool ag_fetch_url_is_safe(const ag_fetch_url_t *url, ag_error_t *error);

/* Whether an operator's URL parses, and is safe. */
bool ag_fetch_url_check(const char *url, ag_error_t *error);

/* Whether this is the URL of a proxy of a kind that looks names up itself. */
bool ag_fetch_proxy_check(const char *url, ag_error_t *error);

/*
 * Whether a proxy may be asked for the host of an untrusted URL: an address
 * that is public or in "allow", or a name that is not plainly a local one.
 * What that name resolves to is for the proxy to judge.
 */
bool ag_fetch_host_is_allowed(const char *host, ag_ranges_t allow);

/* Whether an untrusted URL may reach it: it is public, or in "allow". */
bool ag_fetch_address_is_allowed(ag_address_t address, ag_ranges_t allow);

#endif /* AG_FETCH_URL_H */
