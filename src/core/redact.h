/*
 * Keeps secrets out of the log, and leaves fingerprints that can be searched.
 */

#ifndef AG_REDACT_H
#define AG_REDACT_H

#include "core/buffer.h"
#include "core/secret.h"
#include "core/table.h"


/* "fp:" and 24 hexadecimal digits. */
#define AG_REDACT_PRINT_LEN 27

/* A shorter session or credential may stand anywhere by chance. */
#define AG_REDACT_MIN_KNOWN 8

typedef struct {
    uint8_t text[AG_REDACT_PRINT_LEN + 1];
} ag_redact_print_t;

typedef struct {
    ag_table_key_t  key;
    const ag_str_t *names; /* the operator's, beside the usual ones */
    size_t          nnames;
} ag_redactor_t;


ag_redactor_t ag_redactor_create(const ag_secret_t *secret);

/*
 * One value has one fingerprint, wherever it stands.  Empty for an empty one.
 */
ag_str_t ag_redact_print(const ag_redactor_t *redactor, ag_str_t value,
                         ag_redact_print_t *print);

/* Whether a field or an argument of this name holds a secret. */
bool ag_redact_is_secret(const ag_redactor_t *redactor, ag_str_t name);

/* Whether it holds a secret's name and value, the "session", or a JWT. */
bool ag_redact_is_sensitive(const ag_redactor_t *redactor, ag_str_t text,
                            ag_str_t session);

/*
 * Writes a path or a query, escaped for JSON, with a fingerprint for each
 * value that has a secret's name, holds one that has, is the "session", or
 * looks like a JWT; and in a query, for each card number, and each long word
 * that has no name.
 */
void ag_redact_url_part(const ag_redactor_t *redactor, ag_buffer_t *out,
                        ag_str_t text, bool query, ag_str_t session);

/* The same for a URL; any other text counts as one value. */
void ag_redact_text(const ag_redactor_t *redactor, ag_buffer_t *out,
                    ag_str_t text, ag_str_t session);

#endif /* AG_REDACT_H */
