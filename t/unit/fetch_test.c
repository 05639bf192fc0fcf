#include "unit.h"

#include "core/fetch.h"
#include "core/version.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>


#define TEXT "HTTP/1.1 200 OK\r\n"
#define OK   TEXT "Content-Type: application/json\r\n"
#define GZIP "Content-Encoding: gzip\r\n"

/* 20,000 times the letter "a". */
#define GZIP_SIZE 20000
#define GZIP_BODY                                                              \
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xed\xc1\x31\x01\x00\x00\x00"     \
    "\xc2\xa0\xac\xeb\x5f\xc2\x1a\x1e\x40\x01\x00\x00\x00\x00\x00\x00\x00"     \
    "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf0\x60\x31\x87\xbd\xca"     \
    "\x20\x4e\x00\x00"

#define THREADS 8


/* A loopback server that gives one answer, and keeps the request. */
typedef struct {
    int       listener;
    unsigned  port;
    pthread_t thread;
    ag_str_t  answer;
    char      url[128];
    char      heard[2048];
} server_t;

static server_t            server;
static ag_fetch_request_t  request;
static ag_fetch_response_t response;
static ag_error_t          error;
static ag_range_t          loopback;
static unsigned            times_asked;


static void
server_listen(server_t *s, const char *origin)
{
    socklen_t          len;
    struct sockaddr_in address = { .sin_family = AF_INET };

    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    len = sizeof(address);

    *s = (server_t){ .listener = socket(AF_INET, SOCK_STREAM, 0) };
    assert_int_equal(bind(s->listener, (void *) &address, len), 0);
    assert_int_equal(listen(s->listener, 1), 0);
    assert_int_equal(getsockname(s->listener, (void *) &address, &len), 0);

    s->port = ntohs(address.sin_port);
    (void) snprintf(s->url, sizeof(s->url), "%s:%u/list?a=1#member", origin,
                    s->port);
}


static void *
server_answer(void *data)
{
    int       fd;
    server_t *s = data;

    fd = accept(s->listener, NULL, NULL);

    if (fd != -1) {
        (void) recv(fd, s->heard, sizeof(s->heard) - 1, 0);
        (void) send(fd, s->answer.data, s->answer.len, MSG_NOSIGNAL);
        (void) close(fd);
    }

    return NULL;
}


static void
server_start(server_t *s, const char *origin, ag_str_t answer)
{
    server_listen(s, origin);
    s->answer = answer;
    assert_int_equal(pthread_create(&s->thread, NULL, server_answer, s), 0);
}


/* Says whether anyone came. */
static bool
server_stop(server_t *s)
{
    (void) shutdown(s->listener, SHUT_RDWR);
    assert_int_equal(pthread_join(s->thread, NULL), 0);
    (void) close(s->listener);

    return s->heard[0] != '\0';
}


static ag_fetch_result_t
fetch(void)
{
    ag_str_t          body;
    ag_fetch_result_t result;

    result = ag_fetch(&request, &response, &error);

    if (result == AG_FETCH_OK) {
        body = response.body;
        response.body = unit_copy(body);
        free((void *) body.data);
    }

    return result;
}


static ag_fetch_result_t
fetch_from(const char *origin, ag_str_t answer)
{
    ag_fetch_result_t result;

    server_start(&server, origin, answer);
    result = fetch();
    server_stop(&server);

    return result;
}

#define fetch_answer(text) fetch_from("http://127.0.0.1", ag_literal(text))

#define assert_cause(part) assert_non_null(strstr(error.text, part))
#define assert_heard(part) assert_non_null(strstr(server.heard, part))


static int
reset_request(void **state)
{
    request = (ag_fetch_request_t){ .url = server.url,
                                    .accept = "application/json",
                                    .max_size = GZIP_SIZE,
                                    .timeout_ms = 60000 };
    return 0;
}


static void
sends_a_plain_get(void **state)
{
    assert_int_equal(fetch_answer(TEXT "Content-Length: 5\r\n\r\nhello"),
                     AG_FETCH_OK);
    assert_str(response.body, "hello");

    assert_heard("GET /list?a=1 HTTP/1.1\r\n");
    assert_heard("User-Agent: AgentGuard/" AG_VERSION "\r\n");
    assert_heard("Accept: application/json\r\n");
    assert_heard("Accept-Encoding: gzip\r\n");

    assert_int_equal(
        fetch_answer(TEXT "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
        AG_FETCH_OK);
    assert_str(response.body, "");
}


static void
bounds_the_size_after_decompression(void **state)
{
    assert_int_equal(fetch_answer(OK GZIP "\r\n" GZIP_BODY), AG_FETCH_OK);
    assert_int_equal(response.body.len, GZIP_SIZE);

    request.max_size--;
    assert_int_equal(fetch_answer(OK GZIP "\r\n" GZIP_BODY),
                     AG_FETCH_TOO_LARGE);
    assert_cause("19999 bytes");
}


static void
fails_without_a_whole_200(void **state)
{
    assert_int_equal(fetch_answer(""), AG_FETCH_FAILED);
    assert_int_equal(fetch_answer("192.0.2.1\n"), AG_FETCH_FAILED);
    assert_int_equal(fetch_answer(OK "Content-Length: 9\r\n\r\nhello"),
                     AG_FETCH_FAILED);
    assert_int_equal(
        fetch_answer(OK "Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n"),
        AG_FETCH_FAILED);
    assert_int_equal(fetch_answer(OK GZIP "\r\nthis is no gzip stream"),
                     AG_FETCH_FAILED);
    assert_int_equal(fetch_answer("HTTP/1.1 206 Part\r\n\r\nhello"),
                     AG_FETCH_FAILED);

    assert_int_equal(fetch_answer(TEXT "\r\n192.0.2.1"), AG_FETCH_FAILED);
    assert_cause("cut short");

    request.max_size = 1;
    assert_int_equal(fetch_answer("HTTP/1.1 404 No\r\n\r\nhello"),
                     AG_FETCH_FAILED);
    assert_cause("status 404");
}


#define assert_max_age(headers, expected)                                      \
    assert_int_equal(fetch_answer(OK headers "\r\n\r\n"), AG_FETCH_OK);        \
    assert_int_equal(response.max_age, expected)

static void
reads_cache_control(void **state)
{
    assert_max_age("Age: 1", -1);
    assert_max_age("cache-control: public,, MAX-AGE=600 , s-maxage=1", 600);
    assert_max_age("Cache-Control: max-age=\"60\", no-cache=\"Age\"", 60);
    assert_max_age("Cache-Control: max-age=60\r\nCache-Control: no-store", 0);
    assert_max_age("Cache-Control: no-cache, max-age=60", 0);
    assert_max_age("Cache-Control: max-age=-5, max-age=", -1);
    assert_max_age("Cache-Control: max-age=99999999999999999999", INT32_MAX);
}


/* Says whether a redirect to the origin was followed. */
static bool
follows(const char *origin)
{
    char     answer[256];
    server_t target;

    server_start(&target, origin, ag_literal(OK "\r\n"));
    (void) snprintf(answer, sizeof(answer),
                    "HTTP/1.1 302 Found\r\nLocation: %s\r\n\r\n", target.url);

    assert_int_equal(fetch_from("http://127.0.0.1", ag_cstr(answer)),
                     AG_FETCH_FAILED);

    return server_stop(&target);
}


static void
follows_a_redirect_only_to_https(void **state)
{
    assert_true(follows("https://127.0.0.1"));

    assert_false(follows("http://127.0.0.1"));
    assert_cause("not HTTPS");
}


/* The server speaks no TLS, so a fetch that reaches it fails. */
static void
assert_reached(const char *origin, bool reached)
{
    assert_int_equal(fetch_from(origin, ag_literal(OK "\r\n")),
                     reached ? AG_FETCH_FAILED : AG_FETCH_FORBIDDEN);
    assert_int_equal(server.heard[0] != '\0', reached);
}


static void
guards_an_untrusted_url(void **state)
{
    request.untrusted = true;
    assert_reached("https://127.0.0.1", false);
    assert_reached("https://localhost", false);
    assert_reached("https://[::ffff:127.0.0.1]", false);

    request.allow = (ag_ranges_t){ &loopback, 1 };
    assert_reached("https://127.0.0.1", true);
    assert_reached("https://localhost", true);
    assert_reached("http://127.0.0.1", false);
}


/* Says whether the fetch went to the proxy. */
static bool
uses_proxy(const char *origin, ag_fetch_result_t expected)
{
    char     url[64];
    server_t proxy;

    server_start(&proxy, "", ag_literal("HTTP/1.1 502 No\r\n\r\n"));
    (void) snprintf(url, sizeof(url), "http://127.0.0.1:%u", proxy.port);

    request.proxy = url;
    assert_int_equal(fetch_from(origin, ag_literal(OK "\r\n")), expected);
    request.proxy = NULL;

    return server_stop(&proxy);
}


static void
asks_the_proxy_only_for_allowed_hosts(void **state)
{
    assert_true(uses_proxy("https://127.0.0.1", AG_FETCH_FAILED));
    assert_false(uses_proxy("http://127.0.0.1", AG_FETCH_OK));
    assert_false(uses_proxy("http://localhost", AG_FETCH_OK));

    request.untrusted = true;
    assert_false(uses_proxy("https://127.0.0.1", AG_FETCH_FORBIDDEN));
    assert_false(uses_proxy("https://localhost", AG_FETCH_FORBIDDEN));

    request.allow = (ag_ranges_t){ &loopback, 1 };
    assert_true(uses_proxy("https://localhost", AG_FETCH_FAILED));
}


static void
ignores_proxy_variables(void **state)
{
    server_t proxy;

    server_start(&proxy, "http://127.0.0.1", ag_literal(""));

    setenv("https_proxy", proxy.url, 1);
    setenv("no_proxy", "", 1);
    assert_reached("https://127.0.0.1", true);
    assert_false(server_stop(&proxy));
    unsetenv("https_proxy");

    setenv("no_proxy", "*", 1);
    assert_true(uses_proxy("https://127.0.0.1", AG_FETCH_FAILED));
    unsetenv("no_proxy");
}


static void
judges_hosts_for_a_proxy(void **state)
{
    size_t      i;
    ag_ranges_t none = { 0 }, allow = { &loopback, 1 };

    const char *refused[] = {
        "",
        "wiki",
        "printer.local",
        "db.INTERNAL",
        "a.home.arpa",
        "db.internal.",
        "a.localdomain",
        "10.0.0.1",
        "[fd00::1]",
        "0x7f.1",
        "127.0.0.1.",
        "a.\xef\xbd\x8cocal",
    };

    for (i = 0; i < ag_countof(refused); i++) {
        assert_false(ag_fetch_host_is_allowed(refused[i], allow));
    }

    assert_true(ag_fetch_host_is_allowed("local.a-1.example", none));
    assert_true(ag_fetch_host_is_allowed("11.0.0.1", none));
    assert_true(ag_fetch_host_is_allowed("[2003::1]", none));

    assert_false(ag_fetch_host_is_allowed("a.LocalHost", none));
    assert_true(ag_fetch_host_is_allowed("a.LocalHost", allow));
}


static void
checks_configured_urls(void **state)
{
    assert_true(ag_fetch_url_check("HTTPS://a.example/list#hooks", &error));
    assert_true(ag_fetch_url_check("http://127.0.0.2:8080/", &error));
    assert_true(ag_fetch_url_check("http://[::1]/", &error));
    assert_true(ag_fetch_url_check("http://localhost", &error));

    assert_false(ag_fetch_url_check("a.example/list", &error));
    assert_false(ag_fetch_url_check("ftp://127.0.0.1/", &error));
    assert_false(ag_fetch_url_check("http://127.0.0.1@a.example/", &error));
    assert_false(ag_fetch_url_check("http://localhost.example/", &error));
    assert_cause("https://");

    assert_true(ag_fetch_proxy_check("http://u:p@proxy.example:3128", &error));
    assert_true(ag_fetch_proxy_check("proxy.example:3128", &error));
    assert_true(ag_fetch_proxy_check("socks5h://proxy.example", &error));

    assert_false(ag_fetch_proxy_check("", &error));
    assert_false(ag_fetch_proxy_check("http://proxy.example:port", &error));
    assert_false(ag_fetch_proxy_check("socks5://proxy.example", &error));
    assert_cause("socks5h://");
}


static bool
cancel_at_the_fifth_asking(void)
{
    return ++times_asked == 5;
}


static void
gives_up_on_a_silent_server(void **state)
{
    server_listen(&server, "https://127.0.0.1");

    request.cancelled = cancel_at_the_fifth_asking;
    assert_int_equal(fetch(), AG_FETCH_CANCELLED);
    assert_int_equal(times_asked, 5);

    request.cancelled = NULL;
    request.timeout_ms = 50;
    assert_int_equal(fetch(), AG_FETCH_FAILED);
    assert_non_null(strcasestr(error.text, "time"));

    (void) close(server.listener);
}


/* Returns the body. */
static void *
fetch_on_thread(void *url)
{
    ag_error_t          cause;
    ag_fetch_request_t  own = request;
    ag_fetch_response_t answer = { 0 };

    own.url = url;
    ag_fetch(&own, &answer, &cause);

    return (void *) answer.body.data;
}


static void
fetches_on_many_threads(void **state)
{
    char      answers[THREADS][sizeof(OK "\r\n0")];
    void     *body;
    size_t    i;
    server_t  servers[THREADS];
    pthread_t threads[THREADS];

    for (i = 0; i < THREADS; i++) {
        (void) snprintf(answers[i], sizeof(answers[i]), OK "\r\n%zu", i);
        server_start(&servers[i], "http://127.0.0.1", ag_cstr(answers[i]));
        pthread_create(&threads[i], NULL, fetch_on_thread, servers[i].url);
    }

    for (i = 0; i < THREADS; i++) {
        pthread_join(threads[i], &body);
        assert_true(server_stop(&servers[i]));
        assert_non_null(body);
        assert_int_equal(*(char *) body, '0' + i);
        free(body);
    }
}


static int
start(void **state)
{
    return !(ag_fetch_init(&error)
             && ag_range_parse(ag_literal("127.0.0.1"), &loopback, &error));
}


#define fetch_test(test) cmocka_unit_test_setup(test, reset_request)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        fetch_test(sends_a_plain_get),
        fetch_test(bounds_the_size_after_decompression),
        fetch_test(fails_without_a_whole_200),
        fetch_test(reads_cache_control),
        fetch_test(follows_a_redirect_only_to_https),
        fetch_test(guards_an_untrusted_url),
        fetch_test(asks_the_proxy_only_for_allowed_hosts),
        fetch_test(ignores_proxy_variables),
        fetch_test(judges_hosts_for_a_proxy),
        fetch_test(checks_configured_urls),
        fetch_test(gives_up_on_a_silent_server),
        fetch_test(fetches_on_many_threads),
    };

    return cmocka_run_group_tests_name("fetch", tests, start, NULL);
}
