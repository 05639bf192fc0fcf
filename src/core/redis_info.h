/* What the reply to INFO says of a server's care for its data. */

#ifndef AG_REDIS_INFO_H
#define AG_REDIS_INFO_H

#include "core/str.h"


typedef struct {
    bool     loading; /* meanwhile it denies having an append-only file */
    bool     append_only;
    ag_str_t eviction; /* the policy; empty if it never evicts */
    unsigned replicas; /* that are online */
} ag_redis_info_t;


ag_redis_info_t ag_redis_info_parse(ag_str_t text);

#endif /* AG_REDIS_INFO_H */
