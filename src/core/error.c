#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>


bool
ag_error_set(ag_error_t *error, const char *format, ...)
{
    char   *p;
    va_list args;

    va_start(args, format);
    (void) vsnprintf(error->text, sizeof(error->text), format, args);
    va_end(args);

    for (p = error->text; *p; p++) {
        if (*p < ' ' || *p > '~') {
            *p = '?';
        }
    }

    return false;
}
