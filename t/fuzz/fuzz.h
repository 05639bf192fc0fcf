/* What fuzz targets share.  They take their memory from unit_pool. */

#ifndef AG_FUZZ_H
#define AG_FUZZ_H

#include "../unit/unit.h"

#include "core/buffer.h"
#include "core/error.h"

#include <assert.h>
#include <stdlib.h>


/* Each target defines it.  A failed assert() is a finding. */
void fuzz_one(ag_str_t input);

/* Takes the first line, as a block of its own. */
ag_str_t fuzz_line(ag_str_t *rest);

char       *fuzz_cstr(ag_str_t text);
ag_buffer_t fuzz_buffer(void);

/* The path of a file that has this content until the next call. */
char *fuzz_file(ag_str_t content);

/* A temporary directory, which the target must leave empty. */
char *fuzz_directory(void);
void  fuzz_empty_directory(void);

bool fuzz_is_within(ag_str_t part, ag_str_t whole);

/* Whether it names a cause, in words that are fit for a log. */
bool fuzz_is_cause(const ag_error_t *error);

#endif /* AG_FUZZ_H */
