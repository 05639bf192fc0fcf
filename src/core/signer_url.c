#include "core/signer_url.h"

#include "core/address.h"
#include "core/ascii.h"

#include <arpa/inet.h>


#define AG_LABEL_MAX  63
#define AG_HOST_MAX   253
#define AG_PORT_MAX   65535
#define AG_HTTP_PORT  80
#define AG_HTTPS_PORT 443


/* Each step moves what it accepts from the input to the output. */
typedef struct {
    const uint8_t *in;
    const uint8_t *end;
    uint8_t       *out;
} ag_url_cursor_t;


static bool
ag_url_is_label_byte(uint8_t c)
{
    return ag_ascii_is(c, AG_ASCII_LETTER | AG_ASCII_DIGIT) || c == '-';
}


static bool
ag_url_is_target_byte(uint8_t c)
{
    return ag_ascii_is(c, AG_ASCII_SF_STRING) && c != ' ' && c != '#'
           && c != '\'';
}


static bool
ag_url_next_is(const ag_url_cursor_t *c, uint8_t byte)
{
    return c->in < c->end && *c->in == byte;
}


static ag_str_t
ag_url_rest(const ag_url_cursor_t *c)
{
    return ag_str(c->in, (size_t) (c->end - c->in));
}


static void
ag_url_put(ag_url_cursor_t *c, ag_str_t s)
{
    memcpy(c->out, s.data, s.len);
    c->out += s.len;
}


/* Takes the word, in any letter case, if it comes next. */
static inline bool
ag_url_take(ag_url_cursor_t *c, ag_str_t word)
{
    ag_str_t rest;

    rest = ag_url_rest(c);

    if (!ag_str_starts(rest, word)
        && (rest.len < word.len
            || !ag_str_case_equal(ag_str(rest.data, word.len), word)))
    {
        return false;
    }

    ag_url_put(c, word);
    c->in += word.len;

    return true;
}


static bool
ag_url_take_label(ag_url_cursor_t *c)
{
    size_t   len;
    uint8_t *out;
    ag_str_t rest;

    rest = ag_url_rest(c);
    out = c->out;

    /* Digits and the hyphen have the bit of lower case already. */
    for (len = 0; len < rest.len && ag_url_is_label_byte(rest.data[len]); len++)
    {
        out[len] = rest.data[len] | 0x20;
    }

    c->in += len;
    c->out += len;

    return len > 0 && len <= AG_LABEL_MAX && rest.data[0] != '-'
           && rest.data[len - 1] != '-';
}


static bool
ag_url_take_name(ag_url_cursor_t *c, bool wildcards)
{
    ag_str_t       host;
    ag_address_t   address;
    const uint8_t *label;

    host.data = c->in;

    do {
        label = c->in;

        if (!(wildcards && ag_url_take(c, ag_literal("*")))
            && !ag_url_take_label(c)) {
            return false;
        }
    } while (ag_url_take(c, ag_literal(".")));

    host.len = (size_t) (c->in - host.data);

    /* Resolvers read "0x7f.1" as an address; no top-level name starts so. */
    if (ag_ascii_is(*label, AG_ASCII_DIGIT)) {
        return ag_address_parse(host, &address);
    }

    return host.len <= AG_HOST_MAX;
}


/* Only as RFC 5952 writes it, and not as a second spelling of IPv4. */
static bool
ag_url_take_ipv6(ag_url_cursor_t *c)
{
    char            text[INET6_ADDRSTRLEN];
    ag_str_t        rest, literal;
    ag_address_t    address;
    struct in6_addr ipv6;

    rest = ag_url_rest(c);
    literal = ag_str_cut(&rest, ']');

    if (!ag_address_parse(literal, &address) || ag_address_is_ipv4(address)) {
        return false;
    }

    memcpy(text, literal.data, literal.len);
    text[literal.len] = '\0';

    return inet_pton(AF_INET6, text, &ipv6) == 1
           && inet_ntop(AF_INET6, &ipv6, text, sizeof(text)) != NULL
           && ag_url_take(c, ag_cstr(text)) && ag_url_take(c, ag_literal("]"));
}


static bool
ag_url_take_port(ag_url_cursor_t *c, unsigned implied)
{
    unsigned       port;
    const uint8_t *colon;

    if (!ag_url_next_is(c, ':')) {
        return true;
    }

    colon = c->in++;

    for (port = 0; c->in < c->end && ag_ascii_is(*c->in, AG_ASCII_DIGIT);
         c->in++) {
        port = port * 10 + (*c->in - '0');

        if (port == 0 || port > AG_PORT_MAX) {
            return false;
        }
    }

    if (port != implied) {
        ag_url_put(c, ag_str(colon, (size_t) (c->in - colon)));
    }

    return port != 0;
}


static bool
ag_url_take_target(ag_url_cursor_t *c)
{
    size_t   i;
    ag_str_t target;

    target = ag_url_rest(c);

    if (ag_url_next_is(c, '?')) {
        ag_url_put(c, ag_literal("/"));

    } else if (!ag_url_next_is(c, '/')) {
        return false;
    }

    for (i = 0; i < target.len; i++) {
        if (!ag_url_is_target_byte(target.data[i])) {
            return false;
        }
    }

    ag_url_put(c, target);

    return true;
}


static bool
ag_url_implies_directory(ag_str_t target)
{
    return target.len == 0 || ag_str_equal(target, ag_literal("/"))
           || ag_str_equal(target, ag_literal(AG_SIGNER_DIRECTORY_PATH));
}


bool
ag_signer_url_parse(ag_str_t text, bool wildcards, ag_signer_url_t *url)
{
    bool            valid;
    ag_url_cursor_t c;

    if (text.len == 0 || text.len > AG_SIGNER_URL_MAX) {
        return false;
    }

    c = (ag_url_cursor_t){ text.data, text.data + text.len, url->buffer };

    url->https = ag_url_take(&c, ag_literal("https://"));

    if (!url->https && !ag_url_take(&c, ag_literal("http://"))) {
        return false;
    }

    valid = ag_url_take(&c, ag_literal("[")) ? ag_url_take_ipv6(&c)
                                             : ag_url_take_name(&c, wildcards);

    if (!valid
        || !ag_url_take_port(&c, url->https ? AG_HTTPS_PORT : AG_HTTP_PORT)) {
        return false;
    }

    if (ag_url_implies_directory(ag_url_rest(&c))) {
        url->name = ag_str(url->buffer, (size_t) (c.out - url->buffer));
        ag_url_put(&c, ag_literal(AG_SIGNER_DIRECTORY_PATH));

    } else if (ag_url_take_target(&c)) {
        url->name = ag_str(url->buffer, (size_t) (c.out - url->buffer));

    } else {
        return false;
    }

    url->directory = ag_str(url->buffer, (size_t) (c.out - url->buffer));
    *c.out = '\0';

    return true;
}


bool
ag_signer_url_match(ag_str_t pattern, ag_str_t name)
{
    size_t   p, n, label;
    unsigned slashes;

    n = 0;
    slashes = 0;

    for (p = 0; p < pattern.len; p++) {
        slashes += pattern.data[p] == '/';

        /* The host lies between the second slash and the third. */
        if (pattern.data[p] == '*' && slashes == 2) {
            label = n;

            while (n < name.len && ag_url_is_label_byte(name.data[n])) {
                n++;
            }

            if (n == label) {
                return false;
            }

        } else if (n == name.len || name.data[n++] != pattern.data[p]) {
            return false;
        }
    }

    return n == name.len;
}
