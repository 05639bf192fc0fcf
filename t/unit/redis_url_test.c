#include "unit.h"

#include "core/redis_url.h"

#include <stdio.h>


static ag_redis_url_t url;
static ag_error_t     error;


static bool
parse(const char *text)
{
    return ag_redis_url_parse(&unit_pool, unit_copy(ag_cstr(text)), &url,
                              &error);
}


static void
test_parts(void **state)
{
    size_t i;

    static const struct {
        const char *text, *user, *password, *host, *database;
        int         port;
    } cases[] = {
        { "redis://db", "", "", "db", "", 6379 },
        { "REDIS://db_1.example:1/", "", "", "db_1.example", "", 1 },
        { "redis://10.0.0.1:65535/15", "", "", "10.0.0.1", "15", 65535 },
        { "redis://db/0", "", "", "db", "", 6379 },
        { "redis://[::1]", "", "", "::1", "", 6379 },
        { "redis://[2001:db8::7]:7/2", "", "", "2001:db8::7", "2", 7 },
        { "redis://ann@db", "ann", "", "db", "", 6379 },
        { "redis://:word@db", "", "word", "db", "", 6379 },
        { "redis://ann:a:b/c@d@db", "ann", "a:b/c@d", "db", "", 6379 },
        { "redis://a%3Ab:%40%2f@db", "a:b", "@/", "db", "", 6379 },
        { "redis://:5%%zz%4@db", "", "5%%zz%4", "db", "", 6379 },
        { "unix:/run/a%20b@c", "", "", "/run/a%20b@c", "", 0 },
        { "unix:///run/redis", "", "", "/run/redis", "", 0 },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_true(parse(cases[i].text));
        assert_str(url.user, cases[i].user);
        assert_str(url.password, cases[i].password);
        assert_string_equal(url.host, cases[i].host);
        assert_str(url.database, cases[i].database);
        assert_int_equal(url.port, cases[i].port);
        assert_false(url.tls);
    }

    assert_true(parse("rediss://db"));
    assert_true(url.tls);
}


static void
test_mistakes(void **state)
{
    size_t i;

    static const char *const cases[][2] = {
        { "", "begins with" },
        { "db:6379", "begins with" },
        { "redis:/db", "begins with" },
        { "redis://", "host" },
        { "redis://::1", "host" },
        { "redis://[]", "host" },
        { "redis://d b", "host" },
        { "redis://db?password=x", "host" },
        { "redis://[::1:6379", "closing" },
        { "redis://[::1]6379", "colon" },
        { "redis://db:0", "port" },
        { "redis://db:65536", "port" },
        { "redis://db:4294973675", "port" },
        { "redis://db:-1", "port" },
        { "redis://db/a", "database" },
        { "redis://db/01", "database" },
        { "redis://db/1/", "database" },
        { "unix:", "path" },
        { "unix://run/redis", "path" },
    };

    for (i = 0; i < ag_countof(cases); i++) {
        assert_false(parse(cases[i][0]));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
}


static void
test_longest(void **state)
{
    char text[300];

    (void) snprintf(text, sizeof(text), "unix:/%0106d", 0);
    assert_true(parse(text));
    (void) snprintf(text, sizeof(text), "unix:/%0107d", 0);
    assert_false(parse(text));

    (void) snprintf(text, sizeof(text), "redis://%0253d", 0);
    assert_true(parse(text));
    (void) snprintf(text, sizeof(text), "redis://%0254d", 0);
    assert_false(parse(text));
}


static void
test_any_password_can_be_written(void **state)
{
    int     round, n;
    char    text[128];
    size_t  i, len;
    uint8_t password[24];

    for (round = 0; round < 5000; round++) {
        len = 1 + unit_random(sizeof(password));
        n = sprintf(text, "redis://ann:");

        for (i = 0; i < len; i++) {
            password[i] = (uint8_t) unit_random(256);

            n += (password[i] && password[i] != '%' && unit_random(2))
                     ? sprintf(text + n, "%c", password[i])
                     : sprintf(text + n, "%%%02x", password[i]);
        }

        (void) sprintf(text + n, "@db:7/3");

        assert_true(parse(text));
        assert_true(ag_str_equal(url.password, ag_str(password, len)));
        assert_string_equal(url.host, "db");
        assert_int_equal(url.port, 7);

        unit_pool_reset();
    }
}


static void
test_mutations(void **state)
{
    int      round, accepted = 0;
    ag_str_t text;

    static const char *const seeds[] = {
        "rediss://ann:hunter2%41@db.example:6380/12",
        "redis://:hunter2@[2001:db8::1]:7",
        "unix:///run/hunter2.sock",
    };

    for (round = 0; round < 60000; round++) {
        text = unit_mutate(ag_cstr(seeds[round % ag_countof(seeds)]));

        if (ag_redis_url_parse(&unit_pool, text, &url, &error)) {
            accepted++;
            assert_true(url.port ? ag_redis_host_is_sound(ag_cstr(url.host))
                                 : url.host[0] == '/');

        } else {
            assert_null(strstr(error.text, "hunter"));
        }

        unit_pool_reset();
    }

    assert_in_range(accepted, 1000, 59000);
}


/* A bit at a time. */
static unsigned
plain_slot(ag_str_t key)
{
    size_t   i;
    unsigned bit, crc = 0;

    for (i = 0; i < key.len; i++) {
        crc ^= (unsigned) key.data[i] << 8;

        for (bit = 0; bit < 8; bit++) {
            crc = (crc & 0x8000) ? crc << 1 ^ 0x1021 : crc << 1;
        }
    }

    return crc % AG_REDIS_SLOTS;
}


static void
test_slots(void **state)
{
    int     round;
    size_t  i, len;
    uint8_t key[64];

    /* Each key, and the part of it that counts. */
    static const char *const tags[][2] = {
        { "", "" },         { "a{b}c", "b" },       { "{b}{c}", "b" },
        { "a{{b}}", "{b" }, { "a{}{b}", "a{}{b}" }, { "a{b", "a{b" },
        { "a}b{", "a}b{" },
    };

    assert_int_equal(ag_redis_slot(ag_literal("123456789")), 0x31c3);

    for (i = 0; i < ag_countof(tags); i++) {
        assert_int_equal(ag_redis_slot(unit_copy(ag_cstr(tags[i][0]))),
                         plain_slot(ag_cstr(tags[i][1])));
    }

    for (round = 0; round < 5000; round++) {
        len = unit_random(sizeof(key));

        for (i = 0; i < len; i++) {
            key[i] = (uint8_t) ('{' + 1 + unit_random(255));
        }

        assert_int_equal(ag_redis_slot(ag_str(key, len)),
                         plain_slot(ag_str(key, len)));
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_parts),
        cmocka_unit_test(test_mistakes),
        cmocka_unit_test(test_longest),
        cmocka_unit_test(test_any_password_can_be_written),
        cmocka_unit_test(test_mutations),
        cmocka_unit_test(test_slots),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
