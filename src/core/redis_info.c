#include "core/redis_info.h"
#include "core/ascii.h"


/* "slave0:ip=10.0.0.2,port=6379,state=online,offset=14,lag=0" */
static bool
ag_redis_info_is_online_replica(ag_str_t name, ag_str_t value)
{
    const ag_str_t prefix = ag_string("slave");

    if (name.len <= prefix.len || !ag_str_starts(name, prefix)
        || !ag_ascii_all(ag_str_skip(name, prefix.len), AG_ASCII_DIGIT))
    {
        return false;
    }

    while (value.len) {
        if (ag_str_equal(ag_str_cut(&value, ','), ag_literal("state=online"))) {
            return true;
        }
    }

    return false;
}


ag_redis_info_t
ag_redis_info_parse(ag_str_t text)
{
    ag_str_t        line, name, value;
    ag_redis_info_t info = { .eviction = ag_string("unknown") };

    while (text.len) {
        line = ag_str_cut(&text, '\n');
        name = ag_str_cut(&line, ':');
        value = ag_str_cut(&line, '\r');

        if (ag_str_equal(name, ag_literal("loading"))) {
            info.loading = ag_str_equal(value, ag_literal("1"));

        } else if (ag_str_equal(name, ag_literal("aof_enabled"))) {
            info.append_only = ag_str_equal(value, ag_literal("1"));

        } else if (ag_str_equal(name, ag_literal("maxmemory_policy"))
                   && value.len) {
            info.eviction = ag_str_equal(value, ag_literal("noeviction"))
                                ? ag_literal("")
                                : value;

        } else {
            info.replicas += ag_redis_info_is_online_replica(name, value);
        }
    }

    return info;
}
