/* Why a client has its class: the stable codes of $agent_reason. */

#ifndef AG_REASON_H
#define AG_REASON_H

#include "core/str.h"


/* What is known of a request's signatures, from the least telling up. */
typedef enum {
    AG_SIGNATURE_NONE = 0,
    AG_SIGNATURE_UNVERIFIED,
    AG_SIGNATURE_INVALID,
    AG_SIGNATURE_VALID
} ag_signature_status_t;


/* The constant, its code, and what it says of a signature. */
#define AG_REASONS(X)                                                          \
    X(NONE, "", NONE)                                                          \
                                                                               \
    X(NO_SIGN, "no_sign_of_automation", NONE)                                  \
    X(USER_AGENT_MISSING, "user_agent_missing", NONE)                          \
    X(USER_AGENT_AUTOMATED, "user_agent_automated", NONE)                      \
    X(NO_PROOF_PUBLISHED, "no_proof_published", NONE)                          \
    X(CRAWLER_ADDRESS, "crawler_address", NONE)                                \
                                                                               \
    X(ADDRESS_LISTED, "address_listed", NONE)                                  \
    X(ADDRESS_NOT_LISTED, "address_not_listed", NONE)                          \
    X(ADDRESS_PRIVATE, "address_private", NONE)                                \
    X(REALIP_MISSING, "realip_missing", NONE)                                  \
    X(LIST_UNAVAILABLE, "list_unavailable", NONE)                              \
    X(LIST_MALFORMED, "list_malformed", NONE)                                  \
    X(LIST_STALE, "list_stale", NONE)                                          \
    X(LIST_PARTIAL, "list_partial", NONE)                                      \
    X(RDNS_CONFIRMED, "rdns_confirmed", NONE)                                  \
    X(RDNS_MISMATCH, "rdns_mismatch", NONE)                                    \
    X(RDNS_FAILED, "rdns_failed", NONE)                                        \
    X(RESOLVER_MISSING, "resolver_missing", NONE)                              \
    X(NOT_SIGNED, "not_signed", NONE)                                          \
                                                                               \
    X(SIGNATURE_VALID, "signature_valid", VALID)                               \
                                                                               \
    X(SIGNATURE_MISMATCH, "signature_mismatch", INVALID)                       \
    X(SIGNATURE_MALFORMED, "signature_malformed", INVALID)                     \
    X(SIGNATURE_TOO_LARGE, "signature_too_large", INVALID)                     \
    X(SIGNATURE_EXPIRED, "signature_expired", INVALID)                         \
    X(SIGNATURE_TOO_OLD, "signature_too_old", INVALID)                         \
    X(SIGNATURE_IN_FUTURE, "signature_in_future", INVALID)                     \
    X(PARAMETER_MISSING, "signature_parameter_missing", INVALID)               \
    X(AUTHORITY_NOT_COVERED, "authority_not_covered", INVALID)                 \
    X(AGENT_NOT_COVERED, "signature_agent_not_covered", INVALID)               \
    X(AGENT_MALFORMED, "signature_agent_malformed", INVALID)                   \
    X(COMPONENT_MISSING, "component_missing", INVALID)                         \
    X(COMPONENT_INVALID, "component_invalid", INVALID)                         \
    X(ALGORITHM_FORBIDDEN, "algorithm_forbidden", INVALID)                     \
    X(ALGORITHM_MISMATCH, "algorithm_mismatch", INVALID)                       \
                                                                               \
    X(SIGNATURE_MISSING, "signature_missing", UNVERIFIED)                      \
    X(SIGNATURE_UNREADABLE, "signature_unreadable", UNVERIFIED)                \
    X(AGENT_MISSING, "signature_agent_missing", UNVERIFIED)                    \
    X(AGENT_UNSUPPORTED, "signature_agent_unsupported", UNVERIFIED)            \
    X(COMPONENT_UNSUPPORTED, "component_unsupported", UNVERIFIED)              \
    X(ALGORITHM_UNSUPPORTED, "algorithm_unsupported", UNVERIFIED)              \
    X(HOST_NOT_NAMED, "host_not_named", UNVERIFIED)                            \
    X(SIGNER_NOT_LISTED, "signer_not_listed", UNVERIFIED)                      \
    X(DIRECTORY_UNAVAILABLE, "directory_unavailable", UNVERIFIED)              \
    X(DIRECTORY_MALFORMED, "directory_malformed", UNVERIFIED)                  \
    X(DIRECTORY_FORBIDDEN, "directory_forbidden", UNVERIFIED)                  \
    X(DIRECTORY_STALE, "directory_stale", UNVERIFIED)                          \
    X(KEY_UNKNOWN, "key_unknown", UNVERIFIED)                                  \
    X(KEY_NOT_CURRENT, "key_not_current", UNVERIFIED)                          \
    X(KEY_PUBLISHED, "key_published_for_tests", UNVERIFIED)                    \
    X(BUDGET_SPENT, "verification_budget_spent", UNVERIFIED)


#define AG_REASON_CONSTANT(name, code, status) AG_REASON_##name,

typedef enum {
    AG_REASONS(AG_REASON_CONSTANT) AG_REASON_COUNT
} ag_reason_t;


extern const ag_str_t ag_reason_codes[AG_REASON_COUNT];


ag_str_t              ag_reason_code(ag_reason_t reason);
ag_signature_status_t ag_reason_signature_status(ag_reason_t reason);

#endif /* AG_REASON_H */
