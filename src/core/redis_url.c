#include "core/redis_url.h"
#include "core/ascii.h"


#define AG_REDIS_DEFAULT_PORT 6379
#define AG_REDIS_MAX_HOST     253
#define AG_REDIS_MAX_PATH     107
#define AG_REDIS_MAX_DIGITS   5


static bool
ag_redis_url_take(ag_str_t *text, ag_str_t prefix)
{
    if (text->len < prefix.len
        || !ag_str_case_equal(ag_str(text->data, prefix.len), prefix))
    {
        return false;
    }

    *text = ag_str_skip(*text, prefix.len);

    return true;
}


/* A copy with a NUL after it, and perhaps with its escapes decoded. */
static ag_str_t
ag_redis_url_copy(uint8_t **room, ag_str_t text, bool decode)
{
    int      c;
    size_t   i, len;
    uint8_t *copy = *room;

    for (i = 0, len = 0; i < text.len; i++) {
        c = (decode && text.data[i] == '%' && text.len - i > 2)
                ? ag_ascii_unhex(text.data + i + 1)
                : -1;

        copy[len++] = (c < 0) ? text.data[i] : (uint8_t) c;
        i += (c < 0) ? 0 : 2;
    }

    copy[len] = '\0';
    *room += len + 1;

    return ag_str(copy, len);
}


/* -1 unless it is a short run of digits. */
static int
ag_redis_url_number(ag_str_t text)
{
    int    n;
    size_t i;

    if (text.len == 0 || text.len > AG_REDIS_MAX_DIGITS
        || !ag_ascii_all(text, AG_ASCII_DIGIT))
    {
        return -1;
    }

    for (i = 0, n = 0; i < text.len; i++) {
        n = n * 10 + (text.data[i] - '0');
    }

    return n;
}


static bool
ag_redis_url_parse_server(uint8_t **room, ag_str_t text, ag_redis_url_t *url,
                          ag_error_t *error)
{
    int      port, database;
    size_t   len;
    ag_str_t server, host;

    server = ag_str_cut(&text, '/');

    if (ag_redis_url_take(&server, ag_literal("["))) {
        len = server.len;
        host = ag_str_cut(&server, ']');

        if (host.len == len) {
            return ag_error_set(error, "its address lacks the closing \"]\"");
        }

        if (server.len && !ag_redis_url_take(&server, ag_literal(":"))) {
            return ag_error_set(error, "a colon must come before its port");
        }

    } else {
        host = ag_str_cut(&server, ':');
    }

    if (!ag_redis_host_is_sound(host)) {
        return ag_error_set(error, "its host is no name or address");
    }

    port = server.len ? ag_redis_url_number(server) : AG_REDIS_DEFAULT_PORT;

    if (port < 1 || port > UINT16_MAX) {
        return ag_error_set(error, "its port is no number from 1 to 65535");
    }

    database = text.len ? ag_redis_url_number(text) : 0;

    if (database < 0 || (database && text.data[0] == '0')) {
        return ag_error_set(error,
                            "only a database's number may follow the host");
    }

    url->host = (const char *) ag_redis_url_copy(room, host, false).data;
    url->port = (uint16_t) port;
    url->database = database ? text : ag_literal("");

    return true;
}


bool
ag_redis_url_parse(const ag_pool_t *pool, ag_str_t text, ag_redis_url_t *url,
                   ag_error_t *error)
{
    uint8_t       *room;
    ag_str_t       login;
    const uint8_t *at;

    *url = (ag_redis_url_t){ 0 };

    room = ag_pool_alloc(pool, text.len + 1);
    if (room == NULL) {
        return ag_error_set(error, "out of memory");
    }

    if (ag_redis_url_take(&text, ag_literal("unix:"))) {
        (void) ag_redis_url_take(&text, ag_literal("//"));
        url->host = (const char *) ag_redis_url_copy(&room, text, false).data;

        return (url->host[0] == '/' && text.len <= AG_REDIS_MAX_PATH)
               || ag_error_set(error,
                               "a socket's path begins with \"/\" and has "
                               "up to 107 bytes");
    }

    url->tls = ag_redis_url_take(&text, ag_literal("rediss://"));

    if (!url->tls && !ag_redis_url_take(&text, ag_literal("redis://"))) {
        return ag_error_set(error,
                            "it begins with redis://, rediss:// or unix:");
    }

    at = memrchr(text.data, '@', text.len);

    if (at) {
        login = ag_str(text.data, (size_t) (at - text.data));
        text = ag_str_skip(text, login.len + 1);

        url->user = ag_redis_url_copy(&room, ag_str_cut(&login, ':'), true);
        url->password = ag_redis_url_copy(&room, login, true);
    }

    return ag_redis_url_parse_server(&room, text, url, error);
}


bool
ag_redis_host_is_sound(ag_str_t host)
{
    size_t  i;
    uint8_t c;

    for (i = 0; i < host.len; i++) {
        c = host.data[i];

        if (!ag_ascii_is(c, AG_ASCII_LETTER | AG_ASCII_DIGIT) && c != '-'
            && c != '.' && c != '_' && c != ':')
        {
            return false;
        }
    }

    return host.len > 0 && host.len <= AG_REDIS_MAX_HOST;
}


unsigned
ag_redis_slot(ag_str_t key)
{
    size_t   i;
    unsigned crc, x;
    ag_str_t rest, tag;

    rest = key;
    (void) ag_str_cut(&rest, '{');

    i = rest.len;
    tag = ag_str_cut(&rest, '}');

    if (tag.len > 0 && tag.len < i) {
        key = tag;
    }

    /* CRC-16 with the polynomial 0x1021, as XMODEM has it. */

    for (i = 0, crc = 0; i < key.len; i++) {
        x = (crc >> 8 ^ key.data[i]) & 0xff;
        x ^= x >> 4;
        crc = (crc << 8 ^ x << 12 ^ x << 5 ^ x) & 0xffff;
    }

    return crc % AG_REDIS_SLOTS;
}
