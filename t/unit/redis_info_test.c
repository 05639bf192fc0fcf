#include "unit.h"

#include "core/redis_info.h"


static const char primary[] =
    "# Memory\r\n"
    "maxmemory:0\r\n"
    "maxmemory_policy:noeviction\r\n"
    "\r\n"
    "# Persistence\r\n"
    "loading:0\r\n"
    "async_loading:0\r\n"
    "aof_enabled:1\r\n"
    "\r\n"
    "# Replication\r\n"
    "role:master\r\n"
    "connected_slaves:3\r\n"
    "slave0:ip=10.0.0.2,port=6379,state=online,offset=14,lag=0\r\n"
    "slave1:ip=10.0.0.3,port=6379,state=wait_bgsave,offset=0,lag=0\r\n"
    "slave2:ip=2001:db8::4,port=6379,state=online,offset=14,lag=1\r\n";


static ag_redis_info_t
parse(const char *text)
{
    return ag_redis_info_parse(unit_copy(ag_cstr(text)));
}


static void
reads_a_careful_primary(void **state)
{
    ag_redis_info_t info = parse(primary);

    assert_false(info.loading);
    assert_true(info.append_only);
    assert_str(info.eviction, "");
    assert_int_equal(info.replicas, 2);
}


static void
reads_a_cache(void **state)
{
    ag_redis_info_t info =
        parse("maxmemory_policy:volatile-lru\r\naof_enabled:0\r\n");

    assert_false(info.append_only);
    assert_str(info.eviction, "volatile-lru");
    assert_int_equal(info.replicas, 0);
}


static void
sees_that_it_is_loading(void **state)
{
    assert_true(parse("loading:1\r\naof_enabled:0\r\n").loading);
    assert_false(parse("async_loading:1\r\nloading_start_time:1\r\n").loading);
}


static void
assumes_the_worst_of_what_is_not_said(void **state)
{
    size_t          i;
    ag_redis_info_t info;

    static const char *texts[] = {
        "",
        "ERR unknown command 'INFO'",
        "aof_enabled\r\nmaxmemory_policy\r\n",
        "aof_enabled:\r\nmaxmemory_policy:\r\n",
        "aof_enabled:10\r\nmaxmemory_policy:noevictions\r\n",
        "x_aof_enabled:1\r\nx_maxmemory_policy:noeviction\r\n",
        "config_file:/aof_enabled:1/maxmemory_policy:noeviction\r\n",
    };

    for (i = 0; i < ag_countof(texts); i++) {
        info = parse(texts[i]);

        assert_false(info.append_only);
        assert_int_not_equal(info.eviction.len, 0);
    }
}


static void
counts_only_replicas_that_are_online(void **state)
{
    assert_int_equal(parse("slave12:state=online").replicas, 1);
    assert_int_equal(parse("slave0:state=send_bulk,lag=0\r\n").replicas, 0);
    assert_int_equal(parse("slave0:ip=state=online\r\n").replicas, 0);
    assert_int_equal(parse("slave_priority:state=online\r\n").replicas, 0);
    assert_int_equal(parse("slave:state=online\r\n").replicas, 0);
    assert_int_equal(parse("connected_slaves:2\r\n").replicas, 0);
}


static void
takes_bare_line_feeds(void **state)
{
    ag_redis_info_t info = parse("aof_enabled:1\nmaxmemory_policy:noeviction");

    assert_true(info.append_only);
    assert_str(info.eviction, "");
}


static void
stays_within_a_damaged_reply(void **state)
{
    size_t   i;
    ag_str_t text;

    for (i = 0; i < 20000; i++) {
        text = unit_mutate(ag_cstr(primary));

        assert_true(ag_redis_info_parse(text).replicas <= text.len / 19);
        unit_pool_reset();
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_careful_primary),
        cmocka_unit_test(reads_a_cache),
        cmocka_unit_test(sees_that_it_is_loading),
        cmocka_unit_test(assumes_the_worst_of_what_is_not_said),
        cmocka_unit_test(counts_only_replicas_that_are_online),
        cmocka_unit_test(takes_bare_line_feeds),
        cmocka_unit_test(stays_within_a_damaged_reply),
    };

    return cmocka_run_group_tests_name("redis_info", tests, NULL, NULL);
}
