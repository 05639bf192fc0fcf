/* Follows the chains of logs line by line, and says what is wrong with them. */

#ifndef AG_AUDIT_H
#define AG_AUDIT_H

#include "cli/log/record.h"

#include <inttypes.h>


typedef struct ag_audit_chain_s {
    ag_log_link_t  link;  /* of its last line; "seq" is 0 if it has none */
    ag_log_place_t place; /* of that line */
    uint64_t       file;
    uint64_t       unsealed; /* records since its last sound seal */
    bool           closed;

    const ag_log_key_t *key;
    bool                foreign; /* reported as sealed by an unknown key */

    /* What other chains' seals say of it. */
    uint64_t       named_seq;
    ag_log_place_t named_at;
    bool           dead;

    /* Its latest seal in the witness. */
    ag_log_link_t  witnessed;
    ag_log_place_t witnessed_at;
    uint64_t       witnessed_file;
    bool           witness_is_sound;
} ag_audit_chain_t;

typedef struct {
    const ag_log_key_t *keys;
    size_t              nkeys;
    bool                live;
    bool                has_witness;

    uint64_t records;
    uint64_t present;  /* chains that have lines */
    uint64_t unsealed; /* records at the open ends that "live" allows */
    uint64_t later;    /* chains of later files, which only the witness has */
    uint64_t nfindings;
    json_t  *findings; /* the first ones: {"file", "line", "cause"} */

    /* Private. */
    EVP_MD_CTX        *hasher;
    void              *tree;
    ag_audit_chain_t **chains;
    size_t             nchains;
} ag_audit_t;


/* audit.c */

/* The members before "records" are the caller's to set. */
void ag_audit_start(ag_audit_t *audit);
void ag_audit_free(ag_audit_t *audit);

void ag_audit_find(ag_audit_t *audit, const ag_log_place_t *place,
                   const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Finds or makes it.  NULL, with a finding, if there are too many. */
ag_audit_chain_t *ag_audit_chain(ag_audit_t *audit, const uint8_t *series,
                                 uint64_t number, const ag_log_place_t *place);

int ag_audit_chain_compare(const void *one, const void *other);

/* Before any line.  False if the text is no entry of a witness. */
bool ag_audit_witness(ag_audit_t *audit, ag_str_t text,
                      const ag_log_place_t *place);

void ag_audit_line(ag_audit_t *audit, const ag_log_input_t *input);


/* audit_ends.c */

/* After the last line: which chains are missing, cut short or unsealed. */
void ag_audit_ends(ag_audit_t *audit);


/* For a message: a format and its arguments. */
#define AG_CHAIN "%.16s.%" PRIu64
#define ag_chain_fmt(chain)                                                    \
    (const char *) (chain)->link.series, (chain)->link.number

#endif /* AG_AUDIT_H */
